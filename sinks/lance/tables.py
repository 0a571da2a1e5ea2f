"""The LanceDB view: the columns that `stats` and the dashboard count. It holds no text of an entry."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from lancedb.expr import col, lit

from imprint.core.datadir import write_atomically
from imprint.core.ports import Tally
from imprint.core.records import Activity, Entry, Injection, Line, Record, Session, digest, row_of
from imprint.sinks.lance import connection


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


def _counted(record: Record) -> tuple[str, tuple[Any, ...]] | None:
    """The record's table, and its values in the order of that table's columns."""
    match record:
        case Entry():
            described = (record.valid_to is None, record.kind, record.agent, record.outcome)
            return "entries", (record.row, record.project, *described, len(record.text.encode()))
        case Session():
            return "sessions", (row_of("Session", record.id), record.project, record.state)
        case Activity():
            return "activity", (row_of("Activity", record.id), record.project, record.kind)
        case Injection():
            return "injections", (row_of("Injection", record.id), record.project, record.tokens)
    return None


class LanceTables:
    """Used by one thread at a time."""

    def __init__(self, folder: Path, writer_id: str, journal_end: int, *, rebuild: bool = False) -> None:
        self._folder = folder
        self._progress = folder / "applied.json"
        self._stamp = digest(writer_id, *(str(schema) for schema in _SCHEMAS.values()))
        self._tables: dict[str, Any] = {}
        self.applied = 0
        self.upkeep_failures: dict[str, str] = {}
        self.was_reset = rebuild or not self._open_existing(journal_end)
        if self.was_reset:
            self._tables, self.applied = connection.create_anew(folder, _SCHEMAS), 0
        self._commits = Counter({name: len(table.list_versions()) for name, table in self._tables.items()})

    def _open_existing(self, journal_end: int) -> bool:
        try:
            progress = json.loads(self._progress.read_bytes())
            self.applied = progress["applied"]
            if progress["stamp"] != self._stamp or self.applied > journal_end:
                return False
            database = connection.connect(self._folder)
            self._tables = {name: connection.open_checked(database, name) for name in _SCHEMAS}
            return all(table.version >= progress["versions"][name] for name, table in self._tables.items())
        except BaseException:  # a panic in the native library is no Exception
            return False

    def apply(self, lines: list[Line], through: int) -> None:
        """Upsert the lines' records. Applying a line twice changes nothing, so a crash midway is harmless."""
        batches: defaultdict[str, dict[int, tuple[Any, ...]]] = defaultdict(dict)  # by table, then by row
        for line in lines:
            for name, values in filter(None, map(_counted, line.put)):
                batches[name][values[0]] = values
        for name, rows in batches.items():
            columns = [list(column) for column in zip(*rows.values(), strict=True)]
            merge = self._tables[name].merge_insert("row")
            merge = merge.when_matched_update_all().when_not_matched_insert_all()
            merge.execute(pa.table(columns, schema=_SCHEMAS[name]))
            self._commits[name] += 1
        versions = {name: table.version for name, table in self._tables.items()}
        progress = {"stamp": self._stamp, "applied": through, "versions": versions}
        write_atomically(self._progress, json.dumps(progress).encode())
        self.applied = through

    def upkeep(self) -> None:
        """Compact, and delete old versions, where enough commits have piled up."""
        for name, commits in self._commits.items():
            if commits >= connection.COMMITS_BETWEEN_UPKEEP:
                self.upkeep_failures[name] = connection.compact(self._tables[name])
                self._commits[name] = 0

    def tally(self, project: str) -> Tally:
        """Counts over the current entries of one project, or of all."""
        tally = Tally()
        for batch in self._scan("entries", project):
            current = batch.filter(batch["current"])
            tally.kinds.update(_counts(current["kind"]))
            tally.agents.update(_counts(current["agent"]))
            tally.outcomes.update(_counts(current["outcome"]))
            tally.projects.update(_counts(current["project"]))
            tally.text_bytes += pc.sum(current["text_bytes"], min_count=0).as_py()
        for batch in self._scan("activity", project):
            tally.activity.update(_counts(batch["kind"]))
        for batch in self._scan("sessions", project):
            tally.sessions.update(_counts(batch["state"]))
        for batch in self._scan("injections", project):
            tally.injections += batch.num_rows
            tally.injected_tokens += pc.sum(batch["tokens"], min_count=0).as_py()
        return tally

    def _scan(self, name: str, project: str) -> Iterator[Any]:
        query = self._tables[name].search()
        if project:
            query = query.where(col("project") == lit(project))
        yield from query.limit(None).to_batches(connection.BATCH_ROWS)


def _counts(column: Any) -> dict[str, int]:
    return {item["values"]: item["counts"] for item in pc.value_counts(column).to_pylist() if item["values"]}
