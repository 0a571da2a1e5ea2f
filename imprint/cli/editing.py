"""The commands that correct and forget entries."""

import shlex

from imprint import api
from imprint.api.as_text import forgotten_words
from imprint.cli.options import Id, Json, More, Project, Repeated, Text
from imprint.cli.output import call, emit, entry_count, hint, joined, text_or_stdin, undo_hint, usage_error
from imprint.client.service import current_folder
from imprint.core.errors import NotFoundError


def edit(
    id: Id,
    text: Text = "",
    /,
    *more: More,
    title: str | None = None,
    kind: str | None = None,
    key: str | None = None,
    file: Repeated = None,
    strength: int | None = None,
    topic: str | None = None,
    concept: Repeated = None,
    json: Json = False,
) -> None:
    """Change an entry. Strength, topic and concepts change in place; the rest makes a new revision.

    Parameters
    ----------
    text
        Its new words; - reads them from standard input.
    title
        Its new title.
    kind
        Its new kind.
    key
        Its new topic key.
    file
        Replaces its files; "" leaves none.
    strength
        From 1 to 10.
    topic
        Its new topic.
    concept
        Replaces its concepts; "" leaves none.
    """
    files = None if file is None else list(filter(None, file))
    changes = {
        "text": text_or_stdin(joined(text, more)) or None,
        "title": title,
        "kind": kind,
        "key": key,
        "files": files,
    }
    labels = {"strength": strength, "topic": topic, "concepts": concept}
    if all(value is None for value in (*changes.values(), *labels.values())):
        usage_error("give the new text, or an option that says what to change")
    entry = call("update", api.Entry, id=id, cwd=current_folder(), **changes, **labels)
    emit(entry, json, f"{entry.id} is at revision {entry.revision}: {entry.title}")
    if entry.revision > 1:
        hint(f"`imprint show {entry.id[:8]}` has the earlier words.", json)


def pin(id: Id, /, *, undo: bool = False, json: Json = False) -> None:
    """Put an entry first in the start-up context.

    Parameters
    ----------
    undo
        Unpin it.
    """
    entry = call("update", api.Entry, id=id, pinned=not undo)
    emit(entry, json, f"{'Unpinned' if undo else 'Pinned'} {entry.id}: {entry.title}")
    undo_hint(f"{'pin' if undo else 'pin --undo'} {entry.id[:8]}", json)


def supersede(
    id: Id,
    text: Text = "",
    /,
    *more: More,
    by: str = "",
    title: str = "",
    reason: str = "",
    json: Json = False,
) -> None:
    """Archive an entry in favour of a new text, or of another entry.

    Parameters
    ----------
    text
        What holds now; - reads it from standard input.
    by
        The id of the entry that takes its place, instead of a text.
    title
        Of the new entry.
    reason
        Why.
    """
    if bool(text) == bool(by):
        usage_error("give either the new text or --by ID")
    new = call(
        "supersede",
        api.Entry,
        id=id,
        text=text_or_stdin(joined(text, more)),
        by=by,
        title=title,
        reason=reason,
    )
    emit(new, json, f"{new.id} supersedes {id}: {new.title}")
    hint(f"`imprint forget --undo {id}` brings the old one back.", json)


def forget(
    *ids: str,
    session: str = "",
    reason: str = "",
    undo: bool = False,
    project: Project = "",
    json: Json = False,
) -> None:
    """Archive entries, so that they are no longer found or injected. It can be undone.

    What was made from an entry is archived with it, and comes back with it. It stays out after a rebuild or
    another import, but its bytes stay until `imprint erase`. If one id is unknown, nothing is forgotten.

    --session also brings back what that session revised, superseded or compacted. Undoing that does not apply
    its revisions again.

    Parameters
    ----------
    ids
        Entries' ids, or their first eight characters. Or a command that `imprint brief` lists.
    session
        All that this session produced, instead.
    reason
        Why.
    undo
        Bring them back, also if they were superseded or compacted.
    project
        The command's project. Default: the current directory's.
    """
    if bool(ids) == bool(session):
        usage_error("give either ids or --session ID")
    try:
        changed = call("restore" if undo else "forget", api.Changed, ids=ids, session=session, reason=reason)
    except NotFoundError as no_entry:
        if session:
            raise
        _forget_command(" ".join(ids), undo, project, json, no_entry)
        return
    count = entry_count(changed.count)
    if changed.dependents:
        count += f", and {entry_count(len(changed.dependents))} made from that"
    back = f"`imprint forget --undo {' '.join(ids) or f'--session {session}'}` takes that back"
    emit(changed, json, f"Restored {count}." if undo else f"Forgot {count}. {back}.")


def _forget_command(command: str, undo: bool, project: str, as_json: bool, no_entry: NotFoundError) -> None:
    try:
        done = call("forget_command", api.ForgottenCommand, command=command, undo=undo, project=project)
    except NotFoundError:
        raise NotFoundError(f"{no_entry}, and `imprint brief` the told commands", no_entry.field) from None
    emit(done, as_json, forgotten_words(done))
    if not undo:
        where = ["--project", project] if project else []
        undo_hint(shlex.join(["forget", "--undo", done.command, *where]), as_json)
