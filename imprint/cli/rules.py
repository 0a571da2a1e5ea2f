"""`imprint rule`."""

from collections.abc import Callable
from typing import Annotated, Literal, TypeVar

from cyclopts import App, Parameter

from imprint import api
from imprint.api.as_text import local_time
from imprint.cli.options import Id, Json, More, Project, Repeated, Text
from imprint.cli.output import Words, call, counted, emit, joined, note, run, typed
from imprint.cli.standing import Closed, conflict_line, marked_lines
from imprint.cli.terminal import is_watched
from imprint.core.errors import ImprintError
from imprint.language import prose

rule = App(name="rule", help="List, add and settle the rules that every session is told.")
Ids = Annotated[list[str], Parameter(help="The ids of rules or proposals, or their starts.")]
T = TypeVar("T", bound=api.Rule)
_CITED = 3


@rule.default
@rule.command(name="list")
def list_rules(
    *, all: Closed = False, proposed: bool = False, project: Project = "", json: Json = False
) -> None:
    """List the standing rules, in the order in which a session's start takes them.

    A prompt gives at most 12 rules of 400 characters. Repeats are sought in the latest 4,000 prompts of up to
    800 characters. A proposal cites the prompts on its subject, and counts the sessions that asked for it.

    Parameters
    ----------
    proposed
        List the proposals instead, best first. They are not told until you confirm them.
    """
    run("rules", api.Rules, _proposals_words if proposed else _rules_words, **locals())


@rule.command(name="add")
def add_rule(
    text: Text,
    /,
    *more: More,
    scope: Literal["project", "personal"] = "project",
    path: Repeated = None,
    project: Project = "",
    json: Json = False,
) -> None:
    """Add a rule. It supersedes an earlier one that clearly says the opposite.

    Parameters
    ----------
    text
        The rule.
    scope
        A personal rule holds in every project.
    path
        Tell it only when a file that matches this pattern is at hand, as in .gitignore.
    """
    run(
        "add_rule",
        api.SettledRule,
        _settled_words,
        json=json,
        text=joined(text, more),
        scope=scope,
        paths=path,
        project=project,
    )


@rule.command
def confirm(ids: Ids, /, *, json: Json = False) -> None:
    """Make proposals standing rules."""
    _for_each(ids, json, lambda id: call("confirm_rule", api.SettledRule, id=id), _settled_words)


@rule.command
def edit(id: Id, text: Text, /, *more: More, json: Json = False) -> None:
    """Give a rule or a proposal other words. It then stands.

    Parameters
    ----------
    text
        The rule.
    """
    run("edit_rule", api.SettledRule, _settled_words, json=json, id=id, text=joined(text, more))


@rule.command
def drop(ids: Ids, /, *, reason: str = "", json: Json = False) -> None:
    """Drop rules or proposals. `imprint forget --undo ID` brings one back.

    Parameters
    ----------
    reason
        Why.
    """
    _for_each(ids, json, lambda id: call("drop_rule", api.Rule, id=id, reason=reason), _dropped_words)


@rule.command
def review(*, project: Project = "", json: Json = False) -> None:
    """Ask about each proposal, best first. With --json, only list them."""
    found = call("rules", api.Rules, proposed=True, project=project)
    if json or not found.results:
        emit(found, json, _proposals_words(found))
    else:
        ask_about(found.results)


@rule.command(name="import")
def import_rules(*, project: Project = "", json: Json = False) -> None:
    """Import CLAUDE.md, AGENTS.md and the other rule files now, as a session's start does.

    Each list item and sentence is a statement. In a file of up to 12, all are rules; in a longer one, the
    first 60 that direct something. A rule keeps the heading that conditions it. Not read: a file over 1 MB, a
    link out of the checkout, a nested file that git ignores, and a Cursor rule that applies only on request.
    A search shows the rules of the checkout that was read last.
    """
    run("import_rules", api.Rules, _rules_words, **locals())


def ask_about(proposals: list[api.Rule]) -> None:
    """Until the user quits, or the input ends."""
    for number, proposal in enumerate(proposals, 1):
        if call("show", api.Shown, id=proposal.id).archived:  # an earlier answer has settled it
            continue
        note(f"\n{number}/{len(proposals)}, in {proposal.project}: {proposal.text}")
        cited = call("lookup", api.Entries, ids=proposal.sources).entries
        for prompt in sorted(cited, key=lambda prompt: len(prompt.text))[:_CITED]:
            note(f"    {local_time(prompt.time)[:10]}  [{prompt.kind}] {prose.shorten(prompt.text, 140)}")
        origin = _count(proposal)
        question = (
            f"{origin[0].upper()}{origin[1:]}. Tell every session? [y]es, [n]o, [e]dit, [s]kip, [q]uit:"
        )
        if (answer := typed(question, at_the_end="q")[:1].lower()) == "q":
            return
        if answer == "y":
            note(_settled_words(call("confirm_rule", api.SettledRule, id=proposal.id)))
        elif answer == "n":
            note(_dropped_words(call("drop_rule", api.Rule, id=proposal.id)))
        elif answer == "e" and (text := typed("The rule:")):
            note(_settled_words(call("edit_rule", api.SettledRule, id=proposal.id, text=text)))


def rule_line(found: api.Rule) -> str:
    marks = [*(found.files[:1] if found.source == "file" else []), found.archived]
    marks += ["personal"] if found.scope == "personal" else []
    marks += [f"for {', '.join(found.paths)}"] if found.paths else []
    marks += [_count(found)] if found.kind == "proposal" else []
    return marked_lines(found, marks, found.text.splitlines())


def _for_each(
    ids: list[str], as_json: bool, settle: Callable[[str], T], in_words: Callable[[T], str]
) -> None:
    """All are looked at first, so that a wrong id changes nothing."""
    named = {shown.id: shown for shown in (call("show", api.Shown, id=id) for id in ids)}
    for shown in named.values():
        if len(named) > 1 and (shown.archived or shown.kind not in ("rule", "proposal")):
            raise ImprintError(
                f"{shown.id} is no rule or proposal that is in force; `imprint rule list` has the ids"
            )
    results = list(map(settle, named))
    emit(results[0] if len(results) == 1 else {"results": results}, as_json, list(map(in_words, results)))


def _count(proposal: api.Rule) -> str:
    if proposal.author:
        return f"a rule of {prose.shorten(proposal.author, 40)}"
    return (
        f"asked in {counted(proposal.sessions, 'session')}" if proposal.sessions else "written by the agent"
    )


def _rules_words(found: api.Rules) -> Words:
    return (
        list(map(rule_line, found.results))
        or "There is no rule yet. `imprint rule review` shows any proposals."
    )


def _proposals_words(found: api.Rules) -> str:
    hint = "`imprint rule review` asks about each, and `imprint show ID` shows its prompts."
    return "\n".join([*map(rule_line, found.results), hint if found.results else "There is no proposal."])


def _settled_words(found: api.SettledRule) -> str:
    lines = [f"Saved {found.id} in {found.project}: {found.title}"]
    lines += [f"`imprint rule drop {found.id[:8]}` ends it."] if is_watched() else []
    lines += (
        f'Superseded: "{old.title}". `imprint forget --undo {old.id}` brings it back.'
        for old in found.superseded
    )
    return "\n".join([*lines, *map(conflict_line, found.conflicts)])


def _dropped_words(dropped: api.Rule) -> str:
    return f"Dropped: {dropped.title}\n`imprint forget --undo {dropped.id[:8]}` brings it back."
