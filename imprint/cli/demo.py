"""`imprint demo`: a bundled session, through the real hook, into a throw-away store."""

import json as json_text
import os
import subprocess
import tempfile
from importlib.resources import files
from typing import Any

from imprint import api
from imprint.cli.output import Json, emit
from imprint.client import Client
from imprint.errors import ImprintError
from imprint.install.agents import hook_command


def demo(*, json: Json = False) -> None:
    """Play a short session into a throw-away store, and show what the next session is told."""
    os.environ["LLM_PROVIDER_ORDER"] = "off"
    with tempfile.TemporaryDirectory(prefix="imprint-demo-") as folder:
        client, project = Client(f"{folder}/store"), f"{folder}/shop"
        os.mkdir(project)
        client.data.prepare()
        client.data.config.write_text(
            'embedder = "off"\nport = 0\n'
        )  # no download, and not the real one's port
        client.start()
        try:
            for line in files("imprint.cli").joinpath("demo_session.jsonl").read_text("utf-8").splitlines():
                _hook(client, "claude-code", {"session_id": "first", "cwd": project, **json_text.loads(line)})
            start = {
                "session_id": "second",
                "cwd": project,
                "hook_event_name": "SessionStart",
                "source": "startup",
            }
            answer = _hook(client, "codex", start)
            entries = client.call("search", api.Search(query="", detail="summary"), api.Results).results[::-1]
        finally:
            client.stop(drain=False)
    if not answer:
        raise ImprintError("the hook gave the next session no context; check that `sh` and this Python work")
    context = json_text.loads(answer)["hookSpecificOutput"]["additionalContext"]
    lines = ["A Claude Code session fixes a bug. Its hooks leave these entries:", ""]
    lines += [f"  {entry.kind:<8} {entry.title}" for entry in entries]
    lines += ["", "Then Codex starts in the same folder, and is told:", "", context]
    emit({"entries": entries, "context": context}, json, lambda _: "\n".join(lines))


def _hook(client: Client, agent: str, payload: dict[str, Any]) -> bytes:
    return subprocess.run(
        hook_command(agent, client.data),
        shell=True,
        input=json_text.dumps(payload).encode(),
        stdout=subprocess.PIPE,
        env=os.environ | {"IMPRINT_DISABLE": "0"},
    ).stdout
