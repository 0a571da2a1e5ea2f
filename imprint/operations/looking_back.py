"""Why a file is as it is, and what was done in a period."""

import re
from collections.abc import Iterator
from datetime import timedelta

import trio
from msgspec.structs import replace

from imprint import api
from imprint.code.git import run_git
from imprint.code.source_text import source_text
from imprint.core import times
from imprint.core.errors import ImprintError
from imprint.core.filters import Filter
from imprint.core.paths import in_project
from imprint.core.ports import Store
from imprint.core.records import MESSAGES, Entry
from imprint.history.turns import turn_of
from imprint.history.work_done import Done, sessions_in, work_done
from imprint.language.dates import time_named
from imprint.language.requests import opening
from imprint.operations.access import caught_up, place_or_all
from imprint.operations.checking import SEARCH_PATIENCE, checker_at
from imprint.operations.parts import Reader, Searcher

_MOST_EDITS = 2000
_MOST_TURNS = 5  # of one session
_TELLING_LINE = 12  # characters; a shorter line, such as `}`, is in every edit
_GIT_SECONDS = 5
_WEEK = timedelta(days=7)


async def why(searcher: Searcher, request: api.Why) -> api.Reasons:
    """The sessions that changed a file or wrote one of its lines, with what was asked and concluded."""
    store, place = searcher.store, await searcher.place(request)
    given = re.fullmatch(r"(.*?)(?::(\d{1,9})(?:[:-]\d+)?)?", request.file.strip(), re.S)
    assert given
    path, line = in_project(given[1], request.cwd, place), int(given[2] or 0)
    if place.root and await trio.Path(place.root, path).is_dir():
        raise ImprintError(f"{given[1]} is a folder; name a file", "file")
    await caught_up(searcher)
    checker = await checker_at(searcher, place, SEARCH_PATIENCE)
    names = (path, *(checker.facts.former_names(path) if checker else ()))
    wanted = Filter(project=place.project.id, layer="base", kinds=("edit", "commit"), min_strength=5)

    def look() -> api.Reasons:
        changes = store.select(replace(wanted, files=names), "newest", _MOST_EDITS)
        file, changes = _of_one_file(changes, names)
        wrote, note = _writers(store, changes, place.root, file, line) if line else ([], "")
        # A session's commit says again what the session did.
        found = wrote or [change for change in changes if change.session] or changes
        by_session: dict[str, dict[str, Entry]] = {}
        for change in found:
            by_session.setdefault(change.session or change.id, {}).setdefault(change.turn, change)
        results = [
            _change(store, list(turns.values())) for turns in list(by_session.values())[: request.limit]
        ]
        return api.Reasons(
            file=file, line=line if wrote else 0, results=results, total=len(by_session), note=note
        )

    return await trio.to_thread.run_sync(look)


async def digest(reader: Reader, request: api.AskDigest) -> api.Digest:
    """What was done, by day and branch."""
    store, place, now = reader.store, await place_or_all(reader, request), times.now()
    await caught_up(reader)
    project = place.project.id if place else ""
    # A save or a confirmed rule is no work, and must not move the week past the last session.
    last_said = store.select(Filter(project=project, layer="base", kinds=MESSAGES), "newest", 1)
    last_work = min([now, *(entry.valid_from for entry in last_said)])
    since = time_named(request.since.strip(), "since") or last_work - _WEEK
    wanted = Filter(project=project, after=since)

    def look() -> api.Digest:
        sessions = sessions_in(store, wanted)
        worked = [one for latest in sessions[: request.limit] for one in _days(store, wanted, latest)]
        worked.sort(key=lambda one: one.branch)
        worked.sort(key=lambda one: one.day, reverse=True)
        return api.Digest(
            since=times.iso(since), sessions=worked, total=len(worked) + len(sessions[request.limit :])
        )

    return await trio.to_thread.run_sync(look)


def _of_one_file(changes: list[Entry], names: tuple[str, ...]) -> tuple[str, list[Entry]]:
    """A file can be named by the end of its path, if only one has that."""
    if exact := [change for change in changes if not set(names).isdisjoint(change.files)]:
        return names[0], exact
    fitting = sorted({path for change in changes for path in change.files if path.endswith(f"/{names[0]}")})
    if len(fitting) > 1:
        raise ImprintError(f"{names[0]} can be {' or '.join(fitting[:5])}; give more of its path", "file")
    return next(iter(fitting), names[0]), changes


def _writers(store: Store, changes: list[Entry], root: str, path: str, line: int) -> tuple[list[Entry], str]:
    """The changes that wrote the line as it stands, by its words or else by git's blame; or why none did."""
    lines = (source_text(root, path) or "").splitlines() if root else []
    if line > len(lines):
        return [], f"{path} has no line {line} here, so these are the changes to all of it."
    words = lines[line - 1].strip()
    if len(words) >= _TELLING_LINE and (wrote := [change for change in changes if _adds(change, words)]):
        return wrote, ""
    blamed = run_git(root, "blame", "--porcelain", f"-L{line},{line}", "--", path, seconds=_GIT_SECONDS)
    commit = blamed[1][:40] if blamed and blamed[0] == 0 and changes else ""
    made = (
        store.select(Filter(project=changes[0].project, flags=("commits",)), "newest", _MOST_EDITS)
        if commit
        else []
    )
    for command in (c for c in made if any(len(ref) >= 7 and commit.startswith(ref) for ref in c.refs)):
        before = [c for c in changes if c.session == command.session and c.valid_from < command.valid_from]
        return before[:1], ""
    wrote = [change for change in changes if change.kind == "commit" and change.refs[:1] == (commit,)]
    return (
        wrote,
        "" if wrote else f"No known change wrote line {line}, so these are the changes to all of {path}.",
    )


def _adds(edit: Entry, words: str) -> bool:
    marks = {line[:1] for line in edit.text.splitlines() if words in line}
    return edit.kind == "edit" and bool(marks) and not marks & {"-", " "}


def _change(store: Store, edits: list[Entry]) -> api.Change:
    """Of a session's turns on the file, the one that explains the most."""
    turns = [(edit, turn_of(store, edit)) for edit in edits[:_MOST_TURNS]]
    edit, turn = max(reversed(turns), key=lambda pair: (bool(pair[1].finding), bool(pair[1].conclusion)))
    return api.Change(
        id=(turn.ending or edit).id,
        session=edit.session,
        time=times.iso(edit.valid_from),
        agent=edit.agent,
        branch=edit.branch,
        asked=opening(turn.request.own_text, 300) if turn.request else "",
        concluded=edit.title if edit.kind == "commit" else turn.answer,
        files=turn.changed,
    )


def _days(store: Store, period: Filter, latest: Entry) -> Iterator[api.Worked]:
    """What a session did on each day on which it worked, from its newest entry back."""
    session, found = replace(period, session=latest.session, layer="base"), [latest]
    while found:
        midnight = found[0].valid_from.astimezone().replace(hour=0, minute=0, second=0, microsecond=0)
        day = replace(session, after=max(midnight, period.after or midnight))
        if (done := work_done(store, day)).title:
            yield _worked(store, found[0], done)
        found = store.select(session := replace(session, before=midnight), "newest", 1)


def _worked(store: Store, latest: Entry, done: Done) -> api.Worked:
    return api.Worked(
        id=latest.session,
        project=store.projects[latest.project].name,
        day=f"{latest.valid_from.astimezone():%Y-%m-%d}",
        branch=latest.branch,
        agent=latest.agent,
        title=done.title,
        asked=opening(done.goal.own_text, 150) if done.goal else "",
        files=done.changed,
    )
