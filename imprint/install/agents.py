"""What setup gives an agent to run: the hook client and the MCP server."""

import re
import shlex
import sys
from pathlib import Path
from typing import Any

import imprint
from imprint.core.agents import Agent
from imprint.core.datadir import DataDir
from imprint.core.environment import NEEDED

# Above the client's own deadlines of 3 and 10 s. Codex allows these two events 3 s at most.
_TIMEOUTS = {"SessionStart": 12, "SessionEnd": 3, "Interrupt": 3}
MCP_ARGUMENTS = ["-E", "-P", "-m", "imprint", "mcp"]
_OUR_COMMAND = re.compile(r" -I -S .*imprint/hook\.py'? (?!status-line)[\w-]+ ")


def mcp_server(agent: Agent, data: DataDir) -> dict[str, Any]:
    # -E and -P, as the agent starts it inside the user's project, with that project's environment.
    command = {"command": sys.executable, "args": MCP_ARGUMENTS, "env": {"IMPRINT_DATA_DIR": str(data.path)}}
    # This process may have to start the service.
    return command | {"env_vars": NEEDED} if agent.filters_environment else {"type": "stdio", **command}


def handlers(agent: Agent, command: str) -> dict[str, dict[str, Any]]:
    return {
        event: {
            **agent.handler,
            "type": "command",
            "command": command,
            "timeout": _TIMEOUTS.get(common, 5) * agent.ticks_a_second,
        }
        for event, common in agent.events.items()
    }


def hook_command(agent: str, data: DataDir) -> str:
    """A whole shell line. Python exits 2 for a missing script, which would block the agent's prompt."""
    return f"{shlex.join(hook_client(agent, data))} 2>/dev/null || true"


def status_line_command(data: DataDir) -> str:
    return shlex.join(hook_client("status-line", data))


def hook_client(role: str, data: DataDir) -> list[str]:
    script = Path(imprint.__file__).with_name("hook.py")
    return [sys.executable, "-I", "-S", str(script), role, str(data.path)]


def is_our_handler(handler: object) -> bool:
    return isinstance(handler, dict) and _OUR_COMMAND.search(str(handler.get("command"))) is not None
