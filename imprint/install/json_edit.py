"""Adding to and removing from JSON text in place, so that the rest of the user's file keeps every byte."""

import json
import re
from typing import Any, NamedTuple

Path = tuple[str | int, ...]
_FILLER = re.compile(r"[\s,:\ufeff]*")
_STRING_OR_COMMENT = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*")|//[^\r\n]*|/\*(?s:.*?)\*/')
_decoder = json.JSONDecoder()


class _Member(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


def without_comments(text: str) -> str:
    """With spaces in their place, so that positions stay the same."""
    return _STRING_OR_COMMENT.sub(lambda found: found[1] or re.sub(r"[^\r\n]", " ", found[0]), text)


def started(text: str) -> str:
    """With an object to add to."""
    if without_comments(text).strip():
        return text
    return f"{{}}\n{text}" if text.strip() else "{}\n"


def append(text: str, path: Path, key: str | None, value: Any) -> str:
    """Add a last member to the object (with `key`) or the list at `path`, below any comments there."""
    bare = without_comments(text)
    opening = _locate(bare, path)
    members, closing = _members(bare, opening)
    unit, newline = _layout(text)
    inner = newline + unit * (len(path) + 1)
    member = (f"{json.dumps(key)}: " if key else "") + json.dumps(value, indent=unit).replace("\n", inner)
    last = members[-1].end if members else opening + 1
    end = last + len(comments := text[last:closing].rstrip())
    if members or comments:
        return f"{text[:last]}{',' * bool(members)}{comments}{inner}{member}{text[end:]}"
    return f"{text[:last]}{inner}{member}{newline}{unit * len(path)}{text[closing:]}"


def remove(text: str, path: Path) -> str:
    """Take out the member at `path`, and no comment around it. It undoes `append`."""
    bare = without_comments(text)
    opening = _locate(bare, path[:-1])
    members, closing = _members(bare, opening)
    at = max(number for number, member in enumerate(members) if member.key == path[-1])
    start, end = members[at].start, members[at].end
    if members[at + 1 :]:
        comma = bare.index(",", end)
        return text[:start] + (text[end:comma] + text[comma + 1 :]).lstrip()
    last = members[at - 1].end if at else opening + 1
    comma = bare.index(",", last) if at else last
    before, after = text[last:comma] + text[comma + bool(at) : start], text[end:closing]
    ends_in_a_comment = "//" in before.rstrip().rpartition("\n")[2]  # which needs its line break
    if ends_in_a_comment and not after.startswith(("\r", "\n")):
        return text[:last] + before + text[end:]
    return text[:last] + before.rstrip() + text[end if at or (before + after).strip() else closing :]


def replace(text: str, path: Path, value: Any) -> str:
    bare, (unit, newline) = without_comments(text), _layout(text)
    start = _locate(bare, path)
    written = json.dumps(value, indent=unit).replace("\n", newline + unit * len(path))
    return text[:start] + written + text[_decoder.raw_decode(bare, start)[1] :]


def _layout(text: str) -> tuple[str, str]:
    """Its unit of indentation and its line break."""
    found = re.search(r"^[ \t]+(?=\S)", without_comments(text), re.M)
    return found[0] if found else "  ", "\r\n" if "\r\n" in text else "\n"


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
