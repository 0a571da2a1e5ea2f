"""What has been made of many entries: intuitions, lessons and insights, and the profile."""

from collections import Counter

from imprint.dashboard.page import Filled, Page
from imprint.stages.budget.calls import ModelCalls

_INTUITIONS_ON_A_PAGE = 10
_LESSONS_ON_A_PAGE = 30
_MOST_EVIDENCE = 20
_TAGGED = 100  # the newest lessons and insights, whose tags are offered
_LATEST = 1000  # entries; so the profile costs the same in a store of any size


async def intuitions(page: Page) -> Filled:
    state = page.choice("state", "", "active", "demoted")
    found = (await page.call("intuitions", all=True)).intuitions
    wanted = [one for one in found if state in ("", "demoted" if one.archived else "active")]
    shown, pager = page.part_of(wanted, _INTUITIONS_ON_A_PAGE)
    ids = [
        known
        for one in shown
        for known in (*one.sources[:_MOST_EVIDENCE], *(link.source for link in one.log[-_MOST_EVIDENCE:]))
    ]
    return "intuitions", {
        "state": state,
        "intuitions": shown,
        "named": {entry.id: entry for entry in (await page.call("lookup", ids=ids)).entries},
        "most": _MOST_EVIDENCE,
        "has_model": page.run[ModelCalls].is_on,
        "pager": pager,
    }


async def lessons(page: Page) -> Filled:
    tags = [tag.lower() for tag in page.items("tags")]
    kinds = {"lessons": ["lesson", "learning", "fix"], "insights": ["insight"]}
    columns = []
    for name, own in kinds.items():
        found = await page.call("list", kinds=own, concepts=tags, **page.window(_LESSONS_ON_A_PAGE, name))
        columns.append((name, found, page.pager(found.total, _LESSONS_ON_A_PAGE, name)))
    every_kind = [kind for own in kinds.values() for kind in own]
    newest = (await page.call("list", kinds=every_kind, limit=_TAGGED, detail="summary")).results
    counts = Counter(concept.lower() for entry in newest for concept in entry.concepts)
    offered = dict.fromkeys([*(tag for tag, _ in counts.most_common(16)), *tags])
    return "lessons", {"columns": columns, "tags": tags, "offered": offered}


async def profile(page: Page) -> Filled:
    return "profile", {
        "profile": await page.call("profile", latest=_LATEST, all_projects=not page.project),
        "latest": _LATEST,
        "identity": (await page.call("identity")).text,
    }
