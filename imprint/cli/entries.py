"""The commands that put entries in and read them back."""

import os
import sys
from typing import Annotated

from cyclopts import Parameter, validators

from imprint import api
from imprint.cli.output import Json, Project, counted, emit, ingested_words, local_time, note, progress_bar
from imprint.client import Client, current_folder

Text = Annotated[str, Parameter(allow_leading_hyphen=True)]
Files = Annotated[list[str] | None, Parameter(json_list=False)]


def search(
    query: Text,
    /,
    *more: str,
    project: Project = "",
    all_projects: bool = False,
    limit: Annotated[int, Parameter(validator=validators.Number(gte=1, lte=10_000))] = 10,
    detail: api.Detail | None = None,
    as_of: str | None = None,
    file: Files = None,
    json: Json = False,
) -> None:
    """Search this project's memory.

    Parameters
    ----------
    query
        Any text; punctuation is never syntax. An empty query lists the newest entries.
    more
        Further words of the query.
    all_projects
        Search every project.
    limit
        How many results.
    detail
        How much text. Default: standard, and full with --json.
    as_of
        Only what was valid at this ISO 8601 time.
    file
        Favour entries about this file.
    """
    request = api.Search(
        query=" ".join([query, *more]),
        project="" if all_projects else project,
        cwd="" if all_projects else current_folder(),
        limit=limit,
        detail=detail or ("full" if json else "standard"),
        as_of=as_of,
        files=file or [],
    )
    emit(
        Client().call("search", request, api.Results), json, lambda found: _results_words(found, all_projects)
    )


def context(*, project: Project = "", json: Json = False) -> None:
    """Print what a new session would be told."""
    told = Client().call("context", api.StartUp(project=project, cwd=current_folder()), api.Context)
    if not told.context and not json:
        note("A new session would be told nothing: this project has no memory yet.")
    emit(told, json, lambda _: told.context)


def save(
    text: Text,
    /,
    *,
    title: str = "",
    kind: str = "",
    key: str = "",
    file: Files = None,
    pin: bool = False,
    project: Project = "",
    json: Json = False,
) -> None:
    """Save a memory. It is searchable when this returns.

    Parameters
    ----------
    text
        What to remember; - reads it from standard input.
    title
        Default: its first sentence.
    kind
        Such as decision, bug or preference. Default: guessed from the text.
    key
        Saving under the same key again makes a new revision of that entry.
    file
        A file that it is about.
    pin
        Put it first in the start-up context.
    """
    item = api.NewEntry(
        text=sys.stdin.buffer.read().decode("utf-8-sig", "replace") if text == "-" else text,
        title=title,
        kind=kind,
        key=key,
        files=file or [],
        pinned=pin,
        project=project,
        cwd=current_folder(),
    )
    saved = Client().call("save", api.Save([item]), api.Saved).entries[0]
    emit(saved, json, lambda _: f"Saved {saved.id} in {saved.project}: {saved.title}")


def show(id: str, /, *, json: Json = False) -> None:
    """Print an entry whole, with its versions and its neighbours in the session.

    Parameters
    ----------
    id
        An entry's id, or its first eight characters.
    """
    emit(Client().call("show", api.Show(id), api.Shown), json, _shown_words)


def stats(*, project: Project = "", all_projects: bool = False, json: Json = False) -> None:
    """Count what is stored.

    Parameters
    ----------
    all_projects
        Count every project.
    """
    scope = api.Scope() if all_projects else api.Scope(project=project, cwd=current_folder())
    emit(Client().call("stats", scope, api.Stats), json, _stats_words)


def ingest(path: str, /, *paths: str, project: str = "", dry_run: bool = False, json: Json = False) -> None:
    """Import Claude Code and Codex transcripts. Nothing is stored twice.

    Parameters
    ----------
    path
        A transcript, or a folder to search for them.
    paths
        More of them.
    project
        A name or a path. Default: the project that each session ran in.
    dry_run
        Count what would be stored, and store nothing.
    """
    absolute = [os.path.abspath(given) for given in (path, *paths)]
    request = api.Ingest(paths=absolute, project=project, cwd=current_folder(), dry_run=dry_run)
    with progress_bar("Importing") as on_progress:
        result = Client().call("ingest", request, api.Ingested, on_progress)
    emit(result, json, lambda _: ingested_words(result, dry_run))


def _line(entry: api.Entry, with_project: bool = False) -> str:
    where = f"{entry.project}  " if with_project else ""
    return f"{entry.id}  {local_time(entry.time)}  {where}[{entry.kind}] {entry.title}"


def _results_words(found: api.Results, all_projects: bool) -> str:
    if not found.results:
        return (
            "Nothing found."
            if all_projects
            else "Nothing found in this project. --all-projects searches them all."
        )
    lines = []
    for hit in found.results:
        lines.append(_line(hit, all_projects))
        lines += [f"    {line}" for line in hit.text.splitlines() if hit.text != hit.title]
    return "\n".join(
        [*lines, f"Showing {len(found.results)} of {found.total:,}. `imprint show ID` prints an entry whole."]
    )


def _shown_words(entry: api.Shown) -> str:
    fields = {
        "project": entry.project,
        "strength": f"{entry.strength}{', pinned' if entry.pinned else ''}",
        "session": f"{entry.session} {entry.agent}".strip(),
        "branch": entry.branch,
        "key": entry.key,
        "files": ", ".join(entry.files),
    }
    lines = [_line(entry), *(f"  {name}: {value}" for name, value in fields.items() if value), "", entry.text]
    if earlier := entry.versions[:-1]:
        lines += [
            "",
            "Earlier versions:",
            *(f"  {old.revision}. {local_time(old.time)}  {old.snippet}" for old in earlier),
        ]
    for heading, neighbours in (("Before:", entry.before), ("After:", entry.after)):
        lines += ["", heading, *(f"  {_line(other)}" for other in neighbours)] if neighbours else []
    return "\n".join(lines)


def _stats_words(found: api.Stats) -> str:
    sessions = f"{counted(found.sessions, 'session')} ({found.active_sessions} active)"
    lines = [f"{found.project or 'All projects'}: {counted(found.entries, 'entry', 'entries')}, {sessions}"]
    groups = {"Kinds": found.kinds, "Agents": found.agents, "Activity": found.activity}
    for label, counts in (groups if found.project else groups | {"Projects": found.projects}).items():
        lines += (
            [f"{label}: " + ", ".join(f"{name} {count:,}" for name, count in counts.items())]
            if counts
            else []
        )
    sizes = ", ".join(f"{name} {size / 1e6:.1f} MB" for name, size in found.disk_bytes.items())
    return "\n".join([*lines, f"Text: {found.text_bytes / 1e6:.1f} MB. The whole store on disk: {sizes}"])
