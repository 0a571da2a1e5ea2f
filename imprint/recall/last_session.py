"""Where the last session stopped: what it was asked, what it found and changed, and what still failed."""

from datetime import datetime

from msgspec.structs import replace

from imprint import prose, shell
from imprint.ports import Filter, Store
from imprint.recall.framing import Item, item
from imprint.recall.gist import finding, gist
from imprint.recall.window import Window
from imprint.records import Entry
from imprint.times import age

_AGENTS = {"claude-code": "Claude Code", "codex": "Codex"}
_WORK = ("prompt", "reply", "edit", "command")
_SUBSTANTIAL = 5
_MOST_FILES = 6
_FINDING_LENGTH = 330


def last_session(store: Store, project: str, window: Window, now: datetime) -> list[Item]:
    """In the order that it happened. After a compaction, the last session is this one."""
    work = Filter(project=project, kinds=_WORK, layer="base")
    own = window.since is not None and not window.namespace
    wanted = replace(work, session=window.session) if own else replace(work, not_session=window.session)
    # A session that only said hello must not hide the one before it.
    found = store.select(replace(wanted, min_strength=_SUBSTANTIAL), "newest", 1) or store.select(
        wanted, "newest", 1
    )
    if not found:
        return []
    latest = found[0]
    details = [_AGENTS.get(latest.agent, latest.agent), f"branch {latest.branch}" if latest.branch else ""]
    when = age(latest.valid_from, now)
    details.append("just now" if when == "now" else f"{when} ago")
    title = "This session, before compaction" if own else "Last session"
    section = f"{title} ({prose.shorten(', '.join(filter(None, details)), 100)})"
    items = _items(store, replace(work, session=latest.session), section, now)
    return [line for line, entry in items if not window.holds(entry)]


def _items(store: Store, session: Filter, section: str, now: datetime) -> list[tuple[Item, Entry]]:
    asked = replace(session, kinds=("prompt",))
    said = replace(session, kinds=("reply",), main_agent_only=True)
    goal = store.select(replace(asked, min_strength=_SUBSTANTIAL), "oldest", 1) or store.select(
        asked, "oldest", 1
    )
    last_asked = [entry for entry in store.select(asked, "newest", 1) if entry not in goal]
    last_said = store.select(said, "newest", 1)
    findings = [
        entry
        for entry in store.select(replace(said, min_strength=6), "strongest", 3)
        if entry not in last_said
    ]
    findings = sorted(
        [entry for entry in findings if finding(entry.text, _FINDING_LENGTH)][:2],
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
