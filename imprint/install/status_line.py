"""Imprint's status line in the text of Claude Code's settings. One that the user has is left alone."""

import re
from typing import Any

from imprint.install import json_edit
from imprint.install.hook_files import parse

_KEY = "statusLine"
_WORD = r"""(?:[\w@%+=:,./-]|'[^']*'|"'")+"""  # as shlex writes one
# The whole line, since a user's own may run ours as one of its parts.
_OURS = re.compile(rf"{_WORD} -I -S {_WORD} status-line {_WORD}")


def is_taken(text: str) -> bool:
    settings = parse(text, False)
    return _KEY in settings and not _is_ours(settings[_KEY])


def with_status_line(text: str, command: str, *, add: bool) -> str:
    """Without `add`, only one that setup wrote is brought up to date."""
    if is_taken(text):
        return text
    old = parse(text, False).get(_KEY)
    if old is None and not add:
        return text
    new = (old or {"type": "command"}) | {"command": command}
    return text if new == old else json_edit.append(without_status_line(text), (), _KEY, new)


def without_status_line(text: str) -> str:
    return json_edit.remove(text, (_KEY,)) if _is_ours(parse(text, False).get(_KEY)) else text


def _is_ours(line: Any) -> bool:
    return isinstance(line, dict) and _OURS.fullmatch(str(line.get("command"))) is not None
