"""The files that a piece of work will probably change, from what the project's history counts."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence, Set
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from imprint.core.filters import Filter
from imprint.core.int_map import NONE
from imprint.core.ports import Matches
from imprint.history.catalog import Catalog, Slots
from imprint.language.words import stems_in_names

# A logistic model over log(1 + signal). `python -m bench.briefing` fits it.
WEIGHTS = {
    "similar_turns": 1.36,  # the turns that match the prompt best changed it
    "similar_reads": 1.12,  # or opened it
    "similar_sessions": 0.82,  # or their sessions changed it
    "named_by_matches": 0.58,  # the matching entries name it
    "name": 3.54,  # the prompt has the words of its name
    "branch": 1.68,  # it was changed on this branch, as far as few sessions share that
    "branch_name": 2.1,  # the branch has the words of its path
    "recency": 2.47,  # few turns have passed since it was changed
    "frequency": 0.78,  # many recent sessions opened it
    "together": 0.31,  # it changes with the files that the prompt names
}
BIAS = -6.37
MATCHED = ("prompt", "pasted", "reply", "edit", "commit")
MOST_MATCHES = 100
MOST_LIKELY = 8
_LEAST_CHANCE = 0.045
# What is merely recent would be told on any prompt, and a busy file gets votes from any match.
_AS_EVIDENCE = np.array([{"recency": 0, "frequency": -0.5}.get(name, 1) for name in WEIGHTS])
_LEAST_EVIDENCE = (0.9, 2.25)  # the log odds that the task itself must add to one of the leading files
_LEADING = 3
_FEW_FILES = 30
_VOTERS = 20
_SURE_COVERAGE, _SURE_SCORE = 0.4, 20
_Values = NDArray[np.float64]


class Task(NamedTuple):
    text: str
    wanted: Filter  # the history that counts
    matches: Matches
    branch: str = ""
    named: Sequence[str] = ()  # files, perhaps only by the ends of their paths
    told: Set[str] = frozenset()


def likely_files(catalog: Catalog, task: Task) -> list[str]:
    """The likeliest first. None that the prompt names, or that the session has already met or been told."""
    paths, signals = file_signals(catalog, task)
    return [
        paths[at] for at in guessed(signals, np.array([*WEIGHTS.values(), BIAS]), len(task.matches.found))
    ]


def guessed(signals: _Values, weights: _Values, matches: int) -> list[int]:
    """The rows worth naming, the likeliest first. The last weight is the bias."""
    parts = np.log1p(signals) * weights[:-1]
    # The fit is on projects of many files. Among a few, each is likelier.
    odds = parts.sum(1) + weights[-1] + max(math.log(_FEW_FILES / max(len(signals), 1)), 0) / 2
    order = np.argsort(-odds, kind="stable")
    # The more entries match, the more votes any file gets by chance.
    needed = np.interp(matches, (0, MOST_MATCHES), _LEAST_EVIDENCE)
    evident = {int(at) for at in order[:_LEADING] if parts[at] @ _AS_EVIDENCE >= needed}
    likely = 1 / (1 + np.exp(-odds)) >= _LEAST_CHANCE
    return [at for at in order.tolist() if likely[at] or at in evident] if evident else []


def file_signals(catalog: Catalog, task: Task) -> tuple[list[str], _Values]:
    """A row for each candidate, in the order of WEIGHTS."""
    with catalog.lock:
        paths, (slots, files) = list(catalog.paths), catalog.touches()
        met = files[np.isin(slots, catalog.tagged(f"s:{task.wanted.not_session}"))]
        kept = catalog.allowed(task.wanted)[slots]
        slots, files = slots[kept], files[kept]
        # A failed edit is weak.
        changed = ~np.isin(slots, catalog.tagged("k:read")) & (catalog["strength"][slots] >= 5)
        turns, sessions = catalog["turn"][slots], catalog["whole_session"][slots]
        on_branch = np.isin(slots, catalog.tagged(f"b:{task.branch}"))
        times, (hits, scores) = catalog["since"][slots], _hits(catalog, task.matches)
        hit_turns, hit_sessions = catalog["turn"][hits], catalog["whole_session"][hits]
        own_score = np.zeros(catalog.size)
        own_score[hits] = scores**3 / np.maximum(catalog["files"][hits], 1)
    if not changed.any():
        return [], np.zeros((0, len(WEIGHTS)))
    edits, opened = _Groups(turns[changed], files[changed], len(paths)), _Groups(turns, files, len(paths))
    session_edits = _Groups(sessions[changed], files[changed], len(paths))
    session_files = _Groups(sessions, files, len(paths))
    turn_ages, here = _ages(turns[changed], times[changed]), changed & on_branch
    named = [at for at, path in enumerate(paths) if any(_fits(path, name) for name in task.named)]
    with_named = set(turns[changed & np.isin(files, named)].tolist())
    shared = len(np.unique(sessions[on_branch])) / len(np.unique(sessions))
    branch_words = stems_in_names(task.branch.rpartition("/")[2]) if shared < 0.5 else frozenset()
    asked = stems_in_names(task.text[:3000])
    sure = _sureness(task.matches)
    recency = np.zeros(len(paths))
    ages = np.array([turn_ages[turn] for turn in turns[changed].tolist()])
    np.maximum.at(recency, files[changed], 1 - np.log1p(ages) / 7)
    signals = {
        "similar_turns": sure * edits.shares(edits.votes(hit_turns, scores), 0.5),
        "similar_reads": sure * opened.shares(opened.votes(hit_turns, scores), 0.25),
        "similar_sessions": sure * session_edits.shares(session_edits.votes(hit_sessions, scores), 0.25),
        "named_by_matches": sure * np.bincount(files, own_score[slots], len(paths)),
        "name": _word_shares([path.rpartition("/")[2] for path in paths], asked) / math.log(len(asked) + 3),
        "branch": (1 - shared) ** 4 * edits.shares(_halved(_ages(turns[here], times[here]), 10), 0.25),
        "branch_name": _word_shares(paths, branch_words),
        "recency": recency,
        "frequency": session_files.shares(_halved(_ages(sessions, times), 20), 0),
        "together": edits.shares(dict.fromkeys(with_named, 1 / (len(with_named) + 1)), 0),
    }
    told = [at for at, path in enumerate(paths) if path in task.told]
    candidates = np.setdiff1d(files, [*named, *met, *told]).astype(np.intp)
    return [paths[at] for at in candidates], np.stack([signals[name] for name in WEIGHTS], 1)[candidates]


class _Groups:
    """Which files each turn or session has."""

    def __init__(self, groups: NDArray[np.int32], files: Slots, count: int) -> None:
        self._groups, self._files = np.divmod(np.unique(groups.astype(np.int64) * count + files), count)
        self._sizes, self._count = np.bincount(self._groups), count

    def votes(self, groups: NDArray[np.int32], scores: _Values) -> dict[int, float]:
        """Of the best matches, each group once, and each the less the further down it is."""
        best: dict[int, float] = {}
        for group, score in zip(groups.tolist(), scores.tolist(), strict=True):
            if group < len(self._sizes) and self._sizes[group] and len(best) < _VOTERS:
                best.setdefault(group, score / (len(best) + 1))
        return best

    def shares(self, points: Mapping[int, float], spread: float) -> _Values:
        """Each file's sum of its groups' points, which a group of many files spreads thinner."""
        by_group = np.zeros(len(self._sizes))
        by_group[list(points)] = list(points.values())
        each = by_group[self._groups] / self._sizes[self._groups] ** spread
        return np.bincount(self._files, each, self._count).astype(np.float64)


def _hits(catalog: Catalog, matches: Matches) -> tuple[Slots, _Values]:
    slots = catalog.slot_of.get_all(matches.found)
    scores = np.array([score for score, _ in matches.found.values()], np.float64)[slots != NONE]
    return slots[slots != NONE], scores / (scores.max() if len(scores) else 1)


def _sureness(matches: Matches) -> float:
    """Some entry shares a word with any prompt. A long one is never covered, but can match by many words."""
    best = max((score for score, _ in matches.found.values()), default=0)
    return min(max(matches.best_coverage / _SURE_COVERAGE, best / _SURE_SCORE), 1)


def _ages(groups: NDArray[np.int32], times: NDArray[np.int64]) -> dict[int, int]:
    """How many others came after each. Counting these, and not days, a holiday ages nothing."""
    return {group: age for age, group in enumerate(dict.fromkeys(groups[np.argsort(-times)].tolist()))}


def _halved(ages: dict[int, int], half_life: int) -> dict[int, float]:
    return {group: 0.5 ** (age / half_life) for group, age in ages.items()}


def _word_shares(paths: list[str], asked: frozenset[str]) -> _Values:
    """How much of each path is among these words, rare words counting more."""
    if not asked:
        return np.zeros(len(paths))
    words = [_path_words(path) for path in paths]
    spread = Counter(word for found in words for word in found)
    rarity = {word: math.log(1 + len(paths) / count) for word, count in spread.items()}

    def weight(found: frozenset[str]) -> float:
        return sum(map(rarity.__getitem__, found))

    return np.array([weight(shared) / weight(own) if (shared := own & asked) else 0.0 for own in words])


@lru_cache(maxsize=20_000)
def _path_words(path: str) -> frozenset[str]:
    return stems_in_names(path.rpartition(".")[0] or path)


def _fits(path: str, name: str) -> bool:
    return f"/{path}".endswith(f"/{name}")
