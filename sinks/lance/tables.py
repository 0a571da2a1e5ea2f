"""The LanceDB view: the columns that `stats` and the dashboard count. It holds no text of an entry."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
from lancedb.expr import col, lit

from imprint.core.datadir import write_atomically
from imprint.core.ports import Tally
from imprint.core.records import digest
from imprint.sinks.lance import connection
from imprint.sinks.lance.rows import PROGRESS, Counted, Progress, progress_of


def _schema(**columns: Any) -> Any:
    return pa.schema({"row": pa.int64(), "project": pa.string(), **columns})


_SCHEMAS = {
    "entries": _schema(
        current=pa.bool_(), kind=pa.string(), agent=pa.string(), outcome=pa.string(), text_bytes=pa.int64()
    ),
    "sessions": _schema(state=pa.string()),
    "activity": _schema(kind=pa.string()),
    "injections": _schema(tokens=pa.int64()),
}


def prepare(folder: Path, writer_id: str, journal_end: int) -> int:
    """Returns the last line that the view has. One that is damaged, or another journal's, starts anew."""
    progress = progress_of(folder)
    if progress.stamp == _stamp(writer_id) and progress.applied <= journal_end:
        with suppress(BaseException):  # a panic in the native library is no Exception
            database = connection.connect(folder)
            if all(
                connection.open_checked(database, name).version >= progress.versions[name]
                for name in _SCHEMAS
            ):
                return progress.applied
    _note_progress(folder, writer_id, connection.create_anew(folder, _SCHEMAS), 0)
    return 0


def apply(folder: Path, writer_id: str, counted: Counted, through: int) -> dict[str, str]:
    """An upsert, so a crash midway is harmless. Returns why any compaction failed, by table."""
    tables = _open(folder)
    for name, rows in counted.items():
        columns = [list(column) for column in zip(*rows.values(), strict=True)]
        merge = tables[name].merge_insert("row").when_matched_update_all().when_not_matched_insert_all()
        merge.execute(pa.table(columns, schema=_SCHEMAS[name]))
    _note_progress(folder, writer_id, tables, through)
    return {name: connection.compact_if_due(tables[name]) for name in counted}


def tally(folder: Path, project: str) -> Tally:
    """Counts over the current entries of one project, or of all."""
    found, tables = Tally(), _open(folder)
    for batch in _scan(tables["entries"], project):
        current = batch.filter(batch["current"])
        found.kinds.update(_counts(current["kind"]))
        found.agents.update(_counts(current["agent"]))
        found.outcomes.update(_counts(current["outcome"]))
        found.projects.update(_counts(current["project"]))
        found.text_bytes += pc.sum(current["text_bytes"], min_count=0).as_py()
    for batch in _scan(tables["activity"], project):
        found.activity.update(_counts(batch["kind"]))
    for batch in _scan(tables["sessions"], project):
        found.sessions.update(_counts(batch["state"]))
    for batch in _scan(tables["injections"], project):
        found.injections += batch.num_rows
        found.injected_tokens += pc.sum(batch["tokens"], min_count=0).as_py()
    return found


def _open(folder: Path) -> dict[str, Any]:
    database = connection.connect(folder)
    return {name: database.open_table(name, storage_options=connection.DURABLE) for name in _SCHEMAS}


def _stamp(writer_id: str) -> str:
    return digest(writer_id, *map(str, _SCHEMAS.values()))


def _note_progress(folder: Path, writer_id: str, tables: dict[str, Any], line: int) -> None:
    versions = {name: table.version for name, table in tables.items()}
    write_atomically(folder / PROGRESS, msgspec.json.encode(Progress(_stamp(writer_id), line, versions)))


def _scan(table: Any, project: str) -> Iterator[Any]:
    query = table.search().where(col("project") == lit(project)) if project else table.search()
    yield from query.limit(None).to_batches(connection.BATCH_ROWS)


def _counts(column: Any) -> dict[str, int]:
    return {item["values"]: item["counts"] for item in pc.value_counts(column).to_pylist() if item["values"]}
