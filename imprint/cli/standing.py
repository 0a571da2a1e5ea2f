"""`imprint rule`, `imprint decision` and `imprint conflict`."""

from typing import Annotated, Literal

from cyclopts import App, Parameter

from imprint import api
from imprint.cli.options import Files, Id, Json, Project, Text
from imprint.cli.output import call, emit, here, local_time

rule = App(name="rule", help="List, add and drop the rules that every session is told.")
decision = App(name="decision", help="Record decisions with their rationale.")
conflict = App(name="conflict", help="See and settle conflicts between rules, decisions and claims.")
Closed = Annotated[bool, Parameter(help="Those that no longer stand, too.")]
ConflictId = Annotated[str, Parameter(help="A conflict's id, or its start.")]


@rule.default
@rule.command(name="list")
def list_rules(*, all: Closed = False, project: Project = "", json: Json = False) -> None:
    """List the rules, in the order in which a session's start takes them."""
    emit(call("rules", api.Results, all=all, **here(project)), json, _rules_words)


@rule.command(name="add")
def add_rule(
    text: Text,
    /,
    *,
    scope: Literal["project", "personal"] = "project",
    project: Project = "",
    json: Json = False,
) -> None:
    """Add a rule. It supersedes an earlier one that says the opposite.

    Parameters
    ----------
    text
        The rule.
    scope
        A personal rule holds in every project.
    """
    emit(call("add_rule", api.Decided, text=text, scope=scope, **here(project)), json, _added_words)


@rule.command
def drop(id: Id, /, *, reason: str = "", json: Json = False) -> None:
    """Drop a rule. It stays dropped unless it is said again.

    Parameters
    ----------
    reason
        Why.
    """
    emit(
        call("drop_rule", api.Entry, id=id, reason=reason), json, lambda dropped: f"Dropped: {dropped.title}"
    )


@rule.command(name="import")
def import_rules(*, project: Project = "", json: Json = False) -> None:
    """Import CLAUDE.md, AGENTS.md and the other rule files now, as a session's start does."""
    emit(call("import_rules", api.Results, **here(project)), json, _rules_words)


@decision.default
@decision.command(name="list")
def list_decisions(*, all: Closed = False, project: Project = "", json: Json = False) -> None:
    """List the decisions, newest first."""
    found = call("decisions", api.Results, all=all, **here(project))
    emit(found, json, lambda _: "\n".join(map(_entry_words, found.results)) or "No decision is recorded.")


@decision.command(name="add")
def add_decision(
    text: Text,
    /,
    *,
    title: str = "",
    rationale: str = "",
    file: Files = None,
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
    said = {"decision": text, "title": title, "rationale": rationale, "files": file, **here(project)}
    emit(call("add_decision", api.Decided, supersedes=supersedes, **said), json, _added_words)


@conflict.default
@conflict.command(name="list")
def list_conflicts(*, all: Closed = False, project: Project = "", json: Json = False) -> None:
    """List the open conflicts."""
    found = call("conflicts", api.Conflicts, all=all, **here(project))
    hint = (
        ["`imprint conflict resolve ID --keep SIDE` settles one."]
        if found.conflicts
        else ["There is no conflict."]
    )
    emit(found, json, lambda _: "\n".join([*map(_conflict_line, found.conflicts), *hint]))


@conflict.command(name="raise")
def raise_conflict(first: Id, second: Id, /, *, summary: str = "", json: Json = False) -> None:
    """Say that two entries contradict each other.

    Parameters
    ----------
    summary
        In what.
    """
    emit(
        call("raise_conflict", api.Conflict, first=first, second=second, summary=summary),
        json,
        _conflict_line,
    )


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
    emit(call("resolve_conflict", api.Conflict, id=id, keep=keep, summary=summary), json, _conflict_line)


@conflict.command
def escalate(id: ConflictId, /, *, json: Json = False) -> None:
    """Keep a conflict open, and put it first."""
    emit(call("resolve_conflict", api.Conflict, id=id, escalate=True), json, _conflict_line)


def _rules_words(found: api.Results) -> str:
    return "\n".join(map(_entry_words, found.results)) or "There is no rule yet."


def _entry_words(entry: api.Entry) -> str:
    is_rule = entry.kind == "rule"
    marks = [*entry.files[:is_rule], "personal" * (entry.scope == "personal"), entry.archived]
    titled = not is_rule and entry.title.rstrip("…") not in entry.text
    text = "\n    ".join([entry.title] * titled + entry.text.splitlines())
    heading = f"{entry.id}  {local_time(entry.last_seen or entry.time)[:10]}"
    return f"{heading}  {''.join(f'({mark}) ' for mark in marks if mark)}{text}"


def _added_words(entry: api.Decided) -> str:
    return "\n".join(
        [f"Saved {entry.id} in {entry.project}: {entry.title}", *map(_conflict_line, entry.conflicts)]
    )


def _conflict_line(found: api.Conflict) -> str:
    return f"{found.id}  [{found.kind} conflict, {found.state}] {found.summary}"
