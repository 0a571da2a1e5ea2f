"""Claiming a task, leaving word of how far it is, and picking it up again."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from imprint import api
from imprint.core import times
from imprint.core.errors import ConflictError
from imprint.core.ports import Store
from imprint.core.records import Conflict, Entry, Record, Task, digest
from imprint.operations.access import edit_saving
from imprint.operations.conflicts import shown_conflict
from imprint.operations.parts import Reader, Writer
from imprint.operations.tasks import claimant, moved_to, one_line, shown_task, task_meant, unended
from imprint.operations.writing import save_event
from imprint.recall.search import present
from imprint.recall.standing import holder, open_conflicts
from imprint.stages.scrub import scrub_text


async def start(writer: Writer, request: api.StartTask) -> api.Task:
    """Claim a task and put it in progress. A claim on another live session's task raises a conflict."""
    store, task_id, me = writer.store, await task_meant(writer, request), claimant(request)

    def change(records: list[Record]) -> Conflict | None:
        task = unended(store.tasks[task_id])
        if not request.force and (conflict := _rival_claim(store, task, me)):
            records.append(conflict)
            return conflict
        if (started := replace(moved_to(task, "in_progress"), claimed_by=me)) != task:
            records.append(replace(started, updated=times.now()))
        return None

    if conflict := await writer.edit(change):
        raise _refusal(conflict, "force")
    return shown_task(store.tasks[task_id], store)


async def checkpoint(writer: Writer, request: api.Checkpoint) -> api.Task:
    """Record how far a task is, without giving it up."""
    parts = {"Next": [request.next], "Deferred": request.deferred, "Discarded": request.discarded}
    return await _leave_word(writer, request, "checkpoint", parts)


async def handoff(writer: Writer, request: api.Handoff) -> api.Task:
    """Give a task up, with what the next session needs to know. A handoff is never changed."""
    parts = {"Next": [request.next], "Done": request.done, "Remaining": request.remaining}
    parts |= {"Warnings": request.warnings, "Questions": request.questions}
    return await _leave_word(
        writer, request, "handoff", parts | {"To": [request.to], "Confidence": [request.confidence]}
    )


async def resume(reader: Reader, request: api.OneTask) -> api.Resumed:
    """All that is known about a task, to go on with it. It claims nothing."""
    store = reader.store
    task = store.tasks[await task_meant(reader, request)]
    words = [
        next((e for e in store.find(name) if not e.archived), None) if name else None
        for name in (task.handoff, task.checkpoint)
    ]
    conflicts = [
        shown_conflict(store, c) for c in open_conflicts(store, task.project) if c.task in ("", task.id)
    ]
    shown = shown_task(task, store)
    lines = [f"{task.id} [{task.status}, {task.priority}] {task.title}", *filter(None, [task.description])]
    lines += _labelled(
        {"Goal": [task.goal], "Workstream": [task.workstream], "Claimed by": [shown.claimed_by]}
    )
    lines += _labelled({"Acceptance": task.acceptance, "Questions": task.questions, "Risks": task.risks})
    lines += _labelled({"Notes": task.notes[-10:], "Conflicts": [conflict.summary for conflict in conflicts]})
    for entry in sorted(filter(None, words), key=lambda entry: entry.valid_from):
        lines += [
            "",
            f"{entry.kind.capitalize()}, {entry.valid_from.astimezone():%Y-%m-%d %H:%M}:",
            entry.text,
        ]
    handed, checked = (present(entry, store.projects) if entry else None for entry in words)
    return api.Resumed(
        task=shown, handoff=handed, checkpoint=checked, conflicts=conflicts, text="\n".join(lines)
    )


async def _leave_word(
    writer: Writer, request: api.Checkpoint | api.Handoff, kind: str, parts: Mapping[str, Sequence[str]]
) -> api.Task:
    store = writer.store
    known = store.tasks[await task_meant(writer, request)]
    text, title = (
        "\n".join([request.summary.strip(), *_labelled(parts)]),
        f"{kind.capitalize()}: {known.title}",
    )
    item = api.NewEntry(project=known.project, text=text, title=title, kind=kind, session=request.session)

    def change(entry: Entry | None, records: list[Record]) -> Task | Conflict:
        assert entry  # the stages make one of every save
        task = unended(store.tasks[known.id])
        # A person, who names no session, may end any claim.
        if (
            kind == "handoff"
            and request.session
            and (conflict := _rival_claim(store, task, claimant(request)))
        ):
            records.append(conflict)
            return conflict
        task = moved_to(task, "handoff_ready") if kind == "handoff" else task
        task = replace(
            task,
            next_step=one_line(scrub_text(request.next)) or task.next_step,
            updated=times.now(),
            **{kind: entry.id},
        )
        records += [entry, task]
        return task

    if isinstance(changed := await edit_saving(writer, [save_event(writer, item)], change), Conflict):
        raise _refusal(changed, "start the task with force")
    return shown_task(changed, store)


def _rival_claim(store: Store, task: Task, me: str) -> Conflict | None:
    if (other := holder(store, task)) in ("", me):
        return None
    return Conflict(
        id=digest("conflict", task.id, other, me),
        project=task.project,
        kind="ownership",
        sides=(other, me),
        task=task.id,
        summary=f'{other} has claimed "{task.title}", and {me} wants it',
        created=times.now(),
    )


def _refusal(conflict: Conflict, way_out: str) -> ConflictError:
    return ConflictError(
        f"{conflict.summary}; `imprint conflict resolve {conflict.id}` settles it, or {way_out}", "id"
    )


def _labelled(parts: Mapping[str, Sequence[str]]) -> list[str]:
    kept = {label: [item.strip() for item in items if item.strip()] for label, items in parts.items()}
    return [f"{label}: {'; '.join(items)}" for label, items in kept.items() if items]
