"""`imprint export`, `imprint import` and `imprint sync`."""

from typing import Annotated, Literal

from cyclopts import Parameter

from imprint import api
from imprint.cli.options import AllProjects, Json, Project, absolute
from imprint.cli.output import call, counted, emit, entry_count, service, skipped_lines
from imprint.cli.progress import progress_bar
from imprint.client.service import scoped


def export(
    *,
    out: str,
    format: Literal["ndjson", "markdown"] | None = None,
    project: Project = "",
    all_projects: AllProjects = False,
    json: Json = False,
) -> None:
    """Write a project's memory, or all of it, to a file.

    Parameters
    ----------
    out
        The file.
    format
        NDJSON imports back with nothing lost, and Markdown is for people. Default: by the file's name.
    """
    format = format or ("markdown" if out.lower().endswith((".md", ".markdown")) else "ndjson")
    done = call("export", api.Exported, **locals() | {"out": absolute(out)})
    emit(done, json, f"Wrote {entry_count(done.entries)} to {done.path}.")


def import_(file: str, /, *, project: str = "", dry_run: bool = False, json: Json = False) -> None:
    """Import an export of Imprint's or of another memory tool. Nothing is stored twice.

    It adds what is missing and takes later revisions. Of two entries with one key, the later wins. What you
    forgot or erased stays so, and what you edited stays unless the other tool changed it later. Imprint's own
    export finds its project by id, remote, first commit or name.

    Parameters
    ----------
    file
        Its format is told by its content.
    project
        Put all of it there. Default: where it came from.
    dry_run
        Only count.
    """
    with progress_bar("Importing") as on_progress:
        request = scoped(path=absolute(file), dry_run=dry_run, project=project)
        done = service().call("import", request, api.Imported, on_progress)
    stored = f"{'Would store' if dry_run else 'Stored'} {counted(done.new, 'new entry', 'new entries')}"
    stored += f", and later revisions of {done.updated:,}" if done.updated else ""
    emit(done, json, [f"{stored}.", *skipped_lines(done.skipped)])


def sync(
    uri: str = "",
    /,
    *,
    base: Annotated[bool | None, Parameter(negative="--no-base")] = None,
    forks: Annotated[bool | None, Parameter(negative="--no-forks")] = None,
    off: bool = False,
    rejoin: bool = False,
    project: Project = "",
    json: Json = False,
) -> None:
    """Exchange this project's memory with a shared store, now and from now on.

    It then runs at the service's start, at a session's start and boundaries, and every `sync_interval_min`
    minutes. Offline, changes wait in the journal. One address can hold many projects: clones meet by the
    remote that each had at its first sync, else by their first commit, else by name. For a fork or a moved
    repository, each side gives --forks.

    On or off, sync stays so through a restore, a purge and a reset. After a plain purge, --rejoin before
    `purge --everyone`.

    Parameters
    ----------
    uri
        A folder, or s3://, gs:// or az:// with a bucket. Default: the one given last.
    base
        Share captured prompts, replies and tool calls too.
    forks
        Also meet clones with another remote, if it has the same name and first commit.
    off
        Stop syncing. What was exchanged stays on both sides.
    rejoin
        Take back what a reset or a purge removed here.
    """
    done = call("sync", api.Synced, **locals())
    writers = counted(done.writers, "writer")
    lines = [f"Pushed {done.pushed:,} and pulled {done.pulled:,}; {done.uri} has {writers}."]
    if done.conflicts:
        lines.append(f"{counted(done.conflicts, 'new conflict')}; see `imprint conflict`.")
    if done.proposals:
        lines.append(f"{counted(done.proposals, 'rule')} from teammates; see `imprint rule review`.")
    if done.withheld:
        lines.append(
            f"Left out {done.withheld:,} that were erased here; after a reset or a purge, see --rejoin."
        )
    lines += (f"Warning: {warning}" for warning in done.warnings)
    emit(done, json, "Sync is off for this project." if off else lines)
