"""Imprint's MCP server in the text of a settings file. One that the user put under its name is left alone."""

import re
import tomllib
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from imprint.install import json_edit
from imprint.install.agents import MCP_ARGUMENTS, SERVER
from imprint.install.hook_files import as_toml, parse

NAME = SERVER
JSON_TABLE, _TOML_TABLE = "mcpServers", "mcp_servers"
# One of our tables, up to the next header. Comments and blank lines at its end belong to what follows.
_TOML_BLOCK = re.compile(
    r"\n?^\[mcp_servers\.imprint(?:\.[^\]\n]+)?\].*(?:\n|\Z)"
    r"(?:(?:[ \t\r]*(?:#.*)?\n)*[ \t]*[^\s\[#].*(?:\n|\Z))*",
    re.M,
)


def registered(text: str, is_toml: bool) -> dict[str, Any] | None:
    """The server of that name. Raises ValueError for settings that the agent would not read."""
    found = (_servers(text, is_toml) or {}).get(NAME)
    return found if isinstance(found, dict) or found is None else {}


def is_ours(server: dict[str, Any] | None) -> bool:
    arguments = server.get("args") if server else None
    return isinstance(arguments, list) and arguments[: len(MCP_ARGUMENTS)] == MCP_ARGUMENTS


def with_server(text: str, is_toml: bool, server: dict[str, Any]) -> str:
    """What the user added to ours, such as `--tools all` or an approval mode, stays."""
    old = registered(text, is_toml)
    if old is not None:
        if not is_ours(old):
            return text
        server = old | server | {"args": old["args"], "env": {**old.get("env", {}), **server["env"]}}
        if server == old:
            return text
        text = without_server(text, is_toml, [JSON_TABLE])
    if is_toml:
        return _with_toml_server(text, server)
    text = json_edit.started(text)
    if _servers(text, False) is None:
        text = json_edit.append(text, (), JSON_TABLE, {})
    return json_edit.append(text, (JSON_TABLE,), NAME, server)


def without_server(text: str, is_toml: bool, kept: Collection[str]) -> str:
    """`kept` may name the table, which then stays even if this leaves it empty."""
    if not is_ours(registered(text, is_toml)):
        return text
    if not is_toml:
        alone = len(_servers(text, False) or ()) == 1 and JSON_TABLE not in kept
        return json_edit.remove(text, (JSON_TABLE,) if alone else (JSON_TABLE, NAME))
    for gap in ("", "\n"):
        with suppress(ValueError):
            if _others(cut := _TOML_BLOCK.sub(gap, text)) == _others(text) and registered(cut, True) is None:
                return cut
    import tomlkit

    document: Any = tomlkit.parse(text)
    del document[_TOML_TABLE][NAME]
    return tomlkit.dumps(document)


def _others(text: str) -> dict[str, Any]:
    """The TOML settings without our server."""
    settings = tomllib.loads(text.lstrip("\ufeff"))
    servers = {name: held for name, held in settings.get(_TOML_TABLE, {}).items() if name != NAME}
    return settings | {_TOML_TABLE: servers}


def _with_toml_server(text: str, server: dict[str, Any]) -> str:
    import tomlkit

    fields = "".join(
        f"{tomlkit.key(name).as_string()} = {as_toml(value)}\n" for name, value in server.items()
    )
    with suppress(ValueError):
        _servers(appended := f"{text}\n[{_TOML_TABLE}.{NAME}]\n{fields}", True)
        return appended
    document: Any = tomlkit.parse(text)  # its servers are an inline table, which a header cannot extend
    document[_TOML_TABLE][NAME] = tomlkit.value(as_toml(server))
    return tomlkit.dumps(document)


def _servers(text: str, is_toml: bool) -> dict[str, Any] | None:
    table = _TOML_TABLE if is_toml else JSON_TABLE
    return parse(text, is_toml, table).get(table)
