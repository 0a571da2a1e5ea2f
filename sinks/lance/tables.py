"""The LanceDB view: every record in columns, one table for each type. Importing this takes seconds."""

import json
import shutil
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from imprint.core.datadir import write_atomically
from imprint.core.ports import Tally
from imprint.core.records import (
    Action,
    Activity,
    Call,
    Conflict,
    Entry,
    Injection,
    Line,
    Link,
    Project,
    Record,
    Session,
    Task,
    Use,
    digest,
)
from imprint.sinks.lance import connection

_TABLES: dict[type[Record], str] = {
    Entry: "entries",
    Session: "sessions",
    Project: "projects",
    Activity: "activity",
    Injection: "injections",
    Call: "calls",
    Use: "uses",
    Link: "links",
    Task: "tasks",
    Action: "actions",
    Conflict: "conflicts",
}
_TIME = pa.timestamp("us", tz="UTC")
_COLUMN_TYPES = {
    str: pa.string(),
    int: pa.int64(),
    int | None: pa.int64(),
    bool: pa.bool_(),
    float: pa.float64(),
    datetime: _TIME,
    datetime | None: _TIME,
    tuple[str, ...]: pa.list_(pa.string()),
}
# In blocks, since zstd gains little on single values as short as most of these.
_PACKED = {"lance-encoding:compression": "zstd", "lance-encoding:structural-encoding": "miniblock"}


def _schema(kind: type[Record]) -> Any:
    columns = {"row": str} | {field.name: field.type for field in msgspec.structs.fields(kind)}
    return pa.schema(
        pa.field(name, _COLUMN_TYPES[held], metadata=_PACKED if held is str else None)
        for name, held in columns.items()
        if name != "sightings"  # only the resolver reads them
    )


_SCHEMAS = {name: _schema(kind) for kind, name in _TABLES.items()}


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
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(mode=0o700)
            self._tables, self.applied = {}, 0
            self._database = connection.connect(self._folder)
        self._commits = Counter({name: len(table.list_versions()) for name, table in self._tables.items()})

    def _open_existing(self, journal_end: int) -> bool:
        try:
            progress = json.loads(self._progress.read_bytes())
            self.applied = progress["applied"]
            if progress["stamp"] != self._stamp or self.applied > journal_end:
                return False
            self._database = connection.connect(self._folder)
            for name, version in progress["versions"].items():
                table = self._tables[name] = self._database.open_table(
                    name, storage_options=connection.DURABLE
                )
                table.list_versions()  # an older one's file can be damaged too
                # Reading every row is the only way to learn that every file is sound.
                rows = sum(batch.num_rows for batch in self._scan(name))
                if table.version < version or rows != table.count_rows() or not table.list_versions():
                    return False
        except KeyboardInterrupt:
            raise
        except BaseException:  # a panic in the native library is no Exception
            return False
        return True

    def apply(self, lines: list[Line], through: int) -> None:
        """Upsert the lines' records. Applying a line twice changes nothing, so a crash midway is harmless."""
        batches: dict[str, dict[str, Record]] = {}
        for line in lines:
            for record in line.put:
                if name := _TABLES.get(type(record)):
                    batches.setdefault(name, {})[
                        record.version if isinstance(record, Entry) else record.id
                    ] = record
        for name, records in batches.items():
            self._upsert(name, records)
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
        for batch in self._scan("entries", "project", "valid_to", "kind", "agent", "outcome", "text"):
            batch = _of_project(batch.filter(pc.is_null(batch["valid_to"])), project)
            tally.kinds.update(_counts(batch["kind"]))
            tally.agents.update(_counts(batch["agent"]))
            tally.outcomes.update(_counts(batch["outcome"]))
            tally.projects.update(_counts(batch["project"]))
            tally.text_bytes += pc.sum(pc.binary_length(batch["text"])).as_py() or 0
        for batch in self._scan("activity", "project", "kind"):
            tally.activity.update(_counts(_of_project(batch, project)["kind"]))
        for batch in self._scan("sessions", "project", "state"):
            tally.sessions.update(_counts(_of_project(batch, project)["state"]))
        for batch in self._scan("injections", "project", "tokens"):
            tokens = _of_project(batch, project)["tokens"]
            tally.injections += len(tokens)
            tally.injected_tokens += pc.sum(tokens).as_py() or 0
        return tally

    def _scan(self, name: str, *columns: str) -> Iterator[Any]:
        if name in self._tables:
            query = self._tables[name].search()
            yield from (query.select(list(columns)) if columns else query).limit(None).to_batches(2048)

    def _upsert(self, name: str, records: dict[str, Record]) -> None:
        schema = _SCHEMAS[name]
        columns = [list(records), *zip(*map(attrgetter(*schema.names[1:]), records.values()), strict=True)]
        rows = pa.table(
            [pa.array(values, field.type) for values, field in zip(columns, schema, strict=True)],
            schema=schema,
        )
        if (table := self._tables.get(name)) is not None:
            table.merge_insert("row").when_matched_update_all().when_not_matched_insert_all().execute(rows)
        else:
            shutil.rmtree(self._folder / f"{name}.lance", ignore_errors=True)  # left by a crash
            self._tables[name] = self._database.create_table(name, rows, storage_options=connection.DURABLE)
        self._commits[name] += 1


def _of_project(batch: Any, project: str) -> Any:
    return batch.filter(pc.equal(batch["project"], project)) if project else batch


def _counts(column: Any) -> dict[str, int]:
    return {item["values"]: item["counts"] for item in pc.value_counts(column).to_pylist() if item["values"]}
