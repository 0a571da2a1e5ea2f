"""Notes, rule files, memory files and chat exports: filed, and sent into the bulk lane."""

import os
from collections.abc import Callable

import trio
from msgspec.structs import replace

from imprint import api
from imprint.core.batch import Batch
from imprint.core.errors import ImprintError, describe
from imprint.core.events import Event, Filing, Receipt
from imprint.core.filters import PERSONAL, Filter
from imprint.core.lane import Lane
from imprint.core.meter import Meter
from imprint.core.ports import Store
from imprint.core.records import Cursor, Entry, Project, file_id, storable
from imprint.core.settings import Settings
from imprint.sources.files.chats import Document
from imprint.sources.files.claude_folders import owning_folder, stand_in, working_folder
from imprint.sources.files.documents import read_documents
from imprint.sources.files.filing import file_text
from imprint.sources.imported import Imported

_BATCH_EVENTS = 96
_BATCH_CHARACTERS = 1 << 20
_CURSOR = "file:"


class Documents:
    def __init__(
        self, lane: Lane, store: Store, settings: Callable[[], Settings], holds: Callable[[str], bool]
    ) -> None:
        self.meter = Meter("files")
        self.thread = lane.thread
        self._holds = holds
        self._lane = lane
        self._store = store
        self._settings = settings

    async def send(self, batch: Batch) -> list[Receipt]:
        self.meter.done += batch.count
        return await (await self._lane.send(batch)).receipts()

    def imported(self) -> list[str]:
        """The notes and rule files that were read before, and are still there."""
        paths = (name.removeprefix(_CURSOR) for name in list(self._store.cursors) if name.startswith(_CURSOR))
        return sorted(filter(os.path.isfile, paths))

    async def ingest(self, path: str, project: str, dry_run: bool, tally: Imported) -> None:
        # As they are now, so that a project which the file's start makes does not draw its later chats.
        projects = list(self._store.projects.values())
        filed = (
            event
            for document in read_documents(path, tally.skipped)
            for event in self._filed(document, path, project, projects, tally)
        )

        def read() -> list[Event]:
            events: list[Event] = []
            size = 0
            try:
                for event in filed:
                    events.append(replace(event, trial=dry_run))
                    if len(events) == _BATCH_EVENTS or (size := size + len(event.text)) > _BATCH_CHARACTERS:
                        break
            except (ImprintError, OSError) as error:
                tally.skipped.append(api.Skipped(path=storable(path), line=None, reason=describe(error)))
            return events

        while events := await trio.to_thread.run_sync(read, limiter=self._lane.thread):
            tally.found.prompts += sum(event.kind == "prompt" for event in events)
            tally.found.sessions.update(event.session for event in events if event.session)
            cursor = Cursor(id=_CURSOR + events[0].position)
            cursors = (cursor,) if events[0].source == "file" and cursor.id not in self._store.cursors else ()
            tally.count(path, await self.send(Batch(events, cursors, dry_run=dry_run)))

    def _filed(
        self, document: Document, path: str, project: str, projects: list[Project], tally: Imported
    ) -> list[Event]:
        first = document.events[0]
        is_note, real = first.source == "file", os.path.realpath(path)
        folder = storable(os.path.dirname(real)) if is_note else ""
        names = [known.name for known in projects if known.id != PERSONAL and not known.merged_into]
        # An export lies wherever it was downloaded to, which says nothing about it.
        filing = file_text(document.text, real if is_note else "", self._settings().filing, names)
        if owner := first.note and owning_folder(real):
            paths = (path for known in projects for path in known.paths)
            folder = storable(working_folder(owner, paths))
            # Without its folder, a project's memories still stay together, and wait for review.
            filing = Filing("", filing.topic, 1.0) if folder else Filing(stand_in(owner), filing.topic, 0.5)
        if earlier := self._earlier(first):  # once filed, it stays, since the user may have put it there
            filing = Filing(earlier.project, earlier.topic, 1.0)
            if project and project != earlier.project:
                reason = f"it is filed already; `imprint review resolve {earlier.id} --project P` moves it"
                tally.skipped.append(api.Skipped(path=storable(path), line=None, reason=reason))
        elif project or (is_note and not owner and self._holds(folder)):
            filing = Filing(project, filing.topic, 1.0)
        # One item stands for a whole conversation in the review queue.
        sure = replace(filing, confidence=1.0)
        return [
            replace(event, project=filing.project, cwd=folder, filing=sure if number else filing)
            for number, event in enumerate(document.events)
        ]

    def _earlier(self, first: Event) -> Entry | None:
        if first.source == "file":
            return next(iter(self._store.find(file_id(first.position))), None)
        return next(
            iter(self._store.select(Filter(session=first.session, every_revision=True), "oldest", 1)), None
        )
