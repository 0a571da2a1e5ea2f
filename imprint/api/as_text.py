"""The answers of `why`, `digest` and `told` as text, the same for people and for agents."""

from itertools import groupby

from imprint import api
from imprint.core.times import parse_time


def reasons(found: api.Reasons) -> str:
    if not found.results:
        return f"No known session changed {found.file}."
    lines = [found.note] if found.note else []
    for change in found.results:
        who = f"{change.agent} session {change.session[:8]}" if change.session else "commit"
        where = f" on {change.branch}" if change.branch else ""
        lines.append(f"{local_time(change.time)[:10]}  {who}{where}  id {change.id[:8]}")
        lines += (
            f"  {name}: {text}"
            for name, text in (("Asked", change.asked), ("Concluded", change.concluded))
            if text
        )
    return "\n".join([*lines, *_rest(len(found.results), found.total)])


def digest(found: api.Digest) -> str:
    if not found.sessions:
        return f"Nothing was done since {local_time(found.since)}."
    lines, is_mixed = [], len({one.project for one in found.sessions}) > 1
    for day, of_the_day in groupby(found.sessions, lambda one: one.day):
        lines.append(day)
        for branch, sessions in groupby(of_the_day, lambda one: one.branch):
            lines.append(f"  {branch or '(no branch)'}")
            for one in sessions:
                files = "1 file" if len(one.files) == 1 else f"{len(one.files)} files"
                title = f"{one.project}: {one.title}" if is_mixed else one.title
                lines.append(f"    {one.id[:8]}  {title}" + (f" ({files})" if one.files else ""))
    return "\n".join([*lines, *_rest(len(found.sessions), found.total)])


def told(found: api.Told) -> str:
    if not found.injections:
        return (
            f"The session {found.session} was told nothing."
            if found.session
            else "No session was told anything."
        )
    lines = [f"The session {found.session} was told {found.tokens:,} tokens."]
    for one in found.injections:
        lines += ["", f"{local_time(one.time)}  {one.trigger}, {one.tokens} tokens, because {one.why}:"]
        # Without its frame, which would end the one that an agent reads this in.
        said = (line for line in one.text.splitlines() if "imprint-memory>" not in line)
        lines += [f"  {line}" for line in said] or ["  (Its text is no longer kept.)"]
    return "\n".join(lines)


def local_time(time: str) -> str:
    return f"{parse_time(time).astimezone():%Y-%m-%d %H:%M}"


def _rest(shown: int, total: int) -> list[str]:
    return [f"Showing {shown} of {total:,}."] if total > shown else []


def forgotten_words(done: api.ForgottenCommand) -> str:
    return f"`{done.command}` {'is no longer told' if done.forgotten else 'can be told again'}."
