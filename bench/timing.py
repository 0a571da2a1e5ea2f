"""Timing several things in turns, so that a busy moment falls on all alike."""

import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any

# Given the round's number, it prepares a run, which alone is timed.
Case = Callable[[int], Callable[[], Any]]


def in_turns(cases: Mapping[str, Case], rounds: Iterable[int]) -> dict[str, list[float]]:
    """Milliseconds, for each case."""
    taken: dict[str, list[float]] = {name: [] for name in cases}
    for number in rounds:
        for name, prepare in cases.items():
            run, started = prepare(number), time.perf_counter()
            run()
            taken[name].append(1000 * (time.perf_counter() - started))
    return taken
