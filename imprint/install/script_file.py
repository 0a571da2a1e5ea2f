"""For an agent that runs a script in place of hooks: one file, which also brings MCP and the commands."""

import json
from pathlib import Path
from typing import Any

from imprint.core.agents import Agent
from imprint.core.datadir import DataDir
from imprint.install.agents import hook_client, mcp_server
from imprint.install.slash_commands import templates

_FIRST_WORDS = "// Imprint's plugin."
_SETUP = "const SETUP = "


def is_script(file: Path) -> bool:
    return file.suffix == ".js"


def is_ours(text: str) -> bool:
    return text.startswith(_FIRST_WORDS)


def script(agent: Agent, data: DataDir, old: str | None) -> str:
    if old and not is_ours(old):
        raise ValueError("Imprint did not write it, so give it another name")
    setup = {
        "hook": hook_client(agent.name, data),
        "server": mcp_server(agent, data),
        "commands": templates(),
    }
    source = Path(__file__).with_name(f"{agent.name}.js").read_text("utf-8")
    return source.replace(_SETUP + "{}", _SETUP + json.dumps(setup))


def server_in(text: str) -> dict[str, Any] | None:
    setup = text.partition(_SETUP)[2].partition("\n")[0]
    return json.loads(setup).get("server") if is_ours(text) else None
