"""The agents that Imprint works with: where they keep things, and the hooks that each one gets."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path
from typing import Any, NamedTuple

import imprint
from imprint.core.datadir import DataDir
from imprint.core.settings import VARIABLES

_SHARED_EVENTS = (
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PermissionRequest",
    "SubagentStart",
    "SubagentStop",
    "Stop",
    "PreCompact",
    "PostCompact",
    "SessionEnd",
)
# Above the client's own deadlines of 3 and 10 s. Codex allows these two events 3 s at most.
_TIMEOUTS = {"SessionStart": 12, "SessionEnd": 3, "Interrupt": 3}
MCP_ARGUMENTS = ["-E", "-P", "-m", "imprint", "mcp"]
_CLOUD = (
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_REGION",
    "AWS_ENDPOINT",
    "AWS_ENDPOINT_URL",
)
PASSED_ON = [*VARIABLES.values(), *_CLOUD, "HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE"]
_OUR_COMMAND = re.compile(r" -I -S .*imprint/hook\.py'? (?:claude-code|codex) ")


class Agent(NamedTuple):
    name: str
    title: str
    program: str
    home_variable: str
    hooks_file: str
    history: tuple[str, ...]
    events: tuple[str, ...]

    @property
    def home(self) -> Path:
        return Path(
            os.path.abspath(os.path.expanduser(os.environ.get(self.home_variable) or f"~/.{self.program}"))
        )

    @property
    def mcp_file(self) -> Path:
        if self.name == "codex":
            return self.home / "config.toml"
        return (self.home if os.environ.get(self.home_variable) else self.home.parent) / ".claude.json"

    def mcp_server(self, data: DataDir) -> dict[str, Any]:
        # -E and -P, as the agent starts it inside the user's project, with that project's environment.
        command = {
            "command": sys.executable,
            "args": MCP_ARGUMENTS,
            "env": {"IMPRINT_DATA_DIR": str(data.path)},
        }
        # Codex passes on only the variables that are named, and this process may have to start the service.
        return command | {"env_vars": PASSED_ON} if self.name == "codex" else {"type": "stdio", **command}

    def is_present(self) -> bool:
        return self.home.is_dir() or shutil.which(self.program) is not None

    def history_folders(self) -> list[str]:
        return [str(self.home / name) for name in self.history]

    def handlers(self, data: DataDir) -> dict[str, dict[str, Any]]:
        return self.handlers_running(hook_command(self.name, data))

    def handlers_running(self, command: str) -> dict[str, dict[str, Any]]:
        return {
            event: {"type": "command", "command": command, "timeout": _TIMEOUTS.get(event, 5)}
            for event in self.events
        }


AGENTS = {
    "claude-code": Agent(
        name="claude-code",
        title="Claude Code",
        program="claude",
        home_variable="CLAUDE_CONFIG_DIR",
        hooks_file="settings.json",
        history=("projects",),
        events=(*_SHARED_EVENTS, "PostToolUseFailure", "Notification", "TaskCreated", "TaskCompleted"),
    ),
    "codex": Agent(
        name="codex",
        title="Codex",
        program="codex",
        home_variable="CODEX_HOME",
        hooks_file="hooks.json",
        history=("sessions", "archived_sessions"),
        events=(*_SHARED_EVENTS, "Interrupt"),
    ),
}


def hook_command(agent: str, data: DataDir) -> str:
    """A whole shell line. Python exits 2 for a missing script, which would block the agent's prompt."""
    return f"{_hook_client(agent, data)} 2>/dev/null || true"


def status_line_command(data: DataDir) -> str:
    return _hook_client("status-line", data)


def _hook_client(role: str, data: DataDir) -> str:
    script = Path(imprint.__file__).with_name("hook.py")
    return shlex.join([sys.executable, "-I", "-S", str(script), role, str(data.path)])


def is_our_handler(handler: object) -> bool:
    return isinstance(handler, dict) and _OUR_COMMAND.search(str(handler.get("command"))) is not None
