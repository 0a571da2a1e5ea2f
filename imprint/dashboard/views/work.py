"""What the agents do: their sessions, a session's playback, and the board."""

from itertools import groupby

from imprint import api
from imprint.core.records import SHORT_ID
from imprint.dashboard.page import Filled, Page

_SESSIONS_ON_A_PAGE = 12
_STEPS_ON_A_PAGE = 200
_CARDS_ON_A_PAGE = 6
_TASKS_ON_A_PAGE = 10


async def sessions(page: Page) -> Filled:
    if session := page.get("session") or page.get("id"):
        return await _conversation(page, session)
    filters = {"state": page.get("state"), "agent": page.get("agent")}
    found = await page.call("sessions", **filters, **page.window(_SESSIONS_ON_A_PAGE))
    return "sessions", {"sessions": found.sessions, "pager": page.pager(found.total, _SESSIONS_ON_A_PAGE)}


async def _conversation(page: Page, session: str) -> Filled:
    at = page.query.pop("at", "")  # the links to other pages must not lead back to it
    played = await page.call("playback", id=session, at=at, **page.window(_STEPS_ON_A_PAGE))
    at = next((step.id for step in played.steps if step.id[:SHORT_ID] == at), at)
    page.query["page"] = str(played.offset // _STEPS_ON_A_PAGE + 1)
    runs = [(folded, list(steps)) for folded, steps in groupby(played.steps, _is_folded)]
    pager = page.pager(played.total, _STEPS_ON_A_PAGE)
    return "playback", {"played": played, "runs": runs, "at": at, "pager": pager}


def _is_folded(step: api.Step) -> bool:
    """All but what the user and the agent said to each other, and what steered them."""
    if step.type == "action":
        return step.state == "done" or (step.kind == "todo" and step.state != "left_over")
    return bool(step.tool or step.namespace) or step.kind == "task"


async def actions(page: Page) -> Filled:
    columns = []
    for status in ("pending", "in_progress", "done", "not_done"):
        window = page.window(_CARDS_ON_A_PAGE, status)
        found = await page.call("actions", status=status, session=page.get("session"), **window)
        columns.append((status, found, page.pager(found.total, _CARDS_ON_A_PAGE, status)))
    listed = await page.call("tasks", status=page.get("status") or None)
    tasks, task_pager = page.part_of(listed.tasks, _TASKS_ON_A_PAGE, "tasks")
    conflicts, conflict_pager = page.part_of((await page.call("conflicts")).conflicts, 5, "conflicts")
    handoffs = await page.call("list", kinds=["handoff"], **page.window(5, "handoffs"))
    ids = [side for one in conflicts if not one.task for side in one.sides]
    sides = await page.call("lookup", ids=ids, detail="full")
    return "actions", {
        "columns": columns,
        "tasks": tasks,
        "task_pager": task_pager,
        "conflicts": conflicts,
        "conflict_pager": conflict_pager,
        "named": {entry.id: entry for entry in sides.entries},
        "handoffs": handoffs.results,
        "handoff_pager": page.pager(handoffs.total, 5, "handoffs"),
    }
