"""A map from 64-bit keys to small numbers, in 12 bytes a pair where a dict takes 100."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

NONE = -1
_MOST_RECENT = 512


class IntMap:
    """Sorted arrays, and a dict of the latest pairs. A key that it lacks gives NONE."""

    def __init__(self) -> None:
        self._keys = np.zeros(0, np.int64)
        self._values = np.zeros(0, np.int32)
        self._recent: dict[int, int] = {}

    def __len__(self) -> int:
        return len(self._keys) + len(self._recent)

    def get(self, key: int) -> int:
        if (value := self._recent.get(key)) is not None:
            return value
        at = self._keys.searchsorted(key)
        return self._values.item(at) if at < len(self._keys) and self._keys.item(at) == key else NONE

    def get_all(self, keys: NDArray[np.int64] | Collection[int]) -> NDArray[np.intp]:
        self._settle()
        wanted = keys if isinstance(keys, np.ndarray) else np.fromiter(keys, np.int64, len(keys))
        if not len(self._keys):
            return np.full(len(wanted), NONE, np.intp)
        at = np.minimum(self._keys.searchsorted(wanted), len(self._keys) - 1)
        return np.where(self._keys[at] == wanted, self._values[at], NONE).astype(np.intp)

    def add(self, key: int, value: int) -> None:
        """For a key that it lacks."""
        self._recent[key] = value
        if len(self._recent) >= _MOST_RECENT:
            self._settle()

    def add_all(self, keys: NDArray[np.int64], values: NDArray[np.integer]) -> None:
        order = np.argsort(keys)
        at = self._keys.searchsorted(keys[order])
        self._keys = np.insert(self._keys, at, keys[order])
        self._values = np.insert(self._values, at, values[order])

    def pop(self, key: int) -> int:
        if (value := self.get(key)) != NONE and self._recent.pop(key, None) is None:
            at = self._keys.searchsorted(key)
            self._keys, self._values = np.delete(self._keys, at), np.delete(self._values, at)
        return value

    def number(self, key: int) -> int:
        """Keys are numbered in the order in which they come."""
        if (value := self.get(key)) == NONE:
            self.add(key, value := len(self))
        return value

    def in_order(self) -> NDArray[np.int64]:
        """The keys, by their values."""
        self._settle()
        return self._keys[np.argsort(self._values)]

    def _settle(self) -> None:
        if recent := self._recent:
            self._recent = {}
            self.add_all(np.fromiter(recent, np.int64), np.fromiter(recent.values(), np.int32))
