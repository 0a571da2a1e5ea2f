"""python -m bench.briefing: fits the model that guesses a task's files, on the real histories.

It prints values for imprint/recall/likely_files.py, and each history's scores with weights fitted without it.
"""

from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from bench import histories
from bench.sandbox import drain, throw_away_home, warm_service
from imprint import Memory
from imprint.core.datadir import DataDir
from imprint.core.filters import Filter
from imprint.core.records import Entry
from imprint.language.queries import real_question
from imprint.language.requests import subject_of
from imprint.recall.likely_files import (
    MATCHED,
    MOST_LIKELY,
    MOST_MATCHES,
    WEIGHTS,
    Task,
    file_signals,
    guessed,
)
from imprint.sinks.live import Live
from imprint.sinks.stores import Stores

_WARM_UP = 10  # sessions
_TURNS = 5
_RIDGE = 3


class Case(NamedTuple):
    signals: np.ndarray  # a row for each candidate
    needed: np.ndarray  # the session's first editing turn changed it
    used: np.ndarray  # the session opened or changed it
    matches: int


def cases(store: Live, project: str) -> Iterator[Case]:
    """Each session's first prompt, with only what had happened before it."""
    catalog, by_session = store.catalogs.load(project), dict[str, list[Entry]]()
    for entry in sorted(store.entries_of(project), key=lambda entry: entry.valid_from):
        by_session.setdefault(entry.session, []).append(entry)
    for entries in list(by_session.values())[_WARM_UP:]:
        prompts = [entry for entry in entries if entry.kind == "prompt"][:_TURNS]
        if not prompts or not subject_of(text := real_question(prompts[0].text)):
            continue
        past = Filter(project=project, before=entries[0].valid_from)
        matches = store.match(text, replace(past, kinds=MATCHED), MOST_MATCHES)
        paths, signals = file_signals(catalog, Task(text, past, matches, prompts[0].branch, prompts[0].files))
        edits = [e for e in entries if e.kind == "edit" and e.turn in {prompt.turn for prompt in prompts}]
        needed = {path for edit in edits if edit.turn == edits[0].turn for path in edit.files}
        used = {path for entry in entries if entry.kind in ("edit", "read") for path in entry.files}
        if paths:
            yield Case(signals, np.isin(paths, list(needed)), np.isin(paths, list(used)), len(matches.found))


def fitted(found: list[Case]) -> np.ndarray:
    """Newton's method. Each task counts alike, however many files it changed."""
    found = [case for case in found if case.needed.any()]
    x, y = np.vstack([case.signals for case in found]), np.concatenate([case.needed for case in found])
    x = np.c_[np.log1p(x), np.ones(len(x))]
    counts = np.concatenate([np.where(case.needed, 3 / case.needed.sum(), 1) for case in found])
    weights, ridge = np.r_[np.zeros(len(WEIGHTS)), -4.0], np.diag([_RIDGE] * len(WEIGHTS) + [0])
    for _ in range(20):
        chance = 1 / (1 + np.exp(-x @ weights))
        curvature = (x * (counts * chance * (1 - chance))[:, None]).T @ x + ridge
        weights -= np.linalg.solve(curvature, x.T @ (counts * (chance - y)) + ridge @ weights).clip(-1, 1)
    return weights


def scored(found: list[Case], weights: np.ndarray) -> str:
    shares, used = [], []
    for case in found:
        named = guessed(case.signals, weights, case.matches)[:MOST_LIKELY]
        shares += [case.needed[named].sum() / case.needed.sum()] if case.needed.any() else []
        used += case.used[named].tolist()
    return f"{mean(shares):.1%} | {mean(used):.1%} | {len(used) / len(found):.1f}"


def _imported(name: str, home: Path) -> list[Case]:
    histories.unpack(name, repo := home / name, folder := home / f"{name}-transcripts")
    with warm_service(data := home / f"{repo.name}-store", embed=False) as client, Memory(data) as memory:
        memory.ingest(folder, project=repo)
        drain(client)
    store = Stores(DataDir(data), rebuild=False).live
    return [case for project in store.projects for case in cases(store, project)]


def main() -> None:
    with throw_away_home() as home:
        found = {name: _imported(name, home) for name in histories.NAMES}
    print("| Left out of the fit | Changed files named | Named files used | Files named |\n|---|--:|--:|--:|")
    for name, own in found.items():
        others = [case for other in found if other != name for case in found[other]]
        print(f"| {name} | {scored(own, fitted(others))} |")
    weights = fitted([case for own in found.values() for case in own]).round(2).tolist()
    print(dict(zip([*WEIGHTS, "BIAS"], weights, strict=True)))


if __name__ == "__main__":
    main()
