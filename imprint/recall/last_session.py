"""Where the last session stopped: its goal, its findings and changes, what failed, and what was next."""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial

from msgspec.structs import replace

from imprint import prose, runs
from imprint.filters import Filter
from imprint.gist import finding, gist
from imprint.ports import Store
from imprint.recall.framing import Item, Section, item, length_of, noted
from imprint.recall.next_step import left_failing, next_step
from imprint.recall.staleness import Verdict
from imprint.recall.window import Window
from imprint.records import Entry, Session
from imprint.times import age

Check = Callable[[Entry], Verdict]
AGENT_TITLES = {"claude-code": "Claude Code", "codex": "Codex"}
_WORK = ("prompt", "reply", "edit", "command")
_SUBSTANTIAL = 5
_WORKED = 6
_SESSIONS = 3
_WORK_TOKENS = 255  # 300 with the frame
_TALK_TOKENS = 120
_OTHERS = Section("Other recent sessions", 80)
_MOST_FILES = 8
_SURELY_CLOSED = timedelta(hours=4)  # a service that was down has not finished it yet
_CLOSING = ("changed", "left failing", "next")
_FINDING_LENGTH = 330


def last_sessions(
    store: Store, project: str, branch: str, window: Window, now: datetime, check: Check
) -> list[Item]:
    """The last session, the last that did some work if that is another, and a line each for the rest.

    Those on this branch come first. After a compaction, the last session is this one.
    """
    work = Filter(project=project, kinds=_WORK, layer="base")
    own = window.since is not None and not window.namespace
    mine = store.select(replace(work, session=window.session), "newest", 1) if own else []
    others = replace(work, not_session=window.session)
    # What a clock that was far ahead dated would stay the last session for good.
    tomorrow = now.replace(minute=0, second=0, microsecond=0) + timedelta(days=1)  # the same query all hour
    recent = _latest_of_each(store, replace(others, before=tomorrow)) or _latest_of_each(store, others)
    if branch and any(latest.branch != branch for latest in recent):
        here = [
            latest
            for latest in _latest_of_each(store, replace(others, branch=branch, before=tomorrow))
            if latest.strength >= _SUBSTANTIAL
        ]
        recent = [
            *here,
            *(latest for latest in recent if all(latest.session != other.session for other in here)),
        ]
    sessions = mine + recent[: _SESSIONS + 1]
    items: list[Item] = []
    work_shown = False
    for latest in sessions:
        session = replace(work, session=latest.session, branch=branch if latest.branch == branch else "")
        # A quick question must not hide the work before it.
        worked = not work_shown and store.select(replace(session, min_strength=_WORKED), "newest", 1)
        if worked or not items:
            title = "This session, before compaction" if latest in mine else "Last session"
            title = "Earlier session" if items else title
            details = _details(
                latest, None if latest in mine else store.sessions.get(latest.session), branch, now
            )
            section = Section(f"{title} ({details})", _WORK_TOKENS if worked else _TALK_TOKENS)
            lines = _items(store, session, section, now, check)  # none for a review that only subagents made
            items += lines
            work_shown = work_shown or bool(worked and lines)
        else:
            goals = _goal(store, session, _SUBSTANTIAL)
            label = "asked" if latest.branch in ("", branch) or not branch else f"asked on {latest.branch}"
            items += [item(_OTHERS, goal, label, gist(goal.own_text, 130), now) for goal in goals]
    return [line for line in items if not (line.entry and window.holds(line.entry))]


def _details(latest: Entry, session: Session | None, branch: str, now: datetime) -> str:
    when = age(latest.valid_from, now)
    where = (
        f"{'another ' * (branch not in ('', latest.branch))}branch {latest.branch}" if latest.branch else ""
    )
    state = ""
    if session and session.state == "active" and now - session.last_seen < _SURELY_CLOSED:
        state = "still open"
    elif session and session.working:
        state = "stopped in mid-turn"
    details = [
        AGENT_TITLES.get(latest.agent, latest.agent),
        where,
        "just now" if when == "now" else f"{when} ago",
    ]
    return prose.shorten(", ".join(filter(None, [*details, state])), 110)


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
    return store.select(
        replace(session, kinds=("prompt",), flags=("main",), min_strength=least_strength), "oldest", 1
    )


