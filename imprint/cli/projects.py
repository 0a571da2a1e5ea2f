"""`imprint project`, `imprint review`, and the global pause."""

import shlex
from typing import Annotated, Literal

from cyclopts import App, Parameter

from imprint import api
from imprint.cli.options import AllProjects, Id, Json, Project
from imprint.cli.output import call, counted, emit, entry_count, run, tally, undo_hint

project = App(name="project", help="Show and change projects, and switch capture or injection off.")
review = App(name="review", help="Check where notes and chats were filed.")
Named = Annotated[str, Parameter(help="A project's name or path.")]
Switch = Annotated[Literal["on", "off"], Parameter(help="It holds for all that lies in its folders.")]


@project.default
@project.command
def show(*, project: Project = "", json: Json = False) -> None:
    """Show a project's folders, size and switches."""
    run("project", api.Project, _project_words, **locals())


@project.command(name="list")
def list_projects(*, json: Json = False) -> None:
    """List every project, with its number of entries. A namesake is named like `shop-3fa81c`."""
    found = call("projects", api.Projects)
    lines = [
        f"{known.entries:>9,}  {known.name}{_off(known)}  {' '.join(known.paths[:1])}"
        for known in found.projects
    ]
    emit(found, json, list(map(str.rstrip, lines)) or "There is no project yet.")


@project.command
def topics(*, project: Project = "", all_projects: AllProjects = False, json: Json = False) -> None:
    """List the topics in use, with their numbers of entries."""
    found = call("topics", api.Topics, project=project, all_projects=all_projects)
    lines = [f"{topic.entries:>9,}  {topic.name}" for topic in found.topics]
    emit(found, json, lines or "No entry has a topic.")


@project.command
def profile(*, project: Project = "", json: Json = False) -> None:
    """Show a project's counts, and the concepts and files that come up most."""
    found = call("profile", api.Profile, project=project)
    counts = [counted(found.sessions, "session"), entry_count(found.entries)]
    counts += [f"{found.memories:,} saved", counted(found.facts, "fact"), counted(found.links, "link")]
    lines = [f"{found.project}: {', '.join(counts)}", *filter(None, [found.description])]
    emit(found, json, lines + tally("Concepts", found.concepts) + tally("Files", found.files))


@project.command
def patterns(*, project: Project = "", json: Json = False) -> None:
    """List what recurs: the same failure, and files that change together."""
    found = call("patterns", api.Patterns, project=project)
    lines = [f"{seen.count:>4} times  {seen.kind.replace('_', ' ')}: {seen.text}" for seen in found.patterns]
    emit(found, json, lines or "Nothing has recurred yet.")


@project.command
def rename(project: Named, name: str, /, *, json: Json = False) -> None:
    """Give a project another name.

    Parameters
    ----------
    name
        Its new name.
    """
    run("rename_project", api.Project, _project_words, **locals())


@project.command
def merge(project: Named, into: Named, /, *, json: Json = False) -> None:
    """Move all that a project holds into another, which takes over its folders.

    The result is switched off if either project was. Of two entries with one key, the later wins. Turn the
    first one's sync off beforehand. After a crash, run it again. `imprint project split` undoes it.
    """
    run("merge_project", api.Project, _project_words, **locals())


@project.command
def split(name: str, path: str, /, *, json: Json = False) -> None:
    """Make a folder a project of its own, with the sessions that worked in it.

    Release 0.1 did not note where a save was made, so move such a save with `imprint review resolve`.

    Parameters
    ----------
    name
        The project that it leaves, and the new one is then named after the folder. Or a name for the new one.
    path
        A repository, or a plain folder.
    """
    run("split_project", api.Project, _project_words, json=json, project=name, path=path)


@project.command
def relocate(project: Named, path: str = ".", /, *, json: Json = False) -> None:
    """Bind a project to the folder that it has moved to.

    A plain folder needs this, and so does a repository with no remote that went to another disk under another
    name.

    Parameters
    ----------
    path
        Default: the current directory.
    """
    run("relocate_project", api.Project, _project_words, **locals())


@project.command
def capture(state: Switch, /, *, project: Project = "", json: Json = False) -> None:
    """Switch capture on or off for a project.

    It holds for clones, worktrees and submodules too. To exempt a project inside one that is off, switch it
    on there afterwards.
    """
    run("switch_project", api.Project, _project_words, json=json, project=project, capture=state == "on")
    _undo_switch("capture", state, project, json)


@project.command
def inject(state: Switch, /, *, project: Project = "", json: Json = False) -> None:
    """Switch injection on or off for a project."""
    run("switch_project", api.Project, _project_words, json=json, project=project, inject=state == "on")
    _undo_switch("inject", state, project, json)


def pause(*, json: Json = False) -> None:
    """Stop capture and injection everywhere, until `imprint resume`."""
    words = "Paused. Nothing is captured or injected until `imprint resume`."
    emit(call("pause", api.Paused, paused=True), json, words)


def resume(*, json: Json = False) -> None:
    """End a pause. What happened during it stays uncaptured."""
    emit(call("pause", api.Paused, paused=False), json, "Resumed.")


@review.default
@review.command(name="list")
def list_queue(*, limit: int = 20, json: Json = False) -> None:
    """List the notes and chats that were filed with little confidence, newest first.

    Parameters
    ----------
    limit
        How many.
    """
    found = call("review_list", api.Results, limit=limit)
    lines = [
        f"{entry.id}  {_filed(entry)} ({entry.confidence:.0%})  {entry.title}" for entry in found.results
    ]
    footer = f"Showing {len(lines)} of {found.total:,}. `imprint review resolve ID --project P` files one."
    emit(found, json, [*lines, footer] if lines else "Nothing waits for review.")


@review.command
def resolve(id: Id, /, *, project: str = "", topic: str | None = None, json: Json = False) -> None:
    """File any entry anew, and take it off the queue. A chat moves whole.

    Parameters
    ----------
    project
        A name or a path. Default: the one that it is in.
    topic
        Its new topic.
    """
    entry = call("review_resolve", api.Entry, **locals())
    emit(entry, json, f"Filed {entry.id} under {_filed(entry)}.")


def _undo_switch(switch: str, state: str, project: str, as_json: bool) -> None:
    where = f" --project {shlex.quote(project)}" if project else ""
    undo_hint(f"project {switch} {'off' if state == 'on' else 'on'}{where}", as_json)


def _filed(entry: api.Entry) -> str:
    return f"{entry.project}, topic {entry.topic}" if entry.topic else entry.project


def _off(known: api.Project) -> str:
    return ("" if known.capture else " (capture off)") + ("" if known.inject else " (injection off)")


def _project_words(known: api.Project) -> str:
    heading = f"{known.name}: {entry_count(known.entries)}{_off(known)}"
    return "\n".join([heading, *(f"  {place}" for place in (*known.paths, *known.remotes))])
