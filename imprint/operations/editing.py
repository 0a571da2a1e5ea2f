"""Correcting an entry: in place, by a new revision, or by a successor."""

from typing import Any

from msgspec.structs import replace

from imprint import api
from imprint.core import times
from imprint.core.errors import ImprintError
from imprint.core.events import Event
from imprint.core.filters import PERSONAL, PERSONAL_NAME
from imprint.core.records import Entry, Record
from imprint.history.revisions import archived, revised, says_the_same
from imprint.language import prose
from imprint.language.names import concepts_of
from imprint.language.words import STOP_WORDS, all_words
from imprint.operations.access import edit_saving, live_entry
from imprint.operations.links import relation
from imprint.operations.parts import Reader, Writer
from imprint.operations.writing import save_event
from imprint.recall.search import present
from imprint.stages.importance import LEARNING_TITLE
from imprint.stages.importance.titles import prose_title

_REVISED_FIELDS = ("text", "title", "kind", "key", "files")


async def update(writer: Writer, request: api.Update) -> api.Entry:
    """Change an entry. Pin, strength, topic and concepts change in place; the rest makes a new revision."""
    store, known = writer.store, live_entry(writer.store, request.id)
    given = {name: value for name in _REVISED_FIELDS if (value := getattr(request, name)) is not None}
    if given and known.kind == "handoff":
        raise ImprintError("a handoff stays as it was written; hand the task off again", next(iter(given)))
    if given and known.layer == "base":
        problem = "a captured entry keeps its words; supersede it, or change its pin, topic or concepts"
        raise ImprintError(problem, next(iter(given)))
    cwd = request.cwd if "files" in given else ""  # the stored names start from the project's root
    fields = _inherited(known, request.text or known.text) | given
    events = [save_beside(writer, known, fields, request.session, cwd)] if given else []

    def change(made: Entry | None, records: list[Record]) -> Entry:
        current = entry = live_entry(store, known.id)
        if made:
            entry = _with_content(current, made, given)
            if entry.key != current.key and any(not other.archived for other in store.find(entry.identity)):
                raise ImprintError(f"another entry has the key {entry.key!r}; forget that one first", "key")
        if says_the_same(current, entry):
            entry = _labelled(current, request)
        else:
            closed, entry = revised(current, _labelled(entry, request))
            records.append(closed)
        records += [entry] if entry != current else []
        return entry

    return present(await edit_saving(writer, events, change), store.projects)


async def supersede(writer: Writer, request: api.Supersede) -> api.Entry:
    """Archive an entry in favour of another, or of a new text. Returns the successor."""
    store, known = writer.store, live_entry(writer.store, request.id)
    if bool(request.by) == bool(request.text):
        raise ImprintError("give either `by`, the successor's id, or `text`, its words", "by")
    events = []
    if request.text:
        kept = _inherited(known, request.text) if known.layer != "base" else {"files": list(known.files)}
        fields = kept | {"text": request.text, "title": request.title}
        events = [save_beside(writer, known, fields, request.session)]

    def change(made: Entry | None, records: list[Record]) -> Entry:
        old, now = live_entry(store, known.id), times.now()
        new = replace(made, pinned=old.pinned) if made else live_entry(store, request.by, "by")
        link = relation(new, "supersedes", old, request.reason, request.session)
        records += [
            archived(old, "superseded", request.reason, now, link.session),
            *([new] if made else []),
            link,
        ]
        return new

    return present(await edit_saving(writer, events, change), store.projects)


def save_beside(reader: Reader, other: Entry, fields: dict[str, Any], session: str, cwd: str = "") -> Event:
    """A save with these fields, in the project of another entry."""
    project = PERSONAL_NAME if other.project == PERSONAL else other.project
    return save_event(reader, api.NewEntry(project=project, cwd=cwd, session=session, **fields))


def _inherited(known: Entry, text: str) -> dict[str, Any]:
    fields = {
        name: getattr(known, name) for name in ("text", "kind", "key", "topic", "namespace", "strength")
    }
    return fields | {
        "files": list(known.files),
        "concepts": list(known.concepts),
        "title": "" if _title_follows(known, text) else known.title,
    }


def _title_follows(known: Entry, text: str) -> bool:
    """It does if it was taken from the old text, or repeats a word that the new one has dropped."""
    if known.title in (prose_title(known.text), prose.shorten(known.text, LEARNING_TITLE)):
        return True
    title, old, new = (all_words(words, with_numbers=True) for words in (known.title, known.text, text))
    return bool((title & old) - new - set(STOP_WORDS.split()))


def _with_content(current: Entry, made: Entry, given: dict[str, Any]) -> Entry:
    changed = {name: getattr(made, name) for name in given}
    if given.get("text", current.text) != current.text:
        changed |= {
            name: getattr(made, name) for name in ("title", "files", "symbols", "urls", "errors", "refs")
        }
        offered = concepts_of(current.files, current.symbols)  # one that the entry lacks was removed
        added = (concept for concept in made.concepts if concept not in offered)
        changed["concepts"] = tuple(dict.fromkeys([*current.concepts, *added]))
    if given.keys() & {"text", "files"}:
        changed |= {"commit": made.commit, "anchors": made.anchors, "branch": made.branch}
    return replace(
        current, valid_from=made.valid_from, session=made.session, source="save", basis="", **changed
    )


def _labelled(entry: Entry, request: api.Update) -> Entry:
    if request.topic is not None:
        entry = replace(entry, topic=request.topic.strip().lower())
    if request.strength is not None:
        entry = replace(entry, strength=request.strength)
    listed = entry.concepts if request.concepts is None else request.concepts
    concepts = (concept.strip() for concept in [*listed, *request.add_concepts])
    kept = (concept for concept in concepts if concept and concept not in request.remove_concepts)
    entry = replace(entry, concepts=tuple(dict.fromkeys(kept)))
    return entry if request.pinned is None else replace(entry, pinned=request.pinned)