def _items(store: Store, session: Filter, section: Section, now: datetime, check: Check) -> list[Item]:
    """Within the section's budget, the lines that a successor needs most get room first."""
    said = replace(session, kinds=("reply",), flags=("main",))
    goal = _goal(store, session, _SUBSTANTIAL) or _goal(store, session, 0)
    last_asked = [
        e
        for e in store.select(replace(session, kinds=("prompt",), flags=("main",)), "newest", 1)
        if e not in goal
    ]
    last_said = store.select(said, "newest", 1)
    strongest = (e for e in store.select(replace(said, min_strength=6), "strongest", 3) if e not in last_said)
    findings = [e for e in strongest if finding(e.text, _FINDING_LENGTH) and not check(e).overturned][:1]
    edits = store.select(replace(session, kinds=("edit",), min_strength=_SUBSTANTIAL), "newest", 30)
    failing = left_failing(store, session)
    planner, step = next_step(store, session, next(iter(last_said), None))

    chosen: dict[str, Item] = {}

    def add(label: str, entry: Entry, words: Callable[[int], str], longest: int, least: int = 60) -> None:
        bare = noted(item(section, entry, label, "", now), check(entry).note if entry.kind == "reply" else "")
        room = min(longest, section.tokens * 4 - length_of([*chosen.values(), bare]) - 1)
        if room >= least and (text := words(room)):
            note = bare.line[len(item(section, entry, label, "", now).line) :]
            chosen[label] = Item(section, item(section, entry, label, text, now).line + note, entry)

    for entry in goal:
        add("asked", entry, partial(gist, entry.own_text), 200)
    if edits:
        add("changed", edits[0], partial(_changed, edits), 170)
    if failing:
        add("left failing", failing, partial(_failure, failing), 170)
    for entry in [planner or goal[0]] if step and (planner or goal) else []:
        add("next", entry, partial(prose.shorten, step), 160)
    for entry in (e for e in last_asked if not last_said or e.valid_from > last_said[0].valid_from):
        add("last asked", entry, partial(gist, entry.own_text), 140)  # unanswered, so it is the work at hand
    for entry in last_said:
        rest = entry.own_text.replace(step, "") if "next" in chosen else entry.own_text
        add("ended with" if entry.final else "was at", entry, partial(gist, rest), 360 if findings else 560)
    for entry in findings:
        add("found", entry, partial(finding, entry.text), _FINDING_LENGTH, 120)
    for entry in last_asked if "last asked" not in chosen else []:
        add("last asked", entry, partial(gist, entry.own_text), 140)
    told = [chosen[label] for label in chosen if label not in _CLOSING]
    told.sort(key=lambda line: line.entry.valid_from if line.entry else now)
    return told + [chosen[label] for label in _CLOSING if label in chosen]


def _changed(edits: list[Entry], length: int) -> str:
    files = list(dict.fromkeys(path for edit in edits for path in edit.files if not path.startswith("/")))
    for count in range(min(len(files), _MOST_FILES), 0, -1):
        listed = ", ".join(files[:count]) + (f" and {len(files) - count} more" if count < len(files) else "")
        if len(listed) <= length or count == 1:
            return prose.shorten(listed, length)
    return ""


def _failure(entry: Entry, length: int) -> str:
    """The command whole, where the title has cut it, so that it can be run again."""
    command = prose.shorten(runs.command_of(entry), length * 2 // 3)
    cut = "…" in entry.title.partition(" failed")[0] and entry.symptom
    return prose.shorten(
        f"{command} failed: {entry.symptom.removeprefix('E ')}" if cut else entry.title, length
    )
