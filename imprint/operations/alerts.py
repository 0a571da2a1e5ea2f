"""What an agent is told at the moment that it matters: an error's earlier fix, and another session's edit."""

from datetime import timedelta

from imprint.core import times
from imprint.core.agents import agent_named
from imprint.core.events import Place, Seen
from imprint.core.filters import Filter
from imprint.core.records import Entry, key_mark
from imprint.language import command_lines, prose, shell
from imprint.language.fingerprints import error_keys, error_keys_in
from imprint.language.requests import opening
from imprint.operations.checking import verdicts
from imprint.operations.injecting import capped, told
from imprint.operations.parts import Reader, Teller, Writer
from imprint.recall.framing import Item, Section, frame, item, noted, quoted
from imprint.recall.window import Window

_FIX = Section("This error was fixed before", 380)
OVERLAP = Section(
    "Another live session has just changed this; read the file again before you rely on it", 200
)
_OVERLAP_TRIGGER = "PreToolUse:overlap"
_JUST_NOW = timedelta(minutes=30)
_LINE_LENGTH = 420


async def earlier_fix(teller: Teller, trigger: str, seen: Seen, entry: Entry, window: Window) -> str:
    """For a command that has failed, or a prompt with an error pasted into it."""
    store, place = teller.store, Place(seen.project, seen.root)
    keys = error_keys_in(seen.event.text) if seen.event.kind == "prompt" else error_keys(entry)
    known = (fix for key in keys for fix in store.find(key_mark(entry.project, "", key)) if not fix.archived)
    if (fix := next(known, None)) is None or fix.id in window.injected:
        return ""
    if entry.outcome == "unknown":  # Codex has written the exit code by now, but only to its transcript
        await teller.transcripts.read(seen.event.transcripts)
        entry = store.find(entry.id)[0]
    if (
        entry.kind == "command"
        and not command_lines.has_failed(entry)
        and not (entry.outcome == "unknown" and entry.errors)
    ):
        return ""
    [verdict] = await verdicts(teller, [fix], place, 0)
    first, *rest = (prose.shorten(line, _LINE_LENGTH) for line in fix.text.splitlines())
    lines = [noted(item(_FIX, fix, "fixed", first, times.now()), verdict.note)]
    lines += (Item(_FIX, f"  {quoted(line)}") for line in rest)
    return (
        await told(teller, f"{trigger}:fix", place, window, frame(lines, [_FIX], capped(teller, 420)))
    ).context


async def overlap(writer: Writer, seen: Seen, window: Window) -> str:
    """For a tool call that is about to run."""
    store, event, files, now = writer.store, seen.event, seen.facts.files, times.now()
    if (
        not event.call
        or not files
        or not (event.call.action == "edit" or "write" in shell.roles(event.call.subject))
    ):
        return ""
    wanted = Filter(
        project=seen.project.id,
        kinds=("edit",),
        files=files,
        not_session=event.session,
        after=now - _JUST_NOW,
    )
    latest: dict[tuple[str, str], Entry] = {}
    for edit in store.select(wanted, "newest", 10):
        session = store.sessions.get(edit.session)
        # Another checkout has its own copy of the file.
        is_here = session and session.state == "active" and session.root in ("", seen.root)
        if is_here and edit.branch in ("", seen.branch or edit.branch) and edit.outcome in ("ok", "unknown"):
            for path in set(edit.files) & set(files):
                latest.setdefault((path, edit.session), edit)
    lines = []
    for (path, session_id), edit in latest.items():
        since = Filter(session=event.session, kinds=("read", "edit"), files=(path,), after=edit.valid_from)
        if not (_was_warned(writer, window, edit) or store.select(since, "newest", 1)):
            goals = store.select(
                Filter(session=session_id, kinds=("prompt",), layer="base", flags=("main",), min_strength=5),
                "newest",
                1,
            )
            who = f"{agent_named(edit.agent).title} session {session_id[:8]}"
            why = "".join(f", which was asked: {opening(goal.own_text, 120)}" for goal in goals)
            lines.append(item(OVERLAP, edit, "edited", f"{path}, by the {who}{why}", now))
    framed = frame(lines[:3], [OVERLAP], capped(writer, 240))
    window.answered.update(map(_warning, framed.entries))
    return (await told(writer, _OVERLAP_TRIGGER, Place(seen.project, seen.root), window, framed)).context


def _was_warned(reader: Reader, window: Window, edit: Entry) -> bool:
    """The window may also hold the edit from a hand-over's list of changed files, which is no warning."""
    if edit.id not in window.injected:
        return False
    return _warning(edit) in window.answered or any(  # the log outlives the service, but lags behind
        (earlier.trigger, earlier.namespace) == (_OVERLAP_TRIGGER, window.namespace)
        and edit.id in earlier.entries
        and (window.since is None or earlier.time >= window.since)
        for earlier in reader.store.injections(window.session)
    )


def _warning(edit: Entry) -> int:
    return hash((_OVERLAP_TRIGGER, edit.id))
