"""An entry's id, and the stored entry that it repeats under another one.

A source gives the same id each time, with two exceptions. A call that the model numbered has an id for each
source and run. And where an id is a digest of scrubbed words, format 1 may have scrubbed them otherwise.
"""

import re
from collections.abc import Sequence
from datetime import timedelta
from os.path import basename

from msgspec.structs import replace

from imprint.core.events import CUT, Event, Seen, is_unique
from imprint.core.filters import Filter
from imprint.core.ports import Store
from imprint.core.records import MESSAGES, REQUESTS, Entry, call_mark, digest, text_digest
from imprint.history.changes import Changes
from imprint.stages.scrub import scrub_again
from imprint.stages.scrub.format_1.scrub import scrub_text as scrubbed_in_format_1
from imprint.stages.scrub.secret_values import REDACTED

_OTHER_SOURCE = {"hook": "transcript", "transcript": "hook"}
_LONGEST_CALL = timedelta(minutes=30)
_INSTANT = timedelta(microseconds=1)
_WORK = ("command", "edit", "tool")
_MOST_COMPARED = 2000
_BESIDE_ITS_HOOK = timedelta(minutes=1)
_ALIKE_AT_FIRST = 100  # characters
_FOUND_BY_A_MARK = 8  # the newest


def message_id(event: Event, text: str) -> str:
    """Both sources report a task or a subagent's answer by its session, and agree on its words."""
    source = "" if event.position == event.session else event.source
    words = text.partition("\n")[0] if event.kind == "task" else text
    return digest(event.kind, source, event.position, text_digest(words))


def call_id(seen: Seen, kind: str, subject: str, files: Sequence[str]) -> str:
    """No session in it: a fork copies its parent's calls."""
    event = seen.event
    scope = (seen.project.id, kind, subject, *sorted(map(basename, files)))
    return digest("tool", event.agent, event.position, *(() if is_unique(event.position) else scope))


def is_numbered(tool_id: str) -> bool:
    """Such as `call_1`, or `functions.exec_command:1`."""
    return not is_unique(tool_id) or re.fullmatch(r"[A-Za-z_.:-]+[_.:-]0*\d{1,6}", tool_id) is not None


def numbered(entry: Entry) -> Entry:
    """For an entry whose id every run of its call would have. A fork keeps a record's time."""
    own = (entry.session, entry.namespace, entry.turn, entry.text)
    run = own if entry.source == "hook" else (entry.valid_from.isoformat(),)
    return replace(entry, id=digest(entry.id, *run), call=entry.id)


def former_entries(seen: Seen, entry: Entry) -> tuple[Entry, ...]:
    """The entry as format 1 stored it and as the upgrade left it, if that differs in id or words."""
    event, raw = seen.event, seen.event.unscrubbed
    if raw is None or (event.note and event.source != "file") or event.kind == "commit":
        return ()
    if event.call:
        if not entry.call:
            return ()
        subject, *files = map(scrubbed_in_format_1, (raw.subject, *raw.files))
        return (replace(entry, id=call_id(seen, entry.kind, subject, files), call=""),)
    if (text := scrubbed_in_format_1(raw.text)) == entry.text and not entry.call:
        return ()
    entry_id = entry.id if event.source == "file" else message_id(event, text)
    return tuple(replace(entry, id=entry_id, text=words, call="") for words in (text, scrub_again(text)))


def recognised(changes: Changes, entry: Entry, former: Sequence[Entry]) -> Entry:
    """The entry with the id of the stored one that it repeats, if there is one."""
    if not (entry.call or former) or entry.source == "file":
        return entry
    known = next(iter(changes.find(entry.id)), None) or _under_former_id(changes, entry, former)
    known = known or (_copied(changes, entry) if entry.call else None)
    known = known or _read_whole(changes, entry, former)
    if not known and (twin := _twin(changes, entry, former)):
        turn = entry.turn if entry.source == "transcript" else ""  # a rewind names it as the transcript does
        known = changes.put(replace(twin, alias=entry.id, turn=turn or twin.turn))
    return replace(entry, id=known.id, alias=known.alias) if known else entry


