"""A teammate's rule is an offer: a proposal that stays on this machine, and touches no rule of the user's.

Its `origin` is the rule's id in the shared store, and its `last_seen` is when its author last changed that.
"""

from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from imprint.core import times
from imprint.core.records import Entry, Record, digest
from imprint.history.changes import Changes
from imprint.history.revisions import archived, restored
from imprint.language import prose
from imprint.language.stance import say_the_same
from imprint.language.stated import LIKELY
from imprint.rules.from_turns import FORCES
from imprint.rules.weighing import OFFERED, live, strength_of

_WITHDRAWN = "retracted"


def is_order(record: Record) -> bool:
    return isinstance(record, Entry) and record.kind in ("rule", "proposal")


def was_offered(revisions: Sequence[Record]) -> bool:
    """However the user has settled it since."""
    return any(isinstance(one, Entry) and one.basis == OFFERED for one in revisions)


def offers_of(changes: Changes, project: str, rule_id: str) -> list[Entry]:
    return changes.find(digest("origin", project, rule_id))


def offer_of(rule: Entry, time: datetime) -> Entry:
    """Each author's each wording is one offer, so that new words are asked about anew."""
    offer = Entry(
        id=digest("offer", rule.project, rule.id, rule.author, rule.text, *rule.paths),
        kind="proposal",
        layer="refined",
        source="save",
        basis=OFFERED,
        origin=rule.id,
        title=prose.shorten(rule.text, 100),
        strength=strength_of("proposal"),
        force=FORCES[LIKELY],
        last_seen=time,
        **{name: getattr(rule, name) for name in ("text", "paths", "project", "valid_from", "author")},
    )
    return offer if rule.kind == "rule" and not rule.archived else _withdrawn(offer, time)


def keep_offer(changes: Changes, rule: Entry, time: datetime) -> None:
    """What its author made of it at that time. What the user has settled stays so."""
    new, known = offer_of(rule, time), offers_of(changes, rule.project, rule.id)
    theirs = [offer for offer in known if offer.author == rule.author and offer.basis == OFFERED]
    if any(o.last_seen and time <= o.last_seen and not times.is_ahead(o.last_seen) for o in theirs):
        return
    for offer in (offer for offer in theirs if offer.archived in ("", _WITHDRAWN)):
        stands = not new.archived and (offer.text, offer.paths) == (new.text, new.paths)
        changes.put(replace(restored(offer) if stands else _withdrawn(offer, time), last_seen=time))
    is_known = any((offer.text, offer.paths) == (new.text, new.paths) for offer in theirs)
    if is_order(rule) and not (is_known or changes.find(new.id) or changes.store.tombstones.covers(new)):
        changes.put(unless_it_stands(changes, new))


def unless_it_stands(changes: Changes, offer: Entry) -> Entry:
    """Nobody need be asked about a rule that they have."""
    for rule in live(changes, offer.project, "rule") if not offer.archived else ():
        is_same = rule.text == offer.text or say_the_same(rule.text, offer.text)
        if is_same and rule.paths == offer.paths and rule.source != "file" and not rule.author:
            return archived(offer, "superseded", f"by {rule.id}", offer.valid_from)
    return offer


def _withdrawn(offer: Entry, time: datetime) -> Entry:
    return offer if offer.archived else archived(offer, _WITHDRAWN, "its author changed or ended it", time)
