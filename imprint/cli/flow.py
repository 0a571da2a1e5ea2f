"""`imprint flow` and `imprint rebuild`."""

import os
from typing import Annotated

from cyclopts import App, Parameter, validators

from imprint import api
from imprint.api.as_text import local_time
from imprint.cli.options import Json, Repeated, absolute
from imprint.cli.output import Words, call, counted, emit, entry_count, note, service
from imprint.cli.progress import waiting
from imprint.client.launch import take_lock
from imprint.core.config_file import change_watch
from imprint.core.errors import ImprintError
from imprint.core.left_out import without_lancedb

flow = App(name="flow", help="Start, stop and inspect the service.")


@flow.command
def up(
    *, foreground: bool = False, watch: Repeated = None, unwatch: Repeated = None, json: Json = False
) -> None:
    """Start the service, or find it running.

    Parameters
    ----------
    foreground
        Run it in this process until it is stopped, or its installation changes.
    watch
        A folder whose transcripts are read from now on.
    unwatch
        A folder to stop watching.
    """
    client = service()
    added, removed = list(map(absolute, watch or ())), list(map(absolute, unwatch or ()))
    for folder in added:
        if not os.path.isdir(folder):
            raise ImprintError(f"{folder} is not a folder; check the path given to --watch")
    client.data.prepare()
    change_watch(client.data, added, removed)
    if foreground and take_lock(client.data) is not None:
        from imprint.flows.main import run_service

        note(f"Serving {client.data.path}. Stop with Ctrl-C.")
        run_service(client.data)
    found = client.start()
    emit(found, json, [_headline(found), *_troubles(found)])


@flow.command
def down(*, json: Json = False) -> None:
    """Finish the accepted work and stop the service.

    It waits a minute at most. What is left, such as embedding and model work, resumes at the next start.
    """
    client = service()
    was_running = client.stop()
    emit(client.status(), json, "Stopped." if was_running else "Imprint was not running.")


@flow.command
def status(*, json: Json = False) -> None:
    """Show the service's health, and each stage's queue and counts. Never starts it.

    Health is `stalled` when a stage cannot go on, has been on one batch for two minutes, or the model keeps
    failing; `backlog` when over 50 events are not searchable or the store is opening; and `idle` after 30
    minutes with no capture.

    Queues count batches. `live`, `tantivy` and `lancedb` count journal lines, `budget` counts model calls,
    `backlog`, `boundaries` and `count` count sessions, and the rest count events or entries. An event that
    fails goes to set-aside.ndjson, and stalls nothing.
    """
    found = service().status()
    emit(found, json, _status_words(found))


@flow.command
def drain(
    *,
    timeout: Annotated[float | None, Parameter(validator=validators.Number(gte=0))] = None,
    json: Json = False,
) -> None:
    """Wait until all accepted work is searchable and embedded, and the model's is done or paused.

    Parameters
    ----------
    timeout
        Give up after this many seconds.
    """
    with waiting(service(), "Finishing…"):
        found = call("drain", api.Status, timeout=timeout)
    emit(found, json, ["Drained.", *_troubles(found)])


def rebuild(*, json: Json = False) -> None:
    """Build the tantivy and LanceDB views anew from the journal."""
    with waiting(service(), "Rebuilding…"):
        call("rebuild", api.Status)
        stats = None if without_lancedb() else call("stats", api.Stats)
        entries = stats.entries if stats else call("checkup", api.Checkup).indexed
    views = "both views" if stats else "the tantivy view"
    emit(stats or {"entries": entries}, json, f"Rebuilt {views}: {entry_count(entries)}.")


def _headline(found: api.Status) -> str:
    if not found.running:
        return "Imprint is not running. Start it with `imprint flow up`."
    state = found.health if found.ready else "opening the store"
    state += ", paused" if found.paused else ""
    return f"Imprint is running (pid {found.pid}, {state}) on {found.data_dir}."


def _troubles(found: api.Status) -> list[str]:
    lines = [f"Problem: {text}" for text in found.problems] + [f"Warning: {text}" for text in found.warnings]
    return [*lines, f"Note: {found.left_out}"] if found.left_out else lines


def _model_words(model: api.Model, pending: int) -> str:
    if not model.providers:
        return "Model: off"
    parts = [
        ", ".join(f"{p.name} ({p.model})" for p in model.providers),
        model.state,
        f"{pending:,} to enrich",
    ]
    parts += [f"{model.set_aside:,} set aside"] if model.set_aside else []
    parts += [f"last success {local_time(model.last_success)}"] if model.last_success else []
    return f"Model: {'; '.join(parts)}"


def _status_words(found: api.Status) -> Words:
    lines = [_headline(found)]
    if found.stages:
        lines += ["", f"{'stage':<12}{'queued':>9}{'done':>10}{'failed':>8}"]
        for stage in found.stages:
            queue = f"{stage.queued}/{stage.capacity}" if stage.capacity else "-"
            lines.append(f"{stage.name:<12}{queue:>9}{stage.done:>10,}{stage.failed:>8,}")
        pending = found.pending
        lines += [
            "",
            f"Waiting: {counted(pending.events, 'event')}; "
            f"journal lines for tantivy {pending.tantivy:,}, for LanceDB {pending.lancedb:,}",
        ]
    if found.embedder:
        lines.append(
            f"Embedder: {found.embedder.name} ({found.embedder.state}), {found.pending.embed:,} to embed"
            if found.embedder.name != "off"
            else "Embedder: off"
        )
    lines += [_model_words(found.model, found.pending.enrich)] if found.model else []
    lines += [f"HTTP: {found.url}"] if found.url else []
    lines += [f"Last capture: {local_time(found.last_capture)}"] if found.last_capture else []
    lines += [f"Watching: {folder}" for folder in found.watch]
    return lines + _troubles(found)
