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
_CONFIDENCE = 0.7
_SYSTEM = (
    f"List at most {_MOST_RELATIONS} lasting relations between the things that these notes on a code base "
    f"name. Spell each name as the notes do. A type is {'|'.join(_TYPES)}. "
    f'{AS_DATA}{{"relations":[{{"sources":[line numbers],"subject":"","subject_type":"",'
    f'"predicate":"{"|".join(_PREDICATES)}","object":"","object_type":""}}]}}'
)
_Type = Annotated[str, hint(enum=list(_TYPES))]


class _Relation(Cited, frozen=True, kw_only=True):
    subject: Title
    subject_type: _Type
    predicate: Annotated[str, hint(enum=list(_PREDICATES))]
    object: Title
    object_type: _Type


class _Answer(Struct):
    relations: Annotated[list[_Relation], hint(maxItems=4)]


def _job(_: Subject, waiting: list[Entry]) -> Job:
    shown = waiting[:_BATCH]

    def keep(answer: _Answer, changes: Changes) -> None:
        for found in answer.relations[:_MOST_RELATIONS]:
            cited = [
                now for entry in found.cited(shown) for now in changes.find(entry.id) if not now.archived
            ]
            said = " ".join(map(_line, cited)).casefold()
            ends = {found.subject.casefold(), found.object.casefold()}
            if len(ends) == 2 and all(0 < len(name) <= _LONGEST_NAME and name in said for name in ends):
                fact = _fact(found, cited[0])
                if fact.id not in changes.store.links:
                    changes.keep(fact)

    return Job(Ask(_SYSTEM, numbered(map(_line, shown)), _Answer, len(shown), 1200), shown, keep)


def _line(entry: Entry) -> str:
    """A path that the text does not name may come from an error message."""
    said = told(entry, 260)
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


GRAPH = ModelTask("graph", observations, _job, enough=_BATCH, can_wait=True)
