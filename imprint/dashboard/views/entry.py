"""One entry whole, now or on an earlier day: its versions, its evidence, and the conversation around it."""

from imprint import api
from imprint.core import times
from imprint.core.errors import NotFoundError
from imprint.core.records import REQUESTS
from imprint.dashboard.differences import differences
from imprint.dashboard.page import Filled, Page
from imprint.dashboard.wording import ENTRY_ID

_MOST_EVIDENCE = 50
_VERSIONS_ON_A_PAGE = 10
_NEIGHBOURS = 200  # most are tool calls
_MESSAGES_A_SIDE = 2


async def entry_page(page: Page, as_of: str | None) -> Filled:
    now: api.Shown = await page.call("show", id=page.get("id"))
    links = now.links[:_MOST_EVIDENCE]
    ends = [end for link in links for end in (link.source, link.target)]
    causes = [known for known in ENTRY_ID.findall(now.reason)[:1] if known not in ends]
    causes += [link.source for link in links if link.type == "supersedes" and link.target == now.id]
    named = await page.call("lookup", ids=[*now.sources[:_MOST_EVIDENCE], *ends, *causes])
    pairs = list(zip(now.versions, [None, *now.versions], strict=False))[::-1]
    shown, pager = page.part_of(pairs, _VERSIONS_ON_A_PAGE)
    before, after = await _conversation(page, now)
    return "entry", {
        "now": now,
        "entry": _version_at(now, as_of) if as_of else now,
        "as_of": as_of,
        "links": links,
        "causes": causes,
        "named": {other.id: other for other in named.entries},
        "versions": [(one, differences(earlier, one) if earlier else None) for one, earlier in shown],
        "pager": pager,
        "before": before,
        "after": after,
    }


def _version_at(entry: api.Shown, as_of: str) -> api.Entry:
    begun = [one for one in entry.versions if times.parse_time(one.time) <= times.parse_time(as_of)]
    if not begun:
        raise NotFoundError("this entry did not exist yet on that day")
    return begun[-1]


async def _conversation(page: Page, entry: api.Entry) -> tuple[list[api.Entry], list[api.Entry]]:
    """The messages on each side. Those before it reach back to what the user had asked."""
    if not entry.session:
        return [], []
    around: api.Around = await page.call(
        "timeline", id=entry.id, before=_NEIGHBOURS, after=_NEIGHBOURS, detail="summary"
    )
    before, after = (
        [one for one in side if one.kind in (*REQUESTS, "reply") and one.namespace == entry.namespace]
        for side in (around.before, around.after)
    )
    requests = [one for one in before if one.kind in REQUESTS]
    asked = ([one for one in requests if one.kind == "prompt"] or requests)[-1:]  # not a harness's own words
    sides = (
        [one for one in before if one in asked or one in before[-_MESSAGES_A_SIDE:]],
        after[:_MESSAGES_A_SIDE],
    )
    earlier, later = [
        await page.call("lookup", ids=[one.id for one in side], detail="full") for side in sides
    ]
    return earlier.entries, later.entries
