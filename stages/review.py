"""Review: each new memory is held, once, against the related memories and intuitions."""

from typing import Annotated

from msgspec import Struct

from imprint.core.records import Entry
from imprint.core.refining import Subject
from imprint.history.changes import Changes
from imprint.language.words import subject_words
from imprint.providers.asking import Ask
from imprint.rules.weighing import conflict_between
from imprint.stages.asking.answers import Cited, Words, hint
from imprint.stages.asking.jobs import AS_DATA, Job, ModelTask, numbered, told
from imprint.stages.intuit import intuitions_of, memories, reinforce, weaken

_LEAST_STRENGTH = 5
_MOST_CANDIDATES = 40
_MOST_COMPARED = 300
_BATCH = 12
_MOST_CONFLICTS = 2
_SHARED_WORDS = 3
_SYSTEM = (
    "Compare each new memory of a project with the other lines. Report a pair that cannot both be true as "
    "contradicts; a stated exception, or more detail, is no contradiction. Report a new memory that is fresh "
    f'evidence for an intuition as supports. Mostly there is nothing to report. {AS_DATA}{{"verdicts":'
    '[{"sources":[two line numbers],"verdict":"contradicts|supports","reason":""}]}'
)


class _Verdict(Cited, frozen=True, kw_only=True):
    verdict: Annotated[str, hint(enum=["contradicts", "supports"])]
    reason: Words


class _Answer(Struct):
    verdicts: Annotated[list[_Verdict], hint(maxItems=3)]


def _candidates(subject: Subject) -> list[Entry]:
    return memories(subject.store, subject.project, _LEAST_STRENGTH, _MOST_CANDIDATES)


def _job(subject: Subject, waiting: list[Entry]) -> Job | None:
    store, project = subject.store, subject.project
    others = [
        *intuitions_of(store, project),
        *memories(store, project, _LEAST_STRENGTH, _MOST_COMPARED)[::-1],
    ]
    words = {entry.id: set(subject_words(told(entry))) for entry in [*others, *waiting]}

    def is_related(new: Entry, other: Entry) -> bool:
        if new.id == other.id or new.id in other.sources or (new.source == "model" and _together(new, other)):
            return False
        names = {*map(str.lower, new.concepts), *new.files} & {*map(str.lower, other.concepts), *other.files}
        return bool(names) or len(words[new.id] & words[other.id]) >= _SHARED_WORDS

    new = [entry for entry in waiting if any(is_related(entry, other) for other in others)][:_BATCH]
    if not new:
        return None
    related = [
        other for other in others if other not in new and any(is_related(entry, other) for entry in new)
    ]
    shown = [*new, *related[:_BATCH]]

    def keep(answer: _Answer, changes: Changes) -> None:
        judged: dict[tuple[str, str], str] = {}  # an intuition moves once in a pass
        conflicts = 0
        for found in sorted(answer.verdicts, key=lambda found: found.verdict != "contradicts"):
            pair = [now for entry in found.cited(shown) for now in changes.find(entry.id) if not now.archived]
            if len(pair) != 2 or min(found.sources) > len(new):
                continue
            memory, other = pair  # the new ones come first
            if other.layer == "rooted":
                if memory.id in other.sources or (memory.id, other.id) in judged:
                    continue
                if found.verdict == "contradicts":
                    weaken(changes, other, memory, found.reason, only_log=other.id in judged.values())
                elif found.verdict == "supports" and other.id not in judged.values():
                    reinforce(changes, other, memory, found.reason)
                judged[memory.id, other.id] = other.id
            elif found.verdict == "contradicts" and conflicts < _MOST_CONFLICTS:
                old, later = sorted(pair, key=lambda entry: entry.valid_from)
                conflict = conflict_between(old, later)
                if conflict.id not in store.conflicts:
                    conflicts += 1
                    changes.keep(conflict)

    labels = (
        "new" if entry in new else "intuition" if entry.layer == "rooted" else "older" for entry in shown
    )
    lines = (f"[{label}] {told(entry, 260)}" for label, entry in zip(labels, shown, strict=True))
    return Job(Ask(_SYSTEM, numbered(lines), _Answer, len(shown), 1000), new, keep)


def _together(one: Entry, other: Entry) -> bool:
    """A model wrote both for one session, knowing of the other."""
    return other.source == "model" and other.session == one.session


REVIEW = ModelTask("review", _candidates, _job, enough=1, of_project=True)
