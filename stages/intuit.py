"""Intuitions: the rare premise on which several memories from several sessions converge."""

from msgspec.structs import replace

from imprint.core import times
from imprint.core.filters import Filter
from imprint.core.ports import Store
from imprint.core.records import Entry, Link, digest, words_mark
from imprint.core.refining import Subject
from imprint.history.changes import Changes
from imprint.history.derived import LEAST_EVIDENCE, keep_derived, made_from
from imprint.history.revisions import archived
from imprint.language import prose
from imprint.providers.asking import Ask
from imprint.stages.asking.answers import Cited, Words
from imprint.stages.asking.jobs import AS_DATA, Job, ModelTask, numbered, told

_BORN_WITH, _STRONGEST, _DEMOTED_AT = 6.0, 10.0, 3.0
_GAIN, _LOSS = 0.5, 2.0
_LEAST_STRENGTH = 6
_LEAST_SESSIONS = 2
_LEAST_NEW = 2  # a group that was turned down is not asked about again for one more memory
_MOST_CANDIDATES = 200
_LARGEST_GROUP = 12
_LONGEST_PREMISE = 200
QUESTION = (
    f"Do {LEAST_EVIDENCE} or more of %s share one premise about how to reason in this project, "
    "which would guide new work that none of them covers? A shared topic is not enough, and mostly the "
    "answer is no: then leave the premise empty. "
)
SHAPE = '"sources":[line numbers],"premise":"one sentence"'
_SYSTEM = f"{QUESTION % 'these memories'}{AS_DATA}{{{SHAPE}}}"


class _Answer(Cited, frozen=True, kw_only=True):
    premise: Words


def memories(store: Store, project: str, least_strength: int, most: int) -> list[Entry]:
    """The newest that were saved or that a model wrote, oldest first. None of them quotes a tool."""
    wanted = Filter(project=project, layer="refined", flags=("telling",), min_strength=least_strength)
    return [entry for entry in store.select(wanted, "newest", most)[::-1] if entry.source != "derived"]


def intuitions_of(store: Store, project: str, *, demoted: bool = False) -> list[Entry]:
    """The strongest first."""
    wanted = Filter(project=project, layer="rooted", flags=("archived",) if demoted else ())
    return sorted(store.select(wanted, "newest", 1000), key=lambda entry: (not entry.pinned, -entry.force))


def reinforce(changes: Changes, intuition: Entry, memory: Entry, reason: str) -> None:
    """Only by a session that has not vouched for it yet."""
    sessions = {entry.session for source in intuition.sources for entry in changes.find(source)}
    if memory.id not in intuition.sources and not (memory.session and memory.session in sessions):
        stronger = _with_force(intuition, min(intuition.force + _GAIN, _STRONGEST))
        changes.put(replace(stronger, sources=(*intuition.sources, memory.id)))
        _log(changes, memory, "supports", intuition, stronger, reason)


def weaken(changes: Changes, intuition: Entry, memory: Entry, reason: str, *, only_log: bool) -> None:
    weaker = _with_force(intuition, intuition.force if only_log else intuition.force - _LOSS)
    if weaker.force <= _DEMOTED_AT and not weaker.pinned:
        weaker = archived(weaker, "demoted", f"contradicted by {memory.id}", times.now())
    changes.put(weaker)
    _log(changes, memory, "contradicts", intuition, weaker, reason)


def _with_force(intuition: Entry, force: float) -> Entry:
    return replace(intuition, force=max(force, 0), strength=max(int(force), 1))


def _log(changes: Changes, memory: Entry, verdict: str, before: Entry, after: Entry, reason: str) -> None:
    note = f"force {before.force:g} to {after.force:g}: {prose.shorten(reason, 200)}"
    changes.keep(
        Link(
            id=digest("relation", memory.id, verdict, before.id),
            kind="relation",
            subject=memory.id,
            predicate=verdict,
            object=before.id,
            project=before.project,
            valid_from=times.now(),
            note=note.removesuffix(": "),
            source=f"model:{memory.id}",
        )
    )


def _candidates(subject: Subject) -> list[Entry]:
    """A memory is evidence once, so a demoted intuition is not born again from the same."""
    store, project = subject.store, subject.project
    known = [*intuitions_of(store, project), *intuitions_of(store, project, demoted=True)]
    used = {source for intuition in known for source in intuition.sources}
    found = memories(store, project, _LEAST_STRENGTH, _MOST_CANDIDATES)
    return [entry for entry in found if entry.id not in used] if subject.settings.intuition_max_active else []


def next_group(subject: Subject, waiting: list[Entry]) -> tuple[list[Entry], list[Entry]]:
    """The group to ask about, and those of it that wait. Both are empty if none is worth a question."""

    def new_in(group: list[Entry]) -> list[Entry]:
        return [entry for entry in group if entry.id in new]

    new = {entry.id for entry in waiting}
    group = max(filter(_converges, _groups(_candidates(subject))), key=lambda g: len(new_in(g)), default=[])
    return (group, new_in(group)) if len(new_in(group)) >= _LEAST_NEW else ([], [])


def keep_premise(changes: Changes, premise: str, evidence: list[Entry], subject: Subject) -> None:
    if premise and _converges(evidence):
        _keep_intuition(changes, prose.shorten(premise, _LONGEST_PREMISE), evidence, subject)


def _job(subject: Subject, waiting: list[Entry]) -> Job | None:
    shown, new = next_group(subject, waiting)

    def keep(answer: _Answer, changes: Changes) -> None:
        keep_premise(changes, answer.premise, answer.cited(shown), subject)

    return Job(Ask(_SYSTEM, numbered(map(told, shown)), _Answer, len(shown), 800), new, keep) if new else None


def _groups(found: list[Entry]) -> list[list[Entry]]:
    """Memories that share a concept, and chains of those while they stay small."""
    by_concept: dict[str, set[int]] = {}
    for number, entry in enumerate(found):
        for concept in entry.concepts:
            by_concept.setdefault(concept.lower(), set()).add(number)
    chains: list[set[int]] = []
    for group in by_concept.values():
        joined = group.union(*(chain for chain in chains if chain & group))
        chains = [*(chain for chain in chains if not chain & group), joined]
    groups = [*by_concept.values(), *(chain for chain in chains if len(chain) <= _LARGEST_GROUP)]
    return [[found[number] for number in sorted(group)[-_LARGEST_GROUP:]] for group in groups]


def _converges(group: list[Entry]) -> bool:
    return len(group) >= LEAST_EVIDENCE and len({entry.session for entry in group} - {""}) >= _LEAST_SESSIONS


def _keep_intuition(changes: Changes, premise: str, evidence: list[Entry], subject: Subject) -> None:
    entry_id = digest("intuition", words_mark(subject.project, premise))
    own = {"session": "", "agent": "", "branch": "", "files": (), "commit": "", "valid_from": times.now()}
    born = made_from(evidence, "", premise, id=entry_id, kind="intuition", layer="rooted", strength=0, **own)
    if not changes.find(entry_id) and keep_derived(changes, _with_force(born, _BORN_WITH)):
        others = intuitions_of(changes.store, subject.project)
        for weakest in others[subject.settings.intuition_max_active - 1 :]:
            changes.put(archived(weakest, "demoted", f"the weakest when {entry_id} was born", times.now()))


INTUIT = ModelTask("intuit", _candidates, _job, enough=1, of_project=True, done_by=("review",))
