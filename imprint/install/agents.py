"""What setup gives an agent to run: the hook client and the MCP server."""

import re
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import imprint
from imprint.core.agents import HOOK_TOOL, Agent
from imprint.core.datadir import DataDir
from imprint.core.environment import NEEDED

# Above the client's own deadlines of 3 and 10 s. Codex allows these two events 3 s at most.
_TIMEOUTS = {"SessionStart": 12, "SessionEnd": 3, "Interrupt": 3}
SERVER = "imprint"
MCP_ARGUMENTS = ["-E", "-P", "-m", "imprint", "mcp"]
PASSED_ON = [*NEEDED, "IMPRINT_DISABLE"]
_OUR_COMMAND = re.compile(r" -I -S .*imprint/hook\.py'? (?!status-line)[\w-]+ ")


def mcp_server(agent: Agent, data: DataDir) -> dict[str, Any]:
    # -E and -P, as the agent starts it inside the user's project, with that project's environment.
    command = {"command": sys.executable, "args": MCP_ARGUMENTS, "env": {"IMPRINT_DATA_DIR": str(data.path)}}
    # This process may have to start the service.
    return command | {"env_vars": PASSED_ON} if agent.filters_environment else {"type": "stdio", **command}


def handlers(agent: Agent, command: str, server: str = "", sender: str = "") -> dict[str, dict[str, Any]]:
    """With the name of a `server` that is the relay, the frequent hooks call it and start no process."""

    def action(event: str) -> dict[str, Any]:
        if not (server and event in agent.relayed):
            return {"type": "command", "command": command}
        fields = {name: f"${{{name}}}" for name in agent.relayed[event].split()}
        template = {"sender": sender or agent.name, **fields}
        return {"type": "mcp_tool", "server": server, "tool": HOOK_TOOL, "input": template}

    return {
        event: {
            **agent.handler,
            **action(event),
            "timeout": _TIMEOUTS.get(common, 5) * agent.ticks_a_second,
        }
        for event, common in agent.events.items()
    }


def is_too_old_to_relay(agent: Agent) -> bool:
    """It would refuse its whole settings file for a kind of hook that it does not know."""
    program = shutil.which(agent.program)
    return bool(program and (version := _version_of(program)) and version < agent.relays_from)


@cache
def _version_of(program: str) -> tuple[int, ...]:
    with suppress(OSError, subprocess.SubprocessError):
        nothing = subprocess.DEVNULL
        said = subprocess.check_output([program, "--version"], stdin=nothing, stderr=nothing, timeout=20)
        if found := re.search(rb"(\d+)\.(\d+)\.(\d+)", said):
            return tuple(map(int, found.groups()))
    return ()


def hook_command(agent: str, data: DataDir) -> str:
    """A whole shell line. Python exits 2 for a missing script, which would block the agent's prompt."""
    return f"{shlex.join(hook_client(agent, data))} 2>/dev/null || true"


def status_line_command(data: DataDir) -> str:
    return shlex.join(hook_client("status-line", data))


def hook_client(role: str, data: DataDir) -> list[str]:
    script = Path(imprint.__file__).with_name("hook.py")
    return [sys.executable, "-I", "-S", str(script), role, str(data.path)]


def is_our_handler(handler: object) -> bool:
    return isinstance(handler, dict) and (
        (handler.get("server"), handler.get("tool")) == (SERVER, HOOK_TOOL)
        or _OUR_COMMAND.search(str(handler.get("command"))) is not None
    )
