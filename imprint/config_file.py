"""Editing `config.toml`, which keeps the user's comments and other settings."""

import tomllib
from collections.abc import Mapping, MutableMapping
from typing import Any

import tomlkit

from imprint.datadir import DataDir, write_atomically
from imprint.errors import ImprintError
from imprint.settings import checked, config_text, load_settings, read_config


def change_setting(data: DataDir, path: list[str], value: Any) -> None:
    """Set the value at this path of keys, or with None remove it. A bad value changes nothing."""
    change_settings(data, {tuple(path): value})


def change_settings(data: DataDir, changes: Mapping[tuple[str, ...], Any]) -> None:
    """All of them, or none."""
    read_config(data)  # names the line of a syntax error
    document = tomlkit.parse(config_text(data))
    for path, value in changes.items():
        table: Any = document
        for key in path[:-1]:
            table = table.setdefault(key, tomlkit.table())
            if not isinstance(table, MutableMapping):
                raise ImprintError(f"`{key}` is no table, so it has no `{path[-1]}`")
        if value is None:
            table.pop(path[-1], None)
        else:
            table[path[-1]] = value
    written = tomllib.loads(text := tomlkit.dumps(document))
    for path in changes:
        checked({name: held for name, held in written.items() if name == path[0]}, ".".join(path))
    data.prepare()
    write_atomically(data.config, text.encode())


def change_watch(data: DataDir, add: list[str], remove: list[str]) -> None:
    before = list(load_settings(data).watch)
    after = [folder for folder in dict.fromkeys(before + add) if folder not in remove]
    if after != before:
        change_setting(data, ["watch"], after or None)
