"""Keeping a rule or a proposal, and what a new rule or decision overturns or contradicts."""

from datetime import datetime
from typing import Any

from msgspec.structs import replace

from imprint.core import times
from imprint.core.filters import Filter
from imprint.core.records import Conflict, Entry, digest, losses_id, new_rules_id, words_mark
from imprint.history.changes import Changes
from imprint.history.revisions import archived
from imprint.language import prose
from imprint.language.stance import answer_one_question, opposition, say_the_same

RULE_STRENGTH = 9
_PROPOSAL_STRENGTH = 4
_MOST_COMPARED = 500
_MOST_UNSHOWN = 50
_INHERITED = ("project", "valid_from", "source", "agent", "session")
MOST_SOURCES = 40
OFFERED = "offered"  # the basis of a proposal that is a teammate's rule
LAPSED = ("orphaned", "retracted")  # nobody judged it; its evidence went


def rule_from(source: Entry, text: str, kind: str = "rule", /, **fields: Any) -> Entry:
    """A proposal has the id of the rule that it would become."""
    origin = fields.pop("origin", "") or words_mark("", text.rstrip(".!"))
    inherited: dict[str, Any] = {name: getattr(source, name) for name in _INHERITED}
    inherited |= {"strength": strength_of(kind), "sources": (source.id,)}
    return Entry(
        id=digest("rule", source.project, origin),
        kind=kind,
        layer="refined",
        title=prose.shorten(text, 100),
        text=text,
        origin=origin,
        **inherited | fields,
    )


def strength_of(kind: str) -> int:
    return RULE_STRENGTH if kind == "rule" else _PROPOSAL_STRENGTH


def keep(changes: Changes, said: Entry, known: Entry | None = None) -> None:
    """`known` is what it is another wording of, if its words do not show that."""
    known = known or changes.known(said) or _twin(changes, said)
    is_reversed = known and known.origin == said.origin and opposition(known.text, said.text)
    if known and (known.basis == OFFERED or (known.source == "save" and is_reversed)):
        # Their id is a teammate's rule's, or the user has edited these words into their opposite.
        origin = digest(said.origin, str(known.revision))
        said = replace(said, id=digest("rule", said.project, origin), origin=origin)
        known = changes.known(said)
    if known is None:
        admit(changes, changes.put(said))
        return
    is_later = said.valid_from > (known.valid_to or known.valid_from) or _is_misdated(known, said)
    is_promoted = (said.kind, known.kind) == ("rule", "proposal")
    if known.archived:
        # What the user dropped returns only when they state it anew.
        if known.archived in LAPSED or (is_later and said.kind == "rule"):
            admit(changes, changes.revise(known, said))
    elif is_promoted:
        admit(changes, changes.revise(known, _with_evidence(changes, said, known)))
    elif not set(said.sources) <= set(known.sources):
        again = replace(_with_evidence(changes, known, said), seen=known.seen + 1)
        last = said.valid_from if _is_misdated(known, said) else max(last_said(known), said.valid_from)
        weigh(changes, changes.put(replace(again, last_seen=last)))


def admit(changes: Changes, new: Entry) -> None:
    """For what comes from a session, where the user may not notice that it did."""
    weigh(changes, new)
    if new.kind == "rule" and new.source != "file":
        announce_new(changes, new)


def weigh(changes: Changes, new: Entry) -> None:
    """Of two clearly opposite rules that were said, the later holds. The user settles the other cases."""
    if new.kind == "rule" and new.source != "file":
        for settled in (p for p in live(changes, new.project, "proposal") if say_the_same(p.text, new.text)):
            changes.put(archived(settled, "superseded", f"by {new.id}", new.valid_from))
    for other in live(changes, new.project, new.kind) if new.kind != "proposal" else ():
        if other.id == new.id or (new.source == "file" and other.sources == new.sources):
            continue
        old, later = (other, new) if _is_misdated(other, new) else sorted([other, new], key=last_said)
        how = at_odds(old, later)
        may_yield = new.kind == "rule" and "file" not in (old.source, later.source) and not old.pinned
        if how == "reverses" and may_yield:
            if old.sources != later.sources or not old.sources:
                changes.put(archived(old, "superseded", f"by {later.id}", last_said(later), later.session))
                announce(changes, old)
        elif how:
            found = conflict_between(old, later)
            known = changes.store.conflicts.get(found.id)
            # A side that lost and is back has a newer revision. A mere repeat of one that stands has none.
            if known is None or (known.state == "resolved" and new.valid_from > known.created):
                changes.keep(found)


