"""Planning, making and undoing the changes to agents' settings.

`installed.json` records what was there before, by name only: settings can hold keys, so none is copied.
"""

import json
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from imprint.core.agents import AGENTS, Agent
from imprint.core.datadir import DataDir, write_atomically
from imprint.core.errors import ImprintError
from imprint.core.records import digest
from imprint.core.settings import load_settings
from imprint.install import agents, hook_files, mcp_files, script_file, slash_commands, status_line
from imprint.install.agents import handlers, hook_command, status_line_command

_HOOK_SCRIPT = "imprint/hook.py"


class Before(Struct):
    """What setup found at a settings file, the first time that it changed it."""

    file_existed: bool = True
    was_blank: bool = False
    containers: list[str] = []
    missing_folders: list[str] = []
    watch_added: list[str] = []
    written: str = ""  # of a command's file: a digest, which tells whether the user has changed it since


class Change(NamedTuple):
    agent: Agent
    file: Path
    old: str | None
    new: str  # for a command's file, empty to remove it
    is_command: bool = False


def plan(agent: Agent, data: DataDir, *, add_status_line: bool = False) -> list[Change]:
    """The changes for the hooks, for MCP (perhaps to the same file) and for the commands. Writes nothing."""
    if script_file.is_script(file := agent.path(agent.mcp_file)):
        with _naming(file):
            new = script_file.script(agent, data, old := read(file))
        return [Change(agent, file, old, new), Change(agent, file, new, new)]
    hooks = _plan_hooks(agent, data)
    if agent.has_status_line:
        command = status_line_command(data)
        hooks = hooks._replace(new=status_line.with_status_line(hooks.new, command, add=add_status_line))
    with _naming(file):
        old = hooks.new if file == hooks.file else _read_settings(agent, file)
        new = mcp_files.with_server(old or "", _is_toml(file), agents.mcp_server(agent, data))
    return [hooks, Change(agent, file, old, new), *_plan_commands(agent, data)]


def connected(data: DataDir) -> list[Agent]:
    """The agents that have setup's hooks for this data directory, current or not."""
    record = _load(data)
    return [
        agent
        for agent in AGENTS.values()
        if any(str(file) in record and _has_hooks(file) for file in _files(agent))
    ]


def switched_off(agent: Agent) -> bool:
    """Whether the agent's own settings turn every hook off."""
    with suppress(OSError, ValueError, AttributeError, TypeError):
        settings = _settings(agent)
        chosen = settings.get("hooksConfig", {})
        switches = (settings.get("features", {}).get("hooks"), chosen.get("enabled"))
        return (
            bool(settings.get("disableAllHooks"))
            or False in switches
            or "imprint" in chosen.get("disabled", ())
        )
    return False


def has_plugin(agent: Agent) -> bool:
    with suppress(OSError, ValueError, AttributeError):
        settings = _settings(agent)
        plugins = settings.get("plugins") or settings.get("enabledPlugins") or {}
        ours = (state for name, state in plugins.items() if name.startswith("imprint@"))
        return any(state.get("enabled", True) if isinstance(state, dict) else state for state in ours)
    return False


def has_own_status_line(agent: Agent) -> bool:
    return status_line.is_taken(read(agent.path(agent.hooks_file)) or "")


def mcp_server(agent: Agent) -> dict[str, Any] | None:
    with suppress(OSError, ValueError):
        text = read(file := agent.path(agent.mcp_file)) or ""
        if script_file.is_script(file):
            return script_file.server_in(text)
        return mcp_files.registered(text, _is_toml(file))
    return None


