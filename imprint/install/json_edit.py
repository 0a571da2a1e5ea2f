"""Adding to and removing from JSON text in place, so that the rest of the user's file keeps every byte."""

import json
import re
from typing import Any, NamedTuple

Path = tuple[str | int, ...]
_FILLER = re.compile(r"[\s,:\ufeff]*")
_decoder = json.JSONDecoder()


class _Member(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


def append(text: str, path: Path, key: str | None, value: Any) -> str:
    """Add a last member to the object (with `key`) or the list at `path`."""
    opening = _locate(text, path)
    members, closing = _members(text, opening)
    found = re.search(r"^[ \t]+(?=\S)", text, re.M)
    unit, newline = found[0] if found else "  ", "\r\n" if "\r\n" in text else "\n"
    inner = newline + unit * (len(path) + 1)
    member = (f"{json.dumps(key)}: " if key else "") + json.dumps(value, indent=unit).replace("\n", inner)
    if members:
        return f"{text[: members[-1].end]},{inner}{member}{text[members[-1].end :]}"
    return f"{text[: opening + 1]}{inner}{member}{newline}{unit * len(path)}{text[closing:]}"


def remove(text: str, path: Path) -> str:
    """Take out the member at `path`. It undoes `append`."""
    opening = _locate(text, path[:-1])
    members, closing = _members(text, opening)
    at = max(number for number, member in enumerate(members) if member.key == path[-1])
    if at:
        return text[: members[at - 1].end] + text[members[at].end :]
    if len(members) > 1:
        return text[: members[0].start] + text[members[1].start :]
    return text[: opening + 1] + text[closing:]


def _locate(text: str, path: Path) -> int:
    at = _skip(text, 0)
    for key in path:
        at = [member for member in _members(text, at)[0] if member.key == key][-1].value_start
    return at


def _members(text: str, opening: int) -> tuple[list[_Member], int]:
    """The members of the container that opens there, and where it closes. The text is valid JSON."""
    members: list[_Member] = []
    at = _skip(text, opening + 1)
    while text[at] not in "]}":
        key, value_start = len(members), at
        if text[opening] == "{":
            key, after_key = _decoder.raw_decode(text, at)
            value_start = _skip(text, after_key)
        end = _decoder.raw_decode(text, value_start)[1]
        members.append(_Member(key, at, value_start, end))
        at = _skip(text, end)
    return members, at


def _skip(text: str, at: int) -> int:
    found = _FILLER.match(text, at)
    return found.end() if found else at
