"""`imprint config`."""

import difflib
import json as json_text
import os
import tomllib
from contextlib import suppress
from functools import reduce
from typing import Annotated, Any

import msgspec
from cyclopts import App, Parameter

from imprint.cli.options import Json, Text
from imprint.cli.output import emit, note, service
from imprint.core.config_file import change_setting
from imprint.core.credentials import HIDDEN, PROVIDER_KEYS, SECRETS, shown
from imprint.core.datadir import DataDir
from imprint.core.errors import ImprintError
from imprint.core.settings import VARIABLES, Settings, exposure, load_settings, overridden

config = App(name="config", help="Get and set the settings. A change applies at once.")
Name = Annotated[str, Parameter(help="A setting, such as port or weights.recency, or its variable.")]


@config.default
@config.command(name="list")
def list_settings(*, json: Json = False) -> None:
    """Print every setting but the secret and the keys."""
    values = {name: value for name, value in _values(DataDir()).items() if name not in SECRETS}
    emit(values, json, [f"{name} = {json_text.dumps(value)}" for name, value in values.items()])


@config.command
def get(name: Name, /, *, json: Json = False) -> None:
    """Print one setting. Of a key, it says only whether one is set."""
    data, path = DataDir(), _path(name)
    value = _at(_values(data), path)
    if path == ["secret"]:
        data.prepare()
        value = load_settings(data).secret or data.generated_secret()
    words = value if isinstance(value, str) else json_text.dumps(value)
    if path[0] in PROVIDER_KEYS or value == HIDDEN:
        words = "A key is set." if value else "No key is set for the address in use."
    emit({"name": ".".join(path), "value": value}, json, words)


@config.command(name="set")
def set_setting(name: Name, value: Text, /, *, json: Json = False) -> None:
    """Change a setting in config.toml.

    A key is sent only to the address that it was set for: the one in config.toml, else in the environment,
    else the provider's own. If the file has no address, the first that you set within ten minutes takes the
    key. Any other change of an address removes its key.

    Parameters
    ----------
    value
        A word, a number, true or false, or a list like '["a", "b"]' or a,b.
    """
    path = _path(name)
    _change(path, _parsed(path, value), json)


@config.command
def unset(name: Name, /, *, json: Json = False) -> None:
    """Put a setting back to its default."""
    _change(_path(name), None, json)


def _change(path: list[str], value: Any, as_json: bool) -> None:
    client, name = service(), ".".join(path)
    if path[0] in ("host", "auth_mode") and isinstance(value, str):
        _refuse_exposure(client.data, path[0], value)
    for removed in change_setting(client.data, path, value):
        note(f"Removed {'.'.join(removed)}, which was for the old address. Set the key for this one.")
    status, settings = client.status(), _settings_or_defaults(client.data)  # a service now reads the file
    if path[0] in (status.overridden if status.running else overridden(settings)):
        note(f"{VARIABLES[path[0]]} is set for the service, and beats the file. Unset it, and restart.")
    for key in (key for key, address in PROVIDER_KEYS.items() if address == name):
        if os.environ.get(VARIABLES[key]) and not getattr(settings, key):
            note(f"{VARIABLES[key]} is not sent to this address. If it needs a key, set {key}.")
    for warning in status.warnings if path[0] in ("host", "port", "auth_mode") else ():
        note(f"Warning: {warning}")
    echo = value and _at(shown(reduce(lambda held, key: {key: held}, reversed(path), value)), path)
    words = f"{name} is back to its default." if value is None else f"{name} = {json_text.dumps(echo)}"
    emit({"name": name, "value": echo}, as_json, words)


def _refuse_exposure(data: DataDir, name: str, value: str) -> None:
    if problem := exposure(msgspec.structs.replace(_settings_or_defaults(data), **{name: value})):
        raise ImprintError(problem)


def _settings_or_defaults(data: DataDir) -> Settings:
    with suppress(ImprintError):  # a broken file is mended one setting at a time
        return load_settings(data)
    return Settings()


def _path(name: str) -> list[str]:
    by_variable = {variable: setting for setting, variable in VARIABLES.items()}
    first, *rest = by_variable.get(name, name).split(".", 2)
    if (first := first.lower().replace("-", "_")) not in Settings.__struct_fields__:
        near = difflib.get_close_matches(first, Settings.__struct_fields__, 1)
        fix = f"did you mean {near[0]}?" if near else "`imprint config list` lists them"
        raise ImprintError(f"there is no setting {name.partition('=')[0]!r}; {fix}")
    if first == "prices" and rest:
        return [first, ".".join(rest)]  # a model's name has dots
    return [first, *rest]


def _parsed(path: list[str], text: str) -> Any:
    """The setting's type decides how the text is read, so that no shell quoting is needed."""
    default = getattr(Settings(), path[0])
    if isinstance(default, str) or (path[0] == "sync_options" and path[1:]):
        return text
    is_list = isinstance(default, tuple) or (path[0], len(path)) == ("filing", 3)
    if path[0] == "prices" and path[1:] and not text.lstrip().startswith("["):
        text = f"[{text}]"
    if is_list and not text.lstrip().startswith("["):
        return list(filter(None, map(str.strip, text.split(","))))
    switches = {"on": True, "yes": True, "1": True, "off": False, "no": False, "0": False}
    if isinstance(default, bool) and text.lower() in switches:
        return switches[text.lower()]
    with suppress(ValueError):
        return tomllib.loads(f"value = {text}")["value"]
    return text  # the check then names what was expected


def _values(data: DataDir) -> dict[str, Any]:
    return shown(msgspec.to_builtins(load_settings(data)))


def _at(value: Any, path: list[str]) -> Any:
    for key in path:
        if not isinstance(value, dict) or key not in value:
            raise ImprintError(f"{'.'.join(path)} is not set; `imprint config` lists what is")
        value = value[key]
    return value
