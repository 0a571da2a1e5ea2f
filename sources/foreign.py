"""Another memory tool's export or database, sent to the reader of its format."""

from imprint.errors import ImprintError
from imprint.sources.file_text import LARGEST_EXPORT, Problems, read_text
from imprint.sources.foreign_claude_mem import read_claude_mem
from imprint.sources.foreign_go import read_go_imprint
from imprint.sources.foreign_hoofy import read_hoofy
from imprint.sources.foreign_items import Foreign
from imprint.sources.foreign_memorize import read_memorize
from imprint.sources.foreign_mnemon import read_mnemon
from imprint.sources.formats import file_format

_READERS = {
    "go-imprint": read_go_imprint,
    "hoofy": read_hoofy,
    "mnemon": read_mnemon,
    "memorize": read_memorize,
}


def is_foreign(path: str) -> bool:
    return file_format(path) in (*_READERS, "sqlite")


def read_foreign(path: str, problems: Problems) -> list[Foreign]:
    """What is wrong with an item goes into `problems`, and what is wrong with the whole is raised."""
    if (kind := file_format(path)) == "sqlite":
        found = read_claude_mem(path, problems)
    elif kind in _READERS:
        found = _READERS[kind](read_text(path, LARGEST_EXPORT, problems), problems)
    else:
        raise ImprintError("it changed while it was being imported; try again")
    if not found and not problems.found:
        raise ImprintError("it holds no memories")
    return found
