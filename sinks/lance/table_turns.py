"""One machine at a time writes to a table of a shared store.

A cleanup cannot tell the files of a write under way from those that a crash left, and an erasure must remove
the latter. So a machine first makes an empty table as its claim, and then looks for the claims of others. Of
two that do so at once, at least one sees the other and steps back.
"""

import random
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

CLAIM = re.compile(r"claim-(?P<table>.+)-(?P<writer>\w+)-(?P<time>\d{1,12})")
_PATIENCE_SECONDS = 10
_LAPSES_SECONDS = 600
_DEAD_SECONDS = 7 * 24 * 3600  # after which LanceDB itself takes a write for abandoned
_IN_THIS_PROCESS = threading.Lock()  # a cancelled exchange leaves its thread running


class TableTurns:
    def __init__(self, database: Any, options: dict[str, str], names: Callable[[], list[str]]) -> None:
        self._database = database
        self._options = options
        self._names = names

    def claims_on(self, table: str) -> list[re.Match[str]]:
        return [claim for claim in map(CLAIM.fullmatch, self._names()) if claim and claim["table"] == table]

    @contextmanager
    def turn(self, table: str, own_table: str) -> Iterator[bool]:
        """Yields whether it is certainly alone. The owner of a lapsed claim may only be asleep."""
        writer = own_table.rpartition("-")[2]
        with _IN_THIS_PROCESS:
            deadline = time.monotonic() + _PATIENCE_SECONDS
            while time.monotonic() < deadline:
                with self._claimed(table, writer) as ages_of_others:
                    if all(age > _LAPSES_SECONDS for age in ages_of_others):
                        yield not ages_of_others
                        return
                time.sleep(random.uniform(0.05, 1))
        raise TimeoutError("another machine is writing to a table there")

    @contextmanager
    def _claimed(self, table: str, writer: str) -> Iterator[list[int]]:
        now = int(time.time())
        name = f"claim-{table}-{writer}-{now}"
        schema = pa.schema({"nothing": pa.bool_()})
        try:
            self._database.create_table(name, schema=schema, exist_ok=True, storage_options=self._options)
            ages = []
            for claim in (claim for claim in self.claims_on(table) if claim[0] != name):
                age = abs(now - int(claim["time"]))  # a clock that runs ahead must not block for longer
                if claim["writer"] == writer or age > _DEAD_SECONDS:
                    self._database.drop_table(claim[0], ignore_missing=True)
                elif self._stands(claim[0]):
                    ages.append(age)
            yield ages
        finally:
            self._database.drop_table(name, ignore_missing=True)

    def _stands(self, claim: str) -> bool:
        """Some stores list a dropped table's empty folder for a while. One not yet made will see ours."""
        try:
            self._database.open_table(claim, storage_options=self._options)
        except Exception as error:
            return "was not found" not in str(error)
        return True