def relays(agent: Agent, data: DataDir) -> bool:
    """Whether its hooks can count on the relay. Without one, the agent shows an error for each of them."""
    with suppress(ImprintError):  # settings that cannot be read are the service's fault to report
        if load_settings(data).command_hooks:
            return False
    if not agent.relayed or agents.is_too_old_to_relay(agent):
        return False
    if (server := mcp_server(agent)) is not None and (
        server.get("args") != agents.MCP_ARGUMENTS
        or server.get("enabled") is False
        or "enabled_tools" in server
    ):
        return False
    with suppress(OSError, ValueError, LookupError, AttributeError, TypeError):
        projects = hook_files.parse(read(file := agent.path(agent.mcp_file)) or "", _is_toml(file))[
            "projects"
        ]
        return not any(agents.SERVER in one.get("disabledMcpServers", ()) for one in projects.values())
    return True


def hooks_notes(changes: list[Change]) -> list[str]:
    """What the user must do where these changes have rewritten hooks that were there."""
    notes = []
    for agent, file, old, new, _ in changes:
        if (
            agent.relayed
            and _HOOK_SCRIPT in (old or "")
            and _hooks_in(file, old or "") != _hooks_in(file, new)
        ):
            again = " It skips them until you approve them again, on its review screen or with /hooks."
            restart = f"The hooks of {agent.title} have changed, so restart its open sessions."
            notes.append(restart + again if agent.approval else restart)
    return notes


def _hooks_in(file: Path, text: str) -> dict[str, list[Any]]:
    return hook_files.event_lists(hook_files.parse(text, _is_toml(file)))


def _plan_hooks(agent: Agent, data: DataDir) -> Change:
    file, toml = agent.path(agent.hooks_file), agent.path(agent.settings_file)
    wanted = handlers(agent, hook_command(agent.name, data), agents.SERVER if relays(agent, data) else "")
    if _is_toml(toml) and not file.exists():
        # Codex warns at every start when both files hold hooks, so join the user's own.
        with suppress(OSError, ValueError):
            if hook_files.event_lists(hook_files.parse(old := read(toml) or "", True)):
                new = hook_files.with_hooks(old, True, wanted)
                hook_files.parse(new, True)  # inline arrays cannot be extended by tables
                return Change(agent, toml, old, new)
    with _naming(file):
        text = _read_settings(agent, file)
        return Change(agent, file, text, hook_files.with_hooks(text or "", False, wanted))


def _read_settings(agent: Agent, file: Path) -> str | None:
    """Raises ValueError for comments in JSON, if the agent would not read them."""
    if (text := read(file)) and not (agent.allows_comments or _is_toml(file)):
        json.loads(text.lstrip("\ufeff").strip() or "{}")
    return text


def _plan_commands(agent: Agent, data: DataDir) -> Iterator[Change]:
    """None where the user has a file of that name, or has changed ours. The plugin brings its own."""
    record, is_plugged = _load(data), has_plugin(agent)
    files = slash_commands.files_for(agent).items()
    for file, text in reversed(files) if is_plugged else files:  # the first one's record names the folders
        with _naming(file):
            old = read(file)
        is_ours = old is not None and (old == text or digest(old) == record.get(str(file), Before()).written)
        if is_ours or (old is None and not is_plugged):
            yield Change(agent, file, old, "" if is_plugged else text, is_command=True)


def apply(change: Change, data: DataDir) -> None:
    data.prepare()
    record = _load(data)
    if change.is_command:
        _apply_command(change, record, data)
        return
    if str(change.file) not in record:
        old = "" if script_file.is_script(change.file) else change.old
        settings = hook_files.parse(old or "", _is_toml(change.file))
        empty = [event for event, groups in hook_files.event_lists(settings).items() if not groups]
        record[str(change.file)] = Before(
            file_existed=change.old is not None,
            was_blank=not (change.old or "").strip(),
            containers=[name for name in ("hooks", mcp_files.JSON_TABLE) if settings.get(name) == {}] + empty,
            missing_folders=_missing_folders(change.file),
        )
    before, watched = record[str(change.file)], load_settings(data).watch
    unwatched = (folder for folder in change.agent.history_paths() if folder not in watched)
    before.watch_added = list(dict.fromkeys([*before.watch_added, *unwatched]))
    _save(data, record)
    if change.new != change.old:
        with _naming(change.file):
            if read(change.file) != change.old:
                raise ValueError("it changed while setup was running")
            _write(change.file, change.new)


