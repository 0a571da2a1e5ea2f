"""`imprint brief`, `why`, `digest` and `told`."""

from pathlib import Path

from imprint import api
from imprint.api import as_text
from imprint.cli.options import AllProjects, Json, Project
from imprint.cli.output import call, emit, is_unknown, note, run
from imprint.cli.terminal import is_watched
from imprint.core.datadir import write_atomically
from imprint.core.errors import ImprintError
from imprint.language.brief_block import with_block


def brief(*, write: str = "", project: Project = "", json: Json = False) -> None:
    """Print the project's rules, commands, traps and findings, as Markdown.

    Commands are counted over the last 3,000 that ran, and are known by names such as test, lint or verify;
    save any other. One leaves when its program is missing, another way has passed since it failed, or 15
    sessions have not run it. A trap is an error that two sessions met, and leaves when it stops happening.

    Only --write changes the block, so run it again after a `forget` or an `erase`. An agent that loads the
    file is not told its lines again.

    Parameters
    ----------
    write
        Keep them in a marked block of this file, such as AGENTS.md, without personal entries.
    """
    found = call("brief", api.Brief, shared=bool(write), project=project)
    if write:
        _write(Path(write), found.text)
        note(f"Wrote the brief to {write}.")
    if is_watched(json) and found.text:
        from imprint.cli.rendering import lines_of, put

        put(lines_of(found.text, markdown=True))
    else:
        emit(found, json, found.text or "Nothing is known of this project yet.")
    if found.forgotten_commands and not json:
        listed = ", ".join(f"`{command}`" for command in found.forgotten_commands)
        note(f"Forgotten: {listed}. `imprint forget --undo COMMAND` brings one back.")


def why(file: str, /, *, limit: int = 10, project: Project = "", json: Json = False) -> None:
    """Show the sessions that changed a file, with what was asked and concluded.

    Parameters
    ----------
    file
        A path, or `path:line` for the change that wrote that line.
    limit
        How many sessions.
    """
    run("why", api.Reasons, as_text.reasons, **locals())


def digest(
    *,
    since: str = "",
    limit: int = 100,
    project: Project = "",
    all_projects: AllProjects = False,
    json: Json = False,
) -> None:
    """Show what was done, by day and branch.

    Parameters
    ----------
    since
        A time, or words such as `yesterday`, `last week` or `7d`. Default: the last seven days of work.
    limit
        How many sessions.
    """
    all_projects = all_projects or is_unknown(project)
    run("digest", api.Digest, as_text.digest, **locals())


def told(*, session: str = "", project: Project = "", json: Json = False) -> None:
    """Show what the last session was told, and why.

    Parameters
    ----------
    session
        Another session's id, or its start.
    """
    run("told", api.Told, as_text.told, **locals())


def _write(given: Path, brief: str) -> None:
    path = given.resolve()  # CLAUDE.md is often a link to AGENTS.md, and stays one
    try:
        old = path.read_bytes().decode() if path.exists() else ""
        if (new := with_block(old, brief)) != old:
            write_atomically(path, new.encode(), path.stat().st_mode & 0o777 if path.exists() else 0o644)
    except UnicodeDecodeError:
        raise ImprintError(f"{given} is not UTF-8, so it is left as it is; save it as UTF-8") from None
    except (OSError, ImprintError) as error:
        raise ImprintError(
            f"cannot write the brief to {given}: {getattr(error, 'strerror', error)}"
        ) from None
