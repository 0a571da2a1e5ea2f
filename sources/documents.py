"""Notes, rule files and chat exports: text that comes with no working directory."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from imprint import prose, times
from imprint.errors import ImprintError
from imprint.events import Event
from imprint.records import digest, storable
from imprint.sources.lenient_json import Json, block_text, decode, mapping, mappings, string

_NOTE_SUFFIXES = (".md", ".markdown", ".txt")
_RULE_FILE = re.compile(
    r"(?:^|/)(?:(?:CLAUDE(?:\.local)?|AGENTS|GEMINI)\.md|\.cursorrules|\.cursor/rules/.+\.mdc?)$"
)
_EXPORT = re.compile(r'(?<!\\)"(?:chat_messages|mapping|sender)"\s*:')
_RECORD = re.compile(r'(?<!\\)"(?:sessionId|payload|message)"\s*:')
_JSON_LINE = re.compile(r'\s*\{\s*"')
_KINDS = {"human": "prompt", "user": "prompt", "assistant": "reply"}
_PASSED_BY = re.compile(r"node_modules|__pycache__|venv|\.(?!cursor$).*")
_IN_MILLISECONDS = 1e11
_LARGEST = {"note": 8 << 20, "instructions": 8 << 20, "export": 1 << 30}
_SNIFFED = 256 << 10


class Document(NamedTuple):
    """A note, or one conversation. It is filed as a whole."""

    events: list[Event]
    text: str


def document_kind(path: str) -> str:
    """note, instructions or export; empty for anything else."""
    head = "" if ".jsonl" in os.path.basename(path) else _head(path)
    if not head and not (os.path.isfile(path) and path.lower().endswith(_NOTE_SUFFIXES)):
        return ""
    # A transcript has a record on each line. An export is one value.
    is_one_value = head.lstrip()[:1] == "[" or (
        head.lstrip()[:1] == "{" and "}\n{" not in head.replace("\r", "")
    )
    if is_one_value and _EXPORT.search(head):
        return "export"
    if "\0" in head or _JSON_LINE.match(head):
        return ""
    return (
        "instructions" if _RULE_FILE.search(path) else "note" if path.lower().endswith(_NOTE_SUFFIXES) else ""
    )


def may_be_transcript(path: str) -> bool:
    return not path.endswith(".jsonl") or _RECORD.search(_head(path)) is not None


def _head(path: str) -> str:
    if os.path.isfile(path):  # opening a pipe would block
        with suppress(OSError), open(path, "rb") as file:
            return prose.decoded(file.read(_SNIFFED))
    return ""


def documents_in(folder: str) -> Iterator[str]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not _PASSED_BY.fullmatch(name))
        named = (
            name
            for name in sorted(names)
            if name.lower().endswith((*_NOTE_SUFFIXES, ".json", ".mdc", ".cursorrules"))
        )
        yield from filter(document_kind, (os.path.join(parent, name) for name in named))


def read_documents(path: str) -> list[Document]:
    kind, stat = document_kind(path), os.stat(path)
    if stat.st_size > _LARGEST.get(kind, 0):
        raise ImprintError(
            f"it is over {_LARGEST[kind] >> 20} MB; split it" if kind else "it is no longer a note"
        )
    with open(path, "rb") as file:
        text = prose.decoded(file.read())
    modified = min(datetime.fromtimestamp(stat.st_mtime, UTC), times.now())
    found = (
        _conversations(text, modified)
        if kind == "export"
        else note_document(os.path.realpath(path), kind, text, modified)
    )
    if not found:
        raise ImprintError("it holds no text")
    return found


def note_document(path: str, kind: str, raw: str, modified: datetime) -> list[Document]:
    text, name = re.sub(r"\r\n?", "\n", raw).strip(), storable(path)
    event = Event(kind=kind, source="file", time=modified, position=name, text=text, files=(name,))
    return [Document([event], text)] if text else []


def _conversations(text: str, modified: datetime) -> list[Document]:
    try:
        found = decode(text)
    except ValueError as error:
        raise ImprintError(f"the export is not valid JSON ({error}); export it again") from None
    documents = []
    for chat in mappings(found) or [mapping(found)]:
        agent, read = ("chatgpt", _chatgpt) if "mapping" in chat else ("claude-ai", _claude)
        messages = [message for message in read(chat) if message.text and message.kind]
        if not messages:
            continue
        session = string(chat.get("uuid") or chat.get("conversation_id") or chat.get("id"))
        session = session or digest(agent, *(message.id for message in messages[:1]), messages[0].text)
        events: list[Event] = []
        for number, message in enumerate(messages):
            time = min(_time(message.stamp) or (events[-1].time if events else modified), times.now())
            # A question and its answer often carry one time, and their order must survive.
            time = max(time, events[-1].time + timedelta(microseconds=1)) if events else time
            events.append(
                Event(
                    kind=message.kind,
                    source="export",
                    time=time,
                    position=f"{session}/{message.id or number}",
                    agent=agent,
                    session=session,
                    text=message.text,
                    final=message.kind == "reply",
                )
            )
        title = string(chat.get("name") or chat.get("title"))
        documents.append(Document(events, "\n".join([title, *(message.text for message in messages)])))
    return documents


class _Message(NamedTuple):
    id: str
    kind: str  # empty for neither a prompt nor a reply
    text: str
    stamp: Any


def _claude(chat: Json) -> Iterator[_Message]:
    for message in mappings(chat.get("chat_messages") or chat.get("messages")):
        kind = _KINDS.get(string(message.get("sender")), "")
        text = block_text(message.get("content")) or string(message.get("text"))
        yield _Message(string(message.get("uuid")), kind, text.strip(), message.get("created_at"))


def _chatgpt(chat: Json) -> Iterator[_Message]:
    """The conversation is a tree. The branch that was on screen leads to `current_node`."""
    nodes, branch = mapping(chat.get("mapping")), dict[str, Json]()
    at = string(chat.get("current_node")) or next(reversed(nodes), "")
    while at in nodes and at not in branch:
        branch[at] = mapping(mapping(nodes[at]).get("message"))
        at = string(mapping(nodes[at]).get("parent"))
    for node_id, message in reversed(branch.items()):
        hidden = mapping(message.get("metadata")).get("is_visually_hidden_from_conversation")
        parts = mapping(message.get("content")).get("parts")
        if not hidden and message.get("recipient", "all") == "all" and isinstance(parts, list):
            kind = _KINDS.get(string(mapping(message.get("author")).get("role")), "")
            yield _Message(node_id, kind, "\n".join(map(string, parts)).strip(), message.get("create_time"))


def _time(stamp: Any) -> datetime | None:
    with suppress(ImprintError, ValueError, OverflowError, OSError):
        if isinstance(stamp, int | float):
            return datetime.fromtimestamp(stamp / 1000 if stamp > _IN_MILLISECONDS else stamp, UTC)
        return times.optional_time(string(stamp), "time")
    return None
