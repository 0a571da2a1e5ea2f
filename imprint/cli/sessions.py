"""`imprint session` and `imprint replay`."""

import os
import tempfile
from typing import Literal

from cyclopts import App

from imprint import api
from imprint.api.as_text import local_time
from imprint.cli.options import AllProjects, Json, Project
from imprint.cli.output import call, counted, emit, entry_line, skipped_lines
from imprint.cli.progress import progress_bar
from imprint.cli.tasks import action_line
from imprint.cli.terminal import is_watched
from imprint.client.service import Client
from imprint.core.config_file import change_setting
from imprint.core.credentials import SECRETS
from imprint.core.datadir import DataDir
from imprint.core.records import short_session
from imprint.core.settings import read_config
from imprint.language import prose

session = App(name="session", help="List sessions, show what they do, and finish abandoned ones.")


@session.default
@session.command(name="list")
def list_sessions(
    *,
    state: Literal["active", "completed", "abandoned"] | None = None,
    limit: int = 20,
    project: Project = "",
    all_projects: AllProjects = False,
    json: Json = False,
) -> None:
    """List sessions, the latest first.

    Parameters
    ----------
    state
        Only those in this state.
    limit
        How many.
    """
    found = call("sessions", api.Sessions, **locals())
    emit(found, json, list(map(_session_line, found.sessions)) or "There is no such session.")


@session.command(alias="show")
def activity(id: str = "", /, *, limit: int = 10, project: Project = "", json: Json = False) -> None:
    """Show the last entries and the open actions of one session, or of every live one.

    Parameters
    ----------
    id
        A session's id, or its start.
    limit
        How many entries.
    """
    found = call("session_activity", api.Activity, **locals())
    parts = (
        [_session_line(one), *map(entry_line, one.entries), *map(action_line, one.actions)]
        for one in found.sessions
    )
    emit(found, json, list(map("\n  ".join, parts)) or "No session is live.")


@session.command
def reap(*, idle_minutes: float | None = None, json: Json = False) -> None:
    """Finish the live sessions that have been quiet, in every project, which frees their claims.

    Parameters
    ----------
    idle_minutes
        For how long. Default: the setting session_idle_min, after which the service does it by itself.
    """
    found = call("reap_sessions", api.Sessions, **locals())
    finished = counted(len(found.sessions), "session")
    emit(found, json, [*map(_session_line, found.sessions), f"Finished {finished}."])


def replay(path: str, /, *more: str, verbose: bool = False, json: Json = False) -> None:
    """Play past transcripts through a throw-away store, and report what would have been injected.

    Compactions and checks against the code are not replayed.

    Parameters
    ----------
    path
        A transcript, or a folder to search for them.
    more
        Further paths.
    verbose
        Print each injection whole.
    """
    os.environ["LLM_PROVIDER_ORDER"] = "off"
    with tempfile.TemporaryDirectory(prefix="imprint-replay-") as folder:
        client = Client(folder)
        # The user's ranking applies. Today's code and rule files say nothing about the past.
        own = {
            "watch": None,
            "port": 0,
            "check_code": False,
            "import_rules": False,
            "ask_agent": False,
            "update_check": False,
            "opt_in": False,
        }
        for name, value in (read_config(DataDir()) | own | dict.fromkeys(SECRETS)).items():
            change_setting(client.data, [name], value)
        try:
            with progress_bar("Replaying", in_bytes=False) as on_progress:
                request = api.Replay([os.path.abspath(given) for given in (path, *more)])
                played = client.call("replay", request, api.Played, on_progress)
        finally:
            client.stop(drain=False)
    emit(played, json, _played_words(played, verbose))


def _session_line(found: api.Session) -> str:
    where = " ".join(filter(None, [found.agent, found.project, found.branch]))
    title, when = prose.shorten(found.title, 120), local_time(found.last_seen)
    if is_watched():
        title = title or "No prompt was captured."
        return f"{short_session(found.id)}  {title}\n    {when}  {found.state}  {where}"
    return f"{found.id}  {when}  {found.state:<9}  {where}  {title}".rstrip()


def _played_words(played: api.Played, verbose: bool) -> str:
    lines = []
    for told in played.injections:
        met = f"  met later: {', '.join(told.met[:2])[:90]}" if told.met else ""
        lines.append(
            f"{local_time(told.time)}  {told.session[:8]}  {told.trigger:<7} {told.tokens:>4} tokens{met}"
        )
        first = next((line for line in told.context.splitlines() if line.startswith("- ")), "")
        lines += (f"    {line}" for line in (told.context.splitlines()[2:-1] if verbose else [first[:140]]))
    heading = (
        f"{'trigger':<9}{'injections':>11}{'tokens':>9}{'lines':>7}{'met later':>11}{'beyond chance':>15}"
    )
    lines += ["", heading] if played.injections else []
    for name, t in played.by_trigger.items():
        lines.append(f"{name:<9}{t.injections:>11,}{t.tokens:>9,}{t.lines:>7,}{t.met:>11,}{t.relevant:>15,}")
    used = (
        f"Of the lines that name a new file, {played.relevant_share:.0%} were met afterwards beyond chance."
    )
    if not any(totals.lines for totals in played.by_trigger.values()):
        used = "Their use cannot be told from chance."
    found = [
        counted(played.sessions, "session"),
        counted(played.prompts, "prompt"),
        counted(played.tool_calls, "tool call"),
    ]
    return "\n".join(
        [
            *lines,
            f"Played {', '.join(found)}.",
            f"Found {counted(played.rules, 'rule')} and {counted(played.fixes, 'fix', 'fixes')}.",
            f"{counted(len(played.injections), 'injection')} cost "
            f"{counted(played.injected_tokens, 'token')}. {used}",
            *skipped_lines(played.skipped),
        ]
    )
