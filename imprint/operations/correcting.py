"""Taking back a line that an agent was told, by what that line shows: an id of any kind, or a command."""

from collections.abc import Mapping
from typing import TypeVar

from msgspec.structs import asdict

from imprint import api
from imprint.api.as_text import forgotten_words
from imprint.core.errors import ImprintError, NotFoundError
from imprint.core.records import SHORT_ID, Conflict
from imprint.operations import archiving, tasks, wrong_commands
from imprint.operations.table import Operations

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
    request = api.ForgetCommand(**asdict(scope), command=name, undo=undo)
    try:
        return forgotten_words(await run(wrong_commands.forget_command, request))
    except NotFoundError:
        raise NotFoundError(
            f"no entry has the id {name[:40]!r}. Give the id on a told line, or a told command as it "
            "stands. `About the user` is identity.txt in the data directory; guessed files are not stored.",
            "id",
        ) from None


def _with_id(records: Mapping[str, T], name: str) -> T | None:
    return next((records[key] for key in list(records) if name in (key, key[:SHORT_ID])), None)


def _how_to_settle(conflict: Conflict) -> str:
    if conflict.task:
        return "that is a conflict between two claims on a task; `imprint conflict` settles it"
    sides = " or ".join(side[:SHORT_ID] for side in conflict.sides)
    return f"that is a conflict; ask the user which side is wrong, and forget that one: {sides}"
