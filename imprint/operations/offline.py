"""Erasing and restoring, with the store closed. Each is written down first, and survives a crash."""

import shutil
from collections.abc import Collection
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from imprint.core import times
from imprint.core.datadir import DataDir, write_atomically
from imprint.core.errors import UnavailableError
from imprint.core.flushing import sync_folder
from imprint.core.keyless_config import remove_keys_from_backups
from imprint.core.switches import take_over_from
from imprint.operations.erasure_plan import Plan, Survey, Target
from imprint.sinks import side_files
from imprint.sinks.journal import Journal, all_lines, decoded, sealed, segments
from imprint.sinks.journal.files import (
    back_up,
    backups_of,
    copy_whole,
    drop_all_vectors,
    drop_vectors,
    drop_views,
    remove_drafts,
    rewrite,
    sizes_of,
)
from imprint.sinks.share_ties import note_restore
from imprint.upgrade.migrations import migrate

_Intent = dict[str, Plan]  # by store: this one as "", and its backups by name


def recover(data: DataDir) -> None:
    """Before the store opens."""
    remove_drafts(data)
    remove_keys_from_backups(data)
    _finish_restoring(data)
    migrate(data)
    _finish_erasing(data)


def survey(data: DataDir, target: Target) -> Survey:
    return Survey(partial(all_lines, data.journal), target)


def erase(data: DataDir, target: Target, *, in_backups: bool = False) -> Survey:
    remove_drafts(data)
    found = survey(data, target)
    intent = {"": found.plan}
    for backup in backups_of(data) if in_backups else ():
        migrate(backup)
        shutil.rmtree(backup.backups, ignore_errors=True)
        intent[backup.path.name] = survey(backup, replace(target, tells_others=False)).plan
    # These steps need the words, which must not be written down, so they come first.
    clues = None if target.how == "reset" else found.clues
    for name in intent:
        side_files.clean_side_files(_store(data, name), clues)
        _drop_damaged_lines(_store(data, name), clues)
    write_atomically(data.erasing, msgspec.json.encode(intent))
    _finish_erasing(data)
    if target.how != "reset" and survey(data, target).plan.drop & found.plan.drop:
        raise UnavailableError("some records are still in the journal; run the command again")
    return found


def remains(data: DataDir, target: Target, found: Survey, named: Collection[Path]) -> list[Path]:
    """The files that still hold erased words, outside the backups that are `named` for it already."""
    named = {*named, data.path / "venv"}  # the program, if the plugin installed it
    if target.text:
        return list(side_files.files_holding([target.text], data.path, named))
    # Another entry may say the same, so the journals and the vectors are checked by id.
    checked = (path for store in (data, *backups_of(data)) for path in segments(store.journal))
    return list(side_files.files_holding(found.openings, data.path, {*named, *checked, data.vectors}))


def restore(data: DataDir, backup: DataDir) -> Path:
    """Returns the backup of what it replaced."""
    remove_drafts(data)
    small = (path for path in (backup.manifest, backup.identity, backup.config) if path.exists())
    files = {
        path: (path.relative_to(backup.path), path.stat().st_size)
        for path in (*small, *segments(backup.journal))
    }
    replaced = back_up(data, sizes_of(data), "-before-restore")
    take_over_from(backup, data)
    copy_whole(files, data.restoring, {})
    _finish_restoring(data)
    return replaced


def _finish_restoring(data: DataDir) -> None:
    if not data.restoring.exists():
        return
    if (waiting := DataDir(data.restoring)).journal.exists():
        drop_views(data)
        drop_all_vectors(data)
        data.note_format(waiting.format())
        note_restore(data)
        for copy, own in ((waiting.identity, data.identity), (waiting.config, data.config)):
            if copy.exists() and not own.exists():
                copy.rename(own)
        shutil.rmtree(data.journal, ignore_errors=True)
        waiting.journal.rename(data.journal)
        sync_folder(data.path)
    shutil.rmtree(data.restoring)


def _finish_erasing(data: DataDir) -> None:
    if not data.erasing.exists():
        return
    try:
        intent = msgspec.json.decode(data.erasing.read_bytes(), type=_Intent)
    except (msgspec.DecodeError, UnicodeError):
        raise UnavailableError(
            f"{data.erasing} is damaged, so an erasure may be unfinished; delete it and erase again"
        ) from None
    for name, plan in intent.items():
        if (store := _store(data, name)).journal.exists():
            _carry_out(store, plan)
    data.erasing.unlink()
    sync_folder(data.path)


def _store(data: DataDir, backup: str) -> DataDir:
    return DataDir(data.backups / backup) if backup else data


def _carry_out(store: DataDir, plan: Plan) -> None:
    def change(raw: bytes) -> bytes:
        if not (line := decoded(raw)):
            return raw
        kept = tuple(filter(None, map(plan.cleaned, line.put)))
        # An emptied line stays, so that the numbers have no gap and the audit shows that it was there.
        return raw if kept == line.put else sealed(replace(line, put=kept))

    drop_views(store)
    rewrite(store.journal, change)
    drop_vectors(store, plan.vectors)
    journal = Journal(store.journal, store.claim())
    try:
        journal.append([(tombstone,) for tombstone in plan.tombstones], times.real_now(), "erasure")
    finally:
        journal.close()


def _drop_damaged_lines(store: DataDir, clues: Collection[str] | None) -> None:
    """Nothing says which vectors were made from a line that cannot be read, so all of them go first."""
    spellings = [form for clue in clues or () for form in side_files.spellings_of(clue)]

    def change(raw: bytes) -> bytes:
        if raw == b"\n" or decoded(raw):
            return raw
        is_legible = raw.startswith(b'{"v":')  # or it may be part of a damaged frame, and hold any words
        if clues is not None and is_legible and not side_files.holds(raw, spellings):
            return raw
        drop_all_vectors(store)
        return b"\n"

    if clues is None:  # lines may also be missing altogether
        drop_all_vectors(store)
    rewrite(store.journal, change)
