"""Vectors in LanceDB: one row for each passage, by project and content key.

They are kept apart from the other tables, so that rebuilding those does not mean embedding everything again.
"""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from lancedb.expr import col, lit

from imprint.core.datadir import write_atomically
from imprint.providers.vectors import Quantised, Vectors
from imprint.sinks.lance import connection


class NoTableError(Exception):
    """There is none for this embedder, and none may be made now."""


class VectorTable:
    """Used by one thread at a time. `embedded` is the journal line up to which all is embedded."""

    def __init__(self, folder: Path, embedder: str, dimensions: int, *, may_create: bool = True) -> None:
        self._folder = folder
        self._embedder = embedder
        self._dimensions = dimensions
        self._table: Any
        self.embedded = 0
        self.upkeep_failure = ""
        if not self._open_existing():
            if not may_create:
                raise NoTableError
            self._create()  # another embedder's vectors cannot be compared with this one's
        self._commits = len(self._table.list_versions())

    def load(self, project: str) -> Vectors:
        found = (
            self._table.search().where(col("project") == lit(project)).select(["key", "passage", "vector"])
        )
        rows = found.limit(None).to_arrow()
        vectors = Vectors(self._dimensions)
        if rows.num_rows:
            keys, passages = rows["key"].to_numpy(), rows["passage"].to_numpy()
            matrix = rows["vector"].combine_chunks().flatten().to_numpy().reshape(-1, self._dimensions)
            order = np.lexsort((passages, keys))
            distinct, counts = np.unique(keys, return_counts=True)
            vectors.add(distinct.tolist(), counts.tolist(), matrix[order])
        return vectors

    def add(self, made: list[tuple[str, int, Quantised]]) -> None:
        """Each item is a project, a content key and its passages' vectors."""
        described = [(project, key, at) for project, key, rows in made for at in range(len(rows))]
        flat = pa.array(np.concatenate([rows for _, _, rows in made]).ravel())
        columns = [*zip(*described, strict=True), pa.FixedSizeListArray.from_arrays(flat, self._dimensions)]
        self._table.add(pa.table(columns, schema=self._table.schema))
        self._commits += 1
        if self._commits >= connection.COMMITS_BETWEEN_UPKEEP:
            self.upkeep_failure = connection.compact(self._table)
            self._commits = 0

    def mark_embedded(self, line: int) -> None:
        _write_progress(self._folder, self._table, self._embedder, line)
        self.embedded = line

    def _open_existing(self) -> bool:
        try:
            progress = _read_progress(self._folder)
            self.embedded = int(progress["embedded"])
            self._table = connection.open_checked(connection.connect(self._folder), "vectors")
            return bool(
                progress["embedder"] == self._embedder and self._table.count_rows() >= progress["rows"]
            )
        except BaseException:  # a panic in the native library is no Exception
            return False

    def _create(self) -> None:
        vector = pa.list_(pa.int8(), self._dimensions)
        schema = pa.schema(
            {"project": pa.string(), "key": pa.int64(), "passage": pa.int8(), "vector": vector}
        )
        self._table = connection.create_anew(self._folder, {"vectors": schema})["vectors"]
        self.mark_embedded(0)


def erase_vectors(folder: Path, keys: list[int]) -> None:
    """A vector gives much of its text away. If the table cannot be cleaned, it goes whole."""
    try:
        table = connection.connect(folder).open_table("vectors", storage_options=connection.DURABLE)
        for start in range(0, len(keys), 5000):
            table.delete(col("key").isin(keys[start : start + 5000]))
        connection.vacuum(table, sole_writer=True)
        _write_progress(folder, table, _read_progress(folder)["embedder"], 0)
    except BaseException:  # a panic in the native library is no Exception
        shutil.rmtree(folder)


def _read_progress(folder: Path) -> Any:
    return json.loads((folder / "embedded.json").read_bytes())


def _write_progress(folder: Path, table: Any, embedder: str, line: int) -> None:
    progress = {"embedder": embedder, "embedded": line, "rows": table.count_rows()}
    write_atomically(folder / "embedded.json", json.dumps(progress).encode())
