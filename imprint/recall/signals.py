"""For one catalog: which entries are candidates for a query, and the value of each signal for them."""

from datetime import datetime
from itertools import repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from imprint.core.int_map import NONE
from imprint.core.ports import Matches
from imprint.core.times import micros
from imprint.core.weights import SIGNALS
from imprint.history.catalog import Catalog, Slots
from imprint.language.dates import Period
from imprint.providers.vectors import LEAST_STRENGTH, Floats
from imprint.recall.query import Query

_NEAREST = 100
_LATEST_ABOUT_FILES = 100
_SEEDS = 20
_FROM_A_PERIOD = 30
_LIKE_ITSELF = 0.4  # about how well a good match's neighbours match
_LONG = 300
_WORDY = 1500  # characters in five messages; chat stays below it, and an agent's replies seldom do
_MOST_WORDINESS = 2
_FAIR_COSINE = 0.3
_COSINE_WITH_ALL_WORDS = 0.5
_ANY_PROMPT = 0.4
_COUNTED_IN_A_SESSION = 4
_DAY = 86_400e6
_Column = NDArray[np.floating] | NDArray[np.bool_]
_Values = dict[str, _Column]
_COLUMN = {name: number for number, name in enumerate(SIGNALS)}


class Candidates(NamedTuple):
    catalog: Catalog
    slots: Slots
    rows: NDArray[np.int64]
    signals: Floats  # a row for each candidate, in the order of SIGNALS
    measured: Floats  # the cosine, or NaN where the signal is only an estimate


def candidates(
    catalog: Catalog,
    query: Query,
    matches: Matches,
    period: Period | None,
    now: datetime,
    least_cosine: float,
    most: int,
) -> Candidates:
    allowed = catalog.allowed(query.wanted)
    about = _about(catalog, query, allowed)
    slots = np.zeros(0, np.intp)
    if about:
        closeness = about["file_recency"] + about["files"] + about["related_files"] + about["concepts"]
        tagged = np.flatnonzero(closeness > 0)
        slots = _best(tagged, closeness[tagged], max(most, _LATEST_ABOUT_FILES))
    if period and query.looks_up:  # "what did we do yesterday" shares no word with its answer
        since = catalog["since"]
        then = np.flatnonzero(allowed & (since >= micros(period[0])) & (since < micros(period[1])))
        slots = _distinct(slots, _best(then, catalog["strength"][then].astype(np.float32), _FROM_A_PERIOD))
    values: _Values = {}
    cosines = np.full(len(slots), np.nan, np.float32)
    if query.text:
        keyword, measured = _keyword_scores(catalog, matches, allowed), catalog.cosines(query.vector)
        measured[:-1][~allowed] = np.nan
        slots = _distinct(slots, _matching(catalog, keyword, measured, least_cosine, most))
        if query.seeks_own_words:
            slots = _distinct(slots, _prompts_beside(catalog, _seeds(slots, keyword, measured), allowed))
        values, cosines = _of_the_text(catalog, query, matches, keyword, measured, slots), measured[slots]
    values |= {name: found[slots] for name, found in about.items()}
    values |= _of_the_entries(catalog, slots, period, now) if len(slots) else {}
    if query.looks_up and query.is_question and query.text and len(slots):
        values |= _of_agent_sessions(catalog, query, slots, values["cosine"])
        if query.seeks_own_words:
            values |= _of_prompts(catalog, slots, keyword + np.fmax(measured, 0), values)
    signals = np.zeros((len(slots), len(SIGNALS)), np.float32)
    for name, column in values.items():
        signals[:, _COLUMN[name]] = column
    return Candidates(catalog, slots, catalog["row"][slots], signals, cosines)


def _matching(catalog: Catalog, keyword: Floats, measured: Floats, least_cosine: float, most: int) -> Slots:
    near = np.flatnonzero(measured >= least_cosine)
    slots = _distinct(np.flatnonzero(keyword > 0), _best(near, measured[near], max(most, _NEAREST)))
    # An answer often shares no word with the query, but the question just before it does.
    seeds = _seeds(slots, keyword, measured)
    beside = np.concatenate([catalog["before"][seeds], catalog["after"][seeds]])
    return np.concatenate([slots, beside[measured[beside] >= least_cosine / 2]])


def _seeds(slots: Slots, keyword: Floats, measured: Floats) -> Slots:
    return _best(slots, keyword[slots] + np.fmax(measured[slots], 0), _SEEDS)


def _prompts_beside(catalog: Catalog, seeds: Slots, allowed: NDArray[np.bool_]) -> Slots:
    """However unlike the query they are: "the second one" means nothing by itself."""
    beside = np.intersect1d([catalog["before"][seeds], catalog["after"][seeds]], catalog.tagged("k:prompt"))
    found: Slots = beside[allowed[beside]]
    return found


