"""Memories as a list, now or on an earlier day; one entry whole; the rules and the review queue."""

from datetime import timedelta

from imprint import api
from imprint.core import times
from imprint.dashboard.page import Filled, Page
from imprint.dashboard.views.recall import searched

_ON_A_PAGE = 25
_MOST_PROPOSALS = 10
_CITED = 3
_MOST_EVIDENCE = 50


async def memories(page: Page) -> Filled:
    if page.get("id"):
        return await _entry(page)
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
    days = 0 if tab else page.number("days", 0, 36_500)
    as_of = times.iso(times.now() - timedelta(days=days)) if days else None
    shared |= {"days": days, "as_of": as_of}
    if page.get("q") and not tab:
        found = await searched(page, _ON_A_PAGE, as_of=as_of, kinds=page.items("kind"), layer="refined")
        return "memories", shared | found
    listed = await page.call(
        "list",
        layer="" if tab else "refined",
        pinned=tab == "pinned",
        archived=tab == "forgotten",
        kinds=page.items("kind"),
        concepts=page.items("tags"),
        as_of=as_of,
        check=tab != "forgotten",
        **page.window(_ON_A_PAGE),
    )
    hits: list[tuple[api.Entry, list[object]]] = [(entry, []) for entry in listed.results]
    return "memories", shared | {"hits": hits, "found": None, "pager": page.pager(listed.total, _ON_A_PAGE)}


async def _entry(page: Page) -> Filled:
    entry: api.Shown = await page.call("show", id=page.get("id"))
    links = entry.links[:_MOST_EVIDENCE]
    ends = [end for link in links for end in (link.source, link.target)]
    named = await page.call("lookup", ids=[*entry.sources[:_MOST_EVIDENCE], *ends])
    versions, pager = page.part_of(entry.versions[::-1], 10)
    return "entry", {
        "entry": entry,
        "links": links,
        "named": {other.id: other for other in named.entries},
        "versions": versions,
        "pager": pager,
    }
