"""LanceDB on an object store or in a folder, with one table for each writer. Every call blocks."""

import os
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import pyarrow as pa
from lancedb.expr import col, lit

from imprint.sinks.lance import connection
from imprint.sinks.lance.redirects import refuse_redirects
from imprint.sinks.lance.rows import Page, Row
from imprint.sinks.lance.table_turns import CLAIM, TableTurns

_SCHEMA = pa.schema(
    {"seq": pa.int64(), "id": pa.string(), "born": pa.int64(), "body": pa.string(), "vectors": pa.binary()}
)
_PAGE = 1000
_ENDPOINT = re.compile(r"(?i)(?:aws_|azure_\w*)?endpoint")
_MISSING_FILE = re.compile(r"(?i)not found.*\.(?:lance|arrow|bin)\b|\.(?:lance|arrow|bin) not found")
_POINTER = re.compile(r'"(?:handoff|checkpoint)":"(\w+)"')
# The defaults keep retrying a store that is down for minutes.
_IMPATIENT = {
    "client_max_retries": "1",
    "client_retry_timeout": "10",
    "connect_timeout": "5s",
    "timeout": "60s",
}


def call(exchange: str, uri: str, options: dict[str, str], method: str, *arguments: Any, **named: Any) -> Any:
    """A method of `SharedStore`. One exchange's calls share a connection."""
    return getattr(_connected(exchange, uri, tuple(options.items())), method)(*arguments, **named)


@lru_cache(4)
def _connected(_exchange: str, uri: str, options: tuple[tuple[str, str], ...]) -> "SharedStore":
    return SharedStore(uri, dict(options))


class SharedStore:
    def __init__(self, uri: str, options: dict[str, str]) -> None:
        is_folder = "://" not in uri
        if is_folder and not os.path.isdir(uri):  # to create it would hide a drive that is not mounted
            raise FileNotFoundError(2, "the folder is missing")
        refuse_redirects(uri, options, os.environ)
        endpoints = [value for name, value in (os.environ | options).items() if _ENDPOINT.match(name)]
        plain_http = {"allow_http": "true"} if any(url.startswith("http://") for url in endpoints) else {}
        self._options = connection.DURABLE if is_folder else _IMPATIENT | plain_http | options
        self._database = connection.connect(uri, self._options)
        self._turns = TableTurns(self._database, self._options, self._names)

    def tables(self) -> list[str]:
        return [name for name in self._names() if not CLAIM.fullmatch(name)]

    def _names(self) -> list[str]:
        names, token = list[str](), None
        while True:
            page = self._database.list_tables(page_token=token, limit=1000)
            names += page.tables
            if not (token := page.page_token):
                return names

    def read(self, name: str, cursor: tuple[int, int]) -> Page:
        """The next rows. A table that has not changed costs one look at its manifest."""
        table, (version, last) = self._open(name), cursor
        if table is None or table.version == version:
            return Page([], cursor)
        newer = sorted(_seqs_after(table, last))
        if not newer:
            return Page([], (table.version, last))
        through = newer[:_PAGE][-1]
        wanted = (col("seq") > lit(last)) & (col("seq") <= lit(through))
        found = table.search().where(wanted).limit(None).to_arrow().sort_by("seq").to_pylist()
        rows = [Row(row["id"], row["born"], row["body"], row["vectors"]) for row in found]
        return Page(rows, (0 if len(newer) > _PAGE else table.version, through))

    def append(self, name: str, rows: Sequence[Row], last: int, *, again: bool) -> int:
        """Returns the last row's number.

        `again`, after a push that was cut off, there may be rows beyond `last` and files of no version.
        """
        with self._turns.turn(name, name) as is_alone:
            if (table := self._open(name)) is None:
                self._remove_half_made(name)
                # Made empty, so that no words lie in a table that cannot be opened.
                table = self._database.create_table(name, schema=_SCHEMA, storage_options=self._options)
            elif again:
                connection.vacuum(table, sole_writer=is_alone)
            last = max(_seqs_after(table, last), default=last)
            columns = [range(last + 1, last + 1 + len(rows)), *zip(*rows, strict=True)]
            table.add(pa.table([list(column) for column in columns], schema=_SCHEMA))
            if table.version % connection.COMMITS_BETWEEN_UPKEEP == 0:
                connection.vacuum(table, sole_writer=is_alone)
        return last + len(rows)

    def erase(self, name: str, ids: Sequence[str], until: int, *, own_table: str, again: bool) -> None:
        """Another writer's table is touched only if it has such rows, or `again`, may have had them."""
        if name != own_table and not again:
            table = self._open(name)
            if self._turns.claims_on(name) if table is None else not _erased_rows(table, ids, until):
                return
        with self._turns.turn(name, own_table) as is_alone:
            if (table := self._open(name)) is None:
                self._remove_half_made(name)
                return
            rows = _erased_rows(table, ids, until)
            for start in range(0, len(rows), _PAGE):
                table.delete(col("seq").isin(rows[start : start + _PAGE]))
            connection.vacuum(table, sole_writer=is_alone)

    def drop_if_broken(self, own_table: str) -> bool:
        """A cleanup that outlasted its claim may have taken a file. Its writer still has every row."""
        if not self._lacks_a_file(own_table):
            return False
        with self._turns.turn(own_table, own_table):
            if is_broken := self._lacks_a_file(own_table):  # a read during another's cleanup fails alike
                self._database.drop_table(own_table)
        return is_broken

    def _lacks_a_file(self, name: str) -> bool:
        try:
            if (table := self._open(name)) is not None:
                _seqs_after(table, 0)
        except Exception as error:
            if not _MISSING_FILE.search(str(error)):
                raise
            return True
        return False

    def _open(self, name: str) -> Any:
        """None if it is missing, or its writer was killed before its first version."""
        try:
            return self._database.open_table(name, storage_options=self._options)
        except ValueError as error:
            if "was not found" not in str(error):
                raise
        return None

    def _remove_half_made(self, name: str) -> None:
        if name in self.tables():
            self._database.drop_table(name)


def _erased_rows(table: Any, ids: Sequence[str], until: int) -> list[int]:
    rows, erased = list[int](), set(ids)
    for start in range(0, len(ids), _PAGE):
        rows += _seqs(table, col("id").isin(list(ids[start : start + _PAGE])) & (col("born") <= lit(until)))
    # A task repeats its handoff's next step, so the versions that point to an erased one go too.
    tasks = table.search().where("""body LIKE '%"type":"task"%'""").select(["seq", "body"]).limit(None)
    return rows + [
        row["seq"] for row in tasks.to_arrow().to_pylist() if erased & set(_POINTER.findall(row["body"]))
    ]


def _seqs_after(table: Any, last: int) -> list[int]:
    return _seqs(table, col("seq") > lit(last))


def _seqs(table: Any, wanted: Any) -> list[int]:
    return list(table.search().where(wanted).select(["seq"]).limit(None).to_arrow()["seq"].to_pylist())
