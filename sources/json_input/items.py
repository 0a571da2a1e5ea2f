"""The objects in a JSON export's lists, streamed, so that a cut or a bad one costs no other."""

import re
from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from typing import Any, NamedTuple

import ijson

from imprint.sources.files.file_text import Problems
from imprint.sources.json_input.lenient import Json, without_half_pairs

DEPTH_CHANGE = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
_CAUSE = re.compile(r"error: ([^\n\\.]+)")  # what follows it quotes the file
_MOST_FAULTS = 200
_DEEPEST = 200


class Item(NamedTuple):
    group: str  # the name of its list; empty if the file is one list
    line: int | None
    fields: Json


class JsonItems:
    """Iterate once. `fields` then has the top-level members that are not among `groups`.

    ijson counts no lines, and ends at its first error. So it is fed pieces that begin at each line, object
    and group, and after an error a new parser takes over at the next object or group.
    """

    def __init__(
        self,
        text: Iterable[str],
        groups: Collection[str],
        problems: Problems,
        is_item: Callable[[Json], bool] | None = None,
    ) -> None:
        """`is_item` knows one that stands outside any list, or among the remains of a bad one."""
        self.fields: Json = {}
        self._text = text
        self._groups = groups
        self._problems = problems
        self._is_item = is_item
        self._group_start = re.compile(rf'"(?:{"|".join(groups)})"\s*:\s*\[')
        self._group: str | None = None  # the one being read
        self._line, self._faults = 1, 0
        self._is_lost = False  # from a fault up to the next item
        self._restart()

    def __iter__(self) -> Iterator[Item]:
        for piece in self._pieces():
            self._line += piece.startswith("\n")
            was_opened = self._parser and (yield from self._feed(piece))
            # A missing quote or brace shows only where the next item begins, so that piece gets a second try.
            if not (self._parser or was_opened) and (opening := self._opening_before(piece)) is not None:
                self._restart()
                yield from self._feed(opening + piece)
            if self._faults >= _MOST_FAULTS:
                self._problems.give_up(self._line, "too much is not valid JSON, so the rest is not read")
                return
        self._close()

    def _pieces(self) -> Iterator[str]:
        starts = re.compile(rf'\n|\{{(?=\s*")|{self._group_start.pattern}')
        for block in map(without_half_pairs, _ending_in_commas(self._text)):
            done = 0
            for found in starts.finditer(block):
                yield block[done : found.start()]
                done = found.start()
            yield block[done:]

    def _opening_before(self, piece: str) -> str | None:
        """What a new parser must read first to be where this piece begins. None if that is not known."""
        if self._group_start.match(piece):
            return "{"
        if not piece.startswith("{"):
            return None
        if self._group is None:
            return "" if self._is_item else None
        return f'{{"{self._group}":[' if self._group else "["

    def _restart(self) -> None:
        self._events = ijson.sendable_list()
        self._parser = ijson.basic_parse_coro(self._events, multiple_values=True, use_float=True)
        self._builder: Any = None  # of the item or the top-level member being read
        self._depth = self._builder_depth = 0
        self._first_line = self._line
        self._key = ""
        self._in_group = False

    def _feed(self, piece: str) -> Generator[Item, None, bool]:
        """Returns whether the piece was taken as the start of an object or a group."""
        cause = ""
        try:
            if piece:  # an empty one would end the input
                self._parser.send(piece.encode())
        except ijson.JSONError as error:
            cause = found[1] if (found := _CAUSE.search(str(error))) else "syntax error"
        for event, value in self._events:
            if item := self._take(event, value):
                yield item
            if self._depth > _DEEPEST:
                cause = "it is nested too deeply"
                break
        was_opened = any(DEPTH_CHANGE.get(event) == 1 for event, _ in self._events[:2])
        self._events.clear()
        if cause:
            if self._fault_is_news():
                self._faults += 1
                self._problems.add(self._line, f"the item is not valid JSON: {cause}")
            self._parser, self._is_lost = None, True
        return was_opened

    def _take(self, event: str, value: Any) -> Item | None:
        depth, self._depth = self._depth, self._depth + DEPTH_CHANGE.get(event, 0)
        if not self._builder:
            if depth == 0 or event in ("map_key", "end_map", "end_array"):
                return self._take_frame(event, value)
            if event == "start_array" and self._key in self._groups and not self._in_group:
                self._group, self._in_group = self._key, True
                return None
            self._builder, self._builder_depth, self._first_line = ijson.ObjectBuilder(), depth, self._line
        self._builder.event(event, value)
        if self._depth > self._builder_depth:
            return None
        built, self._builder = self._builder.value, None
        if self._in_group:
            return self._item(built)
        self.fields[self._key] = built
        return None

    def _take_frame(self, event: str, value: Any) -> Item | None:
        """An event of what stands around the items and members."""
        if event == "map_key":
            self._key = value
            if not self._faults:
                self._group = None
        elif event == "start_array":
            self._group, self._in_group = "", True
        elif event == "end_array":
            self._in_group = False
        elif event == "start_map":
            self._first_line = self._line
            if self._is_item:
                self.fields = {}
        elif event == "end_map" and self._is_item and self._is_item(self.fields):
            return self._item(self.fields)
        return None

    def _item(self, value: Any) -> Item | None:
        if self._is_lost and not (isinstance(value, dict) and (self._is_item or bool)(value)):
            return None
        self._is_lost = False
        if isinstance(value, dict):
            return Item(self._group or "", self._first_line, value)
        self._problems.add(self._first_line, "the item is not a JSON object")
        return None

    def _fault_is_news(self) -> bool:
        """Among the remains of a bad item, only one inside a value is."""
        return not self._is_lost or self._builder is not None or (self._group is None and self._depth > 0)

    def _close(self) -> None:
        try:
            if self._parser:
                self._parser.close()
        except ijson.JSONError:
            if self._fault_is_news():
                self._problems.give_up(
                    self._line, "the file is cut short, so its last item is not valid JSON"
                )


def _ending_in_commas(blocks: Iterable[str]) -> Iterator[str]:
    """The same text, cut where no escape and no start of an object or a group is cut."""
    held: list[str] = []
    for block in blocks:
        most, comma, rest = block.rpartition(",")
        if comma:
            yield "".join([*held, most, comma])
            held.clear()
        held.append(rest)
    yield "".join(held)
