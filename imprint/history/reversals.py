"""Which choices and diagnoses a later message has taken back. It goes by cue words, and doubt means no."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import takewhile
from typing import NamedTuple
from weakref import WeakKeyDictionary

from imprint.core.filters import Filter
from imprint.core.ports import Store
from imprint.core.records import Entry
from imprint.language import prose
from imprint.language.retractions import READ, Claims, Retraction, claims, ends_a_choice, retractions

_MOST_KEPT = 300
_SAME_HUNT = timedelta(days=3)  # later than this, "it is not the cache" is about another bug
_NOTES = ("decision", "fact", "bug", "learning", "observation", "memory")
_CAN_BE_OVERTURNED = ("prompt", "reply", "summary", *_NOTES)


class Reversal(NamedTuple):
    entry: Entry
    retraction: Retraction
    recanted: str = ""  # the id of a diagnosis that it only points at

    @property
    def sentence(self) -> str:
        return self.retraction.sentence


class Reversals:
    """Those of one project, the newest first."""

    def __init__(self, found: list[Reversal]) -> None:
        self._found = found

    def of(self, entry: Entry) -> Reversal | None:
        if not self._found or entry.pinned or entry.kind not in _CAN_BE_OVERTURNED:
            return None
        claimed = claims(entry.text[:READ], entry.kind == "decision")
        later = takewhile(lambda one: one.entry.valid_from > entry.valid_from, self._found)
        return next((one for one in later if _overturns(one, entry, claimed)), None) if any(claimed) else None


_known: WeakKeyDictionary[Store, dict[str, tuple[object, Reversals]]] = WeakKeyDictionary()


def reversals_in(store: Store, project: str) -> Reversals:
    wanted = Filter(project=project, flags=("reverses",))
    if not (newest := store.select(wanted, "newest", 1)):
        return Reversals([])
    known, state = _known.setdefault(store, {}), (newest[0].version, store.count(wanted))
    if project not in known or known[project][0] != state:
        entries = store.select(wanted, "newest", _MOST_KEPT)
        known[project] = state, Reversals([one for entry in entries for one in _read(store, entry)])
    return known[project][1]


def _read(store: Store, entry: Entry) -> Iterator[Reversal]:
    for retraction in retractions(entry.text[:READ]):
        if not retraction.recants:
            yield Reversal(entry, retraction)
        elif entry.session:
            said = Filter(session=entry.session, kinds=("reply",), flags=("main",), before=entry.valid_from)
            diagnoses = [reply for reply in store.select(said, "newest", 3) if prose.insight(reply.text) == 3]
            yield from (Reversal(entry, retraction, diagnosis.id) for diagnosis in diagnoses[:1])


def _overturns(one: Reversal, entry: Entry, claimed: Claims) -> bool:
    if ruled_out := one.retraction.ruled_out:
        recent = one.entry.valid_from - entry.valid_from < _SAME_HUNT and len(ruled_out) > 1
        return (recent or one.entry.session == entry.session) and any(ruled_out <= c for c in claimed.causes)
    return one.recanted == entry.id or ends_a_choice(one.retraction, claimed)
