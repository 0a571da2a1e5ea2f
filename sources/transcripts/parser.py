"""What the agents' readers share: context, open calls, counts and the point to resume from."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from imprint.core.events import Event
from imprint.core.records import turn_mark
from imprint.core.times import real_now
from imprint.sources.agents.boilerplate import (
    HEADLESS_ENTRYPOINTS,
    prompt_text,
    steers_client,
    without_wrapped,
)
from imprint.sources.json_input.lenient import Json

Audience = Literal["terminal", "headless", ""]  # empty for an app, or where it is not known
LEFT_TO_TRANSCRIPT = "left_to_transcript"  # a payload's flag: its call has no id that the transcript shares
_MOST_OPEN_CALLS = 256
_MOST_REWOUND = 40  # turns; each is in every cursor
_CLOCK_SKEW = timedelta(seconds=5)


@dataclass
class Found:
    """Counts of what the input holds, whether or not it is stored."""

    prompts: int = 0
    tool_calls: int = 0
    failed_tool_calls: int = 0
    sessions: set[str] = field(default_factory=set)


class Mark(NamedTuple):
    """A line's offset, and the context needed to parse on from it."""

    offset: int
    context: dict[str, str]


class OpenCall(NamedTuple):
    name: str
    event: Event | None  # None for a call that is counted but not recorded
    mark: Mark


class Parser(ABC):
    """Turns records into events. Only `context` is ever saved, so it holds ids and paths and no text."""

    agent: str  # its name in `AGENTS`

    def __init__(self, path: Path, context: dict[str, str], time: datetime, found: Found) -> None:
        self.path = path
        self.context = context | {"agent": self.agent}
        self.time = time
        self._latest = real_now() + _CLOCK_SKEW  # a line from the future would be the newest for good
        self.found = found
        self.here = Mark(0, self.context)
        self.open_calls: dict[str, OpenCall] = {}
        self.last_reply: tuple[Event, Mark] | None = None  # it closes the turn unless work follows
        self.events: list[Event] = []

    @staticmethod
    @abstractmethod
    def recognises(record: Json) -> bool:
        """Whether this agent wrote the line."""

    @abstractmethod
    def read(self, record: Json) -> None:
        """Append the record's events to `events`."""

    @staticmethod
    def hook_payload(payload: Json, time: datetime) -> Json:
        """As Claude Code would have sent it. The hook has its common name already."""
        return payload

    @staticmethod
    def audience(payload: Json, entrypoint: str) -> Audience:
        """Of a payload from `hook_payload`. The entrypoint is Claude Code's, and others can inherit it."""
        return "terminal" if entrypoint == "cli" else "headless" if entrypoint in HEADLESS_ENTRYPOINTS else ""

    def feed(self, record: Json, offset: int) -> list[Event]:
        self.here = Mark(offset, self.context)
        self.events = []
        self._note_time(record.get("timestamp"))
        self.read(record)
        return [replace(e, answered=self.time) if e.call and e.call.output else e for e in self.events]

    def held_marks(self) -> list[Mark]:
        marks = [call.mark for call in self.open_calls.values()]
        return [*marks, self.last_reply[1]] if self.last_reply else marks

    def resume_point(self, end: int) -> Mark:
        return min(self.held_marks(), key=lambda mark: mark.offset, default=Mark(end, self.context))

    def settle(self) -> list[Event]:
        """What the open turn amounts to if nothing more is written. A later result amends these entries."""
        unfinished = [call.event for call in self.open_calls.values() if call.event]
        return [*unfinished, replace(self.last_reply[0], final=True)] if self.last_reply else unfinished

    def finish(self) -> list[Event]:
        """Every event still held back, for a file that has gone quiet."""
        self.events = []
        self.end_turn()
        return self.events

    def end_turn(self) -> None:
        self.events += self.settle()
        self.open_calls.clear()
        self.last_reply = None

    def learn(self, **values: Any) -> None:
        for name, value in values.items():
            if value and value != self.context.get(name) and isinstance(value, str):
                self.context = self.context | {name: value}  # a copy, since marks hold the old one

    def base(self, namespace: str = "") -> Event:
        known = self.context.get
        self.found.sessions.add(known("session", ""))
        return Event(
            kind="touch",
            source="transcript",
            time=min(self.time, self._latest),
            agent=self.agent,
            session=known("session", ""),
            namespace=namespace or known("namespace", ""),
            turn=known("turn", ""),
            cwd=known("cwd", ""),
            branch=known("branch", ""),
            remote=known("remote", ""),
        )

    def prompt(self, raw: str, position: str, *, automated: bool = False) -> None:
        if text := prompt_text(raw):
            self.found.prompts += not automated
            event = replace(self.base(), kind="prompt", position=position, text=text, automated=automated)
            if not steers_client(text):
                self.events.append(event)

    def answer(self, call_id: str, said: Iterable[str], offered: Collection[str] = ()) -> None:
        """To a question tool. An option's words are the agent's, so a wordy one is kept as a quotation."""
        text = "\n".join(filter(None, said))
        if wordy := sorted((option for option in offered if " " in option), key=len, reverse=True):
            text = re.sub("|".join(map(re.escape, wordy)), "“\\g<0>”", text)
        if text := prompt_text(text):
            self.events.append(replace(self.base(), kind="prompt", position=call_id, text=text))

    @property
    def turns(self) -> list[str]:
        """The latest that a rewind could take back. Each is its own mark, and then what it followed."""
        return self.context.get("turns", "").split()

    def begin_turn(self, follows: str = "") -> None:
        mark = turn_mark(self.context.get("turn", ""))
        if not any(known.startswith(mark) for known in self.turns):
            self.learn(turns=" ".join([*self.turns, mark + follows][-_MOST_REWOUND:]))

    def rewind(self, count: int) -> None:
        turns = self.turns
        kept = turns[: max(len(turns) - count, 0)]
        self.context = self.context | {"turns": " ".join(kept)}
        marks = tuple(known[: len(turn_mark(""))] for known in turns[len(kept) :])
        self.events.append(replace(self.base(), kind="rewind", turns=marks))

    def reply(self, base: Event, raw: str, position: str, final: bool | None) -> None:
        """`final` is None where the record does not say whether it closes the turn."""
        if text := without_wrapped(raw).strip():
            position = base.session if base.namespace else position
            event = replace(base, kind="reply", position=position, text=text, final=bool(final))
            self.events.append(event)
            self.last_reply = (event, self.here) if final is None else None

    def open_call(self, call_id: str, name: str, event: Event | None) -> None:
        self.last_reply = None
        self.found.tool_calls += call_id not in self.open_calls
        self.open_calls[call_id] = OpenCall(name, event, self.here)
        if len(self.open_calls) > _MOST_OPEN_CALLS:
            oldest = self.open_calls.pop(next(iter(self.open_calls)))
            self.events += filter(None, [oldest.event])

    def _note_time(self, stamp: Any) -> None:
        if isinstance(stamp, str):
            try:
                self.time = datetime.fromisoformat(stamp).astimezone(UTC)
            except (ValueError, OverflowError, OSError):
                return  # the previous record's time is the best guess