def _apply_command(change: Change, record: dict[str, Before], data: DataDir) -> None:
    before = record.setdefault(str(change.file), Before(missing_folders=_missing_folders(change.file)))
    with _naming(change.file):
        if not change.new:
            _remove(change.file, before)
        elif change.new != change.old:
            _write(change.file, change.new)
    if before.written != digest(change.new):
        before.written = digest(change.new)
        _save(data, record)


def undo(data: DataDir) -> list[Path]:
    """Remove all that setup added to the agents, and its watched folders. Returns the files that changed."""
    from imprint.core.config_file import change_watch  # late, as the plugin's relay imports this module

    record = _load(data)
    usual = [str(file) for agent in AGENTS.values() for file in _files(agent)]
    changed, failures = [], []
    # The last first, as the first one's record names the folders that setup made.
    for name in dict.fromkeys([*reversed(record), *usual]):
        file, before = Path(name), record.get(name, Before())
        try:
            with _naming(file):
                changed += [file] if _restore(file, read(file) or "", before) else []
            change_watch(data, [], before.watch_added)
        except ImprintError as error:  # one broken file must not leave the others connected
            failures.append(error)
    if failures:
        raise failures[0]
    data.installed.unlink(missing_ok=True)
    return changed


def _restore(file: Path, old: str, before: Before) -> bool:
    if before.written or script_file.is_script(file):
        is_ours = bool(old) and (digest(old) == before.written or script_file.is_ours(old))
        if is_ours or not old:
            _remove(file, before)
        return is_ours
    new = old
    if _HOOK_SCRIPT in new and file.name != ".claude.json":
        new = new if _is_toml(file) else status_line.without_status_line(new)
        new = hook_files.without_hooks(new, _is_toml(file), before.containers)
    if f'"{mcp_files.NAME}"' in new:
        new = mcp_files.without_server(new, _is_toml(file), before.containers)
    if new == old:
        return False
    emptied = new.strip() in ("{}", "")
    if emptied and not before.file_existed:
        _remove(file, before)
    else:
        _write(file, "" if emptied and before.was_blank else new)
    return True


def _missing_folders(file: Path) -> list[str]:
    return [str(folder) for folder in file.parents if not folder.exists()]


def _remove(file: Path, before: Before) -> None:
    file.unlink(missing_ok=True)
    for folder in before.missing_folders:
        with suppress(OSError):  # the agent has since put files there
            Path(folder).rmdir()


def _settings(agent: Agent) -> dict[str, Any]:
    file = agent.path(agent.settings_file)
    return hook_files.parse(read(file) or "", _is_toml(file))


def _files(agent: Agent) -> tuple[Path, Path]:
    return agent.path(agent.hooks_file), agent.path(agent.mcp_file)


def _has_hooks(file: Path) -> bool:
    with suppress(OSError, ValueError):
        return file.name != ".claude.json" and _HOOK_SCRIPT in (read(file) or "")
    return False


@contextmanager
def _naming(file: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise ImprintError(f"cannot edit {file}: {cause}; correct that and run this again") from None


def _is_toml(file: Path) -> bool:
    return file.suffix == ".toml"


def read(file: Path) -> str | None:
    try:
        return file.read_bytes().decode()
    except FileNotFoundError:
        return None


def _write(file: Path, text: str) -> None:
    target = file.resolve()  # settings are often a link into a dotfiles repository
    target.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(target, text.encode(), stat.S_IMODE(target.stat().st_mode) if target.exists() else 0o600)


def _load(data: DataDir) -> dict[str, Before]:
    try:
        return msgspec.json.decode(data.installed.read_bytes(), type=dict[str, Before])
    except (OSError, msgspec.DecodeError):
        return {}


def _save(data: DataDir, record: dict[str, Before]) -> None:
    write_atomically(data.installed, msgspec.json.encode(record))
