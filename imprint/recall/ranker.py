"""The one ranker, for search and for injection: a weighted sum of signals."""

import math
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from imprint.core import times, weights
from imprint.core.int_map import NONE
from imprint.core.ports import Matches, Store
from imprint.core.records import Entry
from imprint.core.settings import Settings
from imprint.history.catalog import Catalog
from imprint.language.dates import period_named
from imprint.language.queries import is_a_code, is_a_phrase
from imprint.language.words import all_words, are_alike
from imprint.providers.vectors import Floats
from imprint.recall.query import Query
from imprint.recall.signals import candidates

_LEAST_COSINE = 0.28
_LEAST_COSINE_FOR_A_CODE = 0.7  # to the model, all hashes and made-up names mean much the same
_RANKED_SIGNALS = ("bm25", "verbatim", "cosine", "files", "related_files", "concepts", "date")
_RRF_K = 60
_READ_FOR_A_PHRASE = 30
_SAME_WORDS = 0.85
_MOST_SET_BACK = 400
_NAMES = list(weights.SIGNALS)


class Candidate(NamedTuple):
    at: int
    cosine: float | None  # None if it or the query has no vector
    signals: dict[str, float]


class Hit(NamedTuple):
    entry: Entry
    score: float
    signals: dict[str, float]
    chunk: int


class Ranking:
    """Scores every candidate at once. Entries are read from the store only as hits are taken."""

    def __init__(
        self,
        store: Store,
        catalogs: list[Catalog],
        query: Query,
        matches: Matches,
        settings: Settings,
        most: int,
    ) -> None:
        self._store = store
        self._query = query
        self._matches = matches
        self.vector = query.vector
        self.semantic = query.vector is not None
        now = query.wanted.as_of or times.now()
        period = period_named(query.text.partition("\n")[0], now) if query.text else None
        least = _LEAST_COSINE_FOR_A_CODE if is_a_code(query.text) else _LEAST_COSINE
        found = []
        for catalog in catalogs:
            with catalog.lock:
                found.append(candidates(catalog, query, self._matches, period, now, least, most))
        self._catalogs = list(chain.from_iterable([part.catalog] * len(part.slots) for part in found))
        self._rows = np.concatenate([part.rows for part in found])
        self._slots = np.concatenate([part.slots for part in found])
        self._signals = np.concatenate([part.signals for part in found])
        self._cosines = np.concatenate([part.measured for part in found])
        if query.looks_up and is_a_phrase(query.text):
            self._signals[:, _NAMES.index("verbatim")] = np.isin(self._rows, self._verbatim_rows())
        self.profile = "question" if query.is_question else "task"
        self.weights = _weights_for(self.profile, settings)
        fuse = _by_rank if settings.fusion == "rrf" else np.matmul
        self._scores = fuse(
            self._signals, np.array([self.weights.get(name, 0) for name in _NAMES], np.float32)
        )
        # Of equals, the later entry first.
        self._order = np.lexsort((-self._slots, -self._scores))

    @property
    def total(self) -> int:
        """Every keyword match, and the other candidates."""
        return max(self._matches.total + len(self._rows) - len(self._matches.found), len(self._rows))

    def leading(self, count: int) -> Iterator[Candidate]:
        """The best candidates, with no entry read yet."""
        for at in self._order[:count].tolist():
            cosine, values = float(self._cosines[at]), self._signals[at].tolist()
            yield Candidate(
                at, None if math.isnan(cosine) else cosine, dict(zip(_NAMES, values, strict=True))
            )

    def entry(self, one: Candidate) -> Entry:
        return self._store.at_row(int(self._rows[one.at]))

    def hits(self, among: list[Candidate] | None = None) -> Iterator[Hit]:
        """Best first. An entry that nearly repeats a better one comes last, or with `among` not at all."""
        shown: list[frozenset[str]] = []
        set_back: list[Hit] = []
        for at in self._order.tolist() if among is None else (one.at for one in among):
            hit = self._hit(at)
            if len(shown) < 50 and len(set_back) < _MOST_SET_BACK:
                # In a list a near repeat only moves down. Left out of an injection, it would be lost.
                exact = among is not None and hit.entry.layer != "base"
                # A rerun differs only in its times and counts.
                words = all_words(f"{hit.entry.title} {hit.entry.text[:1000]}", with_numbers=exact)
                if any(are_alike(words, other, 1 if exact else _SAME_WORDS) for other in shown):
                    set_back.append(hit)
                    continue
                shown.append(words)
            yield hit
        yield from set_back if among is None else ()

    def _verbatim_rows(self) -> list[int]:
        """The index has no word positions, so the best keyword matches are read to find the phrase."""
        phrase = " ".join(self._query.text.strip('"').lower().split())
        complete = filter(self._matches.complete.__contains__, self._matches.found)
        entries = ((row, self._store.at_row(row)) for row in islice(complete, _READ_FOR_A_PHRASE))
        return [row for row, entry in entries if phrase in " ".join(entry.text[:100_000].lower().split())]

    def _hit(self, at: int) -> Hit:
        row = int(self._rows[at])
        _, chunk = self._matches.found.get(row, (0.0, NONE))
        if chunk == NONE:
            chunk = self._nearest_passage(self._catalogs[at], int(self._slots[at]))
        return Hit(
            entry=self._store.at_row(row),
            score=round(float(self._scores[at]), 4),
            signals=dict(zip(_NAMES, (self._signals[at].astype(float).round(4) + 0.0).tolist(), strict=True)),
            chunk=chunk,
        )

    def _nearest_passage(self, catalog: Catalog, slot: int) -> int:
        with catalog.lock:
            group, vector = int(catalog["group"][slot]), self._query.vector
            if catalog.vectors and vector is not None and group != NONE:
                return catalog.vectors.nearest_passage(group, vector)
        return 0


def _weights_for(profile: str, settings: Settings) -> dict[str, float]:
    if profile == "question":
        return weights.QUESTION | settings.weights | settings.question_weights
    return weights.TASK | settings.weights | settings.task_weights


def _by_rank(signals: Floats, signal_weights: Floats) -> Floats:
    """Reciprocal rank fusion: each signal that finds an entry adds its weight over 60 plus the rank."""
    scores = np.zeros(len(signals), np.float32)
    for column in map(_NAMES.index, _RANKED_SIGNALS):
        values = signals[:, column]
        ranks = 1 + np.searchsorted(np.sort(-values), -values)
        scores += np.where(values > 0, signal_weights[column] / (_RRF_K + ranks), 0)
    return scores
