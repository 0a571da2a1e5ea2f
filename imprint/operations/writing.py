"""Deliberate saves, and imports."""

import os

from imprint import api, times
from imprint.errors import ImprintError, UnavailableError
from imprint.events import Event, Note
from imprint.filters import PERSONAL, PERSONAL_NAME
from imprint.operations.runtime import Report, Runtime
from imprint.recall.search import present


async def save(runtime: Runtime, request: api.Save) -> api.Saved:
    """Every item is checked before any is written. Returns once all are searchable."""
    several = len(request.items) > 1
    events = [
        _event(item, f"item {number}: " if several else "") for number, item in enumerate(request.items)
    ]
    receipts = await runtime.write(events)
    entries = [present(receipt.entry, runtime.store.projects) for receipt in receipts if receipt.entry]
    if len(entries) < len(events):
        raise ImprintError(
            f"{len(events) - len(entries)} not saved and set aside; see {runtime.data.set_aside}"
        )
    try:
        await runtime.searchable()
    except UnavailableError as error:
        raise UnavailableError(f"saved, but not searchable yet: {error}") from None
    return api.Saved(entries)


async def ingest(runtime: Runtime, request: api.Ingest, report: Report) -> api.Ingested:
    project = request.project
    if project:
        # Settled here, because each event has a folder of its own that a relative path must not start from.
        place = await runtime.place(request)
        known = place.project.id in runtime.store.projects
        project = place.project.id if known else place.root or project
    paths = [os.path.join(request.cwd, path) for path in request.paths]
    read = runtime.ingest_commits if request.git else runtime.ingest
    result = await read(paths, project, request.dry_run, report)
    await runtime.searchable()
    return result


def _event(item: api.NewEntry, prefix: str) -> Event:
    if not item.text.strip():
        raise ImprintError(f"{prefix}the text is empty; give the words to remember")
    if not item.project and not item.cwd and item.scope != PERSONAL:
        raise ImprintError(f"{prefix}no project is named; give `project` a name or a path")
    time = times.parse_time(item.time, f"{prefix}time") if item.time else times.now()
    return Event(
        kind="note",
        source="save",
        time=time,
        session=item.session,
        cwd=item.cwd,
        project=PERSONAL_NAME if item.scope == PERSONAL else item.project,
        namespace=item.namespace,
        text=item.text,
        files=tuple(item.files),
        note=Note(
            kind=item.kind.strip().lower(),
            title=item.title,
            key=item.key,
            topic=item.topic.strip().lower(),
            concepts=tuple(item.concepts),
            strength=item.strength,
            pinned=item.pinned,
        ),
    )
