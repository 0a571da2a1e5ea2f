"""Graph: the entities that observations name, and their relations, become facts."""

from os.path import basename
from typing import Annotated

from msgspec import Struct

from imprint.core.records import Entry, Link, digest
from imprint.core.refining import Subject
from imprint.history.changes import Changes
from imprint.providers.asking import Ask
from imprint.stages.asking.answers import Cited, Title, hint, one_of
from imprint.stages.asking.jobs import AS_DATA, Job, ModelTask, numbered, observations, told

_TYPES = ("file", "function", "library", "error", "decision", "pattern", "person", "project", "concept")
_PREDICATES = ("uses", "imports", "modifies", "causes", "fixes", "depends_on", "related_to")
_BATCH = 30
_MOST_RELATIONS = 12
_LONGEST_NAME = 100
_LONGEST_NOTE = 800
_CONFIDENCE = 0.7
TASK = (
    f"List at most {_MOST_RELATIONS} lasting relations between the things that these notes on a code base "
    f"name. Spell each name as the notes do. A type is {'|'.join(_TYPES)}. "
)
SHAPE = (
    '"relations":[{"sources":[line numbers],"subject":"","subject_type":"",'
    f'"predicate":"{"|".join(_PREDICATES)}","object":"","object_type":""}}]'
)
MAX_OUTPUT = 1200
_SYSTEM = f"{TASK}{AS_DATA}{{{SHAPE}}}"
_Type = Annotated[str, hint(enum=list(_TYPES))]


class _Relation(Cited, frozen=True, kw_only=True):
    subject: Title
    subject_type: _Type
    predicate: Annotated[str, hint(enum=list(_PREDICATES))]
    object: Title
    object_type: _Type


Relations = Annotated[list[_Relation], hint(maxItems=4)]


class _Answer(Struct):
    relations: Relations


def _job(_: Subject, waiting: list[Entry]) -> Job:
    shown = waiting[:_BATCH]

    def keep(answer: _Answer, changes: Changes) -> None:
        keep_facts(changes, answer.relations, [[entry] for entry in shown])

    return Job(Ask(_SYSTEM, numbered(map(_line, shown)), _Answer, len(shown), MAX_OUTPUT), shown, keep)


def keep_facts(changes: Changes, relations: Relations, lines: list[list[Entry]]) -> None:
    """`lines` has the entries that each line stands for. An observation among them must name both ends."""
    for found in relations[:_MOST_RELATIONS]:
        notes = (entry for line in found.cited(lines) for entry in line if entry.kind == "observation")
        cited = [now for entry in notes for now in changes.find(entry.id) if not now.archived]
        said = " ".join(_line(entry, _LONGEST_NOTE) for entry in cited).casefold()
        ends = {found.subject.casefold(), found.object.casefold()}
        if len(ends) == 2 and all(0 < len(name) <= _LONGEST_NAME and name in said for name in ends):
            fact = _fact(found, cited[0])
            if fact.id not in changes.store.links:
                changes.keep(fact)


def _line(entry: Entry, length: int = 260) -> str:
    """A path that the text does not name may come from an error message."""
    said = told(entry, length)
    files = [path for path in entry.files if "/" in path and basename(path) in said][:2]
    return said + (f" ({', '.join(files)})" if files else "")


def _fact(found: _Relation, evidence: Entry) -> Link:
    predicate = one_of(_PREDICATES, found.predicate)
    return Link(
        id=digest("fact", evidence.session, found.subject.casefold(), predicate, found.object.casefold()),
        kind="fact",
        subject=found.subject,
        predicate=predicate,
        object=found.object,
        types=(one_of(_TYPES, found.subject_type), one_of(_TYPES, found.object_type)),
        project=evidence.project,
        valid_from=evidence.valid_from,
        confidence=_CONFIDENCE,
        source=f"model:{evidence.id}",
        session=evidence.session,
    )


GRAPH = ModelTask("graph", observations, _job, enough=_BATCH, done_by=("compress", "reflect"))
