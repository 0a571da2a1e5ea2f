"""The agents name files in UTF-8 whatever the locale, so the command has to as well."""

import os
import sys


def restart_in_utf_8() -> None:
    """Returns only if file names are read as UTF-8 already. The terminal keeps its own encoding."""
    if sys.getfilesystemencoding() == "utf-8":
        return
    os.environ.setdefault("PYTHONIOENCODING", sys.getfilesystemencoding())
    os.execv(sys.executable, [os.fsencode(sys.executable), b"-Xutf8", *map(_in_utf_8, sys.orig_argv[1:])])


def _in_utf_8(argument: str) -> bytes:
    """A file's name keeps its bytes. Words that were typed in the locale's encoding are converted."""
    raw = os.fsencode(argument)
    try:
        raw.decode()
    except UnicodeDecodeError:
        return raw if os.path.lexists(raw) else argument.encode(errors="surrogateescape")
    return raw
