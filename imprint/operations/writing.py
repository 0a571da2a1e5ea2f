"""Deliberate saves, and imports."""

import os
import re
from functools import partial

import trio
from msgspec.structs import replace

from imprint import api
from imprint.core import times
from imprint.core.actor import is_agent
from imprint.core.errors import ImprintError, TooLargeError
from imprint.core.events import Event, Note
from imprint.language.dates import time_named
from imprint.operations.access import project_to_write, written
from imprint.operations.foreign import import_foreign
from imprint.operations.runtime import Report, Runtime
from imprint.recall.search import present
from imprint.sources.files.listing import listed
from imprint.sources.other_tools.readers import is_foreign

_MOST_SAVED = 16_000_000  # in one request; it is stored whole, and indexing takes twenty times its size
_VISIBLE = re.compile(r"[^\s\x00-\x1f\x7f]")


async def save(runtime: Runtime, request: api.Save) -> api.Saved:
    """Save entries. All are checked before any is written, and are searchable on return."""
    several = len(request.items) > 1
    events = [
        save_event(runtime, item, f"item {number}: " if several else "")
        for number, item in enumerate(request.items)
    ]
    return api.Saved(await save_events(runtime, events))


async def save_events(runtime: Runtime, events: list[Event]) -> list[api.Entry]:
    if sum(len(event.text) for event in events) > _MOST_SAVED:
        raise TooLargeError(f"the text is over {_MOST_SAVED:,} characters; save it in parts", "text")
    receipts = await runtime.write(events)
    entries = [present(receipt.entry, runtime.store.projects) for receipt in receipts if receipt.entry]
    if len(entries) < len(events):
        raise ImprintError(
            f"{len(events) - len(entries)} not saved and set aside; see {runtime.data.set_aside}"
        )
    await written(runtime)
    return entries


async def ingest(runtime: Runtime, request: api.Ingest, report: Report) -> api.Ingested:
    """Import transcripts, chat exports, notes, other memory tools' stores or commits."""
    project = request.project
    if project:
        # Settled here, because each event has a folder of its own that a relative path must not start from.
        place = await runtime.place(request)
        known = place.project.id in runtime.store.projects
        project = place.project.id if known else place.root or project
    paths = [os.path.join(request.cwd, path) for path in request.paths]
    if request.git:
        result = await runtime.ingest_commits(paths, project, request.dry_run, report)
    else:
        result = await _ingest_files(runtime, replace(request, paths=paths, project=project), report)
    await runtime.searchable()
    return result


async def _ingest_files(runtime: Runtime, request: api.Ingest, report: Report) -> api.Ingested:
    """Other tools' stores go last, so that their prompts can give way to a transcript's copies."""
    skipped: list[api.Skipped] = []
    sizes = await trio.to_thread.run_sync(listed, request.paths, skipped)
    foreign = await trio.to_thread.run_sync(lambda: {p: n for p, n in sizes.items() if is_foreign(p)})
    others, total = [path for path in sizes if path not in foreign], sum(sizes.values())

    async def report_from(start: int, progress: api.Progress) -> None:
        await report(api.Progress(start + progress.done, total))

    first = await runtime.ingest(others, request.project, request.dry_run, partial(report_from, 0))
    second = await import_foreign(
        runtime, foreign, request, partial(report_from, total - sum(foreign.values()))
    )
    return replace(
        first,
        files=len(sizes),
        sessions=first.sessions + second.sessions,
        prompts=first.prompts + second.prompts,
        new=first.new + second.new,
        skipped=skipped + first.skipped + second.skipped,
    )


async def reimport(runtime: Runtime, _: api.Nothing) -> api.Ingested:
    """Read the imported notes and rule files again."""
    result = await runtime.reimport()
    await runtime.searchable()
    return result


def save_event(runtime: Runtime, item: api.NewEntry, prefix: str = "") -> Event:
    if not _VISIBLE.search(item.text):
        raise ImprintError(f"{prefix}the text is empty; give the words to remember", "text")
    if "\0" in item.project + item.cwd:
        raise ImprintError(f"{prefix}a project name or path cannot hold a NUL character", "project")
    time = time_named(item.time, f"{prefix}time") or times.now()
    return Event(
        kind="note",
        source="save",
        time=time,
        session=item.session,
        cwd=item.cwd,
        project=project_to_write(runtime, item, item.session, prefix),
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
