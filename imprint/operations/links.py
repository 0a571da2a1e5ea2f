"""Typed relations between entries."""

from msgspec.structs import replace

from imprint import api
from imprint.core import times
from imprint.core.errors import ImprintError, NotFoundError
from imprint.core.ports import Store
from imprint.core.records import Entry, Link, Record, digest
from imprint.operations.access import entry_named, live_entry
from imprint.operations.parts import Reader, Writer
from imprint.recall.search import present


async def relate(writer: Writer, request: api.Relate) -> api.Relations:
    """Link two entries, one way or both."""
    store = writer.store

    def change(records: list[Record]) -> list[Link]:
        ends = live_entry(store, request.source, "source"), live_entry(store, request.target, "target")
        pairs = [ends, ends[::-1]] if request.both else [ends]
        links = [
            relation(source, request.type, target, request.note, request.session) for source, target in pairs
        ]
        missing = [link for link in links if link.id not in store.links or store.links[link.id].archived]
        if not missing:
            raise ImprintError("those two have that link already; remove it first to change it", "type")
        records += missing
        return links

    return api.Relations([_shown(store.links[link.id]) for link in await writer.edit(change)])


async def unrelate(writer: Writer, request: api.Unrelate) -> api.Relation:
    """Remove a link, by its own id."""

    def change(records: list[Record]) -> Link:
        link = writer.store.links.get(request.id.strip().lower())
        if link is None or link.archived or link.kind != "relation":
            raise NotFoundError(
                f"no link has the id {request.id[:40]!r}; `imprint show ID` lists links", "id"
            )
        records.append(replace(link, archived="removed", valid_to=times.now()))
        return link

    return _shown(await writer.edit(change))


async def traverse(reader: Reader, request: api.Traverse) -> api.Traversal:
    """The entries linked to one, breadth first and in both directions. Archived ones are passed by."""
    store, start = reader.store, entry_named(reader.store, request.id)
    visited, frontier, nodes = {start.id}, [start.id], list[api.Reached]()
    for depth in range(1, request.depth + 1):
        found = len(nodes)
        for here, link in [(end, link) for end in frontier for link in relations_of(store, end)]:
            there = link.target if link.source == here else link.source
            if there not in visited and (entry := next(iter(store.find(there)), None)) and not entry.archived:
                visited.add(there)
                nodes.append(
                    api.Reached(
                        id=there,
                        title=entry.title,
                        kind=entry.kind,
                        relation=link.type,
                        direction="outgoing" if link.source == here else "incoming",
                        note=link.note,
                        depth=depth,
                        via=here,
                        link=link.id,
                    )
                )
        frontier = [node.id for node in nodes[found:]]
    return api.Traversal(present(start, store.projects, "summary"), nodes)


def relation(source: Entry, kind: str, target: Entry, note: str, session: str) -> Link:
    if source.id == target.id:
        raise ImprintError("an entry cannot be linked to itself; name another", "target")
    predicate = normal_predicate(kind)
    return Link(
        id=digest("relation", source.id, predicate, target.id),
        kind="relation",
        subject=source.id,
        predicate=predicate,
        object=target.id,
        project=source.project,
        valid_from=times.now(),
        note=note,
        session=session,
    )


def normal_predicate(text: str) -> str:
    return "_".join(text.lower().split())


def relations_of(store: Store, entry_id: str) -> list[api.Relation]:
    """Outgoing first, and then oldest first."""
    links = [link for link in store.links_at(entry_id) if link.kind == "relation"]
    return list(map(_shown, sorted(links, key=lambda link: (link.subject != entry_id, link.valid_from))))


def _shown(link: Link) -> api.Relation:
    return api.Relation(
        id=link.id,
        source=link.subject,
        type=link.predicate,
        target=link.object,
        note=link.note,
        time=times.iso(link.valid_from),
    )
