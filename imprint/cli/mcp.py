"""`imprint mcp`, and `imprint --plugin`, which only the plugin's scripts run."""

import os
from contextlib import closing
from typing import Literal

from cyclopts import App

from imprint.client.relay import Relay
from imprint.client.service import current_folder
from imprint.core.datadir import DataDir
from imprint.flows.relayed_hooks import RelayedHooks

plugin = App(name="--plugin", show=False)


def mcp(*, tools: Literal["default", "all"] = "default") -> None:
    """Serve MCP on standard input and output, for the project in the current directory.

    Parameters
    ----------
    tools
        The seven usual tools, or also one for most other operations.
    """
    _relay(tools, _folder())


@plugin.command(name="mcp")
def plugin_mcp(agent: str, /) -> None:
    """Serve MCP, with no tools where setup's server has them already."""
    if agent == "codex":
        # Codex starts it in its plugin cache. It also keeps just one server of a name, so none is doubled.
        _relay("default", "")
        return
    from imprint.core.agents import CLAUDE_CODE
    from imprint.install.registration import mcp_server

    _relay("default" if mcp_server(CLAUDE_CODE) is None else "none", _folder())


@plugin.command
def found(folder: str, /) -> None:
    """Note in this data directory which Python has Imprint."""
    data = DataDir(folder)
    data.prepare()
    data.note_program()


def _relay(tools: str, folder: str) -> None:
    with closing(RelayedHooks(DataDir())) as hooks:
        Relay(tools, folder, hooks.answer).run()


def _folder() -> str:
    return os.environ.get("CLAUDE_PROJECT_DIR") or current_folder()
