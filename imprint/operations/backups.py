"""Backups, the hold for an outside tool, and the journal's check."""

import os
from datetime import timedelta
from functools import partial
from pathlib import Path

import trio

from imprint import api
from imprint.core import times
from imprint.core.datadir import DataDir
from imprint.core.errors import ImprintError, NotFoundError, UnavailableError
from imprint.core.filters import Filter
from imprint.core.records import FORMAT_VERSION
from imprint.operations import offline
from imprint.operations.keeper import Keeper
from imprint.operations.parts import Intake, Writer
from imprint.operations.reading import folder_size
from imprint.operations.settling import settle
from imprint.sinks.journal import files, segments
from imprint.sync.ties import follow_ties


async def backup(writer: Writer, _: api.Nothing) -> api.Backup:
    """Copy the journal and the settings into a new folder, which opens as a data directory."""
    data, sizes = writer.data, await _sizes(writer)
    try:
        folder = await trio.to_thread.run_sync(files.back_up, data, sizes)
    except OSError as error:
        raise UnavailableError(f"cannot write in {data.backups}: {error.strerror}; make room there") from None
    return api.Backup(str(folder), folder_size(folder))


async def restore(keeper: Keeper, request: api.RestoreBackup) -> api.Restored:
    """Put a backup in the place of the store, which is backed up first."""
    data = keeper.data
    copy = DataDir(data.backups / request.path if not os.path.isabs(request.path) else request.path)
    if not segments(copy.journal) and not copy.manifest.exists():
        raise NotFoundError(f"{copy.path} is no backup; `imprint backup list` shows them", "path")
    if copy.path == data.path or copy.format() > FORMAT_VERSION:
        why = "is the store itself" if copy.path == data.path else "is from a newer Imprint; upgrade first"
        raise ImprintError(f"{copy.path} {why}", "path")
    await settle(keeper)
    await follow_ties(keeper)
    replaced = await keeper.lifecycle.maintain(partial(offline.restore, data, copy))
    await follow_ties(keeper := await keeper.successor())
    return api.Restored(keeper.store.count(Filter()), str(replaced))


async def prepare(intake: Intake, request: api.Prepare) -> api.Held:
    """Stop writing to the store, so that an outside tool can copy it. Hooks' events wait in the spool."""
    until = times.real_now() + timedelta(minutes=request.minutes)
    if not intake.held:
        await settle(intake)
    await intake.edit(lambda _: intake.stores.hold.set(until))
    await intake.stores.come_to_rest()
    return api.Held(str(intake.data.path), times.iso(until))


async def release(intake: Intake, _: api.Nothing) -> api.Held:
    """Write to the store again, starting with the events that waited."""
    await intake.edit(lambda _: intake.stores.hold.set(None))
    await settle(intake)
    return api.Held(str(intake.data.path), None)


async def check(writer: Writer, _: api.Nothing) -> api.Checked:
    """Read the whole journal, and report each damaged line."""
    sizes = await _sizes(writer)
    found = await trio.to_thread.run_sync(lambda: list(files.damage(sizes)))
    return api.Checked(
        writer.last_line, [api.Skipped(path=str(d.path), line=d.line, reason=d.cause) for d in found]
    )


async def _sizes(writer: Writer) -> dict[Path, int]:
    """Measured between writes. The journal only grows, so that much can be read while capture goes on."""
    return await writer.edit(lambda _: files.sizes_of(writer.data))
