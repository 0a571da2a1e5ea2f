"""`imprint link` and `imprint fact`."""

from typing import Annotated, Literal

from cyclopts import App, Parameter

from imprint import api
from imprint.api.as_text import local_time
from imprint.cli.options import AllProjects, Id, Json, Project
from imprint.cli.output import call, emit, entry_line, run

link = App(name="link", help="Relate entries to each other.")
fact = App(name="fact", help="Record what is true, and from when to when.")
Subject = Annotated[str, Parameter(help="What it is about, such as shop.")]
Predicate = Annotated[str, Parameter(help="Such as uses.")]
Object = Annotated[str, Parameter(help="Such as rabbitmq.")]
Entity = Annotated[str, Parameter(help="A subject or an object. Default: all.")]


@link.command(name="add")
def add_link(
    source: Id,
    target: Id,
    /,
    *,
    type: str = "relates_to",
    both: bool = False,
    note: str = "",
    json: Json = False,
) -> None:
    """Link two entries.

    Parameters
    ----------
    type
        Such as relates_to (the default), implements, depends_on, caused_by or part_of.
    both
        Link them in both directions.
    note
        Why.
    """
    run("relate", api.Relations, lambda made: list(map(link_line, made.links)), **locals())


@link.command
def remove(id: str, /, *, json: Json = False) -> None:
    """Remove a link.

    Parameters
    ----------
    id
        The link's own id, which `imprint show` lists.
    """
    run("unrelate", api.Relation, lambda removed: f"Removed {link_line(removed)}", **locals())


@link.command
def walk(id: Id, /, *, depth: int = 2, json: Json = False) -> None:
    """List the entries linked to one, breadth first.

    Parameters
    ----------
    depth
        How many links away, up to 5. Default: 2.
    """
    run("traverse", api.Traversal, _tree_words, **locals())


@fact.command(name="add")
def add_fact(
    subject: Subject,
    predicate: Predicate,
    object: Object,
    /,
    *,
    valid_from: Annotated[str | None, Parameter("--since")] = None,
    valid_to: Annotated[str | None, Parameter("--until")] = None,
    confidence: float = 1,
    source: str = "",
    scope: Literal["project", "personal"] = "project",
    project: Project = "",
    json: Json = False,
) -> None:
    """Record a fact.

    Parameters
    ----------
    valid_from
        When it became true. Default: now.
    valid_to
        When it ended, if it has.
    confidence
        From 0 to 1.
    source
        How it is known.
    scope
        A personal fact holds in every project.
    """
    run("add_fact", api.Fact, _fact_line, **locals())


@fact.command
def end(
    subject: Subject,
    predicate: Predicate,
    object: Object,
    /,
    *,
    ended: Annotated[str | None, Parameter("--at")] = None,
    project: Project = "",
    json: Json = False,
) -> None:
    """End a fact. It stays in the timeline.

    Parameters
    ----------
    ended
        When it ended. Default: now.
    """
    done = call("end_fact", api.Ended, **locals())
    emit(done, json, "Ended." if done.ended else "No such fact holds, so nothing was changed.")


@fact.command
def query(
    entity: Entity = "",
    /,
    *,
    as_of: str | None = None,
    project: Project = "",
    all_projects: AllProjects = False,
    json: Json = False,
) -> None:
    """List the facts that hold.

    Parameters
    ----------
    as_of
        Those that held at this time.
    """
    run("facts", api.Facts, _facts_words, **locals())


@fact.command
def timeline(
    entity: Entity = "", /, *, project: Project = "", all_projects: AllProjects = False, json: Json = False
) -> None:
    """List facts by their start, ended ones too."""
    run("fact_timeline", api.Facts, _facts_words, **locals())


def link_line(found: api.Relation) -> str:
    note = f" ({found.note})" if found.note else ""
    return f"{found.id}: {found.source} {found.type} {found.target}{note}"


def _tree_words(found: api.Traversal) -> str:
    def below(entry_id: str) -> list[str]:
        lines = []
        for node in (node for node in found.nodes if node.via == entry_id):
            arrow = f"-{node.relation}->" if node.direction == "outgoing" else f"<-{node.relation}-"
            lines += [f"{'  ' * node.depth}{arrow} {node.id} [{node.kind}] {node.title}", *below(node.id)]
        return lines

    return "\n".join([entry_line(found.entry), *(below(found.entry.id) or ["It has no links."])])


def _fact_line(found: api.Fact) -> str:
    until = local_time(found.valid_to) if found.valid_to else "now"
    return f"{local_time(found.valid_from)} to {until:<16}  {found.subject} {found.predicate} {found.object}"


def _facts_words(found: api.Facts) -> str:
    return "\n".join(map(_fact_line, found.facts)) or "No fact is known."
