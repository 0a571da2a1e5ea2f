"""A query's words against the index: the best chunks by BM25, and where each word occurs."""

import math
from itertools import islice
from operator import itemgetter
from typing import cast

from tantivy import DocAddress, Query, Searcher, SearchResult

from imprint.core.filters import Filter
from imprint.core.ports import Matches
from imprint.sinks.tantivy import layout, terms

_LONGEST_QUERY = 20_000
_MOST_TERMS = 32
_MOST_COUNTED = 2000
_MOST_TRACED = 14  # words
_TRACED_ROWS = 300


def matches(searcher: Searcher, text: str, wanted: Filter, limit: int, *, in_depth: bool) -> Matches:
    frequencies = {term: searcher.doc_freq("body", term) for term in terms.query_terms(text[:_LONGEST_QUERY])}
    rarest = sorted(filter(frequencies.get, frequencies), key=frequencies.__getitem__)[:_MOST_TERMS]
    if not rarest:
        return Matches({}, 0, 0)
    # A word that no entry has counts as much as the rarest that one could.
    counted = [frequencies[term] for term in rarest] + [1 for found in frequencies.values() if not found]
    rarities = [math.log(1 + (searcher.num_docs - found + 0.5) / (found + 0.5)) for found in counted]
    query = layout.filtered(
        layout.any_of(Query.term_query(layout.SCHEMA, "body", term, "freq") for term in rarest), wanted
    )
    fetched = limit
    while True:
        result = searcher.search(query, fetched, count=in_depth)
        best = _best_chunks(searcher, hits := result.hits)
        if len(hits) < fetched or len(best) >= limit * 0.6:
            break
        fetched *= 8  # a few long entries hold all the best chunks
    found = dict(islice(best.items(), limit))
    if not in_depth:
        return Matches(found, sum(rarities), len(best))

    def rows(words: list[str]) -> set[int]:
        query = layout.all_of(*(layout.term("body", word) for word in words))
        return _rows(searcher, layout.filtered(query, wanted), _TRACED_ROWS)

    traced = zip(rarest, rarities, strict=False) if len(rarest) <= _MOST_TRACED else ()
    return Matches(
        found,
        sum(rarities),
        total=len(best) if len(hits) < fetched else _count_entries(searcher, query, _counted(result)),
        by_word=tuple((rarity, rows([word])) for word, rarity in traced),
        complete=rows(rarest) if all(frequencies.values()) else set(),
    )


def count_of(searcher: Searcher, query: Query) -> int:
    return _counted(searcher.search(query, 1, count=True))


def _counted(result: SearchResult) -> int:
    return int(result.count)  # type: ignore[attr-defined]


def _count_entries(searcher: Searcher, query: Query, chunks: int) -> int:
    """Exact while that is cheap, and an estimate beyond."""
    if chunks < _MOST_COUNTED:
        return len(_rows(searcher, query, _MOST_COUNTED))
    return round(searcher.cardinality(query, "row"))


def _rows(searcher: Searcher, query: Query, most: int) -> set[int]:
    addresses = list(map(itemgetter(1), searcher.search(query, most, count=False).hits))
    return set(cast("list[int]", searcher.fast_field_values("row", addresses)))


def _best_chunks(searcher: Searcher, hits: list[tuple[float, DocAddress]]) -> dict[int, tuple[float, int]]:
    addresses = [address for _, address in hits]
    rows, numbers = (
        cast("list[int]", searcher.fast_field_values(field, addresses)) for field in ("row", "chunk")
    )
    best: dict[int, tuple[float, int]] = {}
    for (score, _), row, number in zip(hits, rows, numbers, strict=True):
        if row not in best:
            best[row] = (score, number)
    return best
