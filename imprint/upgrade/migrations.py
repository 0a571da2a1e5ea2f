"""Ordered migrations of the stored format. A new field with a default needs none."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import structlog

from imprint.core.datadir import DataDir, write_atomically
from imprint.core.flushing import sync_folder
from imprint.core.records import FORMAT_VERSION, Entry
from imprint.providers.vectors import content_key, key_of_words
from imprint.sinks.journal import decoded, sealed, segments
from imprint.sinks.journal.files import back_up, backups_of, drop_vectors, drop_views, remove_drafts, sizes_of
from imprint.sinks.journal.packing import opened, packed
from imprint.upgrade.old_switches import take_over_switches
from imprint.upgrade.rescrub import Rescrub

log = structlog.get_logger()

Raw = dict[str, Any]
Step = Callable[[Raw], Raw]
STEPS: dict[int, Callable[[], Step]] = {1: Rescrub}  # each takes the records of that format to the next


class Migration:
    """For the records of one store, export or table, in their order. A step may remember the earlier ones."""

    def __init__(self) -> None:
        self.steps = {number: make() for number, make in STEPS.items()}

    def __call__(self, record: Raw, version: int) -> Raw:
        for number in range(max(version, 1), FORMAT_VERSION):
            record = self.steps[number](record)
        return record


def migrate(data: DataDir) -> None:
    """Each line names its own format, so a migration that a crash cut short simply goes on."""
    if (found := data.format()) >= FORMAT_VERSION:
        return
    data.note_format(found)  # without a manifest, the last segment would speak for all
    if not any(data.backups.glob(f"*-format-{found}")):
        back_up(data, sizes_of(data), f"-format-{found}")
    clean: set[int] = set()  # the lines that needed no change; the backups have most of them too
    _convert(data, clean, FORMAT_VERSION)
    if found == 1:
        take_over_switches(data)
        _scrub_backups(data, clean)
    data.note_format(FORMAT_VERSION)


def _scrub_backups(data: DataDir, clean: set[int]) -> None:
    """They keep their format, so that the release that made them still opens them."""
    remove_drafts(data)
    for backup in backups_of(data):
        try:
            if backup.format() == 1:
                _scrub_backups(backup, clean)
                _convert(backup, clean, None)
        except PermissionError:
            log.warning("backup not scrubbed", path=str(backup.path))


def _convert(store: DataDir, clean: set[int], stamped_as: int | None) -> None:
    """All that needs the old records is done before the first of them goes, and the earliest go last."""
    migration, stale_vectors = Migration(), set[int]()

    def change(raw: bytes) -> bytes:
        if not stamped_as and hash(raw) in clean:
            return raw
        if not (line := decoded(raw)):
            return _unless_secret(raw)
        before = json.loads(raw)
        del before["crc"]
        records = [migration(record, line.v) for record in before["put"]]
        for record, old, new in zip(line.put, before["put"], records, strict=True):
            # Format 1 embedded more kinds of entries, and an erasure would not look for their vectors.
            if isinstance(record, Entry) and (
                (old["title"], old["text"]) != (new["title"], new["text"]) or not content_key(record)
            ):
                stale_vectors.add(key_of_words(record))
        if records == before["put"]:
            clean.add(hash(raw))
        after = before | {"v": stamped_as or line.v, "put": records}
        return raw if after == before else sealed(after)

    drop_views(store)
    for leftover in (*store.journal.glob(".*.tmp"), *store.path.glob(f".{store.identity.name}.*.tmp")):
        leftover.unlink()
    drafts: dict[Path, Path] = {}
    for segment in (found := segments(store.journal)):
        with opened(segment) as file:
            lines = list(file)
        if (changed := list(map(change, lines))) != lines:
            drafts[segment] = segment.with_name(f".{segment.name}.tmp")
            content, is_closed = b"".join(changed), stamped_as and segment != found[-1]
            write_atomically(drafts[segment], packed(content) if is_closed else content)
    if isinstance(rescrub := migration.steps.get(1), Rescrub):
        _scrub_side_files(store, rescrub)
    drop_vectors(store, stale_vectors)
    for segment, draft in reversed(drafts.items()):
        draft.replace(segment)
        sync_folder(store.journal)


def _scrub_side_files(store: DataDir, rescrub: Rescrub) -> None:
    def change(raw: bytes) -> bytes:
        try:
            before = msgspec.json.decode(raw, type=Raw | list[Raw])
        except (msgspec.DecodeError, UnicodeError):
            return _unless_secret(raw)
        after = list(map(rescrub.cleaned, before)) if isinstance(before, list) else rescrub.cleaned(before)
        return raw if after == before else msgspec.json.encode(after) + b"\n"

    logs = (name for path in (store.set_aside, store.evals) for name in (path, path.with_suffix(".old")))
    for path in (*logs, *store.spool.glob("*")):
        with suppress(FileNotFoundError, IsADirectoryError):
            lines = path.read_bytes().splitlines(keepends=True)
            if (changed := list(map(change, lines))) != lines:
                write_atomically(path, b"".join(changed))
    with suppress(FileNotFoundError, UnicodeError):
        before = {"text": store.identity.read_text()}
        if (after := Rescrub().cleaned(before)) != before:
            write_atomically(store.identity, after["text"].encode())


def _unless_secret(damaged: bytes) -> bytes:
    """A line that cannot be read cannot be mended either, so it is emptied if it holds one."""
    text = damaged.decode(errors="replace").replace("\\n", "\n").replace('\\"', '"').replace("\0", "")
    return damaged if Rescrub().cleaned({"text": text}) == {"text": text} else b"\n"
