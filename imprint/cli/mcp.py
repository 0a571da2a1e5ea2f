"""`imprint mcp`."""

import os
from typing import Literal

from imprint.client.relay import Relay


def mcp(*, tools: Literal["default", "all"] = "default") -> None:
    """Serve MCP on standard input and output, for the project in the current directory.

    Parameters
    ----------
    tools
        The seven usual tools, or also one for most other operations.
    """
    Relay(tools, _folder()).run()


def for_plugin(agent: str) -> None:
    if agent == "codex":
        # Codex starts it in its plugin cache. It also keeps just one server of a name, so none is doubled.
        Relay("default", "").run()
        return
    from imprint.install.agents import AGENTS
    from imprint.install.registration import mcp_server

    Relay("default" if mcp_server(AGENTS["claude-code"]) is None else "none", _folder()).run()


def _folder() -> str:
    try:
        return os.environ.get("CLAUDE_PROJECT_DIR") or os.getcwd()
    except FileNotFoundError:
        return os.environ.get("PWD", "")
