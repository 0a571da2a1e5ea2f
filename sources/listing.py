"""The files that an import's paths stand for."""

import os
import re
from collections.abc import Iterator

from imprint.api import Skipped
from imprint.errors import NotFoundError
from imprint.records import storable
from imprint.sources.claude_folders import owning_folder
from imprint.sources.foreign_claude_mem import is_claude_mem
from imprint.sources.formats import NOTE_SUFFIXES, file_format, may_be_transcript
from imprint.sources.transcript import transcripts_in

_PASSED_BY = re.compile(r"node_modules|__pycache__|venv|\.(?!cursor$).*")
_OPENED = (*NOTE_SUFFIXES, ".json", ".mdc", ".cursorrules", ".zip", ".db", ".sqlite", ".sqlite3")


def listed(paths: list[str], skipped: list[Skipped]) -> dict[str, int]:
    """With their sizes."""
    files: dict[str, int] = {}
    for path in paths:
        if not os.path.exists(path):
            raise NotFoundError(f"{storable(path)} does not exist; check the path", "paths")
        inside = _inside(path) if os.path.isdir(path) else [path]
        files |= {file: os.path.getsize(file) if os.path.isfile(file) else 0 for file in inside}
        if not inside:
            reason = "the folder holds no .jsonl transcript, chat export or note"
            skipped.append(Skipped(path=storable(path), line=None, reason=reason))
    return files


def _inside(folder: str) -> list[str]:
    transcripts = list(transcripts_in(folder))
    if not any(map(may_be_transcript, transcripts)):
        return [*transcripts, *documents_in(folder)]
    # The other text files beside transcripts are the agent's saved tool output, and no notes.
    memories = (
        os.path.join(parent, name)
        for parent, _, names in os.walk(folder)
        for name in names
        if name.endswith(".md") and owning_folder(os.path.join(parent, name))
    )
    return [*transcripts, *sorted(memories)]


def documents_in(folder: str) -> Iterator[str]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not _PASSED_BY.fullmatch(name))
        for path in (os.path.join(parent, name) for name in sorted(names) if name.lower().endswith(_OPENED)):
            found = file_format(path)
            if is_claude_mem(path) if found == "sqlite" else found not in ("", "other-json"):
                yield path
