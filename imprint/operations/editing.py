"""Correcting an entry: in place, by a new revision, or by a successor."""

from typing import Any

from msgspec.structs import replace

from imprint import api
from imprint.core import times
from imprint.core.errors import ImprintError
from imprint.core.filters import PERSONAL, PERSONAL_NAME
from imprint.core.records import Entry, Record
from imprint.history.revisions import archived, revised, says_the_same
from imprint.language import prose
from imprint.operations.access import edit, live_entry
from imprint.operations.links import relation
from imprint.operations.runtime import Runtime
from imprint.operations.writing import save_event
from imprint.recall.search import present
from imprint.stages.importance import LEARNING_TITLE
from imprint.stages.importance.titles import prose_title
from imprint.stages.scrub import scrub_text

_REVISED_FIELDS = ("text", "title", "kind", "key", "files", "strength")


async def update(runtime: Runtime, request: api.Update) -> api.Entry:
    """Change an entry. The pin, topic and concepts change in place; the rest makes a new revision."""
    store, known = runtime.store, live_entry(runtime.store, request.id)
    given = {name: value for name in _REVISED_FIELDS if (value := getattr(request, name)) is not None}
    if given and known.kind == "handoff":
        raise ImprintError("a handoff stays as it was written; hand the task off again", next(iter(given)))
    if given and known.layer == "base":
        problem = "a captured entry keeps its words; supersede it, or change its pin, topic or concepts"
        raise ImprintError(problem, next(iter(given)))
    cwd = request.cwd if "files" in given else ""  # the stored names start from the project's root
    made = await draft(runtime, known, _inherited(known) | given, request.session, cwd) if given else None

    def change(records: list[Record]) -> Entry:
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

    return present(await edit(runtime, change), store.projects)


async def supersede(runtime: Runtime, request: api.Supersede) -> api.Entry:
    """Archive an entry in favour of another, or of a new text. Returns the successor."""
    store, known = runtime.store, live_entry(runtime.store, request.id)
    if bool(request.by) == bool(request.text):
        raise ImprintError("give either `by`, the successor's id, or `text`, its words", "by")
    made = None
    if request.text:
        kept = _inherited(known) if known.layer != "base" else {"files": list(known.files)}
        made = await draft(
            runtime, known, kept | {"text": request.text, "title": request.title}, request.session
        )

    def change(records: list[Record]) -> Entry:
        old, now = live_entry(store, known.id), times.now()
        new = replace(made, pinned=old.pinned) if made else live_entry(store, request.by, "by")
        link = relation(new, "supersedes", old, request.reason, request.session)
        records += [
            archived(old, "superseded", scrub_text(request.reason), now, link.session),
            *[new] * bool(made),
            link,
        ]
        return new

    return present(await edit(runtime, change), store.projects)


async def draft(
    runtime: Runtime, beside: Entry, fields: dict[str, Any], session: str, cwd: str = ""
) -> Entry:
    """A saved entry with these fields, in the project of another, and not yet stored."""
    project = PERSONAL_NAME if beside.project == PERSONAL else beside.project
    item = api.NewEntry(project=project, cwd=cwd, session=session, **fields)
    entry = (await runtime.draft(save_event(runtime, item))).entry
    assert entry  # the gate makes one of every save
    return entry


def _inherited(known: Entry) -> dict[str, Any]:
    fields = {
        name: getattr(known, name) for name in ("text", "kind", "key", "topic", "namespace", "strength")
    }
    # A title that was taken from the text follows the text.
    taken = known.title in (prose_title(known.text), prose.shorten(known.text, LEARNING_TITLE))
    return fields | {
        "files": list(known.files),
        "concepts": list(known.concepts),
        "title": "" if taken else known.title,
    }


def _with_content(current: Entry, made: Entry, given: dict[str, Any]) -> Entry:
    changed = {name: getattr(made, name) for name in given}
    if given.get("text", current.text) != current.text:
        changed |= {
            name: getattr(made, name) for name in ("title", "files", "symbols", "urls", "errors", "refs")
        }
        changed["concepts"] = tuple(dict.fromkeys(current.concepts + made.concepts))
    if given.keys() & {"text", "files"}:
        changed |= {"commit": made.commit, "anchors": made.anchors, "branch": made.branch}
    return replace(
        current, valid_from=made.valid_from, session=made.session, source="save", basis="", **changed
    )


def _labelled(entry: Entry, request: api.Update) -> Entry:
    if request.topic is not None:
        entry = replace(entry, topic=scrub_text(request.topic).strip().lower())
    if request.concepts is not None:
        concepts = (scrub_text(concept).strip() for concept in request.concepts)
        entry = replace(entry, concepts=tuple(dict.fromkeys(filter(None, concepts))))
    return entry if request.pinned is None else replace(entry, pinned=request.pinned)
