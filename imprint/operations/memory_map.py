"""Memories with the files and concepts that join them, in communities."""

from collections import Counter
from itertools import groupby
from typing import Literal

import trio
from msgspec.structs import replace

from imprint import api
from imprint.core.filters import Filter
from imprint.core.ports import Store
from imprint.core.records import Entry, digest
from imprint.history.catalog import Catalog
from imprint.language import prose
from imprint.operations import cluster_names
from imprint.operations.access import caught_up, live_entry, place_or_all
from imprint.operations.parts import Reader, Searcher
from imprint.operations.searching import file_uses, projects_of
from imprint.stages.asking.jobs import Job
from imprint.stages.budget.calls import ModelCalls

Key = tuple[Literal["memory", "file", "concept"], str]
_MOST_NAMES = 4  # files, and concepts, of one memory
_MOST_FOUND = 40  # files


async def memory_map(reader: Searcher, request: api.DrawMap) -> api.MemoryMap:
    """The newest memories, their files and their concepts, laid out and grouped."""
    store, place = reader.store, await place_or_all(reader, request)
    await caught_up(reader)
    scope, part = Filter(project=place.project.id if place else ""), request.file.strip()
    catalogs = await reader.catalogs(projects_of(reader, scope), with_vectors=False) if part else []

    def draw() -> api.MemoryMap:
        from imprint.recall.layout import laid_out

        found = _files_like(catalogs, part)
        if part and not found:
            return api.MemoryMap(nodes=[], edges=[], clusters=[], total=0)
        entries, total = _memories(store, replace(scope, files=found), request)
        pairs = _pairs(store, entries, request, found)
        keys: list[Key] = [("memory", known) for known in entries]
        keys += [("file", path) for path in found]
        keys = list(dict.fromkeys([*keys, *(b for _, b in pairs)]))
        labels = _told_apart([name for kind, name in keys if kind == "file"])
        number = {key: at for at, key in enumerate(keys)}
        edges = tuple(sorted({(min(ends), max(ends)) for a, b in pairs if (ends := (number[a], number[b]))}))
        degrees = Counter(end for edge in edges for end in edge)
        nodes = [
            api.Node(
                type=kind,
                id=name,
                label=entries[name].title if kind == "memory" else labels[name] if kind == "file" else name,
                found=kind == "file" and name in found,
                degree=degrees[at],
                **placed._asdict(),
            )
            for at, ((kind, name), placed) in enumerate(
                zip(keys, laid_out(len(keys), edges) if keys else (), strict=True)
            )
        ]
        return api.MemoryMap(nodes=nodes, edges=list(edges), clusters=_clusters(nodes, entries), total=total)

    return await trio.to_thread.run_sync(draw)


async def name_cluster(
    reader: Reader, model: ModelCalls, names: cluster_names.ClusterNames, request: api.NameCluster
) -> api.ClusterName:
    """Name a set of memories: once by the model, if there is one and room for it, or else by concepts."""
    members = [live_entry(reader.store, known, "ids") for known in sorted(set(request.ids))]
    key = digest(*(e.version for e in members))
    if key not in names.known and model.is_on and (ask := cluster_names.question_for(members)):
        async with names.asking:
            if key not in names.known:
                asked = await model.ask("label", members[0].project, "", Job(ask, [], lambda *_: None))
                if asked.sent:  # a bad answer is not paid for again at the next hover
                    names.known[key] = prose.shorten(asked.answer.label, 48) if asked.answer else ""
    if name := names.known.get(key):
        return api.ClusterName(name, "model")
    return api.ClusterName(cluster_names.plain_name(members), "concepts")


def _files_like(catalogs: list[Catalog], part: str) -> tuple[str, ...]:
    """Those whose path ends in it first, and then the most used."""
    part = part.casefold()
    found = [path for path, _ in file_uses(catalogs).most_common() if part in path.casefold()]
    return tuple(sorted(found, key=lambda path: not path.casefold().endswith(part))[:_MOST_FOUND])


def _told_apart(paths: list[str]) -> dict[str, str]:
    """Each by the shortest end of its path that no other has."""
    ends = {}
    for path in paths:
        parts = path.split("/")
        ends[path] = ["/".join(parts[at:]) for at in reversed(range(len(parts)))]
    uses = Counter(end for own in ends.values() for end in own)
    return {path: next((end for end in own if uses[end] == 1), path) for path, own in ends.items()}


def _memories(store: Store, scope: Filter, request: api.DrawMap) -> tuple[dict[str, Entry], int]:
    """Telling prompts and replies follow the refined entries, as a store with no model has few of those."""
    filters = [replace(scope, flags=("listed",)), replace(scope, layer="base", flags=("telling",))]
    if scope.files and not any(map(store.count, filters)):  # only tool calls know these files
        filters = [scope]
    found: list[Entry] = []
    for wanted in filters:
        if room := request.offset + request.limit - len(found):
            found += store.select(wanted, "newest", room)
    return {entry.id: entry for entry in found[request.offset :]}, sum(map(store.count, filters))


def _pairs(
    store: Store, entries: dict[str, Entry], request: api.DrawMap, found: tuple[str, ...]
) -> list[tuple[Key, Key]]:
    named: list[tuple[Key, Key]] = []
    spelt: dict[str, str] = {}
    related: list[tuple[Key, Key]] = []
    for entry in entries.values():
        own: Key = ("memory", entry.id)
        if request.files:
            named += [(own, ("file", path)) for path in entry.files[:_MOST_NAMES]]
        if request.concepts:
            concepts = entry.concepts[:_MOST_NAMES]
            named += [(own, ("concept", spelt.setdefault(name.lower(), name))) for name in concepts]
        related += [(own, ("file", path)) for path in entry.files if path in found]
        others = (*entry.sources, *(link.object for link in store.links_at(entry.id)))
        related += [(own, ("memory", other)) for other in others if other in entries and other != entry.id]
    # Names that join memories come first, and a memory's only name before the other names used once.
    uses, first = Counter(name for _, name in named), set(dict(reversed(named)).values())
    kept = set(sorted(uses, key=lambda name: (-uses[name], name not in first))[: request.limit * 4 // 3])
    return [pair for pair in named if pair[1] in kept] + related


def _clusters(nodes: list[api.Node], entries: dict[str, Entry]) -> list[api.Cluster]:
    clusters = []
    for _, group in groupby(sorted(nodes, key=lambda node: node.cluster), lambda node: node.cluster):
        own = list(group)
        members = [entries[node.id] for node in own if node.type == "memory"]
        name = cluster_names.plain_name(members) if members else own[0].label
        # A cluster that is named after its file needs the path that tells that file apart.
        name = next((n.label for n in own if n.type == "file" and n.id.endswith(f"/{name}")), name)
        concept = cluster_names.top_names(members)[0] if members else name
        clusters.append(api.Cluster(name=name, concept=concept, memories=[entry.id for entry in members]))
    return clusters
