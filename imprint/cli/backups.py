"""`imprint backup` and `imprint audit`."""

import os
import shutil
import sys

from cyclopts import App

from imprint import api
from imprint.api.as_text import local_time
from imprint.cli.options import Json, Yes
from imprint.cli.output import agreed, call, counted, emit, entry_count
from imprint.core.datadir import DataDir
from imprint.core.errors import ImprintError, describe
from imprint.sinks.journal.files import backups_of

backup = App(name="backup", help="Copy the store, restore a copy, hold it for an outside tool, or check it.")


@backup.default
def make(*, out: str = "", json: Json = False) -> None:
    """Copy the journal and the settings into a new folder, which opens as a data directory.

    Parameters
    ----------
    out
        That folder. Default: one under `backups` in the data directory.
    """
    if out and os.path.exists(out) and (not os.path.isdir(out) or os.listdir(out)):
        raise ImprintError(f"{out} exists and is no empty folder; name a new one")
    made = call("backup", api.Backup)
    if out:
        try:
            shutil.copytree(made.path, out, dirs_exist_ok=True)
        except OSError as error:
            raise ImprintError(f"cannot write {out}: {describe(error)}; the copy is in {made.path}") from None
        shutil.rmtree(made.path)
        made = api.Backup(os.path.abspath(out), made.bytes)
    emit(made, json, f"Wrote {made.bytes / 1e6:.1f} MB to {made.path}.")


@backup.command(name="list")
def list_backups(*, json: Json = False) -> None:
    """List the backups in the data directory, oldest first."""
    found = [str(copy.path) for copy in backups_of(DataDir())]
    emit({"backups": found}, json, found or "There is no backup.")


@backup.command
def restore(path: str, /, *, yes: Yes = False, json: Json = False) -> None:
    """Put a backup in the place of the store, which is backed up first.

    Settings are restored only where there are none. Switches and sync stay as you last set them. A backup
    holds no keys, so set them again on a new machine.

    Parameters
    ----------
    path
        Its folder, or its name under `backups`.
    """
    if not yes and not agreed("Replace all memory with this backup?", "nothing was restored"):
        sys.exit(1)
    done = call("backup_restore", api.Restored, path=os.path.abspath(path) if os.path.exists(path) else path)
    emit(done, json, f"Restored {entry_count(done.entries)}. What was there is in {done.replaced}.")


@backup.command
def prepare(*, minutes: float = 10, json: Json = False) -> None:
    """Stop writing to the store, so that an outside tool can copy it. Hooks' events wait in the spool.

    Only `spool/`, `logs/` and `backups/` change meanwhile. Search and a session's start work, a save is
    refused, and nothing is told on a prompt or a file.

    Parameters
    ----------
    minutes
        After this long, the hold ends by itself.
    """
    held = call("backup_prepare", api.Held, minutes=minutes)
    until = local_time(held.until or "")
    emit(held, json, f"{held.path} is at rest until {until}. Copy it, then run `imprint backup release`.")


@backup.command
def release(*, json: Json = False) -> None:
    """Write to the store again, starting with the events that waited."""
    emit(call("backup_release", api.Held), json, "Released.")


@backup.command
def check(*, json: Json = False) -> None:
    """Read the whole journal, and report each damaged line. Exit 1 if there is any."""
    found = call("check_journal", api.Checked)
    lines = [f"{one.path}:{one.line}: {one.reason}" for one in found.damaged]
    emit(found, json, [*lines, f"Checked {counted(found.lines, 'line')}: {len(lines):,} damaged."])
    if lines:
        sys.exit(1)


def audit(
    id: str = "",
    /,
    *,
    limit: int = 50,
    before: int = 0,
    project: str = "",
    all: bool = False,
    json: Json = False,
) -> None:
    """List who did what, newest first.

    Of a setting it keeps only a number or on and off. Your own edits of config.toml are not listed.

    An origin is capture (hook:AGENT, spool, transcript), an operation (socket:NAME, tcp:NAME, mcp:TOOL,
    dashboard:NAME), or the service's own work (boundary, model, sync, erasure, service). Commands and Python
    use the socket.

    Parameters
    ----------
    id
        Only the writes of this entry or other record.
    limit
        How many journal lines.
    before
        Only lines with a lower number, to page on.
    project
        Only this project's. Default: all.
    all
        Every journal line, with captures and bookkeeping, as --json gives them.
    """
    only = "" if all or json else "changes_and_captures" if id else "changes"
    given = {"id": id, "limit": limit, "before": before, "project": project, "only": only}
    found = call("audit", api.AuditLines, all_projects=not project, **given)
    lines = [
        f"{line.seq or '':>6}  {local_time(line.time)}  {line.who if only else line.origin:<25}  {said}"
        for line in found.lines
        for said in [
            _deed(one) if only else f"{one.type} {one.id[:16]} {one.about}".rstrip() for one in line.records
        ]
        or ["(erased)"]
    ]
    emit(found, json, lines or "There is no such write.")


def _deed(one: api.Written) -> str:
    return one.did + (f" in {one.project}" if one.project else "") + (f": {one.title}" if one.title else "")
