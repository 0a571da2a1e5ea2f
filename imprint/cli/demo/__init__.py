"""`imprint demo`: bundled sessions, through the real hooks, into a throw-away store."""

import json as json_text
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.resources import files
from pathlib import Path
from typing import Any, NoReturn

from imprint import api
from imprint.cli.options import Json
from imprint.cli.output import emit, note, usage_error
from imprint.client.service import Client
from imprint.core.errors import ImprintError
from imprint.core.settings import VARIABLES
from imprint.install.agents import hook_command

_SETTINGS = 'embedder = "off"\nport = 0\n'  # no download, and not the real one's port
_NEVER_IDLE = "session_idle_min = 525600\n"  # the story's live sessions stay so while the dashboard is open
_NEXT_TASK = "Norwegian invoices show the wrong VAT."
_ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def demo(*, dashboard: bool = False, print_url: bool = False, json: Json = False) -> None:
    """Play two short sessions into a throw-away store, and show what the next session is told.

    Parameters
    ----------
    dashboard
        Open the dashboard on two weeks of made-up work instead, until Ctrl-C.
    print_url
        With --dashboard, print the sign-in link and open no browser.
    """
    if print_url and not dashboard:
        usage_error("--print-url needs --dashboard")
    if dashboard:
        _show_dashboard(print_url, json)
    else:
        _show_next_session(json)


@contextmanager
def _throw_away(settings: str) -> Iterator[tuple[Client, Path]]:
    for variable in VARIABLES.values():  # they beat the file, and could name a model or the real port
        os.environ[variable] = ""  # the login shell would fill a gap
    with tempfile.TemporaryDirectory(prefix="imprint-demo-") as folder:
        client = Client(f"{folder}/store")
        client.data.prepare()
        client.data.config.write_text(settings)
        try:
            client.start()
            yield client, Path(folder)
        finally:
            client.stop(drain=False)


def _show_dashboard(print_url: bool, json: bool) -> None:
    from imprint.cli.dashboard import open_dashboard
    from imprint.cli.demo.filling import fill  # no other command should wait for these imports

    for number in _ENDING:
        signal.signal(number, _end)
    with suppress(KeyboardInterrupt), _throw_away(_SETTINGS + _NEVER_IDLE) as (client, folder):
        fill(client, folder)
        open_dashboard(client, api.Scope(project="shop"), print_url, json)
        note("The data is made up, and no model was called. Ctrl-C ends the demo and removes its store.")
        while True:
            time.sleep(3600)


def _end(*_: object) -> NoReturn:
    for number in _ENDING:
        signal.signal(number, signal.SIG_IGN)  # a second Ctrl-C must not cut the clean-up short
    raise KeyboardInterrupt


def _show_next_session(json: bool) -> None:
    with _throw_away(_SETTINGS) as (client, folder):
        project = f"{folder}/shop"
        for name in ("billing/invoice.py", "billing/charge.py", "tests/test_charge.py"):
            Path(project, name).parent.mkdir(parents=True, exist_ok=True)
            Path(project, name).touch()
        for line in files(__package__).joinpath("session.jsonl").read_text("utf-8").splitlines():
            _hook(client, "claude-code", {"session_id": "first", "cwd": project, **json_text.loads(line)})
        entries = client.call("search", api.Search(query="", detail="summary", limit=20), api.Results).results
        second = {"session_id": "second", "cwd": project}
        answers = [
            _hook(client, "codex", second | {"hook_event_name": "SessionStart", "source": "startup"}),
            _hook(client, "codex", second | {"hook_event_name": "UserPromptSubmit", "prompt": _NEXT_TASK}),
        ]
    if not all(answers):
        raise ImprintError("the hook gave the next session no context; check that `sh` and this Python work")
    context, briefing = (json_text.loads(one)["hookSpecificOutput"]["additionalContext"] for one in answers)
    entries = [entry for entry in reversed(entries) if entry.source != "derived"]
    lines = ["Two Claude Code sessions each fix a bug. Their hooks leave these entries:", ""]
    lines += [f"  {entry.kind:<8} {entry.title}" for entry in entries]
    lines += ["", "Then Codex starts in the same folder, and is told:", "", context]
    lines += ["", f'It is asked "{_NEXT_TASK}" and is told:', "", briefing]
    lines += ["", "`imprint demo --dashboard` shows two weeks of such work in your browser."]
    emit({"entries": entries, "context": context, "briefing": briefing}, json, lines)


def _hook(client: Client, agent: str, payload: dict[str, Any]) -> bytes:
    return subprocess.run(
        hook_command(agent, client.data),
        shell=True,
        input=json_text.dumps(payload).encode(),
        stdout=subprocess.PIPE,
        env=os.environ | {"IMPRINT_DISABLE": "0"},
    ).stdout
