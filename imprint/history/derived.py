"""Entries that are made from others: how they are built, and how they follow their sources."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from imprint.core.filters import Filter
from imprint.core.ports import Store
from imprint.core.records import DERIVED, Entry, Link, Record, source_mark
from imprint.history.changes import Changes
from imprint.history.revisions import archived, restored
from imprint.language import prose

LEAST_EVIDENCE = 4  # memories behind an intuition
_ORPHANED = "orphaned"
_WITHDRAWN = ("forgotten", "retracted", "superseded", _ORPHANED)
_MOST_NAMES = 10
_MOST_FINDINGS = 10_000


def made_from(evidence: Sequence[Entry], title: str, text: str, **fields: Any) -> Entry:
    """It is as old as its latest evidence, and about the same code."""
    latest = max(evidence, key=lambda entry: entry.valid_from)
    files = fields.get("files", united(e.files for e in sorted(evidence, key=lambda e: e.kind != "edit")))
    anchored = [entry for entry in evidence if entry.commit]
    anchors = united(entry.anchors for entry in anchored)
    inherited = {
        "layer": "refined",
        "source": "model",
        "files": files,
        "concepts": united(entry.concepts for entry in evidence),
        "sources": tuple(dict.fromkeys(entry.id for entry in evidence)),
        "commit": anchored[-1].commit if anchored else "",
        "anchors": tuple(anchor for anchor in anchors if anchor.partition("#")[0] in files),
        **{name: getattr(latest, name) for name in ("project", "valid_from", "session", "agent", "branch")},
    }
    return Entry(title=prose.shorten(title or text, 80), text=text, **inherited | fields)


def united(groups: Iterable[Iterable[str]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for group in groups for name in group if name))[:_MOST_NAMES]


def keep_derived(changes: Changes, entry: Entry) -> Entry | None:
    """Store it, or revise the one with its id. What the user wrote, or forgot, stays as it is."""
    sources = [found for source in entry.sources for found in changes.find(source)]
    if not entry.text or any(source.archived in _WITHDRAWN for source in sources):
        return None
    entry = replace(entry, project=sources[-1].project if sources else entry.project)  # it may have moved
    known = next(iter(changes.find(entry.id)), None)
    if known is None:
        return changes.put(entry)
    outranks = known.source == "model" and entry.source == "derived" and not known.archived
    if known.source not in DERIVED or known.archived not in ("", _ORPHANED) or outranks:
        return None
    return known if known.text == entry.text and not known.archived else changes.revise(known, entry)


def following(store: Store, records: Sequence[Record], now: datetime) -> list[Record]:
    """What an edit adds so that no derived entry repeats words that were withdrawn, and undoing restores."""
    changed = {record.id: record for record in records if isinstance(record, Entry) and record.is_latest}
    added: dict[str, Record] = {}

    def is_withdrawn(entry_id: str) -> bool:
        found = [changed[entry_id]] if entry_id in changed else store.find(entry_id)
        return any(entry.archived in _WITHDRAWN for entry in found)

    turned = [
        entry.id
        for entry in changed.values()
        if any((old.archived in _WITHDRAWN) != is_withdrawn(entry.id) for old in store.find(entry.id))
    ]
    findings = _findings_by_reply(store, [changed[entry_id] for entry_id in turned])
    successors = {
        link.subject for link in records if isinstance(link, Link) and link.predicate == "supersedes"
    }
    for entry_id in turned:  # it grows as dependents turn
        made = [*store.find(source_mark(entry_id)), *findings[entry_id]]
        for dependent in (changed.get(found.id, found) for found in made if found.id not in successors):
            standing = sum(not is_withdrawn(source) for source in dependent.sources)
            stands = standing >= (LEAST_EVIDENCE if dependent.layer == "rooted" else len(dependent.sources))
            if dependent.archived == (_ORPHANED if stands else "") and not dependent.pinned:
                reason = f"its source {entry_id} was withdrawn"
                changed[dependent.id] = added[dependent.id] = (
                    restored(dependent) if stands else archived(dependent, _ORPHANED, reason, now)
                )
                turned.append(dependent.id)
    named = [changed[entry_id] for entry_id in turned if entry_id not in added]
    for learning in (entry for entry in named if entry.kind == "learning"):
        for reply in (changed.get(e.id, e) for source in learning.sources for e in store.find(source)):
            if reply.kind == "reply":
                changed[reply.id] = added[reply.id] = _hushed(reply, is_withdrawn(learning.id))
    origins = {f"model:{entry_id}": _ORPHANED if is_withdrawn(entry_id) else "" for entry_id in turned}
    for action in list(store.actions.values()) if origins else ():
        if action.status != "dropped" and any(origins.get(f"model:{source}") for source in action.sources):
            added[action.id] = replace(action, status="dropped", updated=now)
    edited = {record.id for record in records}
    for link in store.links.values() if origins else ():
        if link.source in origins and link.archived in ("", _ORPHANED) and link.id not in edited:
            added[link.id] = replace(link, archived=origins[link.source])
    return list(added.values())


def _findings_by_reply(store: Store, entries: list[Entry]) -> defaultdict[str, list[Entry]]:
    """What their sessions' replies say was learned, archived or not, unless the user has reworded it."""
    found = defaultdict[str, list[Entry]](list)
    for session in {entry.session for entry in entries if entry.kind == "reply" and entry.session}:
        for flags in ((), ("archived",)):
            wanted = Filter(session=session, kinds=("learning",), flags=flags)
            for finding in store.select(wanted, "oldest", _MOST_FINDINGS):
                if finding.sources and finding.source != "save":
                    found[finding.sources[0]].append(finding)
    return found


def _hushed(reply: Entry, is_wrong: bool) -> Entry:
    """A reply would tell its withdrawn finding again. It stays searchable, but has no words of its own."""
    quoted = list(reply.quoted)
    if is_wrong:
        quoted.append(reply.text)
    elif reply.text in quoted:
        quoted.remove(reply.text)
    return replace(reply, quoted=tuple(quoted))
