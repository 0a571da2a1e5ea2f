"""Vectors in LanceDB: one row for each passage, by project and content key.

They are kept apart from the other tables, so that rebuilding those does not mean embedding everything again.
"""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from lancedb.expr import col, lit
from msgspec.structs import replace

from imprint.providers.vectors import Quantised, Vectors
from imprint.sinks.lance import connection, vector_files
from imprint.sinks.lance.vector_files import Groups, Progress, note_progress, progress_of


def prepare(folder: Path, embedder: str, dimensions: int, *, may_create: bool = True) -> Progress | None:
    """Reads the table through. Returns None for want of one."""
    found = None
    with suppress(BaseException):  # a panic in the native library is no Exception
        progress = progress_of(folder)
        table = connection.open_checked(connection.connect(folder), "vectors")
        # Another embedder's vectors cannot be compared with this one's.
        if progress.embedder == embedder and table.count_rows() >= progress.rows:
            found = _counted(table, progress)
    if found and found != progress and may_create:
        note_progress(folder, found)
    if found or not may_create:
        return found
    vector = pa.list_(pa.int8(), dimensions)
    schema = pa.schema({"project": pa.string(), "key": pa.int64(), "passage": pa.int8(), "vector": vector})
    connection.create_anew(folder, {"vectors": schema})
    note_progress(folder, progress := Progress(embedder, projects={}))
    return progress


def load(folder: Path, project: str) -> Vectors:
    keys, counts, rows = _groups(folder, project)
    vectors = Vectors(rows.shape[1])
    vectors.add(keys, counts, rows)
    return vectors


def copy(folder: Path, project: str) -> None:
    vector_files.write_copy(folder, project, _groups(folder, project))


def add(folder: Path, made: list[tuple[str, int, Quantised]]) -> str:
    """Each item is a project, a content key and its passages' vectors. Returns why a compaction failed."""
    table, matrix = _open(folder), np.concatenate([rows for _, _, rows in made])
    described = [(project, key, at) for project, key, rows in made for at in range(len(rows))]
    vectors = pa.FixedSizeListArray.from_arrays(pa.array(matrix.ravel()), matrix.shape[1])
    note_progress(folder, progress := replace(progress_of(folder), projects=None))
    table.add(pa.table([*zip(*described, strict=True), vectors], schema=table.schema))
    by_project: defaultdict[str, dict[int, Quantised]] = defaultdict(dict)
    for project, key, rows in made:
        by_project[project][key] = rows
    for project, new in by_project.items():
        groups = (list(new), list(map(len, new.values())), np.concatenate(list(new.values())))
        vector_files.extend_copy(folder, project, groups)
    note_progress(folder, _counted(table, progress))
    return connection.compact_if_due(table)


def erase(folder: Path, unwanted: set[int], known: set[int] | None) -> None:
    vector_files.drop_copies(folder)
    note_progress(folder, progress := replace(progress_of(folder), embedded=0, rows=0, projects=None))
    table = _open(folder)
    if known is not None:
        unwanted |= set(table.search().select(["key"]).limit(None).to_arrow()["key"].to_pylist()) - known
    keys = sorted(unwanted)
    for start in range(0, len(keys), 5000):
        table.delete(col("key").isin(keys[start : start + 5000]))
    connection.vacuum(table, sole_writer=True)
    note_progress(folder, _counted(table, progress))


def _groups(folder: Path, project: str) -> Groups:
    table = _open(folder)
    found = table.search().where(col("project") == lit(project)).select(["key", "passage", "vector"])
    rows, dimensions = found.limit(None).to_arrow(), table.schema.field("vector").type.list_size
    keys, passages = rows["key"].to_numpy(), rows["passage"].to_numpy()
    matrix = rows["vector"].combine_chunks().flatten().to_numpy().reshape(-1, dimensions)
    distinct, counts = np.unique(keys, return_counts=True)
    return distinct.tolist(), counts.tolist(), matrix[np.lexsort((passages, keys))]


def _counted(table: Any, progress: Progress) -> Progress:
    column = table.search().select(["project"]).limit(None).to_arrow()["project"]
    projects = {item["values"]: item["counts"] for item in column.value_counts().to_pylist()}
    return replace(progress, rows=len(column), projects=projects)


def _open(folder: Path) -> Any:
    return connection.connect(folder).open_table("vectors", storage_options=connection.DURABLE)
