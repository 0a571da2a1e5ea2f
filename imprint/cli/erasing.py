"""`imprint erase`, `imprint purge` and `imprint reset`."""

import sys
from typing import Annotated, Any

from cyclopts import Parameter

from imprint import api
from imprint.cli.options import Json, Text, Yes
from imprint.cli.output import agreed, call, entry_count, entry_line, note, run, text_or_stdin

DryRun = Annotated[bool, Parameter(help="Only show what would go.")]
Backups = Annotated[bool, Parameter(help="Erase it from the backups in the data directory too.")]
Local = Annotated[bool, Parameter(help="Leave the shared store and the other machines as they are.")]


def erase(
    *ids: str,
    matching: Text = "",
    yes: Yes = False,
    dry_run: DryRun = False,
    backups: Backups = False,
    local: Local = False,
    json: Json = False,
) -> None:
    """Remove the bytes of entries, their old versions and all derived from them. It cannot be undone.

    The journal, indexes, vectors, spool and logs are all cleaned, and `[erased]` replaces the line in the
    record of what agents were told.

    Another entry that merely says the same stays, so use --matching for a secret. Afterwards the data
    directory is searched, and each file that still holds the text is named. The agents' own transcripts, your
    exports and freed disk blocks are out of reach. Only restoring a backup brings it back. In a shared store,
    --matching pulls first.

    Parameters
    ----------
    ids
        Of entries, tasks or facts.
    matching
        Instead, all that holds this text, in any project and in any case. `-` reads it from standard input.
    """
    matching = text_or_stdin(matching).rstrip("\r\n")
    _erase("erase", **locals())


def purge(
    *,
    project: str,
    yes: Yes = False,
    dry_run: DryRun = False,
    backups: Backups = False,
    everyone: bool = False,
    local: Annotated[bool, Parameter(show=False)] = False,
    json: Json = False,
) -> None:
    """Remove the bytes of all that a project holds on this machine. It cannot be undone.

    A session that also worked in another project becomes that project's. Switches and token counts stay.
    Importing an export, notes or commits, `sync --rejoin` and restoring a backup can bring the memory back;
    transcripts cannot.

    Parameters
    ----------
    project
        A name or a path.
    everyone
        Erase it in the shared store and on the whole team's machines too.
    """
    _erase("purge", **locals())


def reset(*, yes: Yes = False, dry_run: DryRun = False, backups: Backups = False, json: Json = False) -> None:
    """Remove the bytes of all memory on this machine. Settings stay. It cannot be undone."""
    _erase("reset", **locals())


def _erase(operation: str, *, yes: bool, dry_run: bool, **arguments: Any) -> None:
    if dry_run:
        run(operation, api.Erased, _words, **arguments)
        return
    if not yes:
        note(_words(call(operation, api.Erased, **arguments)))
        if not agreed("Erase it for good?", "nothing was erased"):
            sys.exit(1)
    run(operation, api.Erased, _words, confirm=True, **arguments)


def _words(found: api.Erased) -> str:
    others = ", ".join(
        f"{kind} {count:,}" for kind, count in sorted(found.records.items()) if kind != "entry"
    )
    what = entry_count(found.erased) + (f", with other records ({others})" if others else "")
    checked = "" if found.backups or found.remaining else ", and checked that they are gone"
    lines = [f"Erased {what}{checked}." if found.done else f"This erases {what}."]
    lines += (f"  {entry_line(entry, True)}" for entry in found.samples)
    if 0 < len(found.samples) < found.erased:
        lines.append(f"  and {found.erased - len(found.samples):,} more")
    lines += (f"  {said}" for said in found.other_samples)
    lines += (f"Warning: {warning}." for warning in found.warnings)
    lines += (f"Sync takes it to {uri}, and to every machine that uses that." for uri in found.shared_with)
    remedy = "delete it, or erase the text with --matching and --backups" if found.done else "add --backups"
    lines += (f"The backup {path} holds some of it; {remedy}." for path in found.backups)
    lines += (f"It is also in {path}, which is left as it is." for path in found.remaining)
    return "\n".join(lines)
