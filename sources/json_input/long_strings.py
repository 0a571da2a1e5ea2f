"""Cutting the middle out of JSON's longest strings before it is decoded, as only their ends are ever kept.

One emoji makes Python take four bytes for each character of a text, and each stage makes copies.
"""

import re
from itertools import islice

import re2

from imprint.core.events import CUT
from imprint.sources.json_input.size import MOST_VALUES

LONGEST_STRING = 8 << 20
_KEPT_AT_EACH_END = 2_000_000
_STRING = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"?', re.S)
# Inside no character and no escape, even of JSON that the string itself holds.
_SEAM = re.compile(rb"(?<!\\)\\|(?<=[^\\]{6})[^\x80-\xbf]")
_PRIVATE_TAG = re2.compile(rb"(?i)`?(?:<|\\u003c)/?private(?:>|\\u003e)`?")
_LONGEST_TAG = 32


def without_long_middles(raw: bytes) -> bytes:
    """Where a string is cut depends on it alone, so a hook's copy and a transcript's stay the same."""
    if len(raw) <= LONGEST_STRING:
        return raw
    kept: list[bytes] = []
    done = 0
    for string in islice(_STRING.finditer(raw), 2 * MOST_VALUES):  # with more, it is refused
        start, end = string.span()
        if end - start <= LONGEST_STRING:
            continue
        head = _SEAM.search(raw, start + _KEPT_AT_EACH_END, end - 1)
        tail = _SEAM.search(raw, end - _KEPT_AT_EACH_END, end - 1)
        if head and tail:
            tags = _private_tags(raw, head.start(), tail.start())
            kept += [raw[done : head.start()], CUT.encode(), tags, CUT.encode()]
            done = tail.start()
    return b"".join([*kept, raw[done:]]) if kept else raw


def _private_tags(raw: bytes, start: int, end: int) -> bytes:
    """One in the middle decides whether the end is private."""
    near = _PRIVATE_TAG.finditer(raw, start - _LONGEST_TAG, end + _LONGEST_TAG)
    return b" ".join(tag[0] for tag in near if tag.end() > start and tag.start() < end)
