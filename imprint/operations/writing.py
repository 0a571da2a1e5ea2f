"""Deliberate saves."""

import re

from imprint import api
from imprint.core import times
from imprint.core.actor import is_agent
from imprint.core.errors import ImprintError, TooLargeError
from imprint.core.events import Event, Note
from imprint.language.dates import time_named
from imprint.operations.access import project_to_write, written
from imprint.operations.parts import Reader, Writer
from imprint.recall.search import present

_MOST_SAVED = 16_000_000  # in one request; it is stored whole, and indexing takes twenty times its size
_VISIBLE = re.compile(r"[^\s\x00-\x1f\x7f]")


async def save(writer: Writer, request: api.Save) -> api.Saved:
    """Save entries. All are checked before any is written, and are searchable on return."""
    several = len(request.items) > 1
    events = [
        save_event(writer, item, f"item {number}: " if several else "")
        for number, item in enumerate(request.items)
    ]
    return api.Saved(await save_events(writer, events))


async def save_events(writer: Writer, events: list[Event]) -> list[api.Entry]:
    if sum(len(event.text) for event in events) > _MOST_SAVED:
        raise TooLargeError(f"the text is over {_MOST_SAVED:,} characters; save it in parts", "text")
    receipts = await writer.save(events)
    entries = [present(receipt.entry, writer.store.projects) for receipt in receipts if receipt.entry]
    if len(entries) < len(events):
        raise ImprintError(
            f"{len(events) - len(entries)} not saved and set aside; see {writer.data.set_aside}"
        )
    await written(writer)
    return entries


def save_event(reader: Reader, item: api.NewEntry, prefix: str = "") -> Event:
    refuse_empty(item.text, prefix)
    if "\0" in item.project + item.cwd:
        raise ImprintError(f"{prefix}a project name or path cannot hold a NUL character", "project")
    time = time_named(item.time, f"{prefix}time") or times.now()
    return Event(
        kind="note",
        source="save",
        time=time,
        session=item.session,
        cwd=item.cwd,
        project=project_to_write(reader, item, item.session, prefix),
        namespace=item.namespace,
        text=item.text,
        files=tuple(item.files),
        automated=is_agent(),
        note=Note(
            kind=item.kind,
            title=item.title,
            key=item.key,
            topic=item.topic,
            concepts=tuple(filter(None, map(str.strip, item.concepts))),
            strength=item.strength,
            pinned=item.pinned,
        ),
    )


def refuse_empty(text: str, prefix: str = "") -> None:
    if not _VISIBLE.search(text):
        raise ImprintError(f"{prefix}the text is empty; give the words to remember", "text")
