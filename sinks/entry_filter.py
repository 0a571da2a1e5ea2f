"""A `Filter` as index terms, and the same test in Python for entries that are not indexed yet."""

from imprint.ports import Filter, Order
from imprint.records import Entry
from imprint.times import micros


def rank(entry: Entry) -> int:
    """Orders by pin, then strength, then time."""
    return (entry.pinned * 16 + entry.strength << 50) + micros(entry.valid_from) // 1000


def sort_key(order: Order, entry: Entry) -> int:
    """Smallest first."""
    return (
        micros(entry.valid_from) * (1 if order == "oldest" else -1) if order != "strongest" else -rank(entry)
    )


def tags(entry: Entry) -> list[str]:
    found = [f"p:{entry.project}", f"s:{entry.session}", f"l:{entry.layer}", f"k:{entry.kind}"]
    found += [f"c:{concept.lower()}" for concept in entry.concepts]
    for path in entry.files:
        found.append(f"f:{path}")
        parts = path.split("/")
        found += [f"e:{'/'.join(parts[at:])}" for at in range(max(len(parts) - 3, 1), len(parts))]
    flags = {"current": entry.valid_to is None, "main": not entry.namespace, "final": entry.final}
    return found + [flag for flag, holds in flags.items() if holds]


def required_tags(wanted: Filter) -> list[list[str]]:
    """An entry needs one tag from each list."""
    about = [f"f:{path}" for path in (*wanted.files, *wanted.file_endings)]
    about += [f"e:{path}" for path in wanted.file_endings] + [f"c:{concept}" for concept in wanted.concepts]
    single = {
        f"p:{wanted.project}": wanted.project,
        f"s:{wanted.session}": wanted.session,
        f"l:{wanted.layer}": wanted.layer,
        "current": wanted.as_of is None,
        "main": wanted.main_agent_only,
        "final": wanted.final_only,
    }
    choices = [[f"k:{kind}" for kind in wanted.kinds], about]
    return [[tag] for tag, needed in single.items() if needed] + [choice for choice in choices if choice]


def passes(entry: Entry, entry_tags: frozenset[str], wanted: Filter, required: list[list[str]]) -> bool:
    if any(map(entry_tags.isdisjoint, required)) or entry.strength < wanted.min_strength:
        return False
    if wanted.not_session and entry.session == wanted.not_session:
        return False
    if wanted.after and entry.valid_from <= wanted.after:
        return False
    moment = wanted.as_of
    return moment is None or (
        entry.valid_from <= moment and (entry.valid_to is None or moment < entry.valid_to)
    )
