"""One project's vectors in one int8 matrix, and the text that they are made from."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from imprint.core.int_map import NONE, IntMap
from imprint.core.records import MESSAGES, Entry, digest
from imprint.language import prose

Floats = NDArray[np.float32]
Quantised = NDArray[np.int8]
_MOST_PASSAGES = 12
LEAST_STRENGTH = 3
_LEAST_WITHIN_A_TURN = 5  # a weaker reply there only announces the next step
_CALLS_IN_PROSE = ("plan", "tool")
_FEW = 50  # the mean of fewer vectors says little, so it is drawn towards zero
_BLOCK = 256  # rows cast to floats at a time, which then stay in the processor's cache


def passages(entry: Entry) -> list[str]:
    """What is embedded. A tool call's start says what it was; its output is for keyword search."""
    titled = entry.title.rstrip("…")[:40] in prose.shorten(entry.text, 300) or entry.kind in MESSAGES
    text = entry.text if titled else f"{entry.title}\n{entry.text}"
    if entry.tool:
        return [text[:300]]
    return prose.chunks(text[: _MOST_PASSAGES * prose.CHUNK_LENGTH])[:_MOST_PASSAGES]


def content_key(entry: Entry) -> int:
    """Entries with the same words share their vectors. 0 for one that is not worth embedding."""
    return key_of_words(entry) if entry.layer != "base" or _says_something(entry) else 0


def key_of_words(entry: Entry) -> int:
    return int(digest(entry.title, entry.text[: _MOST_PASSAGES * prose.CHUNK_LENGTH]), 16) >> 1 | 1


def _says_something(entry: Entry) -> bool:
    """Commands and code are found by their own words, and the reply that follows says what they meant."""
    if entry.tool and entry.kind not in _CALLS_IN_PROSE:
        return False
    within_a_turn = entry.kind == "reply" and not entry.final
    return entry.strength >= (_LEAST_WITHIN_A_TURN if within_a_turn else LEAST_STRENGTH)


def quantised(vectors: Floats) -> Quantised:
    largest = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-9)
    return np.asarray(np.rint(vectors * (127 / largest)), np.int8)


def grown(array: NDArray[Any], length: int) -> NDArray[Any]:
    """The added room takes no memory until it is written to."""
    larger = np.zeros((length, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


class Vectors:
    """A group is the consecutive rows of one content key, a row for each passage."""

    def __init__(self, dimensions: int) -> None:
        self.group_of = IntMap()
        self._matrix = np.zeros((0, dimensions), np.int8)
        self._scales = np.zeros(0, np.float32)
        self._starts = np.zeros(1, np.int64)  # of each group, and the end of the last
        self._rows = 0
        self._sum = np.zeros(dimensions, np.float32)

    def add(self, keys: list[int], counts: list[int], rows: Quantised) -> None:
        end, groups = self._rows + len(rows), len(self._starts) - 1
        if end > len(self._matrix):
            room = end + end // 4 + 256
            self._matrix, self._scales = grown(self._matrix, room), grown(self._scales, room)
        self._matrix[self._rows : end] = rows
        self._scales[self._rows : end] = 1 / np.sqrt(
            np.maximum(np.einsum("ij,ij->i", rows, rows, dtype=np.float32), 1)
        )
        for start in range(self._rows, end, _BLOCK):
            block = slice(start, min(start + _BLOCK, end))
            self._sum += self._scales[block] @ self._matrix[block].astype(np.float32)
        self._starts = np.concatenate([self._starts, self._rows + np.cumsum(counts, dtype=np.int64)])
        self.group_of.add_all(np.array(keys, np.int64), np.arange(groups, groups + len(keys)))
        self._rows = end

    def rows_of(self, key: int) -> Quantised:
        group = self.group_of.get(key)
        return (
            self._matrix[:0] if group == NONE else self._matrix[self._starts[group] : self._starts[group + 1]]
        )

    def cosines(self, query: Floats) -> Floats:
        """For each group, that of its nearest passage."""
        scores = np.empty(self._rows, np.float32)
        for start in range(0, self._rows, _BLOCK):
            end = min(start + _BLOCK, self._rows)
            np.matmul(self._matrix[start:end].astype(np.float32), query, out=scores[start:end])
        scores *= self._scales[: self._rows]
        return scores if len(self._starts) > self._rows else np.maximum.reduceat(scores, self._starts[:-1])

    def distinctness(self, groups: NDArray[np.int32]) -> Floats:
        """How much further than usual each group's first passage is from the mean of all. 0 for no group."""
        mean, rows = self._sum / (self._rows + _FEW), self._starts[np.maximum(groups, 0)]
        found = mean @ mean - self._matrix[rows].astype(np.float32) @ mean * self._scales[rows]
        return np.asarray(found * (groups >= 0), np.float32)

    def nearest_passage(self, group: int, query: Floats) -> int:
        rows = slice(self._starts[group], self._starts[group + 1])
        return int(np.argmax(self._matrix[rows].astype(np.float32) @ query * self._scales[rows]))
