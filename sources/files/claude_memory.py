"""Claude Code's own memory files: one memory a file under front matter, and the index `MEMORY.md`."""

import os
import re
from contextlib import suppress
from datetime import datetime
from urllib.parse import unquote

from imprint.core.events import Note
from imprint.sources.files.claude_folders import owning_folder
from imprint.sources.json_input.lenient import decode, moment, string

_KINDS = {"user": "preference", "feedback": "preference", "project": "fact", "reference": "reference"}
_FIELD = re.compile(r"\s*(name|description|type|modified|originSessionId|metadata|node_type):(.*)")
_POINTER = re.compile(r"\s*[-*] \[[^\]]{0,300}\]\(([^)]{1,300}\.md)\)")


def is_memory_file(path: str, head: str) -> bool:
    """By its place, or by its front matter if it was copied elsewhere."""
    if path.endswith(".md") and owning_folder(path):
        return True
    fields, _ = _front_matter(head)
    return "originSessionId" in fields or (fields.get("type") in _KINDS and "description" in fields)


def memory_in(path: str, text: str) -> tuple[Note, str, datetime | None]:
    """Its labels, its words, and when they were written."""
    fields, body = _front_matter(text)
    if os.path.basename(path) == "MEMORY.md":
        body = _without_pointers(body, os.path.dirname(path))
    name, about = fields.get("name", ""), fields.get("description", "")
    # A name is a title in some versions and a file name in others.
    note = Note(
        kind=_KINDS.get(fields.get("type", ""), "memory"), title=name if " " in name else about or name
    )
    return note, body if about in body else f"{about}\n\n{body}".strip(), moment(fields.get("modified"))


def _front_matter(text: str) -> tuple[dict[str, str], str]:
    """Read by line, since a model writes it, and a description with a colon is not valid YAML."""
    lines = text.strip().splitlines()
    marks = [number for number, line in enumerate(lines[:200]) if line.rstrip() == "---"]
    if len(marks) < 2 or marks[0]:
        return {}, text
    fields, last = dict[str, str](), ""
    for line in filter(str.strip, lines[1 : marks[1]]):
        if field := _FIELD.match(line):
            fields[last := field[1]] = "" if field[2].strip() in (">", "|", ">-", "|-") else field[2]
        elif last in ("name", "description") and line[0].isspace():
            fields[last] += f" {line.strip()}"
        else:
            last = ""
    body = "\n".join(lines[marks[1] + 1 :]).strip()
    return {name: _unquoted(value.strip()) for name, value in fields.items()}, body


def _unquoted(value: str) -> str:
    if len(value) > 1 and value[0] == value[-1] == "'":
        return value[1:-1].replace("''", "'")
    if value.startswith('"'):
        with suppress(ValueError):
            return string(decode(value))
    return value


def _without_pointers(index: str, folder: str) -> str:
    """A line that leads to a file beside the index only repeats that file."""
    kept = [
        line
        for line in index.split("\n")
        if not ((found := _POINTER.match(line)) and os.path.isfile(os.path.join(folder, unquote(found[1]))))
    ]
    return "\n".join(kept).strip() if any(line.strip()[:1] not in ("", "#") for line in kept) else ""
