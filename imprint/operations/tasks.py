"""Declared tasks: work that should outlive a session."""

from msgspec.structs import replace

from imprint import api, times
from imprint.errors import ImprintError, NotFoundError
from imprint.operations.access import if_new, place_or_all, place_to_write
from imprint.operations.runtime import Runtime
from imprint.ports import Store
from imprint.records import SHORT_ID, Record, Task, digest
from imprint.stages.scrub import scrub_text

_NEXT = {
    "todo": ("in_progress", "blocked", "cancelled"),
    "in_progress": ("handoff_ready", "done", "blocked", "cancelled"),
    "handoff_ready": ("in_progress", "done", "cancelled"),
    "blocked": ("in_progress", "handoff_ready", "cancelled"),
    "done": (),
    "cancelled": (),
}
_PRIORITIES = ("high", "medium", "low")


async def add_task(runtime: Runtime, request: api.NewTask) -> api.Task:
    """Declare a task."""
    project, now = (await place_to_write(runtime, request, request.session)).project, times.now()
    task = Task(
        id=digest("task", project.id, now.isoformat()),
        project=project.id,
        title=" ".join(scrub_text(request.title).split()),
        description=scrub_text(request.description),
        priority=request.priority,
        status="todo",
        created=now,
        updated=now,
        session=scrub_text(request.session),
    )
    await runtime.edit(lambda records: records.extend([*if_new(runtime.store, project), task]))
    return _shown(task, runtime.store)


async def update_task(runtime: Runtime, request: api.UpdateTask) -> api.Task:
    """Move a task to another status, or add a note to it."""
    notes = tuple(filter(None, [scrub_text(request.note).strip()]))

    def change(records: list[Record]) -> Task:
        task = _named(runtime.store, request.id)
        status = request.status or task.status
        if status != task.status and status not in _NEXT[task.status]:
            ways = (
                f"it can become {' or '.join(_NEXT[task.status])}" if _NEXT[task.status] else "add a new one"
            )
            raise ImprintError(f"a task that is {task.status} cannot become {status}; {ways}", "status")
        title, priority = scrub_text(request.title or task.title), request.priority or task.priority
        if notes or (status, title, priority) != (task.status, task.title, task.priority):
            task = replace(task, title=title, priority=priority)
            records.append(
                task := replace(task, status=status, notes=task.notes + notes, updated=times.now())
            )
        return task

    return _shown(await runtime.edit(change), runtime.store)


async def tasks(runtime: Runtime, request: api.ListTasks) -> api.Tasks:
    """The open tasks, or those with one status, by priority."""
    place = await place_or_all(runtime, request)
    found = [
        task
        for task in list(runtime.store.tasks.values())
        if (not place or task.project == place.project.id)
        and (task.status == request.status if request.status else _NEXT[task.status])
    ]
    found.sort(key=lambda task: (_PRIORITIES.index(task.priority), task.created))
    return api.Tasks([_shown(task, runtime.store) for task in found])


def _named(store: Store, task_id: str) -> Task:
    found = [
        task for task in store.tasks.values() if task_id.strip().lower() in (task.id, task.id[:SHORT_ID])
    ]
    if len(found) != 1:
        raise NotFoundError(f"no task has the id {task_id[:40]!r}; `imprint task list` lists them", "id")
    return found[0]


def _shown(task: Task, store: Store) -> api.Task:
    return api.Task(
        id=task.id,
        project=store.projects[task.project].name,
        title=task.title,
        description=task.description,
        status=task.status,
        priority=task.priority,
        notes=list(task.notes),
        created=times.iso(task.created),
        updated=times.iso(task.updated),
    )
