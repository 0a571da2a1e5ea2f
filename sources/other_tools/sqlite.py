"""Another tool's SQLite database, opened read-only while that tool may be writing."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from imprint.core.errors import ImprintError
from imprint.sources.files.file_text import Problems
from imprint.sources.json_input.items import Item
from imprint.sources.json_input.lenient import Json


def is_database(head: bytes) -> bool:
    return head.startswith(b"SQLite format 3\0")


def tables_in(path: str) -> set[str]:
    return {row.fields["name"] for row in rows_of(path, ["sqlite_master"], Problems(path, []))}


def rows_of(path: str, tables: Iterable[str], problems: Problems) -> list[Item]:
    """Of those tables that it has."""
    with _reading(path) as database:
        database.execute("BEGIN")  # one state of all tables
        names = {"sqlite_master", *(name for (name,) in database.execute("SELECT name FROM sqlite_master"))}
        return [row for table in tables if table in names for row in _rows(database, table, problems)]


def selected(path: str, query: str, values: Sequence[object]) -> list[Json]:
    with _reading(path) as database:
        database.row_factory = sqlite3.Row
        return list(map(dict, database.execute(query, values)))


@contextmanager
def _reading(path: str) -> Iterator[sqlite3.Connection]:
    try:
        with closing(_opened(path)) as database:
            yield database
    except sqlite3.Error as error:
        fix = "stop the tool that writes it, or import a copy with its `-wal` file"
        raise ImprintError(f"the database cannot be read ({error}); {fix}") from None
    except UnicodeError:  # in a name, or in SQLite's own complaint
        raise ImprintError("the database cannot be read, as its schema is damaged") from None


def _opened(path: str) -> sqlite3.Connection:
    real = os.path.realpath(path)
    # With no log beside it nobody has it open, and a plain reader would create one in the user's folder.
    in_use = any(os.path.exists(real + ending) for ending in ("-wal", "-journal"))
    database = sqlite3.connect(f"{Path(real).as_uri()}?mode=ro&immutable={int(not in_use)}", uri=True)
    database.text_factory = lambda raw: raw.decode(errors="replace")
    return database


def _rows(database: sqlite3.Connection, table: str, problems: Problems) -> Iterator[Item]:
    try:
        cursor = database.execute(f"SELECT * FROM {table}")
        names = [column[0] for column in cursor.description]
        for row in cursor:
            yield Item(table, None, dict(zip(names, row, strict=True)))
    except sqlite3.DatabaseError as error:
        problems.give_up(None, f"the rest of the table {table} cannot be read ({error})")
