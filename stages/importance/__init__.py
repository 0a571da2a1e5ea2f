"""Turns an event into an entry, with a title and a strength from 1 to 10."""

from os.path import normpath

from msgspec.structs import replace

from imprint.core.agents import agent_named
from imprint.core.events import Event, Facts, Note, Place, Seen, ToolCall, is_unique
from imprint.core.paths import in_project
from imprint.core.records import SURE, Entry, digest, file_id, words_mark
from imprint.language import prose, shell
from imprint.language.citations import without_citations
from imprint.language.command_lines import shows_output
from imprint.language.error_lines import telling_errors
from imprint.language.fingerprints import symptom
from imprint.language.learnings import key_learnings
from imprint.language.remembered import learned
from imprint.language.topic_keys import normal_key
from imprint.language.voices import voices
from imprint.stages.extract import extract
from imprint.stages.importance.identity import call_id, former_entries, is_numbered, message_id, numbered
from imprint.stages.importance.titles import TITLE_LENGTH, call_title, prose_title
from imprint.stages.importance.trim import call_text, command_text

_MESSAGES = ("prompt", "pasted", "reply", "summary", "task")
_CALL_STRENGTHS = {"edit": 7, "read": 2, "search": 2, "plan": 4, "tool": 4}
_KIND_OF_ROLE = {"run": "command", "write": "edit", "read": "read", "search": "search"}  # the first wins
_SAVED_STRENGTH = 7
_NOTE_STRENGTH = 6
_FOREIGN_STRENGTH = 4
_LONGEST_MESSAGE = 4_000_000  # characters; about the most that a context window holds
LEARNING_TITLE = 60
_TELLING_TITLE = 30  # "Correct." and "That failure makes sense." are not enough


def importance(seen: Seen) -> Seen:
    if seen.withheld:
        return seen
    seen = _with_entry(seen)
    return replace(seen, former=former_entries(seen, seen.entry)) if seen.entry else seen


def _with_entry(seen: Seen) -> Seen:
    event = seen.event
    if event.kind == "tool" and event.call:
        return replace(seen, entry=_call_entry(seen, event.call))
    if event.source == "file":
        return replace(seen, entry=_file_entry(seen))
    if event.note:
        return replace(seen, entry=_saved_entry(seen, event.note))
    if event.kind == "commit":
        return replace(seen, entry=_commit_entry(seen))
    if event.kind not in _MESSAGES:
        return seen
    entry_id = message_id(event, event.text)
    if event.kind == "prompt" and event.source != "export":
        return _by_voice(seen, entry_id)
    # Only now, so that the id is the same however many kinds of marks are known.
    if event.source == "export" and (plain := without_citations(event.text)) not in ("", event.text):
        seen = extract(replace(seen, event=(event := replace(event, text=plain))))
    entry = _message(seen, entry_id, event.kind, event.text)
    found = key_learnings(event.text) if event.kind == "reply" else []
    if event.kind == "reply" and event.final and not event.namespace:
        found += learned(event.text).values()
    return replace(seen, entry=entry, parts=tuple(_learning(seen, entry, text) for text in found))


def _by_voice(seen: Seen, entry_id: str) -> Seen:
    """An entry for each voice in the prompt. The first stands for the message."""
    text = seen.event.text
    typed, pasted, wrapper = voices(text)
    spoken = [
        ("automated" if seen.event.automated else "prompt", typed),
        ("pasted", pasted),
        ("automated", wrapper),
    ]
    first, *others = [(kind, words) for kind, words in spoken if words] or [("automated", text)]
    parts = (
        # Each session has the same wrapper, which is kept once.
        replace(_message(seen, "", kind, words), origin=words_mark("", words) if kind == "automated" else "")
        for kind, words in others
    )
    entry = _message(seen, entry_id, *first)
    if seen.event.source == "transcript" and not is_unique(seen.event.position):  # it answers a numbered call
        entry = numbered(entry)
    return replace(seen, entry=entry, parts=tuple(parts))


def _message(seen: Seen, entry_id: str, kind: str, text: str) -> Entry:
    strength = message_strength(replace(seen.event, text=text), seen.facts)
    if kind in ("pasted", "automated"):
        strength = min(strength, _FOREIGN_STRENGTH)
    return _entry(seen, entry_id, kind, prose_title(text, _TELLING_TITLE), _bounded(text), strength)


def _bounded(text: str) -> str:
    """A pasted log of many megabytes would be held whole by the journal, both views and every search."""
    if len(text) <= _LONGEST_MESSAGE:
        return text
    half = _LONGEST_MESSAGE // 2
    return f"{text[:half]}\n[{len(text) - 2 * half:,} characters left out]\n{text[-half:]}"


def message_strength(event: Event, facts: Facts) -> int:
    if event.kind in ("task", "summary"):
        return 4 if event.kind == "task" else 5
    insight = prose.insight(event.text)
    points = insight + (6 if facts.files or facts.refs or facts.errors else 5)
    if points == 5 and len(event.text) < 40:
        points -= 2
    if event.kind == "reply" and (event.namespace or not event.final):
        points -= 1 if insight >= 2 else 2  # mostly narration of the next step
    return points


