"""The plain files beside the table of vectors, which a search reads without waiting for LanceDB to load.

Each project has a copy of its rows there. It counts only while it has as many as the table has.
"""

import shutil
from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np

from imprint.core.datadir import write_atomically
from imprint.core.records import digest
from imprint.providers.vectors import Quantised, Vectors
from imprint.sinks.sealed_blocks import block, read_blocks

Groups = tuple[list[int], list[int], Quantised]  # content keys, the number of rows of each, and the rows


class Progress(msgspec.Struct):
    embedder: str = ""
    embedded: int = 0  # the journal line up to which every entry has its vectors in the table
    rows: int = 0
    projects: dict[str, int] | None = None  # the rows of each; None while the table is being changed


def progress_of(folder: Path) -> Progress:
    try:
        return msgspec.json.decode((folder / "embedded.json").read_bytes(), type=Progress)
    except (OSError, ValueError):
        return Progress()


def note_progress(folder: Path, progress: Progress) -> None:
    write_atomically(folder / "embedded.json", msgspec.json.encode(progress))


def read_copy(folder: Path, project: str, rows: int, dimensions: int) -> Vectors | None:
    """`rows` are how many the table has for it."""
    vectors = Vectors(dimensions)
    if not rows:
        return vectors
    blocks = read_blocks(_copy(folder, project), tuple[list[int], list[int], memoryview])
    matrix = np.frombuffer(b"".join(content for _, _, content in blocks), np.int8)
    if len(matrix) != rows * dimensions:
        return None
    keys, counts = [key for one in blocks for key in one[0]], [count for one in blocks for count in one[1]]
    vectors.add(keys, counts, matrix.reshape(rows, dimensions))
    return vectors


def write_copy(folder: Path, project: str, groups: Groups) -> None:
    (path := _copy(folder, project)).parent.mkdir(mode=0o700, exist_ok=True)
    write_atomically(path, _block(groups))


def extend_copy(folder: Path, project: str, groups: Groups) -> None:
    """A copy that misses a write no longer counts."""
    with suppress(OSError):
        (path := _copy(folder, project)).parent.mkdir(mode=0o700, exist_ok=True)
        with path.open("ab") as file:
            file.write(_block(groups))


def drop_copies(folder: Path) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(folder / "copies")


def _copy(folder: Path, project: str) -> Path:
    return folder / "copies" / digest(project)


def _block(groups: Groups) -> bytes:
    keys, counts, rows = groups
    return block((keys, counts, rows.tobytes()))
