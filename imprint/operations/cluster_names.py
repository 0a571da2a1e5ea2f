"""A name for a cluster of memories: from its top concepts, or from a model."""

from collections import Counter
from os.path import basename

import trio
from cachetools import LRUCache
from msgspec import Struct

from imprint.core.filters import is_telling
from imprint.core.records import Entry
from imprint.language import prose
from imprint.providers.asking import Ask
from imprint.stages.asking.answers import Title
from imprint.stages.asking.jobs import AS_DATA, numbered, told

_MOST_SHOWN = 12
_SYSTEM = f'Name the subject that these notes share, in two to four words. {AS_DATA}{{"label":""}}'


class ClusterNames:
    """What a model has called each set of memories. An erasure closes the store, and so clears it."""

    def __init__(self) -> None:
        self.known: LRUCache[str, str] = LRUCache(2000)
        self.asking = trio.Lock()


class Named(Struct):
    label: Title


def concept_counts(entries: list[Entry]) -> Counter[str]:
    """Whatever their case, each in its first spelling."""
    spelt: dict[str, str] = {}
    return Counter(spelt.setdefault(name.lower(), name) for entry in entries for name in entry.concepts)


def top_names(members: list[Entry]) -> list[str]:
    """Concepts, or where there are none, files."""
    counts = concept_counts(members) or Counter(basename(path) for entry in members for path in entry.files)
    top = sorted(counts, key=lambda name: (-counts[name], name))[:3]
    return [name for name in top if counts[name] * 4 > counts[top[0]]] or [members[0].title]


def plain_name(members: list[Entry]) -> str:
    return " · ".join(prose.shorten(name, 28) for name in top_names(members))


def question_for(members: list[Entry]) -> Ask | None:
    """A model is never shown what may quote a tool's output."""
    shown = [entry for entry in members if is_telling(entry) and entry.source != "derived"][:_MOST_SHOWN]
    return (
        Ask(_SYSTEM, numbered(told(entry, 160) for entry in shown), Named, len(shown), 400) if shown else None
    )
