"""Which entries: a `Filter`, and the tags by which the index and a shelf both test it."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from imprint.doubts import may_take_back
from imprint.records import DERIVED, Entry
from imprint.times import micros
from imprint.tombstones import can_expire

Order = Literal["newest", "oldest", "strongest"]
PERSONAL = "personal"  # the scope, and the id of the project that holds its entries
PERSONAL_NAME = "@personal"
CITED_LENGTH = 7  # this much of an id or a commit's hash names it
SHOWN_APART = ("rule", "proposal", "fix", "handoff", "checkpoint", "intuition")  # each has its own moment
_RETELLINGS = ("observation", "summary", "profile")
_STATEMENTS = ("prompt", "reply", "decision", "fact", "bug")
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
    concepts: tuple[str, ...] = ()  # any of these, in lower case; the index knows none of a base entry
    min_strength: int = 0
    max_strength: int = 0
    # All of: main (no subagent's, and not rewound), shared (not personal), final, telling, saved, derived,
    # listed (refined, but no session's summary and no proposal), pinned, review, archived, scoped (to paths),
    # reverses (it may take earlier words back), lasting, exchange (a prompt, a closing reply or a
    # commit), commits (a command that does), unjudged (a fix of an earlier release).
    flags: tuple[str, ...] = ()
    every_revision: bool = False
    as_of: datetime | None = None  # valid at that time; without it, the current versions
    after: datetime | None = None
    before: datetime | None = None


def is_telling(entry: Entry) -> bool:
    """Whether the entry could be worth injecting. Tool calls, narration and small talk never are."""
    if entry.kind in SHOWN_APART or entry.rewound:
        return False
    if entry.source == "model" and entry.kind in _RETELLINGS:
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


def tags(entry: Entry) -> list[str]:
    found = [f"p:{entry.project}", f"l:{entry.layer}", f"k:{entry.kind}"]
    for prefix, value in {
        "s:": entry.session,
        "t:": entry.topic,
        "n:": entry.namespace,
        "b:": entry.branch,
    }.items():
        if value:
            found.append(prefix + value)
    for path in entry.files:
        found.append(f"f:{path}")
        parts = path.split("/")
        found += [f"e:{'/'.join(parts[at:])}" for at in range(max(len(parts) - 3, 1), len(parts))]
    if entry.layer != "base":
        found += [f"c:{concept.lower()}" for concept in entry.concepts]
    is_main = not (entry.namespace or entry.rewound)
    is_memory = entry.layer == "refined" and entry.kind != "proposal"
    flags = {
        "current": entry.valid_to is None,
        "main": is_main,
        "shared": entry.project != PERSONAL,
        "final": entry.final,
        "telling": is_telling(entry),
        "saved": is_memory and entry.source not in DERIVED,
        "listed": is_memory and not (entry.source in DERIVED and entry.kind in _RETELLINGS),
        "expires": can_expire(entry),
        "derived": entry.source in DERIVED,
        "reverses": entry.kind in _STATEMENTS and is_main and may_take_back(entry.text),
        "commits": entry.kind == "command" and "git commit" in entry.text[:1300],
        "exchange": is_main and (entry.kind in ("prompt", "commit") or entry.final) and entry.layer == "base",
        "lasting": is_lasting(entry),
        "unjudged": entry.kind == "fix" and not (entry.basis or entry.pinned or entry.source == "save"),
        "pinned": entry.pinned,
        "scoped": entry.paths,
        "review": entry.confidence < SURE_FILING,
        "archived": entry.archived,
    }
    return found + [flag for flag, holds in flags.items() if holds]


def file_tags(path: str, *, by_ending: bool) -> tuple[str, ...]:
    """People name a file by the end of its path, and tools by all of it."""
    return (f"f:{path}", f"e:{path}") if by_ending else (f"f:{path}",)


def required_tags(wanted: Filter) -> list[list[str]]:
    """An entry needs one tag from each list."""
    named = {"s": wanted.session, "l": wanted.layer, "t": wanted.topic, "n": wanted.namespace}
    named["b"] = wanted.branch
    choices = [
        [
            f"p:{project}"
            for project in (wanted.project, *[PERSONAL] * wanted.with_personal)
            if wanted.project
        ],
        *([f"{prefix}:{value}"] for prefix, value in named.items() if value),
        *([flag] for flag in wanted.flags),
        [] if wanted.as_of or wanted.every_revision or "archived" in wanted.flags else ["current"],
        [f"k:{kind}" for kind in wanted.kinds],
        [f"c:{concept}" for concept in wanted.concepts],
        [tag for path in wanted.files for tag in file_tags(path, by_ending=True)],
    ]
    return [choice for choice in choices if choice]


def passes(entry: Entry, entry_tags: frozenset[str], wanted: Filter, required: list[list[str]]) -> bool:
    if any(map(entry_tags.isdisjoint, required)) or entry.strength < wanted.min_strength:
        return False
    if 0 < wanted.max_strength < entry.strength:
        return False
    since, moment = entry.valid_from, wanted.as_of
    if wanted.not_session and entry.session == wanted.not_session:
        return False
    if (wanted.after and since < wanted.after) or (wanted.before and since >= wanted.before):
        return False
    return moment is None or (since <= moment and (entry.valid_to is None or moment < entry.valid_to))