def _of_the_text(
    catalog: Catalog, query: Query, matches: Matches, keyword: Floats, measured: Floats, slots: Slots
) -> _Values:
    usual, like_the_matches = _estimates(measured, keyword, slots)

    def cosine(of: Slots) -> Floats:
        found: Floats = np.where(np.isnan(measured[of]), usual, measured[of])
        return found

    own_words = keyword[slots]
    waiting = (catalog["group"][slots] == NONE) & (catalog["key"][slots] != 0) & (own_words > 0)
    own_cosine = np.where(waiting, like_the_matches, cosine(slots))
    if query.vector is not None:  # calls and narration get no vector, so their words must speak for them
        by_words = (catalog["key"][slots] == 0) & (catalog["strength"][slots] >= LEAST_STRENGTH)
        best = max(like_the_matches, _COSINE_WITH_ALL_WORDS * min(matches.best_coverage, 1))
        own_cosine = np.where(by_words, usual + (best - usual) * own_words, own_cosine)
    values: _Values = {
        "bm25": own_words,
        "coverage": own_words * matches.best_coverage,
        "cosine": own_cosine,
        "session": _session_scores(catalog["session"][slots], own_words + own_cosine - usual),
    }
    # A note stands alone, so it is not marked down for having no neighbours.
    alone = (
        (catalog["before"][slots] == NONE) & (catalog["after"][slots] == NONE) & ~catalog["is_call"][slots]
    )
    for side in ("before", "after"):
        first = catalog[side][slots]
        second = np.where(first == NONE, NONE, catalog[side][first])
        words = np.maximum(keyword[first], 0.6 * keyword[second])
        values[f"{side}_bm25"] = np.where(alone, _LIKE_ITSELF * own_words, words)
        values[f"{side}_cosine"] = np.where(alone, _LIKE_ITSELF * (own_cosine - usual), cosine(first) - usual)
    if matches.by_word:
        values |= _words_nearby(catalog, matches, slots)
    if query.symbols:
        values["symbols"] = _shared_symbols(catalog, query.symbols)[slots]
    if query.vector is not None and catalog.vectors and catalog.vectors.group_of:
        values["distinctness"] = catalog.vectors.distinctness(catalog["group"][slots])
    return values


def _of_the_entries(catalog: Catalog, slots: Slots, period: Period | None, now: datetime) -> _Values:
    newer, before = catalog.count_newer(slots, micros(now)), catalog["before"][slots]
    # A note outside any session is whole, however few its words.
    lengths = np.where(catalog["session"][slots] == NONE, _LONG, np.clip(catalog["length"][slots], 30, _LONG))
    values: _Values = {
        "length": np.log(lengths / _LONG),
        "recency": -np.log1p(newer),
        "just_now": 1 / (1 + newer / 10),
        "asks": catalog["asks"][slots],
        "answers": catalog["asks"][before] & (before != NONE),
        "strength": (catalog["strength"][slots] - 5) / 5,
    }
    if period:
        values["date"] = _date_scores(catalog["since"][slots], period)
    if catalog.citations or catalog.linked:
        names = catalog["cited_as"][slots].tolist()
        counts = (
            list(map(known.get, names, repeat(0))) for known in (catalog.citations, catalog.linked) if known
        )
        values["backlinks"] = np.log1p(np.sum(list(counts), axis=0))
    return values


def _of_agent_sessions(catalog: Catalog, query: Query, slots: Slots, cosines: _Column) -> _Values:
    """The fitted weights suit chat. An agent's session has long replies, short prompts and tool calls."""
    lengths = catalog["length"]
    text = lengths[slots] + sum(np.where(near == NONE, 0, lengths[near]) for near in _nearby(catalog, slots))
    # Pages of text hold some of any query's words by chance, so meaning must count for more there.
    wordiness = np.minimum(np.log(np.maximum(text / _WORDY, 1)), _MOST_WORDINESS)
    values: _Values = {"wordiness": wordiness}
    if query.vector is not None:
        values["wordy_cosine"] = np.minimum(wordiness, 1) * (cosines - _FAIR_COSINE)
    if not query.is_keywords:  # a few words may well be part of a command or an error
        values["tool_call"] = catalog["is_call"][slots]
    return values


def _of_prompts(catalog: Catalog, slots: Slots, match: Floats, known: _Values) -> _Values:
    """When a prompt is the answer, it may be short, and its subject is often only in the reply beside it."""
    typed, saved = (np.isin(slots, catalog.tagged(tag)) for tag in ("k:prompt", "l:refined"))
    beside = np.maximum(match[catalog["before"][slots]], match[catalog["after"][slots]])
    return {
        "own_words": (typed | saved) * _ANY_PROMPT + typed * np.maximum(beside - match[slots], 0),
        "asks": known["asks"] * ~typed,
        "length": known["length"] * ~typed,
    }


def _keyword_scores(catalog: Catalog, matches: Matches, allowed: NDArray[np.bool_]) -> Floats:
    """One longer than the catalog, so that the slot NONE reads as 0."""
    scores = np.zeros(catalog.size + 1, np.float32)
    if matches.found:
        found = np.array([score for score, _ in matches.found.values()], np.float32)
        scores[catalog.slot_of.get_all(matches.found)] = found / found.max()
        scores[:-1] *= allowed
        scores[NONE] = 0
    return scores


