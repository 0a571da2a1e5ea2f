"""Another memory tool's export or database, sent to the reader of its format."""

from collections.abc import Iterator

from imprint.core.errors import ImprintError
from imprint.sources.files.file_text import Problems, head_bytes, head_text
from imprint.sources.json_input.head import JsonHead
from imprint.sources.other_tools import claude_mem, go_imprint, hoofy, memorize, mnemon
from imprint.sources.other_tools.items import Foreign, Tie, Tool
from imprint.sources.other_tools.sqlite import is_database, tables_in
from imprint.sources.transcripts.opencode_database import holds_sessions

# The first that recognises a file reads it.
TOOLS = (
    memorize.TOOL,
    go_imprint.TOOL,
    hoofy.TOOL,
    claude_mem.TOOL,
    mnemon.TOOL,
)


def exporter_of(head: JsonHead) -> Tool | None:
    return next((tool for tool in TOOLS if tool.recognises(head)), None)


def database_owner(path: str) -> Tool | None:
    tables = tables_in(path)
    return next((tool for tool in TOOLS if tool.tables and tool.tables <= tables), None)


def is_foreign(path: str) -> bool:
    raw = head_bytes(path)
    if is_database(raw):
        return not holds_sessions(path)
    return exporter_of(JsonHead(head_text(raw))) is not None


def read_foreign(path: str, problems: Problems) -> Iterator[Foreign | Tie]:
    """What is wrong with an item goes into `problems`, and what is wrong with the whole is raised."""
    if is_database(raw := head_bytes(path)):
        if not ((tool := database_owner(path)) and tool.read_database):
            raise ImprintError("it is an SQLite database, but of no memory tool that Imprint knows")
        found = tool.read_database(path, problems)
    elif tool := exporter_of(JsonHead(head_text(raw))):
        found = tool.read(path, problems)
    else:
        raise ImprintError("it changed while it was being imported; try again")
    item = None
    for item in found:
        yield item
    if not (item or problems.found or hoofy.is_chunk(path)):  # a chunk may hold nothing but sessions
        raise ImprintError("it holds no memories")
