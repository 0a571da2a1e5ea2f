"""The commands that put entries in and read them back."""

import os
import sys
from typing import Literal

from imprint import api, prose
from imprint.cli.output import (
    Files,
    Json,
    Project,
    Text,
    counted,
    emit,
    entry_line,
    ingested_words,
    local_time,
    note,
    progress_bar,
)
from imprint.client import Client, current_folder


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
    topic: str = "",
    scope: Literal["project", "personal"] = "project",
    namespace: str = "",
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
    topic
        A label to filter by.
    scope
        A personal entry follows you into every project.
    namespace
        The subagent that it belongs to.
    file
        A file that it is about.
    pin
        Put it first in the start-up context.
    """
    item = api.NewEntry(
        text=prose.decoded(sys.stdin.buffer.read()) if text == "-" else text,
        title=title,
        kind=kind,
        key=key,
        topic=topic,
        scope=scope,
        namespace=namespace,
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


def ingest(
    *paths: str, git: bool = False, project: str = "", dry_run: bool = False, json: Json = False
) -> None:
    """Import Claude Code and Codex transcripts, or a repository's commits. Nothing is stored twice.

    Parameters
    ----------
    paths
        Transcripts, or folders to search for them.
    git
        Import the new commits of these repositories. Default: the current one.
    project
        A name or a path. Default: the project that each session ran in.
    dry_run
        Count what would be stored, and store nothing.
    """
    if not paths and not git:
        note("imprint: name a transcript or a folder, or add --git to import commits")
        sys.exit(2)
    absolute = [os.path.abspath(given) for given in paths or ["."]]
    request = api.Ingest(paths=absolute, project=project, cwd=current_folder(), dry_run=dry_run, git=git)
    with progress_bar("Importing", in_bytes=not git) as on_progress:
        result = Client().call("ingest", request, api.Ingested, on_progress)
    emit(result, json, lambda _: ingested_words(result, dry_run, git))


def _shown_words(entry: api.Shown) -> str:
    fields = {
        "project": entry.project,
        "strength": f"{entry.strength}{', pinned' if entry.pinned else ''}",
        "session": f"{entry.session} {entry.agent}".strip(),
        "branch": entry.branch,
        "key": entry.key,
        "files": ", ".join(entry.files),
    }
    lines = [
        entry_line(entry),
        *(f"  {name}: {value}" for name, value in fields.items() if value),
        "",
        entry.text,
    ]
    if earlier := entry.versions[:-1]:
        lines += [
            "",
            "Earlier versions:",
            *(f"  {old.revision}. {local_time(old.time)}  {old.snippet}" for old in earlier),
        ]
    for heading, neighbours in (("Before:", entry.before), ("After:", entry.after)):
        lines += ["", heading, *(f"  {entry_line(other)}" for other in neighbours)] if neighbours else []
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
    lines += [
        f"Injected: {counted(found.injected_tokens, 'token')} in {counted(found.injections, 'injection')}"
    ]
    sizes = ", ".join(f"{name} {size / 1e6:.1f} MB" for name, size in found.disk_bytes.items())
    return "\n".join([*lines, f"Text: {found.text_bytes / 1e6:.1f} MB. The whole store on disk: {sizes}"])
