"""Plain text for a person's terminal. What is piped never passes through here."""

import re
import shutil
import sys
import textwrap

_CONTROL = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_COMMAND = re.compile(r"`imprint [^`]*`")
_GAP = re.compile(r"(?<=\S)  +(?=\S)")
_HANG, _DEEPEST_HANG = 4, 27
_GLUE = "\0"  # which `printable` has removed


def is_watched(as_json: bool = False) -> bool:
    return not as_json and sys.stdout.isatty()


def printable(text: str) -> str:
    """Stored text must not steer the terminal."""
    return _CONTROL.sub("", text)


def fitted(text: str) -> str:
    """Long lines break between words and hang, a row's under one of its first columns."""
    width = shutil.get_terminal_size().columns
    return "\n".join(_folded(line, width) for line in printable(text).split("\n"))


def _folded(line: str, width: int) -> str:
    if len(line) <= width:
        return line
    columns = [gap.end() for gap in _GAP.finditer(line)]
    near = [column for column in columns if column <= min(_DEEPEST_HANG, width // 2)]
    indent = max(near, default=_HANG if columns else len(line) - len(line.lstrip()))
    glued = _COMMAND.sub(lambda command: command[0].replace(" ", _GLUE), line)  # to be copied whole
    return textwrap.fill(
        glued,
        width,
        subsequent_indent=" " * min(indent, width // 2),
        break_long_words=False,
        break_on_hyphens=False,
    ).replace(_GLUE, " ")
