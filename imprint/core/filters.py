"""Which entries: a `Filter`, and what makes an entry worth telling."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from imprint.core.records import Entry
from imprint.core.times import micros

Order = Literal["newest", "oldest", "strongest"]
PERSONAL = "personal"  # the scope, and the id of the project that holds its entries
PERSONAL_NAME = "@personal"
CITED_LENGTH = 7  # this much of an id or a commit's hash names it
SHOWN_APART = ("rule", "proposal", "fix", "handoff", "checkpoint", "intuition")  # each has its own moment
RETELLINGS = ("observation", "summary", "profile")
SURE_FILING = 0.6  # with less confidence, an entry waits for review


class Filter(Struct, frozen=True, kw_only=True):
    """An empty field allows everything."""

    project: str = ""
    with_personal: bool = False  # the user's own entries too, beside the project's
    session: str = ""
    not_session: str = ""
    layer: str = ""
    topic: str = ""
    namespace: str = ""
    branch: str = ""
    kinds: tuple[str, ...] = ()
    files: tuple[str, ...] = ()  # any of these, by whole path or by its last parts
    concepts: tuple[str, ...] = ()  # any of these, in lower case
    min_strength: int = 0
    max_strength: int = 0
    # All of: main (no subagent's, and not rewound), shared (not personal), final, telling, saved, derived,
    # listed (refined, but no session's summary and no proposal), pinned, review, archived, scoped (to paths),
    # reverses (it may take earlier words back), lasting, exchange (a prompt, a closing reply or a
    # commit), commits (a command that does), unjudged (a fix of an earlier release), typed (the user's own
    # prompt to a coding agent).
    flags: tuple[str, ...] = ()
    every_revision: bool = False
    as_of: datetime | None = None  # valid at that time; without it, the current versions
    after: datetime | None = None
    before: datetime | None = None


def is_telling(entry: Entry) -> bool:
    """Whether the entry could be worth injecting. Tool calls, narration and small talk never are."""
    if entry.kind in SHOWN_APART or entry.rewound:
        return False
    if entry.source == "model" and entry.kind in RETELLINGS:
        return False
    if entry.source == "derived":  # it quotes what is telling itself, or a tool's output
        return entry.category == "changed_together"
    if entry.layer != "base" or entry.kind in ("commit", "note"):
        return True
    return entry.kind in ("prompt", "reply") and entry.strength >= (5 if entry.final else 7)


def is_lasting(entry: Entry) -> bool:
    """Whether somebody wrote it to stand alone: a save, a note, a finding of the agent's or of a model's."""
    return is_telling(entry) and entry.source != "derived" and (entry.layer != "base" or entry.kind == "note")


def rank(entry: Entry) -> int:
    """Orders by pin, then strength, then time."""
    return (entry.pinned * 16 + entry.strength << 56) + micros(entry.valid_from)


def sort_key(order: Order, entry: Entry) -> int:
    """Smallest first."""
    if order == "strongest":
        return -rank(entry)
    return micros(entry.valid_from) * (1 if order == "oldest" else -1)
