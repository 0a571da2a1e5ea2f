"""Where the last session stopped: what it was asked, what it found and changed, and what still failed."""

from datetime import datetime

from msgspec.structs import replace

from imprint import prose, shell
from imprint.filters import Filter
from imprint.ports import Store
from imprint.recall.framing import Item, Section, item
from imprint.recall.gist import finding, gist
from imprint.recall.window import Window
from imprint.records import Entry
from imprint.times import age

_AGENTS = {"claude-code": "Claude Code", "codex": "Codex"}
_WORK = ("prompt", "reply", "edit", "command")
_SUBSTANTIAL = 5
_WORKED = 6
_SESSIONS = 3
_WORK_TOKENS = 400
_TALK_TOKENS = 120
_OTHERS = Section("Other recent sessions", 80)
_MOST_FILES = 6
_FINDING_LENGTH = 330


def last_sessions(store: Store, project: str, window: Window, now: datetime) -> list[Item]:
    """The last session, the last that did some work if that is another, and a line each for the rest.

    After a compaction, the last session is this one.
    """
    work = Filter(project=project, kinds=_WORK, layer="base")
    own = window.since is not None and not window.namespace
    mine = store.select(replace(work, session=window.session), "newest", 1) if own else []
    sessions = mine + _latest_of_each(store, replace(work, not_session=window.session))
    items: list[tuple[Item, Entry]] = []
    work_shown = False
    for latest in sessions:
        session = replace(work, session=latest.session)
        # A quick question must not hide the work before it.
        worked = not work_shown and store.select(replace(session, min_strength=_WORKED), "newest", 1)
        if worked or latest is sessions[0]:
            title = "This session, before compaction" if latest in mine else "Last session"
            title = title if latest is sessions[0] else "Earlier session"
            tokens = _WORK_TOKENS if worked else _TALK_TOKENS
            items += _items(store, session, Section(f"{title} ({_details(latest, now)})", tokens), now)
            work_shown = work_shown or bool(worked)
        else:
            goals = _goal(store, session, _SUBSTANTIAL)
            items += [(item(_OTHERS, goal, "asked", gist(goal.text, 130), now), goal) for goal in goals]
    return [line for line, entry in items if not window.holds(entry)]


def _details(latest: Entry, now: datetime) -> str:
    when = age(latest.valid_from, now)
    details = [_AGENTS.get(latest.agent, latest.agent), f"branch {latest.branch}" if latest.branch else ""]
    return prose.shorten(
        ", ".join(filter(None, [*details, "just now" if when == "now" else f"{when} ago"])), 100
    )


def _latest_of_each(store: Store, wanted: Filter) -> list[Entry]:
    """The newest entry of each of the last few sessions that said more than hello."""
    substantial = replace(wanted, min_strength=_SUBSTANTIAL)
    found: dict[str, Entry] = {}
    for _ in range(_SESSIONS):
        newest = store.select(substantial, "newest", 1)
        if not newest:
            break
        found.setdefault(newest[0].session, newest[0])
        session = store.sessions.get(newest[0].session)
        began = min(session.started, newest[0].valid_from) if session else newest[0].valid_from
        substantial = replace(substantial, before=began)
    return list(found.values()) or store.select(wanted, "newest", 1)


def _goal(store: Store, session: Filter, least_strength: int) -> list[Entry]:
    return store.select(replace(session, kinds=("prompt",), min_strength=least_strength), "oldest", 1)


def _items(store: Store, session: Filter, section: Section, now: datetime) -> list[tuple[Item, Entry]]:
    asked = replace(session, kinds=("prompt",))
    said = replace(session, kinds=("reply",), flags=("main",))
    goal = _goal(store, session, _SUBSTANTIAL) or _goal(store, session, 0)
    last_asked = [entry for entry in store.select(asked, "newest", 1) if entry not in goal]
    last_said = store.select(said, "newest", 1)
    findings = [
        entry
        for entry in store.select(replace(said, min_strength=6), "strongest", 3)
        if entry not in last_said
    ]
    findings = sorted(
        [entry for entry in findings if finding(entry.text, _FINDING_LENGTH)][:1],
        key=lambda entry: entry.valid_from,
    )
    lines = [(entry, "asked", gist(entry.text, 240)) for entry in goal]
    lines += [(entry, "found", finding(entry.text, _FINDING_LENGTH)) for entry in findings]
    lines += [(entry, "last asked", gist(entry.text, 160)) for entry in last_asked]
    lines += [
        (entry, "ended with" if entry.final else "was at", gist(entry.text, 560)) for entry in last_said
    ]
    lines.sort(key=lambda line: line[0].valid_from)
    items = [(item(section, entry, label, text, now), entry) for entry, label, text in lines]

    edits = store.select(replace(session, kinds=("edit",), min_strength=_SUBSTANTIAL), "newest", 30)
    files = list(dict.fromkeys(path for edit in edits for path in edit.files if not path.startswith("/")))
    if files:
        more = " and more" if len(files) > _MOST_FILES else ""
        listed = prose.shorten(", ".join(files[:_MOST_FILES]), 240) + more
        items.append((item(section, edits[0], "changed", listed, now), edits[0]))
    if failing := _still_failing(store.select(replace(session, kinds=("command",)), "newest", 8)):
        items.append((item(section, failing, "left failing", failing.title, now), failing))
    return items


def _still_failing(newest_first: list[Entry]) -> Entry | None:
    """The last test, lint or build of the session, if it failed."""
    for entry in newest_first:
        if entry.outcome in ("ok", "failed") and shell.is_check(
            entry.text.partition("\n")[0].removeprefix("$ ")
        ):
            return entry if entry.outcome == "failed" or entry.errors else None
    return None
