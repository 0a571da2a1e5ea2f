"""The objects in a JSON export's lists, one at a time, so that a cut or a bad one costs no other."""

import re
from collections.abc import Callable, Collection, Iterator
from json import JSONDecodeError
from typing import NamedTuple

from imprint.sources.files.file_text import Problems
from imprint.sources.json_input.lenient import Json, decode_at

_GAP = re.compile(r"[\s,]*")
_KEY = re.compile(r'"([^"\\\n]{0,200})"\s*:\s*')
_OBJECT = r'\{\s*"\w{1,80}"\s*:'  # never inside a string, where the quotes would be escaped
_MOST_FAULTS = 200  # each costs a pass over the text before it


class Item(NamedTuple):
    group: str  # the name of its list; empty if the file is one list
    line: int | None
    fields: Json


class JsonItems:
    """Iterate once. `fields` then has the top-level members that are not among `groups`."""

    def __init__(
        self, text: str, groups: Collection[str], problems: Problems, fits: Callable[[Json], bool] = bool
    ) -> None:
        """After a fault, `fits` tells the next item from an object inside the bad one."""
        self.fields: Json = {}
        self.keys: list[str] = []  # of all top-level members, whole or not
        self._text = text
        self._groups = groups
        self._problems = problems
        self._fits = fits
        self._at = self._faults = self._counted = 0
        self._line, self._last_fault = 1, -1
        next_group = rf'"(?:{"|".join(groups)})"\s*:\s*\['
        self._next_group = re.compile(next_group)
        self._landmark = re.compile(rf"{_OBJECT}|{next_group}")

    def __iter__(self) -> Iterator[Item]:
        first = self._peek()
        self._at += 1
        yield from self._list("") if first == "[" else self._members()
        if self._peek() and not self._faults:
            self._problems.add(self._line_at(self._at), "the text after the end of the JSON is not read")

    def _members(self) -> Iterator[Item]:
        while self._peek() != "}":
            try:
                if not (key := _KEY.match(self._text, self._at)):
                    raise JSONDecodeError("Expecting a name in double quotes", self._text, self._at)
                self.keys.append(key[1])
                if key[1] in self._groups and self._text.startswith("[", key.end()):
                    self._at = key.end() + 1
                    yield from self._list(key[1])
                else:
                    self.fields[key[1]], self._at = decode_at(self._text, key.end())
            except JSONDecodeError as error:
                self._report(error)
                found = self._next_group.search(self._text, self._at + 1)
                self._at = found.start() if found and self._faults < _MOST_FAULTS else len(self._text)
            if self._faults and not self._peek():
                return
        self._at += 1

    def _list(self, group: str) -> Iterator[Item]:
        while self._peek() != "]":
            line = self._line_at(self._at)
            try:
                value, self._at = decode_at(self._text, self._at)
            except JSONDecodeError as error:
                self._report(error)
                if not self._find_next_item():
                    return
            else:
                if isinstance(value, dict):
                    yield Item(group, line, value)
                else:
                    self._problems.add(line, "the item is not a JSON object")
        self._at += 1

    def _find_next_item(self) -> bool:
        """False if the list has no more. The place is then the next list, or the end."""
        after = self._at + 1
        while self._faults < _MOST_FAULTS and (found := self._landmark.search(self._text, after)):
            self._at = found.start()
            if found[0][0] != "{":
                return False
            try:
                value, after = decode_at(self._text, self._at)
            except JSONDecodeError as error:
                after = found.end()
                if not self._is_cut(error):  # each object around a cut fails, and that is told already
                    self._report(error)
            else:
                if self._fits(value):
                    return True
        self._at = len(self._text)
        return False

    def _report(self, error: JSONDecodeError) -> None:
        if error.pos == self._last_fault:  # each object around a fault fails there
            return
        self._faults, self._last_fault = self._faults + 1, error.pos
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        if self._faults >= _MOST_FAULTS:
            self._problems.give_up(error.lineno, "too much is not valid JSON, so the rest is not read")
        elif self._is_cut(error):
            self._problems.give_up(error.lineno, "the file is cut short, so its last item is not valid JSON")
        else:
            self._problems.add(error.lineno, f"the item is not valid JSON: {cause} at column {error.colno}")

    def _is_cut(self, error: JSONDecodeError) -> bool:
        rest = self._text[error.pos : error.pos + 200]
        at_the_end = len(rest) < 200 and "}" not in rest and "]" not in rest
        return at_the_end or error.msg.startswith("Unterminated")

    def _peek(self) -> str:
        if gap := _GAP.match(self._text, self._at):
            self._at = gap.end()
        return self._text[self._at : self._at + 1]

    def _line_at(self, place: int) -> int:
        self._line += self._text.count("\n", self._counted, place)
        self._counted = place
        return self._line
