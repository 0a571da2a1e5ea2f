"""Rules from prompts and files into the store, and what they and decisions overturn or contradict."""

from datetime import datetime

from msgspec.structs import replace

from imprint import prose, times
from imprint.filters import Filter
from imprint.records import Conflict, Entry, digest, words_mark
from imprint.stages.changes import Changes
from imprint.stages.revisions import archived, restored
from imprint.stages.rule_files import rules_in_file
from imprint.stages.rule_phrases import reversals
from imprint.stages.stance import opposition

RULE_STRENGTH = 9
_MOST_COMPARED = 500
_LEFT_ITS_FILE = "it is no longer in its file"


def note_prompt(changes: Changes, prompt: Entry) -> None:
    for sentence in prompt.quoted:
        _add(changes, _rule(prompt, sentence))


def overturning(changes: Changes, prompt: Entry) -> Entry:
    """The prompt, with those of its sentences quoted too that are rules only because they reverse one."""
    found = [
        sentence
        for sentence in reversals(prompt.text)
        if sentence not in prompt.quoted
        and any(
            opposition(old.text, sentence) == "reverses" for old in _live(changes, prompt.project, "rule")
        )
    ]
    return replace(prompt, quoted=(*prompt.quoted, *found)) if found else prompt


def note_file(changes: Changes, file: Entry) -> None:
    """The file's rules become what it says now."""
    rules = [_rule(file, text) for text in rules_in_file(file.text)]
    kept = {rule.origin for rule in rules}
    for old in _live(changes, file.project, "rule"):
        if file.id in old.sources and old.origin not in kept:
            changes.put(archived(old, "superseded", _LEFT_ITS_FILE, file.valid_from))
    for rule in rules:
        if (known := changes.known(rule)) is None:
            weigh(changes, changes.put(rule))
        elif known.reason == _LEFT_ITS_FILE:  # as after a change of branch
            changes.put(restored(known))


def weigh(changes: Changes, new: Entry) -> None:
    """Of two opposite rules that were said, the later holds. The user settles any other opposition."""
    for other in _live(changes, new.project, new.kind):
        if other.id == new.id or (new.source == "file" and other.sources == new.sources):
            continue
        old, later = (other, new) if _is_misdated(other, new) else sorted([other, new], key=_last_said)
        how = opposition(old.text, later.text) or _same_subject(old, later)
        if (
            how == "reverses"
            and new.kind == "rule"
            and "file" not in (old.source, later.source)
            and not old.pinned
        ):
            if old.sources != later.sources or not old.sources:
                changes.put(archived(old, "superseded", f"by {later.id}", _last_said(later), later.session))
        elif how:
            found = conflict_between(old, later)
            known = changes.store.conflicts.get(found.id)
            # A side that lost and is back has a newer revision. A mere repeat of one that stands has none.
            if known is None or (known.state == "resolved" and new.valid_from > known.created):
                changes.keep(found)


def conflict_between(old: Entry, later: Entry, summary: str = "") -> Conflict:
    sides = (f'"{prose.shorten(entry.text, 110)}" ({entry.id[:8]})' for entry in (old, later))
    return Conflict(
        id=digest("conflict", *sorted([old.id, later.id])),
        project=later.project,
        kind=old.kind if old.kind == later.kind and old.kind in ("rule", "decision") else "state",
        sides=(old.id, later.id),
        summary=summary or " against ".join(sides),
        created=_last_said(later),
    )


def _add(changes: Changes, rule: Entry) -> None:
    known = changes.known(rule)
    if known is None:
        weigh(changes, changes.put(rule))
    # Said again, perhaps after it was dropped.
    elif rule.valid_from > (known.valid_to or _last_said(known)) or _is_misdated(known, rule):
        again = replace(known, seen=known.seen + 1, last_seen=rule.valid_from)
        weigh(changes, changes.revise(known, rule) if known.archived else changes.put(again))


def _rule(source: Entry, text: str) -> Entry:
    from_file = source.source == "file"
    origin = words_mark(source.id if from_file else "", text.rstrip(".!"))
    return Entry(
        id=digest("rule", source.project, origin),
        kind="rule",
        layer="refined",
        title=prose.shorten(text, 100),
        text=text,
        strength=RULE_STRENGTH - from_file,
        origin=origin,
        sources=(source.id,),
        files=source.files[:1] if from_file else (),
        **{name: getattr(source, name) for name in ("project", "valid_from", "source", "agent", "session")},
    )


def _same_subject(old: Entry, later: Entry) -> str:
    """Two decisions that were given one title."""
    titled = (
        old.title.lower() == later.title.lower() and old.title.rstrip("…").lower() not in old.text.lower()
    )
    return "reverses" if old.kind == "decision" and titled and old.text != later.text else ""


def _is_misdated(known: Entry, new: Entry) -> bool:
    """What a clock that was ahead dated must not outrank what is said now."""
    return (
        times.is_ahead(known.valid_to or _last_said(known))
        and new.source in ("hook", "save")
        and not times.is_ahead(new.valid_from)
    )


def _last_said(entry: Entry) -> datetime:
    return entry.last_seen or entry.valid_from


def _live(changes: Changes, project: str, kind: str) -> list[Entry]:
    return changes.select(Filter(project=project, kinds=(kind,), layer="refined"), _MOST_COMPARED)
