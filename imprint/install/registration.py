"""Planning, making and undoing the changes to agents' settings.

`installed.json` records what was there before, by name only: settings can hold keys, so none is copied.
"""

import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from imprint.datadir import DataDir, write_atomically
from imprint.errors import ImprintError
from imprint.install import hook_files
from imprint.install.agents import AGENTS, Agent
from imprint.settings import change_watch, load_settings


class Before(Struct):
    """What setup found at a settings file, the first time that it changed it."""

    file_existed: bool = True
    was_blank: bool = False
    containers: list[str] = []
    missing_folders: list[str] = []
    watch_added: list[str] = []


class Change(NamedTuple):
    agent: Agent
    file: Path
    old: str | None
    new: str


def plan(agent: Agent, data: DataDir) -> Change:
    """Reads the agent's settings and changes nothing."""
    file, toml = agent.home / agent.hooks_file, agent.home / "config.toml"
    if agent.name == "codex" and not file.exists():
        # Codex warns at every start when both files hold hooks, so join the user's own.
        with suppress(OSError, ValueError):
            if hook_files.event_lists(hook_files.parse(old := _read(toml) or "", True)):
                new = hook_files.with_hooks(old, True, agent.handlers(data))
                hook_files.parse(new, True)  # inline arrays cannot be extended by tables
                return Change(agent, toml, old, new)
    with _naming(file):
        text = _read(file)
        return Change(agent, file, text, hook_files.with_hooks(text or "", False, agent.handlers(data)))


def apply(change: Change, data: DataDir) -> None:
    data.prepare()
    record = _load(data)
    if str(change.file) not in record:
        settings = hook_files.parse(change.old or "", _is_toml(change.file))
        empty = [event for event, groups in hook_files.event_lists(settings).items() if not groups]
        record[str(change.file)] = Before(
            file_existed=change.old is not None,
            was_blank=not (change.old or "").strip(),
            containers=["hooks"] * (settings.get("hooks") == {}) + empty,
            missing_folders=[str(folder) for folder in change.file.parents if not folder.exists()],
        )
    watched = load_settings(data).watch
    record[str(change.file)].watch_added += [f for f in change.agent.history_folders() if f not in watched]
    _save(data, record)
    if change.new != change.old:
        with _naming(change.file):
            if _read(change.file) != change.old:
                raise ValueError("it changed while setup was running")
            _write(change.file, change.new)


def undo(data: DataDir) -> list[Path]:
    """Remove the hooks and the watched folders that setup added. Returns the files that changed."""
    record = _load(data)
    usual = [agent.home / agent.hooks_file for agent in AGENTS.values()] + [
        AGENTS["codex"].home / "config.toml"
    ]
    changed = []
    for name in dict.fromkeys([*record, *map(str, usual)]):
        file, before = Path(name), record.get(name, Before())
        with _naming(file):
            if "imprint/hook.py" in (old := _read(file) or "") and _restore(file, old, before):
                changed.append(file)
        change_watch(data, [], before.watch_added)
    data.installed.unlink(missing_ok=True)
    return changed


def _restore(file: Path, old: str, before: Before) -> bool:
    new = hook_files.without_hooks(old, _is_toml(file), before.containers)
    if new == old:
        return False
    emptied = new.strip() == "{}"
    if emptied and not before.file_existed:
        file.unlink()
        for folder in before.missing_folders:
            with suppress(OSError):  # the agent has since put files there
                Path(folder).rmdir()
    else:
        _write(file, "" if emptied and before.was_blank else new)
    return True


@contextmanager
def _naming(file: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise ImprintError(f"cannot edit {file}: {cause}; correct that and run this again") from None


def _is_toml(file: Path) -> bool:
    return file.suffix == ".toml"


def _read(file: Path) -> str | None:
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
