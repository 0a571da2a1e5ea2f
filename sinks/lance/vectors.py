"""Vectors in LanceDB: one row for each passage, by project and content key.

They are kept apart from the other tables, so that rebuilding those does not mean embedding everything again.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from lancedb.expr import col, lit

from imprint.core.datadir import write_atomically
from imprint.providers.vectors import Quantised, Vectors
from imprint.sinks.lance import connection


def prepare(folder: Path, embedder: str, dimensions: int, *, may_create: bool = True) -> int | None:
    """Returns the journal line up to which all is embedded, or None for want of a table."""
    with suppress(BaseException):  # a panic in the native library is no Exception
        progress = _read_progress(folder)
        table = connection.open_checked(connection.connect(folder), "vectors")
        # Another embedder's vectors cannot be compared with this one's.
        if progress["embedder"] == embedder and table.count_rows() >= progress["rows"]:
            return int(progress["embedded"])
    if not may_create:
        return None
    vector = pa.list_(pa.int8(), dimensions)
    schema = pa.schema({"project": pa.string(), "key": pa.int64(), "passage": pa.int8(), "vector": vector})
    _write_progress(folder, connection.create_anew(folder, {"vectors": schema})["vectors"], embedder, 0)
    return 0


def load(folder: Path, project: str) -> Vectors:
    table = _open(folder)
    found = table.search().where(col("project") == lit(project)).select(["key", "passage", "vector"])
    rows, dimensions = found.limit(None).to_arrow(), table.schema.field("vector").type.list_size
    vectors = Vectors(dimensions)
    if rows.num_rows:
        keys, passages = rows["key"].to_numpy(), rows["passage"].to_numpy()
        matrix = rows["vector"].combine_chunks().flatten().to_numpy().reshape(-1, dimensions)
        distinct, counts = np.unique(keys, return_counts=True)
        vectors.add(distinct.tolist(), counts.tolist(), matrix[np.lexsort((passages, keys))])
    return vectors


def add(folder: Path, made: list[tuple[str, int, Quantised]]) -> str:
    """Each item is a project, a content key and its passages' vectors. Returns why a compaction failed."""
    table, matrix = _open(folder), np.concatenate([rows for _, _, rows in made])
    described = [(project, key, at) for project, key, rows in made for at in range(len(rows))]
    vectors = pa.FixedSizeListArray.from_arrays(pa.array(matrix.ravel()), matrix.shape[1])
    table.add(pa.table([*zip(*described, strict=True), vectors], schema=table.schema))
    return connection.compact_if_due(table)


def mark_embedded(folder: Path, line: int) -> None:
    _write_progress(folder, _open(folder), _read_progress(folder)["embedder"], line)


def erase(folder: Path, keys: list[int]) -> None:
    table = _open(folder)
    for start in range(0, len(keys), 5000):
        table.delete(col("key").isin(keys[start : start + 5000]))
    connection.vacuum(table, sole_writer=True)
    mark_embedded(folder, 0)


def _open(folder: Path) -> Any:
    return connection.connect(folder).open_table("vectors", storage_options=connection.DURABLE)


def _read_progress(folder: Path) -> Any:
    return json.loads((folder / "embedded.json").read_bytes())


def _write_progress(folder: Path, table: Any, embedder: str, line: int) -> None:
    progress = {"embedder": embedder, "embedded": line, "rows": table.count_rows()}
    write_atomically(folder / "embedded.json", json.dumps(progress).encode())