def is_held_otherwise(store: Store, entry: Entry) -> bool:
    """For an entry of an export: whether the store has read the same source, and given it another id."""
    if entry.call or entry.tool:
        alike = store.find(call_mark(entry.session, entry.call or entry.id))
        alike += store.find(entry.call) if entry.call else []
        if any(_is_same_run(run, entry) for run in alike):
            return True
    if not (entry.session and REDACTED in entry.text and (entry.tool or entry.kind in MESSAGES)):
        return False
    kinds = REQUESTS if entry.kind in REQUESTS else (entry.kind,)
    return any(
        other.valid_from == entry.valid_from
        if other.source == entry.source
        else _fits(entry.text, other.text)
        for other in store.select(Filter(session=entry.session, kinds=kinds), "oldest", _MOST_COMPARED)
        if (other.namespace, other.sources) == (entry.namespace, entry.sources)
        and (other.call or not entry.tool)
    )


def _fits(scrubbed: str, text: str) -> bool:
    """Whether taking some words out of the text would give the scrubbed one."""
    first, *others, last = scrubbed.split(REDACTED)
    at = len(first)
    for kept in others:
        if (at := text.find(kept, at)) < 0:
            return False
    return bool(first or last) and text.startswith(first) and text.endswith(last, at)


def _under_former_id(changes: Changes, entry: Entry, former: Sequence[Entry]) -> Entry | None:
    """Format 1 kept one run of a numbered call, and this may be another."""
    for known in changes.find(former[0].id) if former else ():
        if not entry.call or (known.source == entry.source and _is_same_run(known, entry)):
            return known
    return None


def _read_whole(changes: Changes, entry: Entry, former: Sequence[Entry]) -> Entry | None:
    """Format 1 made a huge message's id from all its words, of which only the ends are read now."""
    if entry.kind not in MESSAGES or not any(CUT in old.text for old in former[:1]):
        return None
    kinds, time = REQUESTS if entry.kind in REQUESTS else (entry.kind,), entry.valid_from
    near = Filter(
        session=entry.session, kinds=kinds, after=time - _BESIDE_ITS_HOOK, before=time + _BESIDE_ITS_HOOK
    )
    start = former[-1].text[:_ALIKE_AT_FIRST]
    huge = changes.select(replace(near, flags=("huge_and_whole",)), _FOUND_BY_A_MARK)
    return next((known for known in huge if known.text.startswith(start)), None)


def _copied(changes: Changes, entry: Entry) -> Entry | None:
    """The same run at another time: a Codex fork keeps only the turn, and a report may come twice."""
    for run in (run for mark in entry.call_marks() for run in changes.find(mark) if run.turn == entry.turn):
        if run.session != entry.session:
            if is_unique(entry.turn):
                return run
        elif (run.text, run.namespace) == (entry.text, entry.namespace) and (
            run.source == entry.source or run.alias
        ):
            first, last = sorted([run.valid_from, entry.valid_from])
            between = Filter(session=run.session, kinds=_WORK, after=first + _INSTANT, before=last)
            # After other work the same result is news, but only a transcript tells that from a replay.
            if entry.source == "hook" or not changes.select(between, 1):
                return run
    return None


def _twin(changes: Changes, entry: Entry, former: Sequence[Entry]) -> Entry | None:
    """The other source's report, if nothing has been paired with it."""
    if not (other := _OTHER_SOURCE.get(entry.source)):
        return None
    if entry.tool:
        alike = changes.find(call_mark(entry.session, entry.call))
        if len(alike) >= _FOUND_BY_A_MARK and entry.source == "transcript":  # it starts with the oldest
            calls = changes.select(Filter(session=entry.session, kinds=(entry.kind,)), _MOST_COMPARED)
            alike += [run for run in calls if run.call == entry.call]
        alike += [run for old in former for run in changes.find(old.id)]
        twins = [run for run in alike if run.source == other and not run.alias and _is_same_run(run, entry)]
    else:
        twins = changes.find(former[-1].twin_mark(other)) if entry.kind in MESSAGES else []
    return min(
        twins,
        key=lambda twin: (twin.turn != entry.turn, abs(twin.valid_from - entry.valid_from)),
        default=None,
    )


def _is_same_run(known: Entry, entry: Entry) -> bool:
    """Of two reports of one numbered call. A hook has the time of its end, and a transcript of its start."""
    if known.session != entry.session and is_unique(known.turn) and known.turn == entry.turn:
        return True
    if known.source == entry.source:
        return known.valid_from == entry.valid_from
    if known.session != entry.session:
        return known.text == entry.text and timedelta() <= known.valid_from - entry.valid_from < _LONGEST_CALL
    return known.turn == entry.turn or not (known.turn and entry.turn) or known.text == entry.text
