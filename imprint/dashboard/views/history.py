"""Three ways to look back: entries by their time, the live feed, and the journal's writes."""

from imprint.dashboard.page import Filled, Page

_ON_A_PAGE = 50


async def timeline(page: Page) -> Filled:
    found = await page.call(
        "list",
        layer="",
        kinds=page.items("kind"),
        path_part=page.get("file"),
        since=page.get("since") or None,
        until=page.get("until") or None,
        detail="summary",
        **page.window(_ON_A_PAGE),
    )
    return "timeline", {"entries": found.results, "pager": page.pager(found.total, _ON_A_PAGE)}


async def activity(page: Page) -> Filled:
    feed = await page.call("feed", only=page.get("only"), before=_before(page), limit=_ON_A_PAGE)
    return "activity", {"steps": feed.steps, "pager": page.cursor_pager(feed.next)}


async def audit(page: Page) -> Filled:
    tab = page.choice("show", "", "captures", "marked", "all")
    only = {"": "changes_and_captures" if page.get("id") else "changes", "captures": "changes_and_captures"}
    filters = {
        "id": page.get("id"),
        "origin": page.get("origin"),
        "only": only.get(tab, ""),
        "marked": tab == "marked" or bool(page.get("marked")),
    }
    found = await page.call(
        "audit", before=_before(page), limit=_ON_A_PAGE, records=2 * _ON_A_PAGE, **filters
    )
    return "audit", {"lines": found.lines, "pager": page.cursor_pager(found.next)}


def _before(page: Page) -> int:
    return page.number("before", 0, 2**53)
