"""Another memory tool's export or database, sent to the reader of its format."""

import os
from collections.abc import Sequence

from imprint.core.errors import ImprintError
from imprint.sources.files.file_text import LARGEST_EXPORT, Problems, read_text
from imprint.sources.files.formats import file_format
from imprint.sources.other_tools.claude_mem import read_claude_mem, read_claude_mem_database
from imprint.sources.other_tools.go_imprint import read_go_imprint
from imprint.sources.other_tools.hoofy import read_hoofy, read_hoofy_database
from imprint.sources.other_tools.items import Foreign, Tie
from imprint.sources.other_tools.memorize import read_memorize
from imprint.sources.other_tools.mnemon import read_mnemon
from imprint.sources.other_tools.sqlite import database_owner

_READERS = {
    "go-imprint": read_go_imprint,
    "claude-mem": read_claude_mem,
    "mnemon": read_mnemon,
    "memorize": read_memorize,
}


def is_foreign(path: str) -> bool:
    return file_format(path) in (*_READERS, "hoofy", "sqlite")


def read_foreign(path: str, problems: Problems) -> Sequence[Foreign | Tie]:
    """What is wrong with an item goes into `problems`, and what is wrong with the whole is raised."""
    found: Sequence[Foreign | Tie]
    if (kind := file_format(path)) == "sqlite":
        if not (tool := database_owner(path)):
            raise ImprintError("it is an SQLite database, but not claude-mem's, Engram's or Hoofy's")
        found = (read_hoofy_database if tool == "hoofy" else read_claude_mem_database)(path, problems)
    elif kind == "hoofy":
        repository, is_chunk, _ = os.path.realpath(path).rpartition("/.engram/chunks/")
        found = read_hoofy(read_text(path, LARGEST_EXPORT, problems), problems, repository)
        if is_chunk:  # it may hold nothing but sessions
            return found
    elif kind in _READERS:
        found = _READERS[kind](read_text(path, LARGEST_EXPORT, problems), problems)
    else:
        raise ImprintError("it changed while it was being imported; try again")
    if not found and not problems.found:
        raise ImprintError("it holds no memories")
    return found