def _call_strength(call: ToolCall, kind: str, facts: Facts) -> int:
    if call.outcome in ("refused", "unfinished") or (call.outcome == "failed" and kind != "command"):
        return 2 if kind in ("read", "search") else 3
    if kind != "command":
        return _CALL_STRENGTHS[kind]
    if shell.roles(call.subject) <= {"look"}:
        return 3
    if call.outcome == "failed" or facts.errors:
        return 8 if facts.refs else 7
    if facts.refs:
        return 6
    return 4 if len(call.output) < 40 and not facts.files else 5


def _call_entry(seen: Seen, call: ToolCall) -> Entry:
    event, facts, kind = seen.event, seen.facts, _call_kind(call)
    if kind == "search" and call.exit_code == 1 and not facts.errors:
        call = replace(call, outcome="ok")  # grep's way to say that nothing matched
    title = call_title(call, kind, facts, seen.root)
    entry_id = call_id(seen, kind, call.subject, event.files)
    entry = _entry(
        seen, entry_id, kind, title, call_text(call, kind) or title, _call_strength(call, kind, facts)
    )
    entry = replace(entry, tool=call.name, outcome=call.outcome, exit_code=call.exit_code)
    entry = numbered(entry) if is_numbered(event.position) else entry
    if call.action != "command":
        return entry
    entry = replace(entry, folder=_folder(seen, call), command_lines=command_text(call).count("\n") + 1)
    if kind == "command" and (facts.errors or call.outcome in ("failed", "unknown")):
        errors = facts.errors or telling_errors(call.output, 1, certain_only=False)
        return replace(entry, symptom=symptom(call.output if shows_output(call) else "", errors))
    return entry


def _folder(seen: Seen, call: ToolCall) -> str:
    event = seen.event
    folder = "" if event.cwd == seen.root else in_project(".", event.cwd, Place(seen.project, seen.root))
    if event.source == "hook" and agent_named(event.agent).folder_follows_cd:
        for last in shell.steps(f"{call.subject[:4000]}\n:")[-1:]:
            folder = f"/{folder}".removesuffix(f"/{normpath(last.folder)}")[1:] if last.folder else folder
    return "" if folder in (".", seen.root) else folder


def _call_kind(call: ToolCall) -> str:
    if call.action != "command":
        return call.action
    roles = shell.roles(call.subject)
    return next((kind for role, kind in _KIND_OF_ROLE.items() if role in roles), "command")


def _commit_entry(seen: Seen) -> Entry:
    commit, message = seen.event.position, seen.event.text
    title = prose.shorten(message.partition("\n")[0], TITLE_LENGTH)
    entry = _entry(
        seen, digest("commit", seen.project.id, commit), "commit", title, message, 5 + prose.insight(message)
    )
    return replace(entry, refs=(commit, *entry.refs))


def _file_entry(seen: Seen) -> Entry:
    event = seen.event
    if event.note:  # an agent's own memory file, which is as deliberate as a save
        saved = _saved_entry(seen, event.note)
        return replace(saved, id=file_id(event.position), topic=event.filing.topic if event.filing else "")
    title = prose_title(event.text, _TELLING_TITLE)
    return _entry(seen, file_id(event.position), event.kind, title, event.text, _NOTE_STRENGTH)


def _learning(seen: Seen, reply: Entry, text: str) -> Entry:
    alone = extract(replace(seen, event=replace(seen.event, text=text, final=False)))
    entry_id = digest("learning", words_mark(reply.project, text))
    title = prose.shorten(text, LEARNING_TITLE)
    entry = _entry(alone, entry_id, "learning", title, text, _NOTE_STRENGTH)
    return replace(entry, layer="refined", sources=(reply.id,), origin=words_mark("", text), confidence=1.0)


def _saved_entry(seen: Seen, note: Note) -> Entry:
    event = seen.event
    kind = note.kind.strip().lower() or prose.cue(event.text) or "fact"
    title = prose.shorten(note.title, 2 * TITLE_LENGTH) or prose_title(event.text)
    key = normal_key(note.key)
    content = (key, event.session, event.time.isoformat(), kind, title, event.text, *event.files, *note.paths)
    entry_id = digest("save", seen.project.id, event.namespace, *content)
    entry = _entry(seen, entry_id, kind, title, event.text, note.strength or _SAVED_STRENGTH)
    concepts = tuple(dict.fromkeys([*note.concepts, *entry.concepts]))
    return replace(
        entry,
        layer="refined",
        key=key,
        topic=note.topic.strip().lower(),
        pinned=note.pinned,
        concepts=concepts,
        paths=note.paths,
    )


def _entry(seen: Seen, entry_id: str, kind: str, title: str, text: str, strength: int) -> Entry:
    event, facts = seen.event, seen.facts
    return Entry(
        id=entry_id,
        kind=kind,
        title=title,
        text=text,
        project=seen.project.id,
        valid_from=event.time,
        strength=strength,
        source=event.source,
        agent=event.agent,
        session=event.session,
        namespace=event.namespace,
        turn=event.turn,
        branch=seen.branch,
        final=event.final,
        files=facts.files,
        concepts=facts.concepts,
        symbols=facts.symbols,
        urls=facts.urls,
        errors=facts.errors,
        refs=facts.refs,
        topic=event.filing.topic if event.filing else "",
        confidence=event.filing.confidence if event.filing else SURE,
    )
