"""Whether the agents are connected: their hooks, Codex's approval of them, and MCP."""

import os
import shutil
import sys
from contextlib import suppress
from typing import Any

from imprint import __version__
from imprint.core.agents import AGENTS, CODEX, Agent
from imprint.core.datadir import DataDir
from imprint.core.errors import ImprintError
from imprint.install import hook_files, mcp_files, registration
from imprint.install.agents import MCP_ARGUMENTS, is_our_handler
from imprint.install.checks import Check, check
from imprint.install.conversation import ask

_SETUP = "run `imprint setup`"
_CLIENT = {"name": "imprint-doctor", "version": __version__}


def agent_checks(data: DataDir, service_is_up: bool) -> list[Check]:
    by_setup = registration.connected(data)
    by_plugin = list(filter(registration.has_plugin, AGENTS.values()))
    agents = list(dict.fromkeys([*by_setup, *by_plugin]))
    if not agents:
        found = [check("hooks", "Hooks", "", _SETUP, warn="no agent is connected")]
        return [*found, _mcp(data, [], [], service_is_up)]
    try:
        moved = [agent for agent in by_setup if (hooks := registration.plan(agent, data)[0]).new != hooks.old]
        trouble = (
            f"those of {_titles(moved)} are incomplete or outdated, or name another installation"
            if moved
            else ""
        )
    except ImprintError as error:
        trouble = str(error)
    off = list(filter(registration.switched_off, agents))
    fix = "turn hooks on again in its settings" if off and not trouble else _SETUP
    trouble = trouble or (f"all hooks are switched off in {_titles(off)}" if off else "")
    found = [check("hooks", "Hooks", f"registered in {_titles(agents)}", fix, error=trouble)]
    found += [_approval()] if CODEX in agents else []
    return [*found, _mcp(data, agents, by_plugin, service_is_up)]


def mcp_tools(data: DataDir) -> list[Any]:
    """As an agent would get them; none if the relay does not answer."""
    opening = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": _CLIENT}
    messages: list[dict[str, Any]] = [
        {"id": 1, "method": "initialize", "params": opening},
        {"id": 2, "method": "ping"},  # which, unlike the others, goes on to the service
        {"id": 3, "method": "tools/list"},
    ]
    environment = os.environ | {"IMPRINT_DATA_DIR": str(data.path)}
    return list((ask([sys.executable, *MCP_ARGUMENTS], messages, environment) or {}).get("tools", ()))


def _approval() -> Check:
    fix = "start `codex` and accept the hooks on its review screen, or type /hooks"
    states = _asked_of_codex()
    if states is None:
        fine = "recorded in its settings; `codex` itself could not be asked"
        return check(
            "codex-approval",
            "Codex approval",
            fine,
            fix,
            warn=not _approval_is_recorded() and "none is recorded",
        )
    # With both the plugin and setup, either one's hook for an event is enough.
    approved = {event for event, state in states if state in ("trusted", "managed")}
    waiting = {event: state for event, state in states if event not in approved}
    warn = waiting and f"Codex skips {len(waiting)} hooks that are {' or '.join(sorted({*waiting.values()}))}"
    if "modified" in waiting.values():
        fix = f"they have changed, so approve them again: {fix}"
    unseen = not states and "Codex lists none of Imprint's hooks"
    return check("codex-approval", "Codex approval", "the hooks are approved", fix, warn=warn or unseen)


def _asked_of_codex() -> list[tuple[str, str]] | None:
    """The event and the trust state of each of Imprint's hooks."""
    if not (program := shutil.which("codex")):
        return None
    messages: list[dict[str, Any]] = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": _CLIENT}},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [os.path.expanduser("~")]}},
    ]
    with suppress(TypeError, LookupError):
        hooks = ask([program, "app-server"], messages)["data"][0]["hooks"]
        ours = (hook for hook in hooks if is_our_handler(hook) or hook["key"].startswith("imprint@"))
        return [
            (hook["eventName"], hook["trustStatus"] if hook.get("enabled", True) else "disabled")
            for hook in ours
        ]
    return None


def _approval_is_recorded() -> bool:
    with suppress(OSError, ValueError):
        settings = hook_files.parse(registration.read(CODEX.path(CODEX.settings_file)) or "", True)
        return any(":session_start:" in key for key in settings.get("hooks", {}).get("state", ()))
    return False


def _mcp(data: DataDir, agents: list[Agent], by_plugin: list[Agent], service_is_up: bool) -> Check:
    servers = {agent: registration.mcp_server(agent) for agent in agents}
    missing = [agent for agent, server in servers.items() if server is None and agent not in by_plugin]
    moved = [
        a
        for a, found in servers.items()
        if found and mcp_files.is_ours(found) and found.get("command") != sys.executable
    ]
    listed = mcp_tools(data) if service_is_up else []
    if not listed:
        return check("mcp", "MCP", "", f"see {data.log}", error="`imprint mcp` does not answer")
    for agent, server in servers.items():
        if server is not None and (
            server.get("enabled") is False or server.keys().isdisjoint({"command", "url"})
        ):
            fix = f"correct the server `imprint` in {agent.path(agent.mcp_file)}"
            return check("mcp", "MCP", "", fix, error=f"it is disabled or has no command in {agent.title}")
    fine = f"{len(listed)} tools answer" + (f", in {_titles(agents)}" if agents else "")
    warn = (
        missing or moved
    ) and f"it is missing from {_titles(missing or moved)}, or names another installation"
    return check("mcp", "MCP", fine, _SETUP, warn=warn)


def _titles(agents: list[Agent]) -> str:
    *others, last = (agent.title for agent in agents)
    return f"{', '.join(others)} and {last}" if others else last