def announce(changes: Changes, lost: Entry) -> None:
    trail = losses_id(lost.project)
    changes.set_waiting(trail, [*changes.waiting(trail), lost.id])


def announce_new(changes: Changes, rule: Entry) -> None:
    trail = new_rules_id(rule.project)
    changes.set_waiting(trail, [*changes.waiting(trail)[-_MOST_UNSHOWN:], rule.id])


def at_odds(old: Entry, later: Entry) -> str:
    """A rule for some paths is an exception to the others, and no contradiction."""
    if old.paths != later.paths:
        return ""
    is_rival = old.kind == "decision" and (
        _share_a_title(old, later) or answer_one_question(old.text, later.text)
    )
    return opposition(old.text, later.text) or ("doubtful" if is_rival else "")


def conflict_between(old: Entry, later: Entry, summary: str = "") -> Conflict:
    sides = (f'"{prose.shorten(entry.text, 110)}" ({entry.id[:8]})' for entry in (old, later))
    return Conflict(
        id=digest("conflict", *sorted([old.id, later.id])),
        project=later.project,
        kind=old.kind if old.kind == later.kind and old.kind in ("rule", "decision") else "state",
        sides=(old.id, later.id),
        summary=summary or " against ".join(sides),
        created=last_said(later),
    )


def citing(changes: Changes, entry: Entry, sources: list[str]) -> Entry:
    """With these prompts behind it. Each session that is new to it counts."""
    prompts = [found for source in dict.fromkeys(sources) for found in changes.find(source)]
    kept = tuple(prompt.id for prompt in prompts)[-MOST_SOURCES:]
    sessions = {prompt.session for prompt in prompts}
    new = sessions - {prompt.session for prompt in prompts if prompt.id in entry.sources}
    return replace(entry, sources=kept, sessions=min(entry.sessions, len(sessions - new)) + len(new))


def live(changes: Changes, project: str, kind: str) -> list[Entry]:
    return changes.select(Filter(project=project, kinds=(kind,), layer="refined"), _MOST_COMPARED)


def closed(changes: Changes, project: str) -> list[Entry]:
    wanted = Filter(project=project, kinds=("rule", "proposal"), flags=("archived",))
    return changes.select(wanted, _MOST_COMPARED)


def rules_and_proposals(changes: Changes, project: str) -> list[Entry]:
    """The archived ones too."""
    return [*live(changes, project, "rule"), *live(changes, project, "proposal"), *closed(changes, project)]


def last_said(entry: Entry) -> datetime:
    return entry.last_seen or entry.valid_from


def _twin(changes: Changes, said: Entry) -> Entry | None:
    known = rules_and_proposals(changes, said.project)
    others = (one for one in known if one.source != "file" and one.basis != OFFERED and not one.paths)
    return next((other for other in others if say_the_same(other.text, said.text)), None)


def _with_evidence(changes: Changes, entry: Entry, other: Entry) -> Entry:
    if entry.source == "save":  # it must not go with a prompt that is erased
        return entry
    both = citing(changes, entry, [*other.sources, *entry.sources])
    counts = entry.sessions, other.sessions
    return replace(both, sessions=max(min(both.sessions, sum(counts)), *counts))


def _share_a_title(old: Entry, later: Entry) -> bool:
    is_given = old.title.rstrip("…").lower() not in old.text.lower()
    return is_given and old.title.lower() == later.title.lower() and old.text != later.text


def _is_misdated(known: Entry, new: Entry) -> bool:
    """What a clock that was ahead dated must not outrank what is said now."""
    return (
        times.is_ahead(known.valid_to or last_said(known))
        and new.source in ("hook", "save")
        and not times.is_ahead(new.valid_from)
    )
