"""Taking back a line that an agent was told, by what that line shows: an id of any kind, or a command."""

from collections.abc import Mapping
from typing import TypeVar

from imprint import api
from imprint.core.errors import ImprintError, NotFoundError
from imprint.core.records import SHORT_ID, Conflict, Record, digest, wrong_commands_id
from imprint.history.changes import Changes
from imprint.operations import archiving, tasks
from imprint.operations.access import place_or_all
from imprint.operations.parts import Intake
from imprint.operations.table import Operations
from imprint.recall.brief import told_commands

T = TypeVar("T")


async def forget_told(run: Operations, scope: api.Scope, name: str, reason: str, *, undo: bool) -> str:
    """Says what was done."""
    store, name = run.reader.store, name.strip().strip("`")
    if store.find(name.lower()[:100]):
        changed = await run(
            archiving.restore if undo else archiving.forget, api.Forget(ids=[name], reason=reason)
        )
        state = "restored" if undo else "forgotten"
        return f"{changed.ids[0]} is {state}." if changed.ids else f"{name} needed no change."
    if task := _with_id(store.tasks, name):
        if task.status == "done" or (task.status == "cancelled") != undo:
            return f"The task {task.id} needed no change."
        await run(tasks.update_task, api.UpdateTask(id=task.id, status="todo" if undo else "cancelled"))
        return f"The task {task.id} is {'open again' if undo else 'cancelled'}."
    if conflict := _with_id(store.conflicts, name):
        raise ImprintError(_how_to_settle(conflict), "id")
    return await run.call(_forget_command, scope, name, undo)


async def _forget_command(intake: Intake, scope: api.Scope, command: str, undo: bool) -> str:
    """Many runs stand behind it, and more may come. They stay, and no longer count."""
    place, changes = await place_or_all(intake, scope), Changes(intake.store)
    project = place.project.id if place else ""
    trail, mark = wrong_commands_id(project), digest(command)
    if mark not in changes.waiting(trail) and command not in told_commands(intake.store, project):
        raise NotFoundError(
            f"no entry has the id {command[:40]!r}. Give the id on a told line, or a told command as it "
            "stands. `About the user` is identity.txt in the data directory; guessed files are not stored.",
            "id",
        )

    def change(records: list[Record]) -> None:
        others = [known for known in changes.waiting(trail) if known != mark]
        changes.set_waiting(trail, others if undo else [*others, mark])
        records += changes.records()

    await intake.edit(change)
    await intake.counting.count_commands([project])
    return f"`{command}` {'can be told again' if undo else 'is no longer told'}."


def _with_id(records: Mapping[str, T], name: str) -> T | None:
    return next((records[key] for key in list(records) if name in (key, key[:SHORT_ID])), None)


def _how_to_settle(conflict: Conflict) -> str:
    if conflict.task:
        return "that is a conflict between two claims on a task; `imprint conflict` settles it"
    sides = " or ".join(side[:SHORT_ID] for side in conflict.sides)
    return f"that is a conflict; ask the user which side is wrong, and forget that one: {sides}"
