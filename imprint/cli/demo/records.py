"""The parts of the story that only a model makes, or that no operation backdates, as records to import."""

from collections.abc import Iterator
from datetime import datetime

import msgspec
from msgspec.structs import replace

from imprint.cli.demo.story import Made, Story, ago
from imprint.core.records import Entry, Link, Record, Task, digest, profile_id
from imprint.language import prose

_BORN_WITH, _DEMOTED_AT = 6.0, 3.0  # as in `stages/intuit.py`
_CHANGE = {"supports": 0.5, "contradicts": -2.0}


def made_ids(story: Story, ids: dict[str, str]) -> dict[str, str]:
    """`ids` has the store's id for each name in the story, of a project, a memory or a task."""
    profiles = {name: profile_id(ids[m.project]) for name, m in story.made.items() if m.kind == "profile"}
    return {name: digest("demo", name) for name in (*story.made, *story.tasks)} | profiles


def records(story: Story, ids: dict[str, str]) -> Iterator[Record]:
    memories = story.saved | story.made
    dates = {name: ago(memory.ago) for name, memory in memories.items()}
    for name, made in story.made.items():
        entry = _entry(ids[name], made, ids)
        yield from _intuition(entry, made, ids, dates) if made.kind == "intuition" else [entry]
    for name, memory in memories.items():
        for other, relation in memory.links.items():
            yield _link(ids[name], relation, ids[other], ids[memory.project], max(dates[name], dates[other]))
    for name, task in story.tasks.items():
        own = {"id": ids[name], "project": ids[task.get("project", "shop")]}
        yield msgspec.convert(task | own | {when: ago(task[when]) for when in ("created", "updated")}, Task)


def _entry(entry_id: str, made: Made, ids: dict[str, str]) -> Entry:
    return Entry(
        id=entry_id,
        title=made.title or prose.shorten(made.text, 80),
        project=ids[made.project],
        valid_from=ago(made.ago),
        layer="refined",
        source="file" if made.kind == "note" else "model",
        sources=tuple(ids[name] for name in made.evidence),
        category=made.category or (made.kind if made.kind in ("lesson", "insight") else ""),
        **{
            name: getattr(made, name)
            for name in ("kind", "text", "session", "files", "concepts", "topic", "strength", "confidence")
        },
    )


def _intuition(entry: Entry, made: Made, ids: dict[str, str], dates: dict[str, datetime]) -> Iterator[Record]:
    """Its force follows from its log."""
    force = _BORN_WITH
    for name, verdict, reason in made.log:
        before, force = force, force + _CHANGE[verdict]
        link = _link(ids[name], verdict, entry.id, entry.project, dates[name])
        yield replace(link, note=f"force {before:g} to {force:g}: {reason}", source=f"model:{ids[name]}")
        if verdict == "supports":
            entry = replace(entry, sources=(*entry.sources, ids[name]))
        elif force <= _DEMOTED_AT:
            cause = f"contradicted by {ids[name]}"
            entry = replace(entry, archived="demoted", reason=cause, valid_to=dates[name])
    yield replace(entry, layer="rooted", force=force, strength=int(force))


def _link(source: str, relation: str, target: str, project: str, time: datetime) -> Link:
    return Link(
        id=digest("relation", source, relation, target),
        kind="relation",
        subject=source,
        predicate=relation,
        object=target,
        project=project,
        valid_from=time,
    )
