"""What each agent's context window already holds, so that nothing is injected into it twice."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from cachetools import LRUCache

from imprint.core.ports import Store
from imprint.core.records import Entry

_MOST_WINDOWS = 1024


@dataclass
class Window:
    session: str = ""
    namespace: str = ""
    since: datetime | None = None  # the session's last compaction
    started: datetime | None = None  # when it last got the start-up context
    injected: set[str] = field(default_factory=set)
    passed: set[str] = field(default_factory=set)  # rules for some paths that are not to be told, by origin
    started_in: str = ""  # the folder, which decides what rule files the agent loads
    at_the_start: Mapping[str, int] = field(default_factory=dict)  # how much of each kind it was told
    subjects: set[str] = field(default_factory=set)  # the stems of its prompts, even with capture off
    at_hand: frozenset[str] = frozenset()  # those of the latest prompt that had any
    was_prompted: bool = False
    pointed: set[str] = field(default_factory=set)  # files that the start or a task's briefing named
    findings: int = 0  # from plain history, that touched files have brought
    answered: set[int] = field(default_factory=set)  # look-ups by file that would bring nothing more
    asked_in_vain: tuple[str, tuple[str, ...]] | None = None  # a call and its files, so its end need not ask

    def holds(self, entry: Entry) -> bool:
        if entry.id in self.injected:
            return True
        its_own = self.session and entry.session == self.session and entry.namespace == self.namespace
        said_there = bool(its_own) and entry.source != "save"
        return said_there and (self.since is None or entry.valid_from > self.since)


class Windows:
    def __init__(self) -> None:
        self._windows = LRUCache[tuple[str, str], Window](_MOST_WINDOWS)

    def of(self, store: Store, session: str, namespace: str, *, fresh: bool = False) -> Window:
        if not session:
            return Window()
        known = store.sessions.get(session)
        compacted = known.compacted if known and not namespace else None
        window = self._windows.get((session, namespace))
        if window is None or fresh:
            window = self._windows[session, namespace] = Window(session, namespace)
            for earlier in [] if fresh else store.injections(session):  # from before the service last started
                if earlier.namespace == namespace and (compacted is None or earlier.time >= compacted):
                    window.started = earlier.time if earlier.trigger == "SessionStart" else window.started
                    window.injected.update(earlier.entries)
                    window.pointed.update(earlier.pointed)
        window.since = compacted
        return window
