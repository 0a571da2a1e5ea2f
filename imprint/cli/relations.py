"""`imprint link` and `imprint fact`."""

from typing import Annotated, Literal

from cyclopts import App, Parameter

from imprint import api
from imprint.cli.options import AllProjects, Id, Json, Project
from imprint.cli.output import call, emit, entry_line, here, local_time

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
    made = call("relate", api.Relations, source=source, target=target, type=type, both=both, note=note)
    emit(made, json, lambda _: "\n".join(map(link_line, made.links)))


@link.command
def remove(id: str, /, *, json: Json = False) -> None:
    """Remove a link.

    Parameters
    ----------
    id
        The link's own id, which `imprint show` lists.
    """
    emit(call("unrelate", api.Relation, id=id), json, lambda removed: f"Removed {link_line(removed)}")


@link.command
def walk(id: Id, /, *, depth: int = 2, json: Json = False) -> None:
    """List the entries linked to one, breadth first.

    Parameters
    ----------
    depth
        How many links away, up to 5. Default: 2.
    """
    emit(call("traverse", api.Traversal, id=id, depth=depth), json, _tree_words)


@fact.command(name="add")
def add_fact(
    subject: Subject,
    predicate: Predicate,
    object: Object,
    /,
    *,
    since: str | None = None,
    until: str | None = None,
    confidence: float = 1,
    source: str = "",
    scope: Literal["project", "personal"] = "project",
    project: Project = "",
    json: Json = False,
) -> None:
    """Record a fact.

    Parameters
    ----------
    since
        When it became true. Default: now.
    until
        When it ended, if it has.
    confidence
        From 0 to 1.
    source
        How it is known.
    scope
        A personal fact holds in every project.
    """
    triple = {"subject": subject, "predicate": predicate, "object": object, **here(project)}
    more = {
        "valid_from": since,
        "valid_to": until,
        "confidence": confidence,
        "source": source,
        "scope": scope,
    }
    emit(call("add_fact", api.Fact, **triple, **more), json, _fact_line)


@fact.command
def end(
    subject: Subject,
    predicate: Predicate,
    object: Object,
    /,
    *,
    at: str | None = None,
    project: Project = "",
    json: Json = False,
) -> None:
    """End a fact. It stays in the timeline.

    Parameters
    ----------
    at
        When it ended. Default: now.
    """
    done = call(
        "end_fact", api.Ended, subject=subject, predicate=predicate, object=object, ended=at, **here(project)
    )
    emit(done, json, lambda _: "Ended." if done.ended else "No such fact holds, so nothing was changed.")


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
    emit(
        call("facts", api.Facts, entity=entity, as_of=as_of, **here(project, all_projects)),
        json,
        _facts_words,
    )


@fact.command
def timeline(
    entity: Entity = "", /, *, project: Project = "", all_projects: AllProjects = False, json: Json = False
) -> None:
    """List facts by their start, ended ones too."""
    emit(call("fact_timeline", api.Facts, entity=entity, **here(project, all_projects)), json, _facts_words)


def link_line(found: api.Relation) -> str:
    return f"{found.id}: {found.source} {found.type} {found.target}" + (
        f" ({found.note})" if found.note else ""
    )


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
