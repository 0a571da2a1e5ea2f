"""Imprint's hooks in the text of a settings file. Ours go last, because Codex approves hooks by position."""

import json
import re
import tomllib
from collections.abc import Callable, Collection, Iterator
from typing import Any

from imprint.install import json_edit
from imprint.install.agents import is_our_handler

Handlers = dict[str, dict[str, Any]]
_TOML_BLOCK = re.compile(
    r"\n?\[\[hooks\.(\w+)\]\]\r?\n\[\[hooks\.\1\.hooks\]\]\r?\n"
    r'(type = "command"\r?\ncommand = ".*"|type = "mcp_tool"\r?\nserver = .*\ntool = .*\ninput = .*\})'
    r"\r?\ntimeout = \d+(?:\r?\n|\Z)"
)


def parse(text: str, is_toml: bool, table: str = "hooks") -> dict[str, Any]:
    """The settings. Raises ValueError if they, or that table, have a shape that the agent does not read."""
    text = text.lstrip("\ufeff")
    settings = (
        tomllib.loads(text) if is_toml else json.loads(json_edit.without_comments(text).strip() or "{}")
    )
    if not isinstance(settings, dict) or not isinstance(settings.get(table, {}), dict):
        raise ValueError(f"it and its `{table}` must be objects")
    return settings


def event_lists(settings: dict[str, Any]) -> dict[str, list[Any]]:
    return {event: groups for event, groups in settings.get("hooks", {}).items() if isinstance(groups, list)}


def with_hooks(text: str, is_toml: bool, handlers: Handlers) -> str:
    settings = parse(text, is_toml)
    ours = list(_our_handlers(settings))
    if sorted(str(path[1]) for path, _ in ours) == sorted(handlers):  # each stays in its place
        changed = {str(path[1]): path for path, handler in ours if handler != handlers[str(path[1])]}
        if is_toml and changed:
            without_hooks(text, True, ())  # which refuses any that was edited
            return _with_our_blocks(text, lambda event: _toml_block(event, handlers[event]))
        for event, path in changed.items():
            text = json_edit.replace(text, path, handlers[event])
        return text
    text = without_hooks(text, is_toml, {"hooks", *handlers})
    if is_toml:
        return text + "".join(_toml_block(event, handler) for event, handler in handlers.items())
    text = json_edit.started(text)
    if "hooks" not in settings:
        text = json_edit.append(text, (), "hooks", {})
    for event, handler in handlers.items():
        if event not in settings.get("hooks", {}):
            text = json_edit.append(text, ("hooks",), event, [])
        elif event not in event_lists(settings):
            raise ValueError(f"`hooks.{event}` must be a list")
        text = json_edit.append(text, ("hooks", event), None, {"hooks": [handler]})
    return text


def without_hooks(text: str, is_toml: bool, kept: Collection[str]) -> str:
    """`kept` names the containers (`hooks`, or an event) that stay even if this leaves them empty."""
    if is_toml:
        text = _with_our_blocks(text, lambda _: "")
        if any(_our_handlers(parse(text, is_toml))):
            raise ValueError("Imprint's hooks in it were edited, so remove those by hand")
        return text
    while found := next(_our_handlers(settings := parse(text, is_toml)), None):
        path = found[0]
        _, event, group, _, _ = path
        alone = [
            len(settings["hooks"][event][group]["hooks"]) == 1,
            len(settings["hooks"][event]) == 1 and event not in kept,
            len(settings["hooks"]) == 1 and "hooks" not in kept,
        ]
        # The handler, or else the outermost container that holds nothing but it.
        text = json_edit.remove(text, path[: (5, 3, 2, 1)[[*alone, False].index(False)]])
    return text


def _our_handlers(settings: dict[str, Any]) -> Iterator[tuple[json_edit.Path, dict[str, Any]]]:
    for event, groups in event_lists(settings).items():
        for group_number, group in enumerate(groups):
            handlers = group.get("hooks") if isinstance(group, dict) else None
            for number, handler in enumerate(handlers if isinstance(handlers, list) else []):
                if is_our_handler(handler):
                    yield ("hooks", event, group_number, "hooks", number), handler


def as_toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{as_toml(name)} = {as_toml(held)}" for name, held in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)


def _with_our_blocks(text: str, of_event: Callable[[str], str]) -> str:
    return _TOML_BLOCK.sub(
        lambda block: of_event(block[1]) if is_our_handler(tomllib.loads(block[2])) else block[0], text
    )


def _toml_block(event: str, handler: dict[str, Any]) -> str:
    fields = "".join(f"{key} = {as_toml(value)}\n" for key, value in handler.items())
    return f"\n[[hooks.{event}]]\n[[hooks.{event}.hooks]]\n{fields}"
