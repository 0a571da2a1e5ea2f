"""Exporting a project or everything, and importing such a file."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

import msgspec
import trio
from msgspec.structs import replace

from imprint import api
from imprint.core.errors import ImprintError, NotFoundError, describe
from imprint.core.ports import Report
from imprint.core.records import FORMAT_VERSION, Entry, Injection, Project, Record, heir, record_key, storable
from imprint.core.refusals import refusal
from imprint.core.soundness import check_record
from imprint.operations import importing
from imprint.operations.access import place_or_all, written
from imprint.operations.parts import Intake
from imprint.operations.settling import settle
from imprint.operations.taking_in import TakingIn
from imprint.sinks.export import file as export_file
from imprint.sinks.export.file import Exported
from imprint.sinks.export.markdown import write_markdown
from imprint.sinks.journal import all_lines
from imprint.sources.files.document_import import Documents
from imprint.sources.json_input.lenient import decode, integer, mapping
from imprint.sources.transcripts.lines import LineFile
from imprint.upgrade.at_start import upgrade
from imprint.upgrade.migrations import Migration

_AT_ONCE = 200  # hooks wait for the journal meanwhile
_MOST_SKIPPED = 100


async def export(intake: Intake, request: api.ExportStore) -> api.Exported:
    """Write a project, or everything, to a file: NDJSON that imports back, or Markdown for people."""
    path, write_to = Path(request.cwd, request.out), await exporter(intake, request, request.format)

    def write() -> Counter[bool]:
        if not path.is_absolute() or path.resolve().is_relative_to(intake.data.path.resolve()):
            raise ImprintError("`out` must be an absolute path outside the data directory", "out")
        if path.exists() and not path.is_file():
            raise ImprintError(f"{path} is no plain file; name one", "out")
        with export_file.replacing(path) as file:
            return write_to(file)

    try:
        counts = await trio.to_thread.run_sync(write)
    except OSError as error:
        raise ImprintError(f"cannot write {path}: {describe(error)}", "out") from None
    return api.Exported(str(path), counts[True], counts.total())


async def exporter(intake: Intake, scope: api.Scope, form: str) -> Callable[[IO[bytes]], Counter[bool]]:
    """A function that blocks while it writes, and counts the records by whether they are entries."""
    await settle(intake)
    place, projects, counts = await place_or_all(intake, scope), intake.store.projects, Counter[bool]()
    if place and place.project.id not in projects:
        raise NotFoundError(f"{place.project.name[:80]} holds nothing; see `imprint project list`", "project")
    journal = partial(all_lines, intake.data.journal, intake.last_line)

    def wanted(record: Exported) -> bool:
        project = record.id if isinstance(record, Project) else record.project
        return not place or heir(projects, project) == place.project.id

    def counted() -> Iterator[Record]:
        for record in export_file.last_states(journal, wanted):
            counts[isinstance(record, Entry) and record.is_latest] += 1
            # An injection's text quotes personal entries and the identity too.
            yield replace(record, text="") if isinstance(record, Injection) else record

    def write(file: IO[bytes]) -> Counter[bool]:
        (write_markdown if form == "markdown" else export_file.write_ndjson)(file, counted())
        return counts

    return write


async def import_store(
    intake: Intake, documents: Documents, request: api.ImportStore, report: Report
) -> api.Imported:
    """Import an export of Imprint's or of another tool, or anything that `ingest` takes."""
    path = os.path.join(request.cwd, request.path)
    if (version := await trio.to_thread.run_sync(_version, path)) is None:
        given = api.Ingest(paths=[path], project=request.project, cwd=request.cwd, dry_run=request.dry_run)
        found = await importing.ingest(intake, documents, given, report)
        return api.Imported(new=found.new, records=found.new, skipped=found.skipped)
    if version > FORMAT_VERSION:
        raise ImprintError(f"{path} has format {version}, from a newer Imprint; upgrade Imprint", "path")
    target = (await intake.place(request)).project if request.project else None
    lines, skipped = partial(all_lines, intake.data.journal), list[api.Skipped]()
    known = await trio.to_thread.run_sync(
        lambda: {record_key(put) for line in lines() for put in line.put if not isinstance(put, Entry)}
    )
    taking = TakingIn(intake.store, known, target)

    def change(items: list[list[Exported]], records: list[Record]) -> None:
        records += (record for item in items for record in taking.take(item))

    with closing(LineFile(Path(path))) as file:
        items, size = _items(file, storable(path), version, skipped), os.path.getsize(path)  # noqa: ASYNC240
        while part := await trio.to_thread.run_sync(lambda: list(islice(items, _AT_ONCE))):
            await intake.edit_with(part, change, bulk=True, dry_run=request.dry_run)
            await written(intake)
            await report(api.Progress(file.bytes_read(), size))
    if not request.dry_run:
        await upgrade(intake)
    reasons = {
        "were erased here, and stay so": taking.erased,
        "name a project that the file lacks": taking.homeless,
    }
    skipped = skipped[:_MOST_SKIPPED] + [
        api.Skipped(path=storable(path), line=None, reason=f"{count} records {why}")
        for why, count in reasons.items()
        if count
    ]
    return api.Imported(new=taking.new, updated=taking.updated, records=taking.written, skipped=skipped)


def _version(path: str) -> int | None:
    """None for any file that is no export of Imprint's."""
    with suppress(OSError, ValueError, ImprintError, StopIteration):
        if os.path.isfile(path):
            with closing(LineFile(Path(path))) as file:
                header = mapping(
                    decode(next(filter(None, ((line.content or b"").strip() for line in file.lines()))))
                )
            if header.get("format") == export_file.NAME:
                return max(integer(header.get("version")) or 1, 1)
            if (
                header.get("type") == "project" and "id" in header
            ):  # its first line was lost, so it may be old
                return 1
    return None


def _items(file: LineFile, path: str, version: int, skipped: list[api.Skipped]) -> Iterator[list[Exported]]:
    """Each is one record, or the revisions of one entry."""
    item: list[Exported] = []
    ended, number, migrated = False, 0, Migration()
    with suppress(ImprintError):  # compressed data that is cut short
        for number, line in enumerate(file.lines(), 1):
            try:
                if line.content is not None and not line.content.strip():
                    continue
                found = mapping(decode(line.content or b""))
                ended = found.get("type") == "end"
                if ended or "format" in found:
                    continue
                record = export_file.portable(msgspec.convert(migrated(found, version), Exported))
                check_record(record)
            except (ValueError, TypeError, RecursionError, ImprintError) as error:
                cause = describe(error) if isinstance(error, ImprintError) else _cause(error)
                skipped.append(api.Skipped(path=path, line=number, reason=cause))
                continue
            if item and record_key(item[0]) != record_key(record):
                yield item
                item = []
            item.append(record)
    yield from filter(None, [item])
    if not ended:
        skipped.append(
            api.Skipped(path=path, line=number, reason="the export is cut short, as it lacks its last line")
        )


def _cause(error: Exception) -> str:
    if isinstance(error, msgspec.ValidationError):
        return str(refusal(error, Exported))
    return "the line is not JSON, or is cut short"
