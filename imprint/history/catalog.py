"""One project's entries as columns in memory: all that ranking needs to know, and none of the text."""

import threading
from array import array
from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from imprint.core import filters
from imprint.core.filters import CITED_LENGTH, Filter
from imprint.core.int_map import NONE, IntMap
from imprint.core.records import DERIVED, REQUESTS, Entry, row_of
from imprint.core.times import micros
from imprint.history.tags import required_tags, tags_of
from imprint.providers.vectors import Floats, Quantised, Vectors, content_key, grown

Slots = NDArray[np.intp]
FOREVER = 2**63 - 1
_STRETCH = 50  # entries; a long session moves from subject to subject, so each stretch counts as one
_COLUMNS = {
    "row": np.int64,
    "since": np.int64,
    "until": np.int64,
    "key": np.int64,  # of its content; 0 if it gets no vector
    "group": np.int32,  # its vectors
    "session": np.int32,  # its stretch
    "before": np.int32,  # the slots of the neighbouring messages
    "after": np.int32,
    "length": np.int32,
    "files": np.int16,
    "strength": np.int8,
    "cited_as": np.int32,
    "turn": np.int32,
    "whole_session": np.int32,
    "asks": np.bool_,
    "is_call": np.bool_,
}


class Snapshot(Struct):
    """All of a catalog but its vectors. Arrays are given by their bytes."""

    columns: dict[str, bytes]
    tags: dict[str, int]  # how many of the postings are each one's
    postings: bytes
    messages: dict[str, bytes]
    citations: dict[int, int]
    paths: dict[str, int]
    touches: bytes
    numbered: tuple[bytes, bytes, bytes]  # the keys of the turns, the sessions and the stretches

    @property
    def rows(self) -> NDArray[np.int64]:
        """Of the entries that are in the project."""
        rows, until = (np.frombuffer(self.columns[name], np.int64) for name in ("row", "until"))
        found: NDArray[np.int64] = rows[until != -FOREVER]
        return found


