"""Claude.ai and ChatGPT exports."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from imprint.core import times
from imprint.core.events import Event
from imprint.core.records import digest
from imprint.sources.files import chat_messages
from imprint.sources.files.chat_messages import UNKNOWN_SENDER
from imprint.sources.files.file_text import Problems
from imprint.sources.json_input.head import JsonHead
from imprint.sources.json_input.items import JsonItems
from imprint.sources.json_input.lenient import Json, moment, string

_READERS = {
    "mapping": chat_messages.chatgpt_messages,
    "chat_messages": chat_messages.claude_messages,
    "messages": chat_messages.claude_messages,
    "prompt_template": chat_messages.claude_project,
    "docs": chat_messages.claude_project,
    "conversations_memory": chat_messages.claude_memory,
    "project_memories": chat_messages.claude_memory,
}
_LIST_KEYS = {"chat_messages", "mapping", "messages", "conversations"}
_IDS = ("uuid", "conversation_id", "id", "account_uuid")


class Document(NamedTuple):
    """A note, or one conversation. It is filed as a whole."""

    events: list[Event]
    text: str


def is_chat_export(head: JsonHead) -> bool:
    if (head.is_list or head.members & _LIST_KEYS) and head.keys & {"chat_messages", "mapping", "sender"}:
        return True
    own = head.keys if head.is_list else head.members
    is_project = own >= {"uuid", "docs"} and own & {"prompt_template", "is_starter_project"}
    return bool(is_project or own & {"conversations_memory", "project_memories"})


def conversations(text: Iterable[str], modified: datetime, problems: Problems) -> Iterator[Document]:
    left_out = Counter[str]()
    for line, chat in _chats(text, problems):
        key = next(key for key in _READERS if key in chat)
        agent = "chatgpt" if key == "mapping" else "claude-ai"
        said = [message for message in _READERS[key](chat, left_out) if message.text and message.kind]
        messages = [message for message in said if message.kind != UNKNOWN_SENDER]
        if unknown := len(said) - len(messages):
            problems.add(line, f"{unknown} of the conversation's messages name no known sender")
        if not messages:
            continue
        session = string(next(filter(None, map(chat.get, _IDS)), ""))
        session = session or digest(agent, messages[0].id, messages[0].text)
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
    if counts := [f"{what} ({count})" for what, count in left_out.items() if count]:
        problems.give_up(None, f"left out: {'; '.join(counts)}")


def _chats(text: Iterable[str], problems: Problems) -> Iterator[tuple[int | None, Json]]:
    for item in JsonItems(text, ("conversations",), problems, _is_chat):
        if not _is_chat(item.fields):
            problems.add(item.line, "the conversation has no list of messages")
        elif _has_another_shape(item.fields):
            problems.add(item.line, "the conversation's messages are in a shape that is not known")
        else:
            yield item.line, item.fields


def _is_chat(value: Json) -> bool:
    return any(key in value for key in _READERS)


def _has_another_shape(chat: Json) -> bool:
    if "mapping" in chat:
        return not isinstance(chat["mapping"], dict)
    return not isinstance(chat.get("chat_messages") or chat.get("messages") or [], list)
