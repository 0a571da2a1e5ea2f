"""The agents that Imprint works with: where each keeps things, and its hooks and tools.

Claude Code's names for hooks, tools and arguments are the common ones. Each agent's reader is in
`sources/transcripts/`.
"""

import os
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

_VARIABLE = re.compile(r"^\$\{(\w+):-([^}]+)\}")


@dataclass(frozen=True, eq=False, kw_only=True)
class Agent:
    """A path may start with `${VARIABLE:-default}`, and else starts at `home`."""

    name: str
    title: str
    program: str = ""
    home: str = ""
    hooks_file: str = "settings.json"
    mcp_file: str = "settings.json"
    settings_file: str = "settings.json"  # where hooks are switched off; in TOML it may hold them too
    history: tuple[str, ...] = ()
    commands: str = "commands/imprint/{name}.md"
    command_mark: str = "/"
    events: Mapping[str, str] = field(default_factory=dict)  # its hooks, and their common names
    has_status_line: bool = False
    approval: str = ""  # what the user must do before hooks run
    filters_environment: bool = False  # its MCP servers get only the variables that are named
    hooks_lack_exit_codes: bool = False
    folder_follows_cd: bool = False  # a hook has the folder in which a command ended

    def path(self, written: str = "") -> Path:
        if not (found := _VARIABLE.match(written)):
            return self.path(self.home) / written
        folder = os.path.abspath(os.path.expanduser(os.environ.get(found[1]) or found[2]))
        return Path(folder + written[found.end() :])

    def is_present(self) -> bool:
        return self.path().is_dir() or shutil.which(self.program) is not None

    def history_paths(self) -> list[str]:
        return [str(self.path(name)) for name in self.history]

    def spelt(self, command: str) -> str:
        return f"{self.command_mark}imprint:{command}"


def _alike(names: str) -> dict[str, str]:
    return {name: name for name in names.split()}


_USUAL_EVENTS = _alike(
    "SessionStart UserPromptSubmit PreToolUse PostToolUse PermissionRequest SubagentStart SubagentStop Stop "
    "PreCompact PostCompact SessionEnd"
)
CLAUDE_CODE = Agent(
    name="claude-code",
    title="Claude Code",
    program="claude",
    home="${CLAUDE_CONFIG_DIR:-~/.claude}",
    mcp_file="${CLAUDE_CONFIG_DIR:-~}/.claude.json",
    history=("projects",),
    events=_USUAL_EVENTS | _alike("PostToolUseFailure Notification TaskCreated TaskCompleted"),
    has_status_line=True,
    folder_follows_cd=True,
)
CODEX = Agent(
    name="codex",
    title="Codex",
    program="codex",
    home="${CODEX_HOME:-~/.codex}",
    hooks_file="hooks.json",
    mcp_file="config.toml",
    settings_file="config.toml",
    history=("sessions", "archived_sessions"),
    commands="skills/imprint-{name}/SKILL.md",
    command_mark="$",
    events=_USUAL_EVENTS | _alike("Interrupt"),
    approval="Codex skips hooks until you approve them once: start `codex` and accept them on its review "
    "screen, or type /hooks.",
    filters_environment=True,
    hooks_lack_exit_codes=True,
)
_ALL = (
    CLAUDE_CODE,
    CODEX,
)
AGENTS = {agent.name: agent for agent in _ALL}
if TYPE_CHECKING:
    AgentName = str
else:
    AgentName = Literal[tuple(AGENTS)]


def agent_named(name: str) -> Agent:
    """Any other source, such as an HTTP client or a chat export, has the common ways."""
    return AGENTS.get(name) or Agent(name=name, title=name)
