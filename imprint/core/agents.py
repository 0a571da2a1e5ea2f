"""The agents that Imprint works with: where each keeps things, and its hooks and tools.

Claude Code's names for hooks, tools and arguments are the common ones. Each agent's reader is in
`sources/transcripts/`.
"""

import os
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from glob import escape, glob
from pathlib import Path
from typing import TYPE_CHECKING, Literal

# The relay answers it and never lists it, so hooks can call it and a model cannot.
HOOK_TOOL = "hook"
_VARIABLE = re.compile(r"^\$\{(\w+):-([^}]+)\}")


@dataclass(frozen=True, eq=False, kw_only=True)
class Agent:
    """A path may start with `${VARIABLE:-default}`, and else starts at `home`."""

    name: str
    title: str
    program: str = ""
    home: str = ""
    hooks_file: str = (
        "settings.json"  # or a script of ours, which `imprint/install/` has under the agent's name
    )
    mcp_file: str = "settings.json"
    settings_file: str = "settings.json"  # where hooks are switched off; in TOML it may hold them too
    allows_comments: bool = False  # in its JSON
    history: tuple[str, ...] = ()  # folders, or a database
    transcripts_at: str = ""  # a pattern below those, where the other files there are no history
    rule_files: tuple[str, ...] = ()  # it loads those of the first name that it finds
    commands: str = "commands/imprint/{name}.md"
    command_mark: str = "/"
    events: Mapping[str, str] = field(default_factory=dict)  # its hooks, and their common names
    tools: Mapping[str, str] = field(
        default_factory=dict
    )  # likewise; empty for one that only runs the client
    arguments: Mapping[str, str] = field(default_factory=dict)
    handler: Mapping[str, str] = field(default_factory=dict)  # more fields for each hook's entry
    # The hooks that call the relay, each with the fields that it asks for, and the first version for that.
    relayed: Mapping[str, str] = field(default_factory=dict)
    relays_from: tuple[int, ...] = ()
    templates_give_text: bool = False  # such a hook gets any other value as JSON, and a missing one as ""
    ticks_a_second: int = 1  # of a hook's timeout
    has_status_line: bool = False
    approval: str = ""  # what the user must do before hooks run
    filters_environment: bool = False  # its MCP servers get only the variables that are named
    may_skip_hooks: bool = False  # for some sessions, which then cannot say whether they are disabled
    hooks_lack_exit_codes: bool = False
    folder_follows_cd: bool = False  # a hook has the folder in which a command ended
    starts_at_prompt: bool = False  # the start-up context goes with the next prompt, also after a compaction

    def path(self, written: str = "") -> Path:
        if not (found := _VARIABLE.match(written)):
            return self.path(self.home) / written
        folder = os.path.abspath(os.path.expanduser(os.environ.get(found[1]) or found[2]))
        return Path(folder + written[found.end() :])

    def is_present(self) -> bool:
        return self.path().is_dir() or shutil.which(self.program) is not None

    def history_paths(self) -> list[str]:
        return [str(self.path(name)) for name in self.history]

    def history_found(self) -> list[str]:
        found = (path for top in self.history_paths() for path in glob(escape(top) + self.transcripts_at))
        return sorted(path for path in found if os.path.isfile(path) or os.listdir(path))

    def spelt(self, command: str) -> str:
        return f"{self.command_mark}imprint:{command}"


def _alike(names: str) -> dict[str, str]:
    return {name: name for name in names.split()}


def _relayed(shared: str, **own: str) -> dict[str, str]:
    return {event: f"hook_event_name session_id cwd transcript_path {shared} {own[event]}" for event in own}


_CALL = "tool_name tool_use_id tool_input"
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
    relayed=_relayed(
        "prompt_id agent_id",
        UserPromptSubmit="prompt source",
        PreToolUse=_CALL,
        PostToolUse=f"{_CALL} tool_response",
        PostToolUseFailure=f"{_CALL} error is_interrupt",
    ),
    relays_from=(2, 1, 358),
    templates_give_text=True,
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
    relayed=_relayed(
        "turn_id", UserPromptSubmit="prompt", PreToolUse=_CALL, PostToolUse=f"{_CALL} tool_response"
    ),
    relays_from=(0, 177),
    approval="Codex skips hooks until you approve them once: start `codex` and accept them on its review "
    "screen, or type /hooks.",
    filters_environment=True,
    hooks_lack_exit_codes=True,
)
GEMINI = Agent(
    name="gemini",
    title="Gemini CLI",
    program="gemini",
    home="${GEMINI_CLI_HOME:-~}/.gemini",
    allows_comments=True,
    history=("tmp",),
    transcripts_at="/*/chats",
    rule_files=("GEMINI.md",),
    commands="commands/imprint/{name}.toml",
    # `BeforeTool` takes no context, and `PreCompress` fires before every request.
    events=_alike("SessionStart Notification SessionEnd")
    | {"BeforeAgent": "UserPromptSubmit", "AfterTool": "PostToolUse", "AfterAgent": "Stop"},
    tools={
        "run_shell_command": "Bash",
        "read_file": "Read",
        "replace": "Edit",
        "write_file": "Write",
        "grep_search": "Grep",
        "glob": "Glob",
        "list_directory": "LS",
        "write_todos": "TodoWrite",
        **dict.fromkeys(
            ("update_topic", "activate_skill", "ask_user", "enter_plan_mode", "complete_task"), ""
        ),
    },
    arguments={"dir_path": "path"},
    handler={"name": "imprint"},  # which it shows while the hook runs
    ticks_a_second=1000,
    may_skip_hooks=True,  # in a folder that it does not trust
    # It puts a start's context in front of a headless prompt, and then drops both when the session resumes.
    starts_at_prompt=True,
)
OPENCODE = Agent(
    name="opencode",
    title="opencode",
    program="opencode",
    home="${XDG_CONFIG_HOME:-~/.config}/opencode",
    hooks_file="plugins/imprint.js",
    mcp_file="plugins/imprint.js",
    history=("${XDG_DATA_HOME:-~/.local/share}/opencode/opencode.db",),
    rule_files=("AGENTS.md", "CLAUDE.md"),
    commands="",
    events=_alike(
        "SessionStart UserPromptSubmit PreToolUse PostToolUse PermissionRequest SubagentStart SubagentStop "
        "Stop PostCompact Interrupt Rewind SessionEnd"
    ),
    tools={
        **{
            name.lower(): name
            for name in ("Bash", "Read", "Edit", "Write", "Grep", "Glob", "Task", "TodoWrite")
        },
        **dict.fromkeys(("skill", "question", "invalid", "plan_enter", "plan_exit"), ""),
    },
    arguments={
        "filePath": "file_path",
        "oldString": "old_string",
        "newString": "new_string",
        "patchText": "command",
        "workdir": "path",
    },
)
_ALL = (
    CLAUDE_CODE,
    CODEX,
    GEMINI,
    OPENCODE,
)
AGENTS = {agent.name: agent for agent in _ALL}
if TYPE_CHECKING:
    AgentName = str
else:
    AgentName = Literal[tuple(AGENTS)]


def agent_named(name: str) -> Agent:
    """Any other source, such as an HTTP client or a chat export, has the common ways."""
    return AGENTS.get(name) or Agent(name=name, title=name)
