"""The commands that put entries in."""

import os
from typing import Literal

from imprint import api
from imprint.cli.options import Json, More, Project, Repeated, Text
from imprint.cli.output import (
    emit,
    hint,
    ingested_words,
    joined,
    service,
    text_or_stdin,
    undo_hint,
    usage_error,
)
from imprint.cli.progress import SEARCHABLE_MEANWHILE, after_import, progress_bar
from imprint.client.service import current_folder


def save(
    text: Text,
    /,
    *more: More,
    title: str = "",
    kind: str = "",
    key: str = "",
    topic: str = "",
    scope: Literal["project", "personal"] = "project",
    namespace: str = "",
    file: Repeated = None,
    concept: Repeated = None,
    strength: int | None = None,
    session: str = "",
    pin: bool = False,
    project: Project = "",
    json: Json = False,
) -> None:
    """Save a memory. It is searchable when this returns.

    The same text, title and kind within `duplicate_window_min` minutes adds no entry, and raises the first
    one's `seen`. A key is lower case, with hyphens for spaces, and up to 120 characters. Keys and repeats
    count per namespace.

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
    concept
        A name or an idea that it is about.
    strength
        From 1 to 10. Default: 7.
    session
        The session that it belongs to.
    pin
        Put it first in the start-up context.
    """
    item = api.NewEntry(
        text=text_or_stdin(joined(text, more)),
        title=title,
        kind=kind,
        key=key,
        topic=topic,
        scope=scope,
        namespace=namespace,
        files=file or [],
        concepts=concept or [],
        strength=strength,
        session=session,
        pinned=pin,
        project=project,
        cwd=current_folder(),
    )
    saved = service().call("save", api.Save([item]), api.Saved).entries[0]
    said = f"Saved revision {saved.revision} of" if saved.revision > 1 else "Saved"
    said = "Already saved as" if saved.seen > 1 else said
    emit(saved, json, f"{said} {saved.id} in {saved.project}: {saved.title}")
    if saved.revision == saved.seen == 1:
        undo_hint(f"forget {saved.id[:8]}", json)


def ingest(
    *paths: str, git: bool = False, project: str = "", dry_run: bool = False, json: Json = False
) -> None:
    """Import transcripts, chats, notes, other tools' memory or commits. Nothing is stored twice.

    A file's format is told by its content. In a folder of transcripts, the only notes read are Claude Code's
    memory files, since other text there is tool output. Gemini CLI's transcripts name no folder, so copy
    `.project_root` and `logs.json` with its `chats/`.

    A note or a chat goes to --project, else to the project that it lies in or that its path names, else by
    the keywords of the setting `filing`, else to `unfiled`. Another tool's memory goes to --project, else to
    the project that it names, else to the current one, `default_project` or `unfiled`. Personal entries stay
    personal.

    Copy a database together with its `-wal` file. Other tools' revision and token counts, and claude-mem's
    raw tool calls, are left out, and an expiry that lies ahead is kept only as text.

    Byte-order marks, UTF-16 and gzip make no difference. A note that is not Unicode is read as Windows-1252,
    and a time with no zone as UTC. An export is given up after 200 syntax errors, and a cut or locked zip
    gives nothing.

    The count of prompts includes slash commands. That of tool calls includes refused calls and Codex's polls
    of a running command.

    Parameters
    ----------
    paths
        Files, or folders to search for them.
    git
        Import the new commits of these repositories. Default: the current one.
    project
        A name or a path. Default: where each session ran, or what a chat or note is about.
    dry_run
        Count what would be stored, and store nothing.
    """
    if not paths and not git:
        usage_error("name a transcript or a folder, or add --git to import commits")
    absolute = [os.path.abspath(given) for given in paths or ["."]]
    request = api.Ingest(paths=absolute, project=project, cwd=current_folder(), dry_run=dry_run, git=git)
    status = service().start()
    with progress_bar("Importing", not git, "" if dry_run else SEARCHABLE_MEANWHILE) as on_progress:
        result = service().call("ingest", request, api.Ingested, on_progress)
    emit(result, json, ingested_words(result, dry_run, git))
    if result.new and not dry_run:
        hint(after_import(status), json)
