"""`imprint decision` and `imprint conflict`."""

from typing import Annotated

from cyclopts import App, Parameter

from imprint import api
from imprint.api.as_text import local_time
from imprint.cli.options import Id, Json, More, Project, Repeated, Text
from imprint.cli.output import call, emit, joined, run

decision = App(name="decision", help="Record decisions with their rationale.")
conflict = App(name="conflict", help="See and settle conflicts between rules, decisions and claims.")
Closed = Annotated[bool, Parameter(help="Those that no longer stand, too.")]
ConflictId = Annotated[str, Parameter(help="A conflict's id, or its start.")]


@decision.default
@decision.command(name="list")
def list_decisions(*, all: Closed = False, project: Project = "", json: Json = False) -> None:
    """List the decisions, newest first."""
    found = call("decisions", api.Results, **locals())
    emit(found, json, list(map(_entry_words, found.results)) or "No decision is recorded.")


@decision.command(name="add")
def add_decision(
    text: Text,
    /,
    *more: More,
    title: str = "",
    rationale: str = "",
    file: Repeated = None,
    supersedes: str = "",
    project: Project = "",
    json: Json = False,
) -> None:
    """Record a decision.

    Parameters
    ----------
    text
        What was decided.
    title
        Its subject. Two decisions with one title conflict.
    rationale
        Why.
    file
        A file that it is about.
    supersedes
        The id of the decision that it replaces.
    """
    said = {
        "title": title,
        "rationale": rationale,
        "files": file,
        "project": project,
        "supersedes": supersedes,
    }
    run("add_decision", api.Decided, _added_words, json=json, decision=joined(text, more), **said)


@conflict.default
@conflict.command(name="list")
def list_conflicts(*, all: Closed = False, project: Project = "", json: Json = False) -> None:
    """List the open conflicts."""
    found = call("conflicts", api.Conflicts, **locals())
    lines = [*map(conflict_line, found.conflicts), "`imprint conflict resolve ID --keep SIDE` settles one."]
    emit(found, json, lines if found.conflicts else "There is no conflict.")


@conflict.command(name="raise")
def raise_conflict(first: Id, second: Id, /, *, summary: str = "", json: Json = False) -> None:
    """Say that two entries contradict each other.

    Parameters
    ----------
    summary
        In what.
    """
    run("raise_conflict", api.Conflict, conflict_line, **locals())


@conflict.command
def resolve(id: ConflictId, /, *, keep: str = "", summary: str = "", json: Json = False) -> None:
    """Settle a conflict.

    Parameters
    ----------
    keep
        The entry that supersedes the other, or the session that gets the task. Default: both stand.
    summary
        How it was settled.
    """
    run("resolve_conflict", api.Conflict, conflict_line, **locals())


@conflict.command
def escalate(id: ConflictId, /, *, json: Json = False) -> None:
    """Keep a conflict open, and put it first."""
    run("resolve_conflict", api.Conflict, conflict_line, escalate=True, **locals())


def _entry_words(entry: api.Entry) -> str:
    title = [] if entry.title.rstrip("…") in entry.text else [entry.title]
    marks = ["personal" if entry.scope == "personal" else "", entry.archived]
    return marked_lines(entry, marks, title + entry.text.splitlines())


def marked_lines(entry: api.Entry, marks: list[str], lines: list[str]) -> str:
    heading = f"{entry.id}  {local_time(entry.last_seen or entry.time)[:10]}"
    return f"{heading}  {''.join(f'({mark}) ' for mark in marks if mark)}" + "\n    ".join(lines)


def _added_words(entry: api.Decided) -> str:
    return "\n".join(
        [f"Saved {entry.id} in {entry.project}: {entry.title}", *map(conflict_line, entry.conflicts)]
    )


def conflict_line(found: api.Conflict) -> str:
    return f"{found.id}  [{found.kind} conflict, {found.state}] {found.summary}"