def _about(catalog: Catalog, query: Query, allowed: NDArray[np.bool_]) -> dict[str, Floats]:
    """The signals of files and concepts, for every slot."""
    if not (query.files or query.concepts):
        return {}
    files, recency, named, related, concepts = np.zeros((5, catalog.size), np.float32)
    entries, total = int(allowed.sum()), 0.0
    for tags in query.files:
        slots = catalog.tagged(*tags)
        slots = slots[allowed[slots]]
        rarity = float(np.log(1 + entries / (1 + len(slots))))
        total += rarity if len(slots) else 0
        slots = slots[np.argsort(catalog["since"][slots], kind="stable")]
        files[slots] += rarity
        named[slots] += 1
        recency[slots] += rarity / np.sqrt(np.arange(len(slots), 0, -1))
    for path, closeness in query.related:
        slots = catalog.tagged(f"f:{path}")
        related[slots] = np.maximum(related[slots], closeness)
    for concept in query.concepts:
        concepts[catalog.tagged(f"c:{concept}")] += 1 / len(query.concepts)
    return {
        "files": files / (total or 1),
        "file_recency": recency / (total or 1),
        "file_focus": np.minimum(named / np.maximum(catalog["files"], 1), 1, dtype=np.float32),
        "related_files": related * allowed * (files == 0),
        "concepts": concepts * allowed,
    }


def _nearby(catalog: Catalog, slots: Slots) -> list[Slots]:
    """The two messages on each side of each slot."""
    sides = [catalog[side][slots] for side in ("before", "after")]
    return sides + [
        np.where(near == NONE, NONE, catalog[side][near])
        for side, near in zip(("before", "after"), sides, strict=True)
    ]


def _words_nearby(catalog: Catalog, matches: Matches, slots: Slots) -> _Values:
    """A question's words are often spread over several messages, none of which has them all."""
    has = np.zeros((len(matches.by_word), catalog.size + 1), np.bool_)
    sessions = catalog["session"][slots]
    counts = np.zeros((len(has), catalog.stretches + 1))
    for word, (_, rows) in enumerate(matches.by_word):
        found = catalog.slots_of(rows)
        has[word, found] = True
        counts[word] = np.bincount(catalog["session"][found] + 1, minlength=counts.shape[1])
    shares = np.array([rarity for rarity, _ in matches.by_word]) / matches.ideal
    times = np.where(sessions == NONE, has[:, slots], counts[:, sessions + 1])
    nearby = has[:, np.stack([slots, *_nearby(catalog, slots)])].any(axis=1)
    return {"nearby_words": shares @ nearby, "session_words": shares @ (times / (times + 0.7))}


def _shared_symbols(catalog: Catalog, symbols: tuple[str, ...]) -> Floats:
    shared, total = np.zeros(catalog.size, np.float32), 0.0
    for symbol in symbols:
        if len(slots := catalog.tagged(f"y:{symbol}")):
            rarity = float(np.log(1 + catalog.size / len(slots)))
            shared[slots] += rarity
            total += rarity
    return shared / np.float32(total or 1)


def _estimates(measured: Floats, keyword: Floats, slots: Slots) -> tuple[float, float]:
    """Cosines for entries with no vector: the catalog's usual one, and that of the best keyword matches."""
    sample = measured[:: len(measured) // 500 + 1]
    known, matched = sample[~np.isnan(sample)], measured[_best(slots, keyword[slots], 10)]
    usual = min(float(known.mean()), 0.3) if len(known) else 0.0
    matched = matched[~np.isnan(matched)]
    return usual, max(float(matched.mean()), usual) if len(matched) else usual


def _session_scores(sessions: NDArray[np.int32], scores: NDArray[np.floating]) -> NDArray[np.floating]:
    """A soft maximum over each session's best few, so that size alone wins nothing.

    An entry outside any session is one of its own.
    """
    weights = np.exp(4 * np.asarray(scores, np.float64))
    order = np.lexsort((-weights, sessions))
    grouped = sessions[order]
    best = order[np.arange(len(order)) - np.searchsorted(grouped, grouped) < _COUNTED_IN_A_SESSION]
    sums = np.bincount(sessions[best] + 1, weights[best])
    found: NDArray[np.floating] = np.log(np.where(sessions == NONE, weights, sums[sessions + 1])) / 4
    return found


def _date_scores(times: NDArray[np.int64], period: Period) -> NDArray[np.floating]:
    """1 inside the period. People speak of a day for a while after it, so the score fades slowly there."""
    early, late = (micros(period[0]) - times) / _DAY, (times - micros(period[1])) / _DAY
    found: NDArray[np.floating] = np.exp(-np.maximum(early, 0) / 2 - np.maximum(late, 0) / 7)
    return np.where((early > 0) | (late > 0), 0.8 * found, found)


def _distinct(*parts: Slots) -> Slots:
    """Quicker than `np.unique` on a few hundred."""
    slots = np.sort(np.concatenate(parts))
    return slots[np.append(slots[1:] != slots[:-1], True)] if len(slots) else slots


def _best(slots: Slots, scores: NDArray[np.floating], most: int) -> Slots:
    return slots if len(slots) <= most else slots[np.argpartition(-scores, most)[:most]]
