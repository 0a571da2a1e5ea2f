"""`imprint consolidate`, `imprint enrich`, `imprint recall` and `imprint intuition`."""

from cyclopts import App

from imprint import api
from imprint.cli.options import AllProjects, Id, Json, Project, Text
from imprint.cli.output import (
    agreed,
    call,
    counted,
    emit,
    entry_count,
    entry_line,
    is_unknown,
    note,
    run,
    service,
)
from imprint.cli.terminal import is_watched
from imprint.client.service import scoped

intuition = App(name="intuition", help="List the premises that memories converge on, and take one down.")


def consolidate(
    *, session: str = "", project: Project = "", all_projects: AllProjects = False, json: Json = False
) -> None:
    """Run a boundary now: summaries, lessons, memories, intuitions and decay.

    Parameters
    ----------
    session
        Only this session, by its id or the start of that.
    """
    all_projects = all_projects or is_unknown(project)
    done = call(
        "consolidate", api.Consolidated, session_id=session, project=project, all_projects=all_projects
    )
    new = ", ".join(f"{kind} {count:,}" for kind, count in done.new.items()) or "nothing"
    lines = [f"Consolidated {counted(done.sessions, 'session')}. New: {new}. Decayed: {done.decayed:,}."]
    if done.calls:
        lines.append(f"{counted(done.calls, 'model call')} spent {counted(done.spent_tokens, 'token')}.")
    lines += [f"Waiting for the model: {entry_count(done.pending)}."] if done.pending else []
    lines += [f"Note: {done.skipped}."] if done.skipped else []
    emit(done, json, lines)


def enrich(
    *,
    yes: bool = False,
    dry_run: bool = False,
    retry: bool = False,
    session: str = "",
    project: Project = "",
    all_projects: AllProjects = False,
    json: Json = False,
) -> None:
    """Let the model refine imported history, after an estimate of the cost.

    The model reads live sessions by itself, from a day before it was chosen. Imported ones wait for this
    command. A batch is set aside after four failures, and tried at growing pauses until seven bad answers or
    16 attempts.

    Parameters
    ----------
    yes
        Do not ask.
    dry_run
        Only print the estimate.
    retry
        Take up what was set aside after repeated failures, instead of history.
    session
        Only this session, by its id or the start of that.
    """
    all_projects = all_projects or is_unknown(project)
    scope = scoped(session_id=session, retry=retry, project=project, all_projects=all_projects)
    estimate = service().call("enrich", scope, api.Estimate)
    if dry_run or not estimate.sessions:
        emit(estimate, json, _estimate_words(estimate))
        return
    note(_estimate_words(estimate))
    if yes or agreed("Go ahead?", "nothing was started"):
        estimate = service().call("enrich", scope | {"confirm": True}, api.Estimate)
    started = "Started, within the token ceilings. `imprint flow drain` waits for it."
    emit(estimate, json, started if estimate.started else "")


def recall(
    question: Text,
    /,
    *more: str,
    limit: int = 8,
    project: Project = "",
    all_projects: AllProjects = False,
    json: Json = False,
) -> None:
    """Answer a question from memory and cite the sources. With no model, list the sources alone.

    Parameters
    ----------
    question
        In any words.
    more
        Further words of it.
    limit
        How many sources, up to 25.
    """
    asked = " ".join([question, *more])
    found = call(
        "answer", api.Answered, question=asked, limit=limit, project=project, all_projects=all_projects
    )
    if is_watched(json) and found.sources:
        from imprint.cli.conversation import print_answer

        print_answer(found, asked, everywhere=all_projects)
        return
    lines = [found.answer or f"No answer: {found.skipped}."]
    for number, entry in enumerate(found.sources, 1):
        if number in found.cited or not found.answer:
            lines += [f"[{number}] {entry_line(entry, all_projects)}"]
            lines += [f"    {entry.snippet}"] if entry.snippet != entry.title else []
    emit(found, json, lines if found.sources else "Nothing found.")


@intuition.default
@intuition.command(name="list")
def list_intuitions(
    *, all: bool = False, project: Project = "", all_projects: AllProjects = False, json: Json = False
) -> None:
    """List the intuitions, strongest first, each with its evidence and its log.

    Parameters
    ----------
    all
        The demoted ones too.
    """
    found = call("intuitions", api.Intuitions, **locals())
    emit(found, json, list(map(_intuition_words, found.intuitions)) or "There is no intuition.")


@intuition.command
def demote(id: Id, /, *, reason: str = "", json: Json = False) -> None:
    """Stop injecting an intuition. `imprint forget --undo` brings it back.

    Parameters
    ----------
    reason
        Why.
    """
    run("demote_intuition", api.Intuition, _intuition_words, **locals())


@intuition.command
def delete(id: Id, /, *, json: Json = False) -> None:
    """Forget an intuition, active or demoted."""
    run("delete_intuition", api.Intuition, _intuition_words, **locals())


def _intuition_words(found: api.Intuition) -> str:
    lines = [
        f"{found.id}  force {found.force:g}  {found.text}",
        f"evidence: {' '.join(s[:8] for s in found.sources)}",
    ]
    lines += (f"{link.time[:10]} {link.source[:8]} {link.type}, {link.note}" for link in found.log)
    lines += [f"{found.archived}: {found.reason}"] if found.archived else []
    return "\n  ".join(lines)


def _estimate_words(found: api.Estimate) -> str:
    if not found.sessions:
        return "There is nothing to enrich."
    return (
        f"{counted(found.sessions, 'session')} with {entry_count(found.entries)}: an "
        f"estimated {counted(found.calls, 'call')} to {found.model}, {found.input_tokens:,} tokens in and "
        f"{found.output_tokens:,} out, ${found.dollars:,.2f} at API prices."
    )
