"""`imprint update`."""

import subprocess
import sys

import msgspec
from msgspec import Struct

from imprint import __version__, api
from imprint.cli.options import Json
from imprint.cli.output import counted, emit, note, service
from imprint.core.errors import ImprintError
from imprint.install import registration
from imprint.install.upgrade import upgrade


class Updated(Struct):
    version: str
    previous: str
    changed: list[str]  # the agents' settings that had to be refreshed
    reimported: int
    failures: list[str]
    origin: str = ""
    notes: list[str] = []


def update(*, no_upgrade: bool = False, json: Json = False) -> None:
    """Upgrade from where Imprint was installed, restart, and refresh hooks, MCP and imported files.

    The source is the one in pip's record; a folder whose branch follows a remote is pulled first. The refresh
    runs even if the upgrade fails, and the exit is then 1.

    Parameters
    ----------
    no_upgrade
        Only restart and refresh.
    """
    result = _refresh() if no_upgrade else _upgrade_and_refresh()
    emit(result, json, _updated_words(result))
    for failure in result.failures:
        note(f"imprint: {failure}")
    if result.failures:
        sys.exit(1)


def _upgrade_and_refresh() -> Updated:
    source, failures = "", []
    try:
        source = upgrade()
        service().data.update_check.unlink(missing_ok=True)
    except ImprintError as error:
        failures.append(f"not upgraded: {error}")
    # In a new process, which is the new version.
    command = [sys.executable, "-P", "-m", "imprint", "update", "--no-upgrade", "--json"]
    done = subprocess.run(command, capture_output=True)
    if not done.stdout:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2].removeprefix("imprint: ")
        raise ImprintError("; ".join([*failures, cause]))
    result = msgspec.json.decode(done.stdout, type=Updated)
    return msgspec.structs.replace(
        result, previous=__version__, origin=source, failures=failures + result.failures
    )


def _refresh() -> Updated:
    """An agent that setup never connected stays as it is, and one failure does not stop the rest."""
    client, result = service(), Updated(__version__, __version__, [], 0, [])
    for agent in registration.connected(client.data):
        try:
            for change in registration.plan(agent, client.data):
                if change.new != change.old:
                    registration.apply(change, client.data)
                    result.changed.append(str(change.file))
                    result.notes += registration.hooks_notes([change])
        except ImprintError as error:
            result.failures.append(str(error))
    client.stop(drain=False)
    imported = client.call("reimport", {}, api.Ingested)
    result.reimported = imported.new
    for skipped in imported.skipped:
        note(f"Skipped {skipped.path}: {skipped.reason}")
    return result


def _updated_words(result: Updated) -> str:
    was = f", and was {result.previous}" if result.previous != result.version else ""
    lines = [f"Imprint is {result.version}{was}" + (f", from {result.origin}." if result.origin else ".")]
    lines += [f"Refreshed {file}." for file in dict.fromkeys(result.changed)]
    changed = counted(result.reimported, "imported file")
    return "\n".join([*lines, f"The service was restarted. {changed} had changed.", *result.notes])
