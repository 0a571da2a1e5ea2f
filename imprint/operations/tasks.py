"""Declared tasks: work that should outlive a session."""

from collections import Counter
from operator import attrgetter

from msgspec.structs import replace

from imprint import api
from imprint.core import times
from imprint.core.errors import ImprintError, NotFoundError
from imprint.core.events import Place
from imprint.core.ports import Store
from imprint.core.records import Action, Record, Task, checkout_mark, digest
from imprint.operations.access import by_id, if_new, place_or_all, place_to_write
from imprint.operations.parts import Reader, Writer
from imprint.recall.standing import holder, open_tasks
from imprint.stages.merge.actions import status_of

_NOT_DONE = ("refused", "unanswered", "abandoned", "left_over")
_STATUSES_MEANT = {"": ("pending", "in_progress", "done", *_NOT_DONE), "not_done": _NOT_DONE}
_APPENDED = {"note": "notes", "acceptance": "acceptance", "question": "questions", "risk": "risks"}


async def add_task(writer: Writer, request: api.NewTask) -> api.Task:
    """Declare a task."""
    place = await place_to_write(writer, request, request.session)
    project, now = place.project, times.now()
    task = Task(
        id=digest("task", project.id, now.isoformat()),
        project=project.id,
        title=one_line(request.title),
        description=request.description,
        goal=request.goal,
        priority=request.priority,
        workstream=one_line(request.workstream),
        acceptance=tuple(filter(None, map(one_line, request.acceptance))),
        status="todo",
        checkout=checkout_mark(place.root),
        created=now,
        updated=now,
        session=request.session,
    )
    await writer.edit(lambda records: records.extend([*if_new(writer.store, project), task]))
    return shown_task(task, writer.store)


async def update_task(writer: Writer, request: api.UpdateTask) -> api.Task:
    """Give a task any status, change it, or add a note, a criterion, a question or a risk."""

    def change(records: list[Record]) -> Task:
        known = task = by_id(writer.store.tasks, request.id, "task", "task list")
        for name in ("title", "priority", "workstream", "goal"):
            if (value := getattr(request, name)) is not None:
                task = replace(task, **{name: one_line(value)})
        for name, field in _APPENDED.items():
            if (item := getattr(request, name).strip()) and item not in getattr(task, field):
                task = replace(task, **{field: (*getattr(task, field), item)})
        if (task := moved_to(task, request.status or task.status)) != known:
            records.append(task := replace(task, updated=times.now()))
        return task

    return shown_task(await writer.edit(change), writer.store)


async def tasks(reader: Reader, request: api.ListTasks) -> api.Tasks:
    """The open tasks, the most pressing first, or those with one status."""
    store, place = reader.store, await place_or_all(reader, request)
    found = open_tasks(store, place.project.id if place else "")
    if request.status:
        found = [task for task in _all(store, place) if task.status == request.status]
    return api.Tasks(
        [shown_task(task, store) for task in found if request.workstream in ("", task.workstream)]
    )


async def workstreams(reader: Reader, request: api.Scope) -> api.Workstreams:
    """The workstreams, with their numbers of tasks by status."""
    counts: dict[str, Counter[str]] = {}
    for task in _all(reader.store, await place_or_all(reader, request)):
        counts.setdefault(task.workstream, Counter())[task.status] += 1
    return api.Workstreams(
        [api.Workstream(name, dict(found)) for name, found in sorted(counts.items()) if name]
    )


async def actions(reader: Reader, request: api.ListActions) -> api.Actions:
    """What the agents are at, wait for and have done, the latest first."""
    store, place = reader.store, await place_or_all(reader, request)
    found = latest_actions(store, request.session, place.project.id if place else "", request.status or "")
    page = found[request.offset : request.offset + request.limit]
    return api.Actions([shown_action(store, action) for action in page], len(found))


def latest_actions(store: Store, session: str, project: str = "", status: str = "") -> list[Action]:
    wanted = _STATUSES_MEANT.get(status, (status,))
    found = (
        action
        for action in list(store.actions.values())
        if status_of(store, action) in wanted
        and session in ("", action.session)
        and project in ("", action.project)
    )
    return sorted(found, key=attrgetter("updated", "created"), reverse=True)


def shown_action(store: Store, action: Action) -> api.Action:
    return api.Action(
        id=action.id,
        project=store.projects[action.project].name,
        session=action.session,
        kind=action.kind,
        title=action.title,
        status=status_of(store, action),
        created=times.iso(action.created),
        updated=times.iso(action.updated),
    )


def unended(task: Task) -> Task:
    """Going on with a task never reopens it by the way."""
    if task.status in ("done", "cancelled"):
        undo = f"`imprint task reopen {task.id[:8]}` takes that back"
        raise ImprintError(f'the task "{task.title}" is {task.status}; {undo}', "id")
    return task


def moved_to(task: Task, status: str) -> Task:
    if status == task.status:
        return task
    return replace(
        task, status=status, claimed_by=task.claimed_by if status in ("in_progress", "blocked") else ""
    )


async def task_meant(reader: Reader, request: api.OneTask) -> str:
    store = reader.store
    if request.id:
        return by_id(store.tasks, request.id, "task", "task list").id
    found = open_tasks(store, (await place_to_write(reader, request, request.session)).project.id)
    if not found:
        raise NotFoundError("there is no open task; `imprint task add TITLE` declares one", "id")
    me = claimant(request)
    # Another's claim comes last, so that two sessions which each start "the" task get two.
    return min(
        found, key=lambda t: (t.claimed_by != me, holder(store, t) != "", t.status != "in_progress")
    ).id


async def task_to_update(reader: Reader, request: api.OneTask) -> str:
    """An update can end a task, so another's claim is never meant unless it is named."""
    task = reader.store.tasks[await task_meant(reader, request)]
    if not request.id and (other := holder(reader.store, task)) not in ("", claimant(request)):
        raise ImprintError(f'{other} has claimed "{task.title}"; to update it, give its id, {task.id}', "id")
    return task.id


def claimant(request: api.OneTask) -> str:
    return one_line(request.session) or "user"


def one_line(text: str) -> str:
    return " ".join(text.split())


def shown_task(task: Task, store: Store) -> api.Task:
    same = ("id", "title", "description", "goal", "status", "priority", "workstream", "next_step")
    return api.Task(
        project=store.projects[task.project].name,
        claimed_by=holder(store, task),
        created=times.iso(task.created),
        updated=times.iso(task.updated),
        notes=list(task.notes),
        acceptance=list(task.acceptance),
        questions=list(task.questions),
        risks=list(task.risks),
        **{name: getattr(task, name) for name in same},
    )


def _all(store: Store, place: Place | None) -> list[Task]:
    found = (task for task in list(store.tasks.values()) if not place or task.project == place.project.id)
    return sorted(found, key=lambda task: task.created)
