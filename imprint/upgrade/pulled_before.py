"""Teammates' rules and pins that release 0.1 took in as the user's own, as they arrive today."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from msgspec.structs import replace

from imprint.core import times
from imprint.core.filters import Filter
from imprint.core.ports import Store
from imprint.core.records import Entry, Line, Record, Stamp, Trail, digest
from imprint.history.changes import Changes
from imprint.history.revisions import restored
from imprint.rules.offers import is_order, offer_of, unless_it_stands
from imprint.rules.weighing import OFFERED, closed, weigh
from imprint.sync.convergence import content_of

_MOST = 10_000
_PINS_JUDGED = Trail(id=digest("teammates' pins"), waiting=("judged",))


class OwnWrites:
    """What was written to these entries on this machine. What was pulled has its stamp beside it."""

    def __init__(self, journal: Iterable[Line], ids: Collection[str]) -> None:
        self.wordings: defaultdict[str, list[Entry]] = defaultdict(list)
        self.pins: set[str] = set()
        pinned: dict[str, bool] = {}
        for line in journal:
            pulled = {record.id for record in line.put if isinstance(record, Stamp)}
            for entry in (r for r in line.put if isinstance(r, Entry) and r.id in ids and r.is_latest):
                if entry.id not in pulled and not entry.author:
                    self.wordings[entry.id].append(entry)
                if entry.id not in pulled and entry.pinned and not pinned.get(entry.id):
                    self.pins.add(entry.id)
                pinned[entry.id] = entry.pinned


def pulled_before(store: Store) -> list[Entry]:
    wanted = [Filter(kinds=("rule", "proposal"), flags=flags) for flags in ((), ("archived",))]
    wanted += [Filter(flags=("pinned",))] if _PINS_JUDGED.id not in store.trails else []
    found = {entry.id: entry for one in wanted for entry in store.select(one, "oldest", _MOST)}
    return [entry for entry in found.values() if entry.author and entry.basis != OFFERED]


def as_they_arrive_today(store: Store, own: OwnWrites, chosen_name: str) -> list[Record]:
    changes, stamps, found = Changes(store), list[Stamp](), pulled_before(store)
    for entry in found:
        said_here = [one for one in own.wordings[entry.id] if one.kind == "rule"]
        if entry.author == chosen_name or (is_order(entry) and any(w.text == entry.text for w in said_here)):
            changes.put(replace(entry, author=""))
        elif is_order(entry):
            _offer(changes, entry, said_here)
        elif entry.id not in own.pins:
            unpinned = changes.put(replace(entry, pinned=False))
            held, stamp = store.versions(entry.id), store.stamps.get(entry.id)
            if stamp and stamp.content == content_of(held):  # so that it is not pushed as a change
                stamps.append(replace(stamp, content=content_of([*held[:-1], unpinned])))
    offers = {now.id for entry in found for now in changes.find(entry.id) if now.basis == OFFERED}
    _undo_what_they_did(changes, offers, {entry.project for entry in found})
    return [*changes.records(), *stamps, _PINS_JUDGED]


def _offer(changes: Changes, rule: Entry, said_here: list[Entry]) -> None:
    offer = unless_it_stands(changes, offer_of(rule, rule.valid_from))
    if said_here and not rule.archived:  # the teammate has reworded the user's rule
        changes.revise(rule, replace(said_here[-1], project=rule.project, valid_from=times.now()))
        changes.put(offer)
    else:
        changes.put(replace(offer, id=rule.id, revision=rule.revision))


def _undo_what_they_did(changes: Changes, offers: set[str], projects: set[str]) -> None:
    for lost in (rule for project in projects for rule in closed(changes, project) if rule.kind == "rule"):
        if lost.archived == "superseded" and lost.reason.removeprefix("by ") in offers:
            weigh(changes, changes.put(restored(lost)))
    for conflict in list(changes.store.conflicts.values()):
        if conflict.state != "resolved" and not offers.isdisjoint(conflict.sides):
            changes.keep(replace(conflict, state="resolved", resolution="One side is a teammate's rule."))
