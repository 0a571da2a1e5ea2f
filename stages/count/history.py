"""Counting what a project's history shows, whenever it has grown.

boundaries, imports ─┬─> typed prompts ─> instructions, by meaning ─> proposals ─┬─> journal
                     └─> commands ─> those that pass, and errors that come back ─┘
"""

from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from operator import methodcaller

import structlog
import trio
from trio.lowlevel import ParkingLot

from imprint.core.errors import UnavailableError, describe
from imprint.core.filters import Filter
from imprint.core.ports import Editor
from imprint.core.records import Record, Trail, commands_id, wrong_commands_id
from imprint.history.changes import Changes
from imprint.providers.embedder import Embedder
from imprint.rules.repeats import LEAST_SESSIONS, Meaning, keep_repeats, repeats, typed_in
from imprint.stages.count.routines import counted
from imprint.stages.embed import Embedding

log = structlog.get_logger()

_KEPT_VECTORS = 3000
_WAITS_FOR_THE_EMBEDDER = 60  # seconds; without it, instructions are compared by their words


class Counting:
    def __init__(self, editor: Editor, embedding: Embedding) -> None:
        self._editor = editor
        self._embedding = embedding
        self._meaning: tuple[Embedder | None, Meaning] = (None, Meaning())
        self._counted: dict[str, tuple[int, Meaning]] = {}  # by project: how many prompts, and compared how
        self._commands: dict[str, int] = {}  # by project: a hash of its commands' state
        self._due: set[str] = set()
        self._asked = ParkingLot()
        self._counting = trio.Lock()
        self._counting_commands = trio.Lock()

    @property
    def meaning(self) -> Meaning:
        if (embedder := self._embedding.embedder) is not self._meaning[0]:
            self._meaning = (
                embedder,
                Meaning(lru_cache(_KEPT_VECTORS)(embedder.embed), embedder.dimensions)
                if embedder
                else Meaning(),
            )
        return self._meaning[1]

    def count_soon(self, projects: Iterable[str]) -> None:
        self._due.update(projects)
        self._asked.unpark_all()

    async def run(self) -> None:
        store = self._editor.store
        with suppress(UnavailableError):  # for a store that was restored, or that an earlier release wrote
            await self.count_commands([p for p in store.projects if commands_id(p) not in store.trails])
        while True:
            while not self._due:
                await self._asked.park()
            try:
                with suppress(UnavailableError):  # the stage at fault shows in the status
                    await self.count([self._due.pop()])
            except Exception as error:
                log.warning("history not counted", cause=describe(error))

    async def count(self, projects: Iterable[str]) -> None:
        """Bring the proposals, the commands and the traps up to date."""
        await self.count_commands(projects := list(projects))
        async with self._counting:
            await self._editor.searchable()
            for project in projects:
                await self._count_repeats(project)

    async def count_commands(self, projects: Iterable[str]) -> None:
        """Only the commands and the traps, which need no embedder."""
        editor, store = self._editor, self._editor.store
        async with self._counting_commands:
            for project in [] if editor.held else [p for p in projects if p in store.projects]:
                wanted = Filter(project=project, kinds=("command", "fix"))
                wrong = store.trails.get(wrong_commands_id(project))
                state = hash((wrong, store.count(wanted), *store.select(wanted, "newest", 3)))
                if self._commands.get(project) != state:
                    found = await trio.to_thread.run_sync(counted, store, project, abandon_on_cancel=True)
                    if new := [t for t in found if t != store.trails.get(t.id, Trail(id=t.id))]:
                        await editor.edit(methodcaller("extend", new))
                    self._commands[project] = state

    async def _count_repeats(self, project: str) -> None:
        editor, store = self._editor, self._editor.store
        prompts = store.count(typed_in(project))
        if (prompts < LEAST_SESSIONS and project not in self._counted) or editor.held:
            return
        with trio.move_on_after(_WAITS_FOR_THE_EMBEDDER):
            await self._embedding.loaded()
        if self._counted.get(project) == (state := (prompts, self.meaning)):
            return
        found = await trio.to_thread.run_sync(repeats, store, project, state[1], abandon_on_cancel=True)

        def change(records: list[Record]) -> None:
            keep_repeats(changes := Changes(store), project, found)
            records += changes.records()

        await editor.edit(change)
        self._counted[project] = state
