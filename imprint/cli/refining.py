"""`imprint consolidate`, `imprint enrich`, `imprint recall` and `imprint intuition`."""

from cyclopts import App

from imprint import api
from imprint.cli.options import AllProjects, Id, Json, Project, Text
from imprint.cli.output import agreed, call, counted, emit, entry_line, here, here_or_all, note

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
    done = call("consolidate", api.Consolidated, session_id=session, **here_or_all(project, all_projects))
    new = ", ".join(f"{kind} {count:,}" for kind, count in done.new.items()) or "nothing"
    lines = [f"Consolidated {counted(done.sessions, 'session')}. New: {new}. Decayed: {done.decayed:,}."]
    lines += [f"{counted(done.calls, 'model call')} spent {counted(done.spent_tokens, 'token')}."] * bool(
        done.calls
    )
    lines += [f"Waiting for the model: {counted(done.pending, 'entry', 'entries')}."] * bool(done.pending)
    lines += [f"Note: {done.skipped}."] * bool(done.skipped)
    emit(done, json, lambda _: "\n".join(lines))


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
    scope = {"session_id": session, "retry": retry, **here_or_all(project, all_projects)}
    estimate = call("enrich", api.Estimate, **scope)
    if dry_run or not estimate.sessions:
        emit(estimate, json, _estimate_words)
        return
    note(_estimate_words(estimate))
    if yes or agreed("Go ahead?", "nothing was started"):
        estimate = call("enrich", api.Estimate, confirm=True, **scope)
    started = "Started, within the token ceilings. `imprint flow drain` waits for it."
    emit(estimate, json, lambda found: started * found.started)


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
    found = call("answer", api.Answered, question=asked, limit=limit, **here(project, all_projects))
    lines = [found.answer or f"No answer: {found.skipped}."]
    for number, entry in enumerate(found.sources, 1):
        if number in found.cited or not found.answer:
            lines += [f"[{number}] {entry_line(entry, all_projects)}"]
            lines += [f"    {entry.snippet}"] * (entry.snippet != entry.title)
    emit(found, json, lambda _: "\n".join(lines) if found.sources else "Nothing found.")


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
    found = call("intuitions", api.Intuitions, all=all, **here(project, all_projects))
    emit(
        found, json, lambda _: "\n".join(map(_intuition_words, found.intuitions)) or "There is no intuition."
    )


@intuition.command
def demote(id: Id, /, *, reason: str = "", json: Json = False) -> None:
    """Stop injecting an intuition. `imprint forget --undo` brings it back.

    Parameters
    ----------
    reason
        Why.
    """
    emit(call("demote_intuition", api.Intuition, id=id, reason=reason), json, _intuition_words)


@intuition.command
def delete(id: Id, /, *, json: Json = False) -> None:
    """Forget an intuition, active or demoted."""
    emit(call("delete_intuition", api.Intuition, id=id), json, _intuition_words)


def _intuition_words(found: api.Intuition) -> str:
    lines = [
        f"{found.id}  force {found.force:g}  {found.text}",
        f"evidence: {' '.join(s[:8] for s in found.sources)}",
    ]
    lines += (f"{link.time[:10]} {link.source[:8]} {link.type}, {link.note}" for link in found.log)
    return "\n  ".join(lines + [f"{found.archived}: {found.reason}"] * bool(found.archived))


def _estimate_words(found: api.Estimate) -> str:
    if not found.sessions:
        return "There is nothing to enrich."
    return (
        f"{counted(found.sessions, 'session')} with {counted(found.entries, 'entry', 'entries')}: an "
        f"estimated {counted(found.calls, 'call')} to {found.model}, {found.input_tokens:,} tokens in and "
        f"{found.output_tokens:,} out, ${found.dollars:,.2f} at API prices."
    )
