"""Notes, rule files, memory files and chat exports: text that comes with no working directory."""

import os
import re
from collections.abc import Iterable, Iterator
from datetime import datetime

from msgspec.structs import replace

from imprint.api import Skipped
from imprint.core.errors import ImprintError
from imprint.core.events import Event
from imprint.core.records import storable
from imprint.sources.files.chat_zips import zipped_conversations
from imprint.sources.files.chats import Document, conversations
from imprint.sources.files.claude_memory import memory_in
from imprint.sources.files.file_text import (
    Problems,
    export_text,
    head_bytes,
    head_text,
    modified_at,
    note_text,
)
from imprint.sources.files.formats import file_format

_KINDS = ("note", "instructions", "memory", "export", "zip", "other-json")


def document_kind(path: str) -> str:
    """One of `_KINDS`; empty for anything else."""
    return kind if (kind := file_format(path)) in _KINDS else ""


def read_documents(path: str, skipped: list[Skipped] | None = None) -> Iterator[Document]:
    """What is wrong with a part of the file goes into `skipped`, and what is wrong with all is raised."""
    kind, modified, real = document_kind(path), modified_at(path), os.path.realpath(path)
    problems = Problems(path, [] if skipped is None else skipped)
    if kind in ("", "other-json"):
        raise ImprintError(_why_unknown(path) if kind else "it is no longer a note")
    found: Iterable[Document]
    if kind == "zip":
        found = zipped_conversations(path, modified, problems)
    elif kind == "export":
        found = conversations(export_text(path, problems), modified, problems)
    else:
        found = note_document(real, kind, note_text(path, problems), modified)
    document = None
    for document in found:
        yield from _as_memory(document.events[0], real) if kind == "memory" else [document]
    if not document and not problems.found:
        raise ImprintError("it holds no text")


def _why_unknown(path: str) -> str:
    first = head_text(head_bytes(path)).lstrip()[:1]
    if first in ("[", "{"):
        return "it is no transcript, chat export or export of a memory tool that Imprint knows"
    return "it does not start with `[` or `{`; remove what stands around the JSON" if first else "it is empty"


def note_document(path: str, kind: str, raw: str, modified: datetime) -> list[Document]:
    text, name = re.sub(r"\r\n?", "\n", raw).strip(), storable(path)
    event = Event(kind=kind, source="file", time=modified, position=name, text=text, files=(name,))
    return [Document([event], text)] if text else []


def _as_memory(event: Event, path: str) -> list[Document]:
    note, text, written = memory_in(path, event.text)
    time = min(written or event.time, event.time)  # a copy of the file is younger than its words
    return [Document([replace(event, note=note, text=text, time=time)], text)] if text else []
