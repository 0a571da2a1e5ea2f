"""Review: each new memory is held, once, against the related memories and intuitions."""

from functools import partial
from typing import Annotated

from msgspec import Struct

from imprint.core.records import Entry
from imprint.core.refining import Subject
from imprint.history.changes import Changes
from imprint.language.words import subject_words
from imprint.providers.asking import Ask
from imprint.rules.weighing import conflict_between
from imprint.stages import intuit
from imprint.stages.asking.answers import Cited, Words, hint
from imprint.stages.asking.jobs import AS_DATA, Job, ModelTask, calls_about, numbered, told, undone
from imprint.stages.intuit import intuitions_of, memories, reinforce, weaken

_LEAST_STRENGTH = 5
_MOST_CANDIDATES = 40
_MOST_COMPARED = 300
_BATCH = 12
_MOST_CONFLICTS = 2
_SHARED_WORDS = 3
_TASK = (
    "Compare each new memory of a project with the other lines. Report a pair that cannot both be true as "
    "contradicts; a stated exception, or more detail, is no contradiction. Report a new memory that is fresh "
    "evidence for an intuition as supports. Mostly there is nothing to report. "
)
_SHAPE = '"verdicts":[{"sources":[two line numbers],"verdict":"contradicts|supports","reason":""}]'
_SYSTEM = f"{_TASK}{AS_DATA}{{{_SHAPE}}}"
_WIDE_SYSTEM = f"{_TASK}{intuit.QUESTION % 'the lines with a *'}{AS_DATA}{{{_SHAPE},{intuit.SHAPE}}}"


class _Verdict(Cited, frozen=True, kw_only=True):
    verdict: Annotated[str, hint(enum=["contradicts", "supports"])]
    reason: Words


class _Answer(Struct):
    verdicts: Annotated[list[_Verdict], hint(maxItems=3)]


class _WideAnswer(Cited, frozen=True, kw_only=True):
    verdicts: list[_Verdict]
    premise: Words


def _candidates(subject: Subject) -> list[Entry]:
    return memories(subject.store, subject.project, _LEAST_STRENGTH, _MOST_CANDIDATES)


def _job(subject: Subject, waiting: list[Entry], *, wide: bool = False) -> Job | None:
    """If `wide`, the same call asks for the premise of a group, whose memories are mostly shown already."""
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
    unseen = undone(intuit.INTUIT, subject, calls_about(subject, True)) if wide else []
    group = intuit.next_group(subject, unseen)[0] if unseen else []
    shown = list({entry.id: entry for entry in [*new, *related[:_BATCH], *group]}.values())
    starred = {entry.id for entry in group}

    def keep(answer: _Answer | _WideAnswer, changes: Changes) -> list[Entry]:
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
        if isinstance(answer, _WideAnswer):
            evidence = [entry for entry in answer.cited(shown) if entry.id in starred]
            intuit.keep_premise(changes, answer.premise, evidence, subject)
        return group

    labels = (
        "new" if entry in new else "intuition" if entry.layer == "rooted" else "older" for entry in shown
    )
    lines = (
        f"[{label}{'*' * (entry.id in starred)}] {told(entry, 260)}"
        for label, entry in zip(labels, shown, strict=True)
    )
    system, shape = (_WIDE_SYSTEM, _WideAnswer) if group else (_SYSTEM, _Answer)
    return Job(Ask(system, numbered(lines), shape, len(shown), 1200 if group else 1000), new, keep)


def _together(one: Entry, other: Entry) -> bool:
    """A model wrote both for one session, knowing of the other."""
    return other.source == "model" and other.session == one.session


REVIEW = ModelTask("review", _candidates, _job, enough=1, of_project=True, wider_job=partial(_job, wide=True))
