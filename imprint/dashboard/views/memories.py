"""Memories as a list, now or on an earlier day; the rules and the review queue."""

from datetime import timedelta

from imprint import api
from imprint.core import times
from imprint.dashboard.page import Filled, Page
from imprint.dashboard.views.entry import entry_page
from imprint.dashboard.views.recall import searched

_ON_A_PAGE = 25
_MOST_PROPOSALS = 10
_CITED = 3


async def memories(page: Page) -> Filled:
    days = 0 if page.get("tab") else page.number("days", 0, 36_500)
    as_of = times.iso(times.now() - timedelta(days=days)) if days else None
    if page.get("id"):
        return await entry_page(page, as_of)
    tab = page.choice("tab", "", "pinned", "rules", "review", "forgotten")
    review = await page.call("review_list", **page.window(_ON_A_PAGE) if tab == "review" else {"limit": 1})
    shared = {"tab": tab, "to_review": review.total}
    if tab == "review":
        return "review", shared | {"entries": review.results, "pager": page.pager(review.total, _ON_A_PAGE)}
    if tab == "rules":
        rules, pager = page.part_of((await page.call("rules")).results, _ON_A_PAGE)
        proposed: api.Rules = await page.call("rules", proposed=True)
        proposals = proposed.results[:_MOST_PROPOSALS]
        cited = await page.call(
            "lookup", ids=[source for one in proposals for source in one.sources[-_CITED:]]
        )
        shared |= {
            "proposals": proposals,
            "proposed": proposed.total,
            "cited": {e.id: e for e in cited.entries},
        }
        return "rules", shared | {"entries": rules, "pager": pager}
    shared |= {"days": days, "as_of": as_of}
    layer = "" if tab or page.get("captured") else "refined"
    wanted = {"layer": layer, "kinds": page.items("kind"), "concepts": page.items("tags"), "as_of": as_of}
    if page.get("q") and not tab:
        return "memories", shared | await searched(page, _ON_A_PAGE, **wanted)
    listed = await page.call(
        "list",
        pinned=tab == "pinned",
        archived=tab == "forgotten",
        check=tab != "forgotten",
        **wanted,
        **page.window(_ON_A_PAGE),
    )
    hits: list[tuple[api.Entry, list[object]]] = [(entry, []) for entry in listed.results]
    return "memories", shared | {"hits": hits, "found": None, "pager": page.pager(listed.total, _ON_A_PAGE)}
