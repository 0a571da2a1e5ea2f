"""The files that an import's paths stand for."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from imprint.api import Skipped
from imprint.core.errors import ImprintError, NotFoundError
from imprint.core.records import storable
from imprint.sources.files.claude_folders import owning_folder
from imprint.sources.files.file_text import head_bytes, head_text
from imprint.sources.files.formats import CONVERSATIONS_FILE, NOTE_SUFFIXES, file_format, may_be_transcript
from imprint.sources.other_tools.readers import database_owner
from imprint.sources.transcripts.opencode_database import holds_sessions
from imprint.sources.transcripts.reader import transcripts_in

_PASSED_BY = re.compile(r"node_modules|tool-results|__pycache__|venv|\.(?!cursor$).*")
_STORES = (".json", ".json.gz", ".zip", ".db", ".sqlite", ".sqlite3")
_OPENED = (*NOTE_SUFFIXES, ".mdc", ".cursorrules", *_STORES)


def listed(paths: list[str], skipped: list[Skipped]) -> dict[str, int]:
    """With their sizes."""
    files: dict[str, int] = {}
    for path in paths:
        if not os.path.exists(path):
            raise NotFoundError(f"{storable(path)} does not exist; check the path", "paths")
        folder = os.path.dirname(path) if file_format(path) == "engram-manifest" else path
        inside = _inside(folder) if os.path.isdir(folder) else [path]
        skipped += _missing_chunks(folder)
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
    stores = documents_in(folder, _STORES)
    return [*transcripts, *sorted(memories), *stores]


def documents_in(folder: str, endings: tuple[str, ...] = _OPENED) -> Iterator[str]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not _PASSED_BY.fullmatch(name))
        paths = (os.path.join(parent, name) for name in sorted(names) if name.lower().endswith(endings))
        yield from filter(_is_wanted, paths)


def _is_wanted(path: str) -> bool:
    if (found := file_format(path)) == "sqlite":
        with suppress(ImprintError):
            return bool(database_owner(path)) or holds_sessions(path)
        return False
    # An export that cannot be read must be reported.
    return found not in ("", "other-json", "engram-manifest") or bool(CONVERSATIONS_FILE.search(path))


def _missing_chunks(folder: str) -> Iterator[Skipped]:
    for manifest in (os.path.join(folder, name) for name in ("manifest.json", ".engram/manifest.json")):
        if file_format(manifest) == "engram-manifest":
            chunks = os.path.join(os.path.dirname(manifest), "chunks")
            for chunk in re.findall(r'"id"\s*:\s*"(\w+)"', head_text(head_bytes(manifest))):
                if not os.path.exists(path := f"{chunks}/{chunk}.jsonl.gz"):
                    yield Skipped(
                        path=storable(path), line=None, reason="the manifest names it, but it is missing"
                    )
