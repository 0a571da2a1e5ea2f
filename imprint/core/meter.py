"""Counts for one stage, and the health that they add up to."""

import time
from collections import deque
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any

import structlog
import trio

from imprint import api

log = structlog.get_logger()

_BACKLOG_EVENTS = 50
_IDLE_AFTER = timedelta(minutes=30)
_STUCK_SECONDS = 120
_RATE_SECONDS = 5


@dataclass
class Meter:
    name: str
    done: int = 0
    failed: int = 0
    problem: str = ""  # why the stage cannot go on; a single bad event is no problem
    inboxes: list[trio.MemoryReceiveChannel[Any]] = field(default_factory=list)
    feeds: list[str] = field(default_factory=list)  # the stages that its results go to
    _busy_since: dict[object, float] = field(default_factory=dict)
    _readings: deque[tuple[float, int]] = field(default_factory=lambda: deque([(time.monotonic(), 0)]))

    def __enter__(self) -> None:
        """Time a piece of work, so that a stage that hangs shows as stalled."""
        self._busy_since[trio.lowlevel.current_task()] = trio.current_time()

    def __exit__(self, *_: object) -> None:
        del self._busy_since[trio.lowlevel.current_task()]

    def report(self, problem: str) -> None:
        """Set the problem, or clear it with an empty one. Only changes are logged."""
        if problem != self.problem:
            log.warning("stage stalled" if problem else "stage recovered", stage=self.name, cause=problem)
        self.problem = problem

    def trouble(self) -> str:
        stuck = any(trio.current_time() - since > _STUCK_SECONDS for since in self._busy_since.values())
        problem = self.problem or (f"no progress for {_STUCK_SECONDS} s" if stuck else "")
        return problem and f"{self.name}: {problem}"

    def reading(self) -> api.Stage:
        channels = [inbox.statistics() for inbox in self.inboxes]
        return api.Stage(
            name=self.name,
            queued=sum(channel.current_buffer_used for channel in channels),
            capacity=sum(int(channel.max_buffer_size) for channel in channels),
            done=self.done,
            failed=self.failed,
            rate=self._rate(),
            blocked=any(channel.tasks_waiting_send for channel in channels),
            problem=self.problem,
            feeds=self.feeds,
        )

    def _rate(self) -> float:
        """Since the last reading that is five seconds old, so that nothing is sampled while nobody looks."""
        now, readings = time.monotonic(), self._readings
        while len(readings) > 1 and now - readings[1][0] >= _RATE_SECONDS:
            readings.popleft()
        if now - readings[-1][0] >= 0.5:
            readings.append((now, self.done))
        since, done = readings[0]
        return round((self.done - done) / max(now - since, 1), 2)


def joined(*columns: Meter | list[Meter]) -> list[Meter]:
    """Note that each column of a diagram feeds the next. Returns all their meters."""
    lists = [column if isinstance(column, list) else [column] for column in columns]
    for before, after in pairwise(lists):
        for meter in before:
            meter.feeds += [fed.name for fed in after]
    return [meter for column in lists for meter in column]


def health(is_stalled: bool, waiting: int, last_capture: datetime, now: datetime) -> str:
    if is_stalled:
        return "stalled"
    if waiting > _BACKLOG_EVENTS:
        return "backlog"
    return "idle" if now - last_capture > _IDLE_AFTER else "healthy"
