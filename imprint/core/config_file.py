"""Editing `config.toml`, which keeps the user's comments and other settings."""

import tomllib
from collections.abc import Mapping, MutableMapping
from typing import Any

import tomlkit

from imprint.core import key_bindings, times
from imprint.core.actor import acting
from imprint.core.changed_settings import note_setting
from imprint.core.credentials import HIDDEN, REDACTED, SECRETS, Key
from imprint.core.datadir import DataDir, write_atomically
from imprint.core.errors import ImprintError
from imprint.core.settings import checked, config_text, from_environment, load_settings, read_config
from imprint.core.switches import Switches


def change_setting(data: DataDir, path: list[str], value: Any) -> list[Key]:
    """Set the value at this path, or with None remove it. Returns the keys that went with an old address."""
    with acting("socket:config"):
        return change_settings(data, {tuple(path): value}, typed=True)


def change_settings(
    data: DataDir, changes: Mapping[tuple[str, ...], Any], *, typed: bool = False
) -> list[Key]:
    """All of them, or none. Only a change `typed` at the command line may move an address without its key."""
    before = read_config(data)  # names the line of a syntax error
    document = tomlkit.parse(config_text(data))
    for path, value in changes.items():
        _put(document, path, value)
    written = tomllib.loads(tomlkit.dumps(document))
    for path in changes:
        checked({name: held for name, held in written.items() if name == path[0]})
    environment = from_environment()
    stranded = key_bindings.stranded(data, before, written, environment, changes, typed=typed)
    for key in stranded:
        if not typed:
            raise ImprintError("another address needs its own key; enter a key, or remove this one", key[0])
        _put(document, key, None)
    text = tomlkit.dumps(document)
    data.prepare()
    key_bindings.bind(data, before, tomllib.loads(text), environment, changes, typed=typed)
    write_atomically(data.config, text.encode())
    for path, value in {**changes, **dict.fromkeys(stranded)}.items():
        if path != ("opt_in",) and _at(before, path) != value:  # that one is noted as a switch
            note_setting(data, path, value)
    if ("opt_in",) in changes:  # the service may be down for as long as it lasts
        Switches(data).set("opt_in", load_settings(data).opt_in, times.now())
    return stranded


def change_watch(data: DataDir, add: list[str], remove: list[str]) -> None:
    before = list(load_settings(data).watch)
    after = [folder for folder in dict.fromkeys(before + add) if folder not in remove]
    if after != before:
        change_setting(data, ["watch"], after or None)


def _at(held: Any, path: tuple[str, ...]) -> Any:
    for key in path:
        held = held.get(key) if isinstance(held, dict) else None
    return held


def _put(table: Any, path: tuple[str, ...], value: Any) -> None:
    is_masked = path[0] in SECRETS or path[0].endswith("_url")
    for mark in (mark for mark in (HIDDEN, REDACTED) if is_masked and mark in str(value)):
        raise ImprintError(f"{mark} in {path[0]} stands for a credential; enter that in its place", path[0])
    for key in path[:-1]:
        table = table.setdefault(key, tomlkit.table())
        if not isinstance(table, MutableMapping):
            raise ImprintError(f"`{key}` is no table, so it has no `{path[-1]}`")
    if value is None:
        table.pop(path[-1], None)
    else:
        table[path[-1]] = value
