"""`imprint doctor`."""

import sys

from msgspec import Struct

from imprint import __version__
from imprint.cli.options import Json
from imprint.cli.output import emit, service
from imprint.core.datadir import DataDir
from imprint.install.agent_checks import agent_checks
from imprint.install.checks import Check, Level
from imprint.install.registration import connected
from imprint.install.service_checks import service_checks
from imprint.sources.transcripts.opencode_database import last_worked_on
from imprint.sources.transcripts.reader import transcripts_in

_LEVELS: list[Level] = ["ok", "warn", "error"]


class Issue(Struct):
    id: str
    severity: Level
    fix: str


class Report(Struct):
    status: Level
    checks: list[Check]
    issues: list[Issue]
    version: str


def doctor(*, json: Json = False) -> None:
    """Check the service, the store and the agents, each with a fix. Exit 1 unless all is ok.

    It starts the service if that is down. With --json the checks are service, store, views, embedder,
    backlog, model, environment, last-capture, last-consolidation, hooks, codex-approval and mcp.
    """
    client = service()
    checks = service_checks(client, _last_agent_activity(client.data))
    checks += agent_checks(client.data, service_is_up=len(checks) > 1)
    report = Report(
        status=max((check.status for check in checks), key=_LEVELS.index),
        checks=checks,
        issues=[Issue(check.id, check.status, check.fix) for check in checks if check.status != "ok"],
        version=__version__,
    )
    emit(report, json, _report_words(report))
    if report.issues:
        sys.exit(1)


def _last_agent_activity(data: DataDir) -> float:
    """Since setup. An earlier transcript was imported, and its file may be far newer than its last words."""
    folders = (folder for agent in connected(data) for folder in agent.history_paths())
    latest = max((last_worked_on(path) for folder in folders for path in transcripts_in(folder)), default=0)
    return latest if data.installed.exists() and latest > data.installed.stat().st_mtime else 0.0


def _report_words(report: Report) -> str:
    lines = []
    for check in report.checks:
        lines.append(f"{check.status:<6} {check.label:<19} {check.message}")
        lines += [f"{'':<26} Fix: {check.fix}"] if check.status != "ok" else []
    return "\n".join([*lines, f"Imprint {report.version}: {report.status}."])
