"""Imprint's own commands as a prompt has them: `/imprint:NAME`, or `$imprint:NAME` in Codex."""

import re

_COMMAND = re.compile(r"(?:[/$]imprint:(\w+)|\[\$imprint:(\w+)\]\([^)\n]*\))\s*(?P<rest>.*)", re.S)
_ANY_NAME = re.compile(r"\A/[\w:-]+(?:\s+|\Z)")
_ID = re.compile(r"[0-9a-f]{8,16}\b[\s:,]*")
_ASSERTING = ("remember", "correct", "restore", "review")


def is_command(prompt: str) -> bool:
    return _COMMAND.match(prompt) is not None


def without_name(prompt: str) -> str:
    """Any slash command's name stands for a routine. Only what follows says what it is about this time."""
    return _ANY_NAME.sub("", prompt)


def asserted(prompt: str) -> str:
    """The words that the user stands behind. What follows `forget` is the opposite of that."""
    if not (found := _COMMAND.match(prompt)):
        return prompt
    name, rest = found[1] or found[2], found["rest"]
    if name == "correct" and (rejected := _ID.match(rest)):  # an id would be read as approval
        return rest[rejected.end() :]
    return rest if name in _ASSERTING else ""


def dictates(prompt: str, text: str) -> bool:
    """Whether it is a command to keep exactly this text."""
    if not (found := _COMMAND.match(prompt)) or (found[1] or found[2]) not in ("remember", "correct"):
        return False
    given = found["rest"]
    named = _ID.match(given)
    return _words(given[named.end() if named else 0 :]) == _words(text)


def _words(text: str) -> list[str]:
    return text.lower().strip().rstrip(".!").split()
