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
        where = f" on {change.branch}" * bool(change.branch)
        lines.append(f"{_local(change.time)[:10]}  {who}{where}  id {change.id[:8]}")
        lines += (
            f"  {name}: {text}"
            for name, text in (("Asked", change.asked), ("Concluded", change.concluded))
            if text
        )
    return "\n".join([*lines, *_rest(len(found.results), found.total)])


def digest(found: api.Digest) -> str:
    if not found.sessions:
        return f"Nothing was done since {_local(found.since)}."
    lines, is_mixed = [], len({one.project for one in found.sessions}) > 1
    for day, of_the_day in groupby(found.sessions, lambda one: one.day):
        lines.append(day)
        for branch, sessions in groupby(of_the_day, lambda one: one.branch):
            lines.append(f"  {branch or '(no branch)'}")
            for one in sessions:
                changed = f" ({len(one.files)} file{'s' * (len(one.files) > 1)})" * bool(one.files)
                lines.append(f"    {one.id[:8]}  {f'{one.project}: ' * is_mixed}{one.title}{changed}")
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
        lines += ["", f"{_local(one.time)}  {one.trigger}, {one.tokens} tokens, because {one.why}:"]
        # Without its frame, which would end the one that an agent reads this in.
        said = (line for line in one.text.splitlines() if "imprint-memory>" not in line)
        lines += [f"  {line}" for line in said] or ["  (Its text is no longer kept.)"]
    return "\n".join(lines)


def _local(time: str) -> str:
    return f"{parse_time(time).astimezone():%Y-%m-%d %H:%M}"


def _rest(shown: int, total: int) -> list[str]:
    return [f"Showing {shown} of {total:,}."] if total > shown else []
