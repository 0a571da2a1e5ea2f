"""Claude.ai and ChatGPT exports, plain or zipped."""

import zipfile
import zlib
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from imprint import times
from imprint.errors import ImprintError
from imprint.events import Event
from imprint.records import digest
from imprint.sources.file_text import LARGEST_EXPORT, SNIFFED, Problems, head_text, whole_text
from imprint.sources.formats import CHAT_KEYS, json_format
from imprint.sources.json_items import JsonItems
from imprint.sources.lenient_json import Json, block_text, mapping, mappings, moment, string

_KINDS = {"human": "prompt", "user": "prompt", "assistant": "reply", "system": "", "tool": ""}
_UNKNOWN = "unknown"
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError)


class Document(NamedTuple):
    """A note, or one conversation. It is filed as a whole."""

    events: list[Event]
    text: str


def zipped_conversations(path: str, modified: datetime, problems: Problems) -> Iterator[Document]:
    try:
        archive = zipfile.ZipFile(path)
    except _ZIP_FAULTS:
        raise ImprintError("the zip file is damaged or cut short; download it again") from None
    room = LARGEST_EXPORT  # for all its files together, since a small archive can unpack to any size
    with archive:
        for member in archive.infolist():
            inside = problems.inside(member.filename)
            try:
                if raw := _export_in(archive, member, room):
                    room -= len(raw)
                    yield from conversations(whole_text(raw, inside), modified, inside)
            except (*_ZIP_FAULTS, OSError):  # a damaged offset can lie before the file's start
                inside.add(None, "it is damaged, or packed by a method that is not supported")
            except ImprintError as error:
                inside.add(None, str(error))
    if room == LARGEST_EXPORT and not problems.found:
        raise ImprintError("the zip file holds no Claude.ai or ChatGPT conversations")


def _export_in(archive: zipfile.ZipFile, member: zipfile.ZipInfo, room: int) -> bytes:
    """Nothing, if the member is no export."""
    if member.flag_bits & 1:
        raise ImprintError("it is locked with a password; unzip it first")
    # The other methods unpack all that they are fed, however little is asked for.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise NotImplementedError
    with archive.open(member) as file:
        head = file.read(SNIFFED)
        if json_format(head_text(head)) != "export":
            return b""
        if member.file_size > room:
            raise ImprintError(f"the export unpacks to over {LARGEST_EXPORT >> 20} MB; unzip and split it")
        return head + file.read(member.file_size)


def conversations(text: str, modified: datetime, problems: Problems) -> Iterator[Document]:
    for line, chat in _chats(text, problems):
        agent, read = ("chatgpt", _chatgpt) if "mapping" in chat else ("claude-ai", _claude)
        said = [message for message in read(chat) if message.text and message.kind]
        messages = [message for message in said if message.kind != _UNKNOWN]
        if left_out := len(said) - len(messages):
            problems.add(line, f"{left_out} of the conversation's messages name no known sender")
        if not messages:
            continue
        session = string(chat.get("uuid") or chat.get("conversation_id") or chat.get("id"))
        session = session or digest(agent, *(message.id for message in messages[:1]), messages[0].text)
        events: list[Event] = []
        for number, message in enumerate(messages):
            time = min(moment(message.stamp) or (events[-1].time if events else modified), times.now())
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
        yield Document(events, "\n".join([title, *(message.text for message in messages)]))


def _chats(text: str, problems: Problems) -> Iterator[tuple[int | None, Json]]:
    def is_chat(value: Json) -> bool:
        return any(key in value for key in CHAT_KEYS)

    export = JsonItems(text, ("conversations",), problems, is_chat)
    for item in export:
        if is_chat(item.fields):
            yield item.line, item.fields
        else:
            problems.add(item.line, "the conversation has no list of messages")
    if is_chat(export.fields):  # one conversation, saved by itself
        yield None, export.fields


class _Message(NamedTuple):
    id: str
    kind: str  # empty for neither a prompt nor a reply
    text: str
    stamp: Any


def _kind(sender: Any) -> str:
    return _KINDS.get(string(sender).strip().lower(), _UNKNOWN)


def _claude(chat: Json) -> Iterator[_Message]:
    for message in mappings(chat.get("chat_messages") or chat.get("messages")):
        kind = _kind(message.get("sender"))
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
            kind = _kind(mapping(message.get("author")).get("role"))
            yield _Message(node_id, kind, "\n".join(map(string, parts)).strip(), message.get("create_time"))
