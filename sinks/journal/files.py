"""The journal as files: checking it, copying it, and rewriting it while no writer has it open."""

import os
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from imprint.core import times
from imprint.core.datadir import DataDir, write_atomically
from imprint.core.flushing import flush, sync_folder
from imprint.core.keyless_config import keyless_config
from imprint.core.switches import kept_in_a_backup
from imprint.core.worker import WorkerError
from imprint.sinks.journal import decoded, segments, sound_seq
from imprint.sinks.journal.packing import content_of, opened, packed
from imprint.sinks.lance.apart import vectors

_COPYING = threading.Lock()  # a backup may still be under way when the store closes


class Damage(NamedTuple):
    path: Path
    line: int
    cause: str


def damage(sizes: dict[Path, int]) -> Iterator[Damage]:
    expected, last = 1, max(sizes, default=None)
    for segment, size in sizes.items():
        lines = content_of(segment, size if segment == last else -1).splitlines(keepends=True)
        for number, raw in enumerate(lines, 1):
            seq = sound_seq(raw)
            if seq > expected:
                yield Damage(segment, number, f"{seq - expected} lines are missing before it")
            if not decoded(raw):
                yield Damage(
                    segment, number, "its records cannot be read" if seq else "its checksum is wrong"
                )
            expected = (seq or expected) + 1


def sizes_of(data: DataDir) -> dict[Path, int]:
    """The last segment may yet grow and be compressed, so its size is that of its lines."""
    sizes = {path: path.stat().st_size for path in segments(data.journal)}
    if last := max(sizes, default=None):
        with opened(last) as file:
            sizes[last] = file.seek(0, os.SEEK_END)
    return sizes


def rewrite(folder: Path, change: Callable[[bytes], bytes], only: list[Path] | None = None) -> None:
    """Line by line. Each segment is replaced atomically, so after a crash the same change can run again."""
    found = segments(folder)
    for segment in found if only is None else only:
        with opened(segment) as file:
            before = list(file)
        if (after := list(map(change, before))) != before:
            write_atomically(segment, b"".join(after) if segment == found[-1] else packed(b"".join(after)))


def back_up(data: DataDir, sizes: dict[Path, int], label: str = "") -> Path:
    """Copy the journal and the settings into a new folder, which appears only once it is whole."""
    folder = data.backups / (times.real_now().strftime("%Y%m%dT%H%M%S.%fZ") + label)
    small = {path: path.stat().st_size for path in (data.manifest, data.identity) if path.exists()}
    files = {path: (path.relative_to(data.path), size) for path, size in (small | sizes).items()}
    written = {Path(data.config.name): keyless_config(data)} | kept_in_a_backup(data)
    if (last := max(sizes, default=None)) and sizes[last]:
        name, size = files.pop(last)
        written[name] = content_of(last, size)
    copy_whole(files, folder, written)
    return folder


def backups_of(data: DataDir) -> list[DataDir]:
    """The whole ones, oldest first."""
    folders = (journal.parent for journal in sorted(data.backups.glob("*/journal")))
    return [DataDir(folder) for folder in folders if folder.suffix != ".partial"]


def copy_whole(files: dict[Path, tuple[Path, int]], folder: Path, written: dict[Path, bytes]) -> None:
    """Each file to its name in the folder, cut to its size, and beside them what is `written`."""
    draft = folder.with_name(f"{folder.name}.partial")
    with _COPYING:
        try:
            (draft / "journal").mkdir(parents=True)
            for path, (name, size) in files.items():
                with open(shutil.copyfile(path, draft / name), "r+b") as copy:
                    copy.truncate(size)
                    flush(copy.fileno())
            for name in filter(written.get, written):
                (draft / name).parent.mkdir(exist_ok=True)
                write_atomically(draft / name, written[name])
            sync_folder(draft / "journal")
            draft.rename(folder)
            sync_folder(folder.parent)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def remove_drafts(data: DataDir) -> None:
    """The half-made copies and files that a killed process left. No writer may have the journal open."""
    with _COPYING:
        for copy in (*data.path.glob("restoring.partial"), *data.backups.glob("*.partial")):
            shutil.rmtree(copy)
    for store in (data, *backups_of(data)):
        beside = (*store.path.glob(".*.tmp"), *store.spool.glob(".*.tmp"))  # a command or a hook writes these
        for draft in (*store.journal.glob(".*.tmp"), *filter(_is_abandoned, beside)):
            draft.unlink(missing_ok=True)


def _is_abandoned(draft: Path) -> bool:
    """Its name ends in its writer's process id."""
    with suppress(ValueError, OverflowError, PermissionError):
        try:
            os.kill(int(draft.stem.rpartition(".")[2]), 0)
        except ProcessLookupError:
            return True
    return False


def drop_views(data: DataDir, *, but_the_index: bool = False) -> None:
    for folder in (data.lancedb,) if but_the_index else (data.tantivy, data.lancedb):
        if folder.exists():
            shutil.rmtree(folder)


def drop_vectors(data: DataDir, keys: set[int], known: set[int] | None = None) -> None:
    """A vector gives much of its text away. If the table cannot be cleaned, it goes whole.

    With `known`, the keys of all entries in the journal, the vectors of any that it has lost go too.
    """
    if known == set():
        drop_all_vectors(data)
    elif data.vectors.exists() and (known or keys - {0}):
        try:
            vectors.erase(data.vectors, keys, known)
        except WorkerError:
            drop_all_vectors(data)


def drop_all_vectors(data: DataDir) -> None:
    if data.vectors.exists():
        (data.vectors / "embedded.json").unlink(missing_ok=True)  # so what a crash leaves does not count
        shutil.rmtree(data.vectors)
