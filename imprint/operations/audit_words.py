"""Who a write was for, and what it did, in words."""

from imprint.core.agents import AGENTS
from imprint.core.records import Conflict, Entry, Erasure, Line, Link, Project, Record, Share, Task
from imprint.core.switches import Flip

_ASKERS = {
    "dashboard": "You, in the dashboard",
    "socket": "A command, or Python",  # an agent can run one too
    "tcp": "A program, over HTTP",
    "mcp": "An agent, by its tools",
}
_OTHERS = {
    **{f"hook:{agent.name}": agent.title for agent in AGENTS.values()},
    "spool": "An agent's hook",
    "transcript": "An agent's transcript",
    "model": "The model",
    "sync": "The team's store",
    "": "Not recorded",
}
_ARCHIVING = {
    "forgotten": "Forgot",
    "retracted": "Took back",
    "superseded": "Superseded",
    "demoted": "Demoted",
}
_ERASING = {
    "erase": "Erased entries for good",
    "reset": "Erased all memory",
    "retention": "Erased old history",
}
_REGROUPING = {"rename": "Renamed", "merge": "Merged", "split": "Split", "relocate": "Relocated"}
_EDITED = ("text", "title", "kind", "strength", "project", "concepts", "topic", "files", "key")


def who(origin: str) -> str:
    door, _, name = origin.partition(":")
    other = _OTHERS.get(origin.removesuffix("+plugin"), name if door == "hook" else "Imprint")
    return _ASKERS.get(door, other)


def was_asked_for(line: Line) -> bool:
    return line.origin.partition(":")[0] in _ASKERS


def flipped(flip: Flip) -> str:
    if flip.switch == "pause":
        return "Paused capture and injection" if flip.on else "Resumed capture and injection"
    name = {"inject": "injection", "opt_in": "opt-in"}.get(flip.switch, flip.switch)
    return (
        f"Put {name} back to its default"
        if flip.on is None
        else f"Turned {name} {'on' if flip.on else 'off'}"
    )


def deed(record: Record, earlier: Entry | None, line: Line) -> tuple[str, str]:
    """What was done, and the name of what it was done to. Both are empty for bookkeeping."""
    match record:
        case Entry() if record.is_latest and (verb := _verb(record, earlier, line)):
            kind = "entry" if record.kind in ("automated", "pasted", "instructions") else record.kind
            return (
                f"{verb} {'an' if kind.startswith(tuple('aeiou')) else 'a'} {kind.replace('_', ' ')}",
                record.title,
            )
        case Task() if record.created == record.updated:
            return "Added a task", record.title
        case Task():
            return (
                f"Updated a task, now {record.status.replace('_', ' ').replace('todo', 'open')}",
                record.title,
            )
        case Conflict():
            return f"{record.state.replace('detected', 'raised').capitalize()} a conflict", record.summary
        case Link() if record.kind == "fact":
            verb = "Ended" if record.valid_to or record.archived else "Added"
            return f"{verb} a fact", f"{record.subject} {record.predicate.replace('_', ' ')} {record.object}"
        case Link() if all(isinstance(other, Link) for other in line.put):
            return "Unlinked two entries" if record.archived else "Linked two entries", record.predicate
        case Erasure():  # a purge takes the project's name too
            return _ERASING.get(record.how, "Purged a project"), ""
        case Project() if verbs := [verb for name, verb in _REGROUPING.items() if name in line.origin]:
            return f"{verbs[0]} a project", record.name
        case Share() if was_asked_for(line) and not (record.uri and record.scanned):
            return "Turned sharing on" if record.uri else "Turned sharing off", ""
    return "", ""


def _verb(entry: Entry, earlier: Entry | None, line: Line) -> str:
    if entry.archived:
        return _ARCHIVING.get(entry.archived, "Archived")
    if earlier and earlier.archived:
        return "Restored"
    if earlier and earlier.pinned != entry.pinned:
        return "Pinned" if entry.pinned else "Unpinned"
    if entry.source == "derived" and entry.kind == "summary":
        return ""
    if earlier:
        changed = [name for name in _EDITED if getattr(earlier, name) != getattr(entry, name)]
        return f"Changed the {changed[0]} of" if changed else ""
    if entry.layer == "base":
        return "" if entry.alias else "Captured"
    if entry.last_used and not was_asked_for(line):
        return ""
    if line.origin.endswith(":import"):
        return "Imported"
    if entry.kind == "proposal" and entry.last_seen:  # each recount writes it again
        return "Counted the prompts behind"
    return "Saved" if entry.source in ("save", "export") else "Made"
