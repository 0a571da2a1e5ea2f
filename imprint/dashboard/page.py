"""One request for a page: its filters, which all live in the URL, and its way to the operations."""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlencode

from imprint.core.errors import ImprintError
from imprint.operations.table import OPERATIONS, Operations
from imprint.serve.arguments import converted

T = TypeVar("T")
Filled = tuple[str, dict[str, Any]]  # a template's name, and its values
_LAST_PAGE = 2000
_ITEM = re.compile(r'\s*"((?:[^"]|"")*)"\s*(?=,|$)|([^,]+)')


class Pager(NamedTuple):
    words: str
    previous: str
    next: str


class Page:
    def __init__(self, run: Operations, root: str, path: str, query: dict[str, str]) -> None:
        self.run = run
        self.root = root  # what every address starts with, for the cookie to be sent
        self.path = path
        self.query = query
        self.project = self.get("project")
        self.last_pages: dict[str, int | str] = {}  # of the lists that end before the page asked for

    def get(self, name: str, default: str = "") -> str:
        return self.query.get(name, "").strip() or default

    def items(self, name: str) -> list[str]:
        """Separated by commas. One that holds a comma is quoted, as `wording.listed` does it."""
        found = (quoted.replace('""', '"') or plain for quoted, plain in _ITEM.findall(self.get(name)))
        return list(dict.fromkeys(filter(None, map(str.strip, found))))

    def number(self, name: str, default: int, most: int, least: int = 0) -> int:
        text = self.get(name, str(default))
        if not (text.isdecimal() and len(text) < 19 and least <= int(text) <= most):
            raise ImprintError(f"`{name}` must be a whole number from {least} to {most:,}", name)
        return int(text)

    def choice(self, name: str, *choices: str) -> str:
        """The first is the default."""
        if (chosen := self.get(name, choices[0])) not in choices:
            raise ImprintError(f"`{name}` must be one of {', '.join(filter(None, choices))}", name)
        return chosen

    async def call(self, name: str, /, **arguments: Any) -> Any:
        """An operation that takes a project is given the chosen one."""
        known = OPERATIONS[name]
        if "project" in getattr(known.arguments, "__struct_fields__", ()):
            arguments.setdefault("project", self.project)
        return await self.run(known.run, converted(arguments, known.arguments))

    def link(self, path: str, /, **query: object) -> str:
        """To another view, in the same project."""
        kept = {name: value for name, value in ({"project": self.project} | query).items() if value}
        return self.root + (f"{path}?{urlencode(kept, safe=',')}" if kept else path)

    def changed(self, **query: object) -> str:
        """To this view with other filters, from its first page."""
        return self.link(self.path, **self.query | {"page": "", "before": ""} | query)

    def window(self, size: int, name: str = "page") -> dict[str, int]:
        return {"offset": (self.number(name, 1, _LAST_PAGE, 1) - 1) * size, "limit": size}

    def pager(self, total: int, size: int, name: str = "page") -> Pager:
        current, last = self.number(name, 1, _LAST_PAGE, 1), min(math.ceil(total / size), _LAST_PAGE)
        if current > max(last, 1):
            self.last_pages[name] = last if last > 1 else ""

        def at(number: int) -> str:
            return self.link(self.path, **self.query | {name: number if number > 1 else ""})

        return Pager(
            f"{(current - 1) * size + 1:,}–{min(current * size, total):,} of {total:,}" if total else "",
            at(current - 1) if current > 1 else "",
            at(current + 1) if current < last else "",
        )

    def part_of(self, whole: Sequence[T], size: int, name: str = "page") -> tuple[Sequence[T], Pager]:
        start = self.window(size, name)["offset"]
        return whole[start : start + size], self.pager(len(whole), size, name)

    def cursor_pager(self, following: int) -> Pager:
        """For the journal, which grows at the top."""
        newest = self.changed() if self.get("before") else ""
        return Pager("", newest, self.changed(before=following) if following else "")
