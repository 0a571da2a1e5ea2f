"""The temporal knowledge graph. A fact holds from `valid_from` up to, and not at, `valid_to`."""

from datetime import UTC, datetime
from unicodedata import normalize

from msgspec.structs import replace

from imprint import api
from imprint.core import times
from imprint.core.errors import ImprintError
from imprint.core.filters import PERSONAL
from imprint.core.ports import Store
from imprint.core.records import Link, Record, checkout_mark, digest
from imprint.language.dates import time_named
from imprint.operations.access import if_new, place_or_all, place_to_write
from imprint.operations.links import normal_predicate
from imprint.operations.parts import Reader, Writer
from imprint.stages.scrub import scrub_text
from imprint.stages.scrub.secret_values import REDACTED

_EQUATES = ("is", "equals", "=", "value", "has_value", "is_set_to")
_NEVER = datetime.max.replace(tzinfo=UTC)


async def add_fact(writer: Writer, request: api.NewFact) -> api.Fact:
    """Record a fact. One that is known for an overlapping period is widened, and never doubled."""
    store, place = writer.store, await place_to_write(writer, request, request.session)
    project, until = place.project, time_named(request.valid_to, "valid_to")
    since = time_named(request.valid_from, "valid_from") or times.now()
    if until and until <= since:
        raise ImprintError("`valid_to` must be after `valid_from`, which defaults to now", "valid_to")
    subject, predicate, object = _triple(request)
    fact = Link(
        id=digest("fact", project.id, subject, predicate, object, times.now().isoformat()),
        kind="fact",
        subject=subject,
        predicate=predicate,
        object=object,
        project=project.id,
        valid_from=since,
        valid_to=until,
        checkout=checkout_mark(place.root),
        confidence=request.confidence,
        source=request.source,
        session=request.session,
    )

    def change(records: list[Record]) -> Link:
        # Each session's word is kept apart, so that forgetting one takes back no more than it said.
        known = _stating(store, request, project.id)
        vouched = _joined([other for other in known if other.session in ("", fact.session)])
        if not any(other.valid_from <= since and _end(fact) <= _end(other) for other in vouched):
            records += [*if_new(store, project), fact]
        return next(whole for whole in _joined([*known, fact]) if whole.valid_from <= since < _end(whole))

    return _shown(await writer.edit(change), store)


async def end_fact(writer: Writer, request: api.EndFact) -> api.Ended:
    """End a fact. It stays in the timeline."""
    store, project = writer.store, (await place_to_write(writer, request)).project
    ended = time_named(request.ended, "ended") or times.now()

    def change(records: list[Record]) -> bool:
        known = _stating(store, request, project.id)
        for whole in (whole for whole in _joined(known) if whole.valid_from <= ended < _end(whole)):
            parts = (fact for fact in known if ended < _end(fact) and fact.valid_from <= _end(whole))
            records += (replace(fact, valid_to=max(ended, fact.valid_from)) for fact in parts)
        if not records and (later := next((fact for fact in known if fact.valid_to is None), None)):
            problem = f"the fact holds only from {times.iso(later.valid_from)}; end it at a later time"
            raise ImprintError(problem, "ended")
        return bool(records)

    return api.Ended(await writer.edit(change))


async def facts(reader: Reader, request: api.FactsAt) -> api.Facts:
    """The facts about an entity, as subject or object, that hold now or held at a time."""
    moment = time_named(request.as_of, "as_of") or times.now()
    found = await _history(reader, request)
    return api.Facts([_shown(fact, reader.store) for fact in found if fact.valid_from <= moment < _end(fact)])


async def fact_timeline(reader: Reader, request: api.About) -> api.Facts:
    """Every fact about an entity, ended ones too, by their start."""
    return api.Facts([_shown(fact, reader.store) for fact in await _history(reader, request)])


async def _history(reader: Reader, request: api.About) -> list[Link]:
    place = await place_or_all(reader, request)
    return _joined(_about(reader.store, _name(request.entity), place.project.id if place else ""))


def _about(store: Store, entity: str, project: str) -> list[Link]:
    """A name such as "the API" differs between projects, but a project's own name is the same everywhere."""
    names = {known.name.casefold() for known in list(store.projects.values())}
    everywhere = not project or entity.casefold() in names
    links = store.links_at(entity) if entity else list(store.links.values())
    found = (link for link in links if link.kind == "fact" and not link.archived)
    return [fact for fact in found if everywhere or fact.project in (project, PERSONAL)]


def _triple(request: api.Triple) -> tuple[str, str, str]:
    subject, object = _name(request.subject), _name(request.object)
    triple = subject, normal_predicate(request.predicate), object
    for field, value in zip(("subject", "predicate", "object"), triple, strict=True):
        if not value:
            raise ImprintError(f"the {field} is empty; give it a name", field)
    # Apart, the name of a secret and its value both look harmless.
    stated = f"{triple[1]}: {object}\n{subject} {triple[1].replace('_', ' ')} {object}"
    if triple[1] in _EQUATES:
        stated += f"\n{subject}: {object}"
    return triple if scrub_text(stated) == stated else (subject, triple[1], REDACTED)


def _stating(store: Store, request: api.Triple, project: str) -> list[Link]:
    subject, _, object = triple = _triple(request)
    found = dict.fromkeys([*_about(store, subject, project), *_about(store, object, project)])
    return [fact for fact in found if _statement(fact) == tuple(map(str.casefold, triple))]


def _statement(fact: Link) -> tuple[str, ...]:
    return fact.subject.casefold(), fact.predicate.casefold(), fact.object.casefold()


def _joined(facts: list[Link]) -> list[Link]:
    """By their start, with the overlapping periods of one statement as one fact."""
    found: list[Link] = []
    last: dict[tuple[str, ...], int] = {}
    for fact in sorted(facts, key=lambda fact: fact.valid_from):
        at = last.get(_statement(fact))
        if at is not None and fact.valid_from < _end(found[at]):
            found[at] = replace(found[at], valid_to=max(found[at], fact, key=_end).valid_to)
        elif fact.valid_from < _end(fact):
            last[_statement(fact)] = len(found)
            found.append(fact)
    return found


def _name(text: str) -> str:
    return " ".join(normalize("NFC", text).split())


def _end(fact: Link) -> datetime:
    return fact.valid_to or _NEVER


def _shown(fact: Link, store: Store) -> api.Fact:
    return api.Fact(
        id=fact.id,
        subject=fact.subject,
        predicate=fact.predicate,
        object=fact.object,
        valid_from=times.iso(fact.valid_from),
        valid_to=times.iso(fact.valid_to) if fact.valid_to else None,
        confidence=fact.confidence,
        source=fact.source,
        types=list(fact.types),
        project=store.projects[fact.project].name,
    )