class Catalog:
    """A slot is an entry's position in the columns. Hold `lock` for any use."""

    def __init__(self, project: str, linked: Counter[int]) -> None:
        self.project = project
        self.linked = linked  # how many relations point at an entry, by its `citation`; all share it
        self.lock = threading.RLock()
        self.size = 0
        self.is_in_use = False  # something reads it, and not only the embed stage
        self.unsaved = 0  # changes since its last snapshot
        self.slot_of = IntMap()  # by row
        self.vectors: Vectors | None = None
        self.citations: Counter[int] = Counter()
        self._columns: dict[str, NDArray[Any]] = {name: np.zeros(64, kind) for name, kind in _COLUMNS.items()}
        self._postings: defaultdict[str, array[int]] = defaultdict(partial(array, "i"))
        self._messages: defaultdict[str, array[int]] = defaultdict(partial(array, "i"))  # by session
        self.paths: dict[str, int] = {}  # each file that was read or changed, and its number
        self._touches = array("i")  # a slot, then the number of a path that it read or changed
        self._turns, self._sessions, self._stretches = IntMap(), IntMap(), IntMap()
        self._sorted_times: NDArray[np.int64] | None = None
        self._last_mask: tuple[Filter, NDArray[np.bool_]] | None = None

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self._columns[column][: self.size]

    def snapshot(self) -> Snapshot:
        turns, sessions, stretches = (keys.in_order().tobytes() for keys in self._numbered)
        return Snapshot(
            columns={name: self[name].tobytes() for name in _COLUMNS if name != "group"},
            tags={tag: len(slots) for tag, slots in self._postings.items()},
            postings=b"".join(self._postings.values()),
            messages={session: slots.tobytes() for session, slots in self._messages.items()},
            citations=dict(self.citations),
            paths=dict(self.paths),
            touches=self._touches.tobytes(),
            numbered=(turns, sessions, stretches),
        )

    def restore(self, saved: Snapshot, changed: Collection[int]) -> None:
        """Into an empty catalog. The `changed` rows lose their tags, and must then be put or removed."""
        self._columns = {
            name: np.frombuffer(raw, _COLUMNS[name]).copy() for name, raw in saved.columns.items()
        }
        self.size = len(self._columns["row"])
        self._columns["group"] = np.full(self.size, NONE, np.int32)
        self.slot_of.add_all(saved.rows, np.flatnonzero(self["until"] != -FOREVER))
        postings = np.frombuffer(saved.postings, np.int32)
        stays = ~np.isin(postings, self.slots_of(changed))
        ends = 4 * np.append(0, stays.cumsum())[np.cumsum([0, *saved.tags.values()])]
        kept = postings[stays].tobytes()
        for tag, (start, end) in zip(saved.tags, pairwise(ends.tolist()), strict=True):
            self._postings[tag] = array("i", kept[start:end])
        self._messages.update((session, array("i", raw)) for session, raw in saved.messages.items())
        self.citations, self.paths = Counter(saved.citations), saved.paths
        self._touches = array("i", saved.touches)
        for numbers, raw in zip(self._numbered, saved.numbered, strict=True):
            numbers.add_all(keys := np.frombuffer(raw, np.int64), np.arange(len(keys)))

    @property
    def _numbered(self) -> tuple[IntMap, ...]:
        return self._turns, self._sessions, self._stretches

    def put(self, entry: Entry, before: Entry | None = None) -> None:
        """`before` is what an edit replaced. Capture needs none, as it only ever adds tags."""
        slot = self.slot_of.get(row := entry.row)
        is_new, self._last_mask = slot == NONE, None
        self.unsaved += 1
        if is_new:
            self.slot_of.add(row, slot := self._new_slot())
        key, columns = content_key(entry), self._columns
        columns["until"][slot] = micros(entry.valid_to) if entry.valid_to else FOREVER
        columns["key"][slot] = key
        columns["group"][slot] = self.vectors.group_of.get(key) if self.vectors else NONE
        columns["length"][slot] = len(entry.text)
        columns["files"][slot] = len(entry.files)
        columns["strength"][slot] = entry.strength
        columns["asks"][slot] = _asks(entry)
        session = entry.session or (entry.id if entry.kind == "commit" else "")  # a commit is work too
        columns["whole_session"][slot] = self._sessions.number(row_of(session, ""))
        columns["turn"][slot] = self._turns.number(row_of(session, entry.turn))
        if is_new or columns["since"][slot] != micros(entry.valid_from):
            columns["since"][slot], self._sorted_times = micros(entry.valid_from), None
        if entry.kind in ("edit", "read", "commit") and entry.layer == "base":
            self._note_touches(entry, slot, is_new)
        tags = _tags(entry)
        if before and not is_new:
            self._untag(slot, _tags(before).keys() - tags.keys())
        for tag in tags:
            if is_new or slot not in self._postings[tag][0 if before else -4096 :]:
                self._postings[tag].append(slot)
        if is_new:
            self._file_away(entry, slot)
        self._chain(entry, slot)

    def remove(self, entry: Entry) -> None:
        """For an entry that has moved to another project. Its slot stays, and is valid at no time."""
        if (slot := self.slot_of.pop(entry.row)) != NONE:
            self.unsaved += 1
            self._untag(slot, _tags(entry))
            self["until"][slot], self["key"][slot], self._last_mask = -FOREVER, 0, None

    def counts(self, prefix: str) -> Counter[str]:
        """How many current entries have each tag with this prefix."""
        current = self["until"] == FOREVER
        tags = (tag for tag in self._postings if tag.startswith(prefix))
        return +Counter({tag.removeprefix(prefix): int(current[self.tagged(tag)].sum()) for tag in tags})

    def tagged(self, *tags: str) -> Slots:
        found = [np.array(self._postings[tag], np.intp) for tag in tags if tag in self._postings]
        if len(found) > 1:
            return np.unique(np.concatenate(found))
        return found[0] if found else np.zeros(0, np.intp)

    def touches(self) -> tuple[Slots, Slots]:
        """For each time that a file was read or changed: the slot, and the file's number."""
        pairs = np.array(self._touches, np.intp)
        return pairs[::2], pairs[1::2]

    def slots_of(self, rows: Collection[int]) -> Slots:
        """Of those that are in this catalog."""
        slots = self.slot_of.get_all(rows)
        found: Slots = slots[slots != NONE]
        return found

    @property
    def stretches(self) -> int:
        return len(self._stretches)

    def count_tagged(self, tag: str) -> int:
        return len(self._postings.get(tag, ()))

    def allowed(self, wanted: Filter) -> NDArray[np.bool_]:
        """Which slots pass the filter. The result is shared, so it must not be changed."""
        if self._last_mask is None or self._last_mask[0] != wanted:
            self._last_mask = (wanted, self._mask(wanted))
        return self._last_mask[1]

    def _mask(self, wanted: Filter) -> NDArray[np.bool_]:
        since, until = self["since"], self["until"]
        moment = micros(wanted.as_of) if wanted.as_of else None
        mask: NDArray[np.bool_] = until == FOREVER if moment is None else (since <= moment) & (until > moment)
        for choice in required_tags(wanted):
            if choice[0] != "current" and not choice[0].startswith("p:"):
                has = np.zeros(self.size, np.bool_)
                for tag in choice:
                    has[self.tagged(tag)] = True
                mask &= has
        if wanted.not_session:
            mask[self.tagged(f"s:{wanted.not_session}")] = False
        if wanted.min_strength:
            mask &= self["strength"] >= wanted.min_strength
        if wanted.max_strength:
            mask &= self["strength"] <= wanted.max_strength
        if wanted.after:
            mask &= since >= micros(wanted.after)
        if wanted.before:
            mask &= since < micros(wanted.before)
        return mask

    def count_newer(self, slots: Slots, moment: int) -> Slots:
        """How many entries came after each of these, up to that moment."""
        if self._sorted_times is None:
            self._sorted_times = np.sort(self["since"], kind="stable")
        times = self._sorted_times
        newer: Slots = np.searchsorted(times, moment, "right") - np.searchsorted(
            times, self["since"][slots], "right"
        )
        return np.maximum(newer, 0)

    def around(self, entry: Entry, before: int, after: int) -> tuple[list[int], list[int]]:
        """The rows on each side of an entry, in its session or else its project, oldest first."""
        listed = self.allowed(Filter(session=entry.session)) | (self["row"] == entry.row)  # if archived too
        slots = np.flatnonzero(listed & (self["until"] != -FOREVER))
        rows = self["row"][slots[np.argsort(self["since"][slots], kind="stable")]]
        at = int(np.argmax(rows == entry.row)) if len(rows) else 0
        return rows[max(at - before, 0) : at].tolist(), rows[at + 1 : at + 1 + after].tolist()

    def cosines(self, query: Floats | None) -> Floats:
        """For each slot, and last for the slot NONE. NaN where there is no vector."""
        found = np.full(self.size + 1, np.nan, np.float32)
        if query is not None and self.vectors and self.vectors.group_of:
            by_group = np.append(self.vectors.cosines(query), np.float32("nan"))
            np.take(by_group, self["group"], out=found[:-1], mode="wrap")
        return found

    def unembedded(self) -> Slots:
        return np.flatnonzero((self["group"] == NONE) & (self["key"] != 0))

    def use_vectors(self, vectors: Vectors | None) -> None:
        self.vectors = vectors
        self["group"][:] = vectors.group_of.get_all(self["key"]) if vectors else NONE

    def add_vectors(self, keys: list[int], counts: list[int], rows: Quantised) -> None:
        if self.vectors:
            self.vectors.add(keys, counts, rows)
            waiting = np.flatnonzero(np.isin(self["key"], keys))
            self["group"][waiting] = self.vectors.group_of.get_all(self["key"][waiting])

    def _untag(self, slot: int, tags: Iterable[str]) -> None:
        for tag in tags:
            with suppress(ValueError):
                self._postings[tag].remove(slot)

    def _new_slot(self) -> int:
        if self.size == len(self._columns["row"]):
            self._columns = {
                name: grown(column, self.size * 5 // 4 + 64) for name, column in self._columns.items()
            }
        self.size += 1
        return self.size - 1

    def _note_touches(self, entry: Entry, slot: int, is_new: bool) -> None:
        if not is_new:
            pairs = np.array(self._touches).reshape(-1, 2)
            self._touches = array("i", pairs[pairs[:, 0] != slot].tobytes())
        for path in (path for path in entry.files if not path.startswith(("/", "~", "..", ".git/"))):
            self._touches.extend((slot, self.paths.setdefault(path, len(self.paths))))

    def _file_away(self, entry: Entry, slot: int) -> None:
        columns = self._columns
        columns["row"][slot] = entry.row
        columns["session"][slot] = columns["before"][slot] = columns["after"][slot] = NONE
        own = citation(entry.refs[0] if entry.kind == "commit" and entry.refs else entry.id)
        columns["cited_as"][slot] = own
        columns["is_call"][slot] = bool(entry.tool)
        if entry.refs and not entry.tool:
            self.citations.update({citation(ref) for ref in entry.refs} - {own, NONE})
        if not entry.session:
            return
        stretch = (len(self._postings[f"s:{entry.session}"]) - 1) // _STRETCH
        columns["session"][slot] = self._stretches.number(row_of(entry.session, str(stretch)))

    def _chain(self, entry: Entry, slot: int) -> None:
        """Link a message to its neighbours. Mid-turn narration is left out, so a prompt meets its answer."""
        narration = entry.kind == "reply" and entry.layer == "base" and not entry.final
        if entry.tool or entry.namespace or narration or not entry.session or entry.source in DERIVED:
            return
        columns, messages = self._columns, self._messages[entry.session]
        since = columns["since"]
        if slot in messages[-64:] or columns["before"][slot] != NONE or columns["after"][slot] != NONE:
            return
        at = len(messages)
        if messages and since[messages[-1]] > since[slot]:
            insort(messages, slot, key=since.__getitem__)
            at = messages.index(slot)
        else:
            messages.append(slot)
        if at:
            columns["before"][slot], columns["after"][messages[at - 1]] = messages[at - 1], slot
        if at + 1 < len(messages):
            columns["after"][slot], columns["before"][messages[at + 1]] = messages[at + 1], slot


def _tags(entry: Entry) -> dict[str, None]:
    tags = dict.fromkeys([*tags_of(entry), *(f"y:{symbol}" for symbol in entry.symbols)])
    tags.pop("current", None)
    del tags[f"p:{entry.project}"]
    return tags


def _asks(entry: Entry) -> bool:
    """In an agent's session the prompt asks, however it is worded, and the reply answers, however it ends."""
    if entry.layer == "base":
        return entry.kind in REQUESTS and not filters.is_telling(entry)
    return entry.text[-20:].rstrip().endswith(("?", "？"))


def citation(ref: str) -> int:
    try:
        return int(ref[:CITED_LENGTH], 16)
    except ValueError:
        return NONE  # a branch or an issue number
