"""`imprint status`, which is also `imprint` alone."""

import os

from msgspec import Struct

from imprint import api
from imprint.api.as_text import local_time
from imprint.cli.options import Json, Project
from imprint.cli.output import call, counted, emit, entry_count, service
from imprint.cli.progress import under_way
from imprint.client.connection import KeptOutError
from imprint.client.launch import is_locked
from imprint.core.agents import AGENTS
from imprint.core.datadir import DataDir
from imprint.core.errors import ImprintError
from imprint.core.settings import load_settings
from imprint.core.switches import Switches
from imprint.install import registration
from imprint.language import prose

_MOST_PROJECTS = 5


class Waiting(Struct):
    count: int
    what: str
    command: str


class Overview(Struct):
    state: str  # new, stopped, starting, failing, paused, unconnected or working
    agents: list[str]
    problems: list[str] = []
    warnings: list[str] = []
    left_out: str = ""
    busy: list[str] = []
    last_capture: str | None = None
    project: api.Project | None = None
    sessions: int = 0
    rules: int = 0
    last_session: api.Session | None = None
    elsewhere: list[api.Project] = []  # only where this folder has no memory
    waiting: list[Waiting] = []
    next: str = ""


_HEADLINES = {
    "new": "Imprint is not set up yet.",
    "stopped": "Imprint is not running. It starts with the next command that needs it.",
    "starting": "Imprint is starting.",
    "failing": "Imprint is not working.",
    "paused": "Imprint is paused: nothing is captured, and sessions are told nothing.",
    "unconnected": "Imprint is running, but no agent is connected.",
    "working": "Imprint is working.",
}
_WHAT_FOR = {
    "imprint setup": "connects your agents, and reads their history",
    "imprint doctor": "finds the cause and names the fix",
    "imprint resume": "ends the pause",
    "imprint flow up": "starts it now",
    "imprint status": "looks again",
    "imprint project capture on": "lets this project be remembered",
    "imprint project inject on": "lets its sessions be told again",
    "imprint ingest --git": "makes this repository's commits searchable",
    "imprint dashboard": "shows every project",
    "imprint search WORDS": "looks through this project's memory",
    "imprint rule review": "asks about each proposed rule",
    "imprint conflict": "shows the conflicts",
    "imprint review": "shows where they were filed",
    "imprint task": "lists the open tasks",
}


def status(*, project: Project = "", json: Json = False) -> None:
    """Show whether Imprint works, what it knows here and what waits for you. Never starts the service.

    It exits 0 in any state. With --json, `state` is new, stopped, starting, failing, paused, unconnected or
    working.
    """
    found = _of_the_service(service().data)
    if found.state in ("working", "unconnected", "paused") and is_locked(service().data):
        _add_what_is_known(found, project)
    found.next = _next_command(found)
    emit(found, json, _words(found))


def _of_the_service(data: DataDir) -> Overview:
    plugged = [agent for agent in AGENTS.values() if registration.has_plugin(agent)]
    agents = [one for one in (*registration.connected(data), *plugged) if not registration.switched_off(one)]
    found = Overview("working", list(dict.fromkeys(agent.title for agent in agents)))
    try:
        now = service().status()
        if not now.running:
            load_settings(data)  # a bad one is why it could not start
    except KeptOutError:
        raise
    except ImprintError as error:
        return Overview("failing", found.agents, problems=[str(error)])
    found.problems, found.warnings, found.busy = now.problems, now.warnings, under_way(now)
    found.last_capture, found.left_out = now.last_capture, now.left_out
    if now.problems:
        found.state = "failing"
    elif not now.ready and is_locked(data):
        found.state = "starting"
    elif Switches(data).is_on("pause"):
        found.state = "paused"
    elif not now.running:
        found.state = "stopped" if agents or data.journal.exists() else "new"
    elif not agents:
        found.state = "unconnected"
    return found


def _add_what_is_known(found: Overview, project: str) -> None:
    found.project = call("project", api.Project, project=project)
    sessions = call("sessions", api.Sessions, limit=1, project=project)
    found.sessions, found.last_session = sessions.total, next(iter(sessions.sessions), None)
    found.rules = call("rules", api.Rules, project=project).total
    if not found.project.entries:
        found.elsewhere = [known for known in call("projects", api.Projects).projects if known.entries]
    waiting = [
        (len(call("conflicts", api.Conflicts, project=project).conflicts), "conflict", "conflict"),
        (
            call("rules", api.Rules, proposed=True, recount=False, project=project).total,
            "proposed rule",
            "rule review",
        ),
        (call("review_list", api.Results, limit=1).total, "doubtfully filed note", "review"),
        (len(call("tasks", api.Tasks, project=project).tasks), "open task", "task"),
    ]
    found.waiting = [Waiting(count, what, f"imprint {command}") for count, what, command in waiting if count]


def _next_command(found: Overview) -> str:
    by_state = {"failing": "doctor", "paused": "resume", "starting": "status"}
    if found.state in by_state:
        return f"imprint {by_state[found.state]}"
    if not found.agents:
        return "imprint setup"
    if not (project := found.project):
        return "imprint flow up"
    is_a_repository = any(os.path.exists(f"{path}/.git") for path in project.paths)
    if not project.entries and not is_a_repository:
        return "imprint dashboard"
    if not (project.capture and project.inject):
        return f"imprint project {'inject' if project.capture else 'capture'} on"
    if found.waiting:
        return found.waiting[0].command
    return "imprint search WORDS" if project.entries else "imprint ingest --git"


def _words(found: Overview) -> list[str]:
    heard = f", last heard {local_time(found.last_capture)}" if found.last_capture else ""
    sections = {
        "Problem": found.problems,
        "Warning": found.warnings,
        "Note": [found.left_out] if found.left_out else [],
        "Agents": [" and ".join(found.agents) + heard] if found.agents else [],
        "Busy": found.busy,
        "Project": _project_lines(found, found.project) if found.project else [],
        "Others": _elsewhere_lines(found.elsewhere),
        "Waiting": [f"{counted(one.count, one.what)}: `{one.command}`" for one in found.waiting],
        "Next": [f"`{found.next}` {_WHAT_FOR[found.next]}."],
    }
    if found.state == "new":
        sections["Next"].append("`imprint demo` shows what it does, and changes nothing.")
    lines = [_HEADLINES[found.state], ""]
    for label, rows in sections.items():
        lines += (f"{'' if at else label:<9}{row}" for at, row in enumerate(rows))
    return [*lines, "", "`imprint --help` lists the commands."]


def _project_lines(found: Overview, project: api.Project) -> list[str]:
    counts = [counted(found.sessions, "session"), entry_count(project.entries), counted(found.rules, "rule")]
    lines = [f"{project.name}: {', '.join(counts)}" if project.entries else "Nothing is known here yet."]
    if last := found.last_session:
        lines.append(f"Last session, {local_time(last.last_seen)[:10]}: {prose.shorten(last.title, 90)}")
    if found.state != "paused":
        lines += [] if project.capture else ["Capture is off here."]
        lines += [] if project.inject else ["Sessions here are told nothing."]
    return lines


def _elsewhere_lines(projects: list[api.Project]) -> list[str]:
    lines = [f"{known.name}: {entry_count(known.entries)}" for known in projects[:_MOST_PROJECTS]]
    rest = len(projects) - len(lines)
    return [*lines, f"and {rest:,} more: `imprint project list`"] if rest else lines
