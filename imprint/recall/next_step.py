"""What a session would have done next, and what it left failing."""

import re

from msgspec.structs import replace

from imprint.core.filters import Filter
from imprint.core.ports import Store
from imprint.core.records import Entry
from imprint.language import command_lines, prose
from imprint.language.conclusions import stated_next_step

_OPEN_ITEM = re.compile(r"^\[(in_progress|pending)\] (.+)", re.M)
_COMMANDS_READ = 20
_LENGTH = 200


def next_step(store: Store, session: Filter) -> tuple[Entry, str] | None:
    """From the task list of its last turn, or else from its last words or its compaction's summary."""
    said = replace(session, kinds=("prompt", "reply", "summary"), flags=("main",))
    if not (last := next(iter(store.select(said, "newest", 1)), None)):
        return None
    listed = store.select(replace(session, kinds=("plan", "task")), "newest", 1)
    # An agent often leaves the list of a finished piece of work unticked.
    for plan in (plan for plan in listed if plan.turn == last.turn):
        todos = [a for a in list(store.actions.values()) if a.session == session.session and a.kind == "todo"]
        items = [(action.status, action.title) for action in sorted(todos, key=lambda action: action.created)]
        items = items or _OPEN_ITEM.findall(plan.text)
        titles = [title for status in ("in_progress", "pending") for held, title in items if held == status]
        if titles:
            return plan, prose.shorten("; then ".join(titles[:2]), _LENGTH)
    step = stated_next_step(last.text, _LENGTH) if last.final or last.kind == "summary" else ""
    return (last, step) if step else None


def left_failing(store: Store, session: Filter) -> Entry | None:
    """Its last test, lint or build, if that failed and nothing was changed afterwards."""
    for entry in store.select(replace(session, kinds=("command", "edit")), "newest", _COMMANDS_READ):
        run = command_lines.main_invocation(entry) if entry.kind == "command" else None
        if entry.kind == "edit" or (run and run.is_check):
            return entry if command_lines.has_failed(entry) else None
    return None
