"""Erasing and restoring, with the store closed. Each is written down first, and survives a crash."""

import shutil
from collections.abc import Collection
from contextlib import closing
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from imprint.core import times
from imprint.core.datadir import DataDir, write_atomically
from imprint.core.errors import UnavailableError
from imprint.core.flushing import sync_folder
from imprint.core.keyless_config import remove_keys_from_backups
from imprint.core.records import Entry
from imprint.core.switches import take_over_from
from imprint.operations.erasure_by_id import survey_by_id
from imprint.operations.erasure_plan import Plan, Target
from imprint.operations.erasure_survey import Survey
from imprint.providers.vectors import content_key
from imprint.sinks import side_files
from imprint.sinks.journal import Journal, all_lines, decoded, lines_in, sealed, segments
from imprint.sinks.journal.excerpt import is_sound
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
from imprint.sinks.tantivy import layout
from imprint.sinks.tantivy.erasing import erase_rows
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
    return _surveyed(data, target)[0]


def _surveyed(data: DataDir, target: Target) -> tuple[Survey, list[Path] | None]:
    """With the segments that must change, if the journal is sound and those are known."""
    return survey_by_id(data.journal, target) or (Survey(partial(all_lines, data.journal), target), None)


def erase(data: DataDir, target: Target, *, in_backups: bool = False) -> Survey:
    remove_drafts(data)
    found, changing = _surveyed(data, target)
    intent = {"": found.plan}
    for backup in backups_of(data) if in_backups else ():
        migrate(backup)
        shutil.rmtree(backup.backups, ignore_errors=True)
        intent[backup.path.name] = survey(backup, replace(target, tells_others=False)).plan
    # These steps need the words, which must not be written down, so they come first.
    clues = None if target.how == "reset" else found.clues
    for name in intent:
        side_files.clean_side_files(_store(data, name), clues)
        if name or changing is None:
            _drop_damaged_lines(_store(data, name), clues)
    # An index may hold what the journal has lost, and nothing says which rows those are.
    keeps_index = target.how == "erase" and (changing is not None or is_sound(data.journal))
    write_atomically(data.erasing, msgspec.json.encode(intent))
    if keeps_index and _carry_out_in_place(data, found.plan, changing):
        del intent[""]
    _finish(data, intent)
    rewritten = partial(lines_in, segments(data.journal) if changing is None else changing)
    if target.how != "reset" and Survey(rewritten, target).plan.drop & found.plan.drop:
        raise UnavailableError("some records are still in the journal; run the command again")
    return found


def remains(data: DataDir, target: Target, found: Survey, named: Collection[Path]) -> list[Path]:
    """The files that still hold erased words, outside the backups that are `named` for it already."""
    named = {*named, data.path / "venv", data.tantivy}  # the program; the index is checked by row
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
        # The journal may have lost the records already, and no repeat would then find them in these.
        drop_views(data)
        drop_all_vectors(data)
        raise UnavailableError(
            f"{data.erasing} is damaged, so an erasure may be unfinished; delete it and erase again"
        ) from None
    _finish(data, intent)


def _finish(data: DataDir, intent: _Intent) -> None:
    for name, plan in intent.items():
        if (store := _store(data, name)).journal.exists():
            _carry_out(store, plan)
    data.erasing.unlink()
    sync_folder(data.path)


def _store(data: DataDir, backup: str) -> DataDir:
    return DataDir(data.backups / backup) if backup else data


def _carry_out(store: DataDir, plan: Plan) -> None:
    """From any state that a crash left."""
    drop_views(store)
    _rewrite(store, plan, None)
    _add_tombstones(store, plan)


def _carry_out_in_place(data: DataDir, plan: Plan, changing: list[Path] | None) -> bool:
    """Whether the index could be kept."""
    drop_views(data, but_the_index=True)
    rows = _rewrite(data, plan, changing)
    with closing(Journal(data.journal, data.claim())) as journal:
        is_clean = erase_rows(data.tantivy, journal.writer, journal.last, rows, plan.cleaned)
    if is_clean:
        _add_tombstones(data, plan)
    return is_clean


def _rewrite(store: DataDir, plan: Plan, only: list[Path] | None) -> set[int]:
    """The journal and the vectors. Returns the rows of the records that changed."""
    rows, known = set[int](), set[int]()

    def change(raw: bytes) -> bytes:
        if not (line := decoded(raw)):
            return raw
        kept = tuple(filter(None, map(plan.cleaned, line.put)))
        known.update(content_key(record) for record in kept if only is None and isinstance(record, Entry))
        if kept == line.put:
            return raw
        rows.update(layout.row(record) for record in line.put if plan.cleaned(record) != record)
        # An emptied line stays, so that the numbers have no gap and the audit shows that it was there.
        return sealed(replace(line, put=kept))

    rewrite(store.journal, change, only)
    drop_vectors(store, plan.vectors, known if only is None else None)
    return rows


def _add_tombstones(store: DataDir, plan: Plan) -> None:
    with closing(Journal(store.journal, store.claim())) as journal:
        journal.append([(tombstone,) for tombstone in plan.tombstones], times.real_now(), "erasure")


def _drop_damaged_lines(store: DataDir, clues: Collection[str] | None) -> None:
    spellings = [form for clue in clues or () for form in side_files.spellings_of(clue)]

    def change(raw: bytes) -> bytes:
        if raw == b"\n" or decoded(raw):
            return raw
        is_legible = raw.startswith(b'{"v":')  # or it may be part of a damaged frame, and hold any words
        return raw if clues is not None and is_legible and not side_files.holds(raw, spellings) else b"\n"

    rewrite(store.journal, change)
