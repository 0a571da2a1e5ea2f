"""The journal as files: checking it, copying it, and rewriting it while no writer has it open."""

import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from imprint import times
from imprint.datadir import DataDir, sync_folder, write_atomically
from imprint.keyless_config import keyless_config
from imprint.sinks.journal import decoded, segments, sound_seq


class Damage(NamedTuple):
    path: Path
    line: int
    cause: str


def damage(sizes: dict[Path, int]) -> Iterator[Damage]:
    """Within so many bytes of each segment, since the last one may be growing."""
    expected = 1
    for segment, size in sizes.items():
        with segment.open("rb") as file:
            lines = file.read(size).splitlines(keepends=True)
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
    return {path: path.stat().st_size for path in segments(data.journal)}


def rewrite(folder: Path, change: Callable[[bytes], bytes]) -> None:
    """Line by line. Each segment is replaced atomically, so after a crash the same change can run again."""
    for leftover in folder.glob(".*.tmp"):
        leftover.unlink()
    for segment in segments(folder):
        with segment.open("rb") as file:
            before = list(file)
        if (after := list(map(change, before))) != before:
            write_atomically(segment, b"".join(after))


def back_up(data: DataDir, sizes: dict[Path, int], label: str = "") -> Path:
    """Copy the journal and the settings into a new folder, which appears only once it is whole."""
    folder = data.backups / (times.real_now().strftime("%Y%m%dT%H%M%S.%fZ") + label)
    small = {path: path.stat().st_size for path in (data.manifest, data.identity) if path.exists()}
    files = {path: (path.relative_to(data.path), size) for path, size in (small | sizes).items()}
    copy_whole(files, folder, keyless_config(data))
    return folder


def copy_whole(files: dict[Path, tuple[Path, int]], folder: Path, config: bytes = b"") -> None:
    """Each file to its name in the folder, cut to its size."""
    draft = folder.with_name(f"{folder.name}.partial")
    try:
        (draft / "journal").mkdir(parents=True, exist_ok=True)
        for path, (name, size) in files.items():
            with open(shutil.copyfile(path, draft / name), "r+b") as copy:
                copy.truncate(size)
                os.fsync(copy.fileno())
        if config:
            write_atomically(DataDir(draft).config, config)
        sync_folder(draft / "journal")
        draft.rename(folder)
        sync_folder(folder.parent)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def drop_views(data: DataDir) -> None:
    for folder in (data.tantivy, data.lancedb):
        if folder.exists():
            shutil.rmtree(folder)
