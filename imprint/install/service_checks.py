"""Whether the service and its store are sound."""

import re
from datetime import timedelta

from imprint import __version__, api
from imprint.client.connection import KeptOutError
from imprint.client.service import Client
from imprint.core import times
from imprint.core.environment import needed_names
from imprint.core.errors import ImprintError
from imprint.core.left_out import without_lancedb
from imprint.install.checks import Check, check

_BACKLOG = 50
_MOST_STALE = 200
_QUIET = timedelta(days=1)
_UNTIDIED = timedelta(days=90)


def service_checks(client: Client, last_agent_activity: float) -> list[Check]:
    """It starts the service, as the next hook would."""
    logs = client.data.log.parent
    try:
        client.start()
        inside, status = client.call("checkup", {}, api.Checkup), client.status()
    except KeptOutError:
        raise  # from here, every other check would mislead too
    except (ImprintError, OSError) as error:
        return [check("service", "Service", "", "mend that, then run `imprint flow up`", error=error)]
    old = (
        status.version != __version__ and f"it runs version {status.version}, and {__version__} is installed"
    )
    damaged = inside.damaged_lines and f"{inside.damaged_lines} damaged journal lines were passed over"
    aside = inside.set_aside and f"{inside.set_aside} events were set aside"
    # Capture goes on between the two counts, and an import moves them far apart.
    settled = not status.pending.events and not status.pending.lancedb and not status.pending.tantivy
    apart = settled and inside.stored is not None and inside.stored != inside.indexed
    waiting, embedder = status.pending.events + status.pending.tantivy, status.embedder
    assert embedder  # a service that is ready has one
    # The embedder and the journal have checks of their own, and one unreadable transcript needs no mending.
    others = [
        text for text in status.warnings if not re.search(r"embedder|the model|damaged|\.jsonl[.\w]*: ", text)
    ]
    return [
        check(
            "service",
            "Service",
            f"running as process {status.pid}, on {status.url}",
            "run `imprint update`" if old else f"mend what it names; the logs are in {logs}",
            warn=old or "; ".join(others),
            error="; ".join(status.problems) or inside.capture_trouble,
        ),
        check(
            "store",
            "Store",
            f"{inside.indexed:,} entries in {status.data_dir}",
            "restore the journal from a backup"
            if damaged
            else f"read {client.data.set_aside}, then delete it",
            warn=damaged or aside,
        ),
        check(
            "views",
            "Views",
            "tantivy follows the journal" if without_lancedb() else "tantivy and LanceDB follow the journal",
            "run `imprint rebuild`",
            warn=apart and f"tantivy has {inside.indexed:,} entries, and LanceDB {inside.stored}",
            error=inside.stored is None and not without_lancedb() and "LanceDB cannot be read",
        ),
        check(
            "embedder",
            "Embedder",
            status.left_out or "off, so search is by keyword"
            if embedder.name == "off"
            else f"{embedder.name} ({embedder.state})",
            "connect to the network, or run `imprint config set embedder` with a folder or `off`",
            warn=embedder.cause and f"search is by keyword alone: {embedder.cause}",
        ),
        check(
            "backlog",
            "Backlog",
            f"{waiting:,} events to index, {status.pending.embed:,} entries to embed",
            "run `imprint flow drain`",
            warn=waiting > _BACKLOG and f"{waiting:,} events are not searchable yet",
        ),
        _model(status),
        _environment(inside, status),
        _last_capture(inside, status, last_agent_activity),
        _last_consolidation(inside),
    ]


def _model(status: api.Status) -> Check:
    model = status.model
    assert model  # a service that is ready has one
    if model.cause:
        fix = "mend that (`imprint config set` takes a key or a model), then run `imprint consolidate`"
        fix += " and `imprint enrich --retry`" if model.set_aside else ""
        return check("model", "Model", "", fix, warn=f"{model.cause}; {status.pending.enrich:,} entries wait")
    names, last = ", ".join(p.name for p in model.providers), _ago(model.last_success, "none yet")
    fine = f"{names} ({model.state}); last success: {last}" if names else "off"
    aside = (
        names and model.set_aside and f"{model.set_aside:,} entries were set aside after repeated failures"
    )
    return check("model", "Model", fine, "run `imprint enrich --retry --all-projects`", warn=aside)


def _environment(inside: api.Checkup, status: api.Status) -> Check:
    """Most terminals have variables that are of no use to Imprint, so a gap warns only beside a failure."""
    missing = ", ".join(name for name in needed_names() if name not in inside.variables)
    said = "; ".join(filter(None, [missing and f"the service lacks {missing}", inside.shell_problem]))
    fails = status.warnings or (status.model and status.model.cause)
    fix = "run `imprint flow down` and `imprint flow up` here; to last, export them in your shell's profile"
    fine = said or "the service has what this terminal has for models, proxies and buckets"
    return check("environment", "Environment", fine, fix, warn=fails and said)


def _last_capture(inside: api.Checkup, status: api.Status, last_agent_activity: float) -> Check:
    fine = _ago(inside.last_capture, "nothing has been captured yet")
    if status.paused:
        return check("last-capture", "Last capture", "", "run `imprint resume`", warn=f"paused; {fine}")
    last = times.optional_time(inside.last_capture, "time")
    behind = last_agent_activity and (not last or last_agent_activity > (last + _QUIET).timestamp())
    fix = "see whether capture is off in `imprint project list`, and run `imprint setup`"
    off_until = times.optional_time(inside.withheld_until, "time")
    warn = (
        behind
        and not (off_until and last_agent_activity < off_until.timestamp())
        and f"{fine}, but an agent has worked since"
    )
    return check("last-capture", "Last capture", fine, fix, warn=warn)


def _last_consolidation(inside: api.Checkup) -> Check:
    last = times.optional_time(inside.last_compaction, "time")
    fine = _ago(inside.last_consolidation, "there has been none yet")
    due = inside.stale > _MOST_STALE and (not last or times.now() - last > _UNTIDIED)
    warn = due and f"{fine}, and {inside.stale:,} saved entries are over {_UNTIDIED.days} days old"
    return check(
        "last-consolidation",
        "Last consolidation",
        fine,
        "see `imprint stale`, then `imprint compact`",
        warn=warn,
    )


def _ago(time: str | None, never: str) -> str:
    age = times.age(times.parse_time(time), times.now()) if time else ""
    return "just now" if age == "now" else f"{age} ago" if age else never
