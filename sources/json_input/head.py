"""What the start of a JSON file shows, for telling its format."""

import re
from contextlib import suppress
from functools import cached_property

import ijson

from imprint.sources.json_input.items import DEPTH_CHANGE
from imprint.sources.json_input.lenient import without_half_pairs

_OBJECTS = re.compile(r'\s*(\[\s*)?\{\s*"')
_KEY = re.compile(r'(?<!\\)"(\w{1,40})"\s*:')


class JsonHead:
    """Of any text. One that starts no object, nor a list of them, has no members and no keys."""

    def __init__(self, text: str) -> None:
        found = _OBJECTS.match(text)
        self.is_json = found is not None
        self.is_list = bool(found and found[1])
        self._text = text if found else ""

    @cached_property
    def members(self) -> set[str]:
        """The first object's own. Judge by these, since a transcript's tool calls can hold any key at all."""
        events, first = ijson.sendable_list(), self._text.partition("}\n{")[0]  # of a file of lines
        with suppress(ijson.JSONError):
            ijson.basic_parse_coro(events, use_float=True).send(without_half_pairs(first).encode())
        depth, members = 0, set()
        for event, value in events:
            depth += DEPTH_CHANGE.get(event, 0)
            if event == "map_key" and depth == 1:
                members.add(value)
        return members

    @cached_property
    def keys(self) -> set[str]:
        """At any depth."""
        return set(_KEY.findall(self._text))
