"""The messages of one Claude.ai or ChatGPT conversation, and a count of what they hold beside text."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from imprint.sources.json_input.lenient import Json, block_text, embedded, mapping, mappings, moment, string

UNKNOWN_SENDER = "unknown"
_KINDS = {"human": "prompt", "user": "prompt", "assistant": "reply", "system": "", "tool": ""}
_MEDIA, _TOOLS, _REASONING = "pictures, recordings and files", "tool calls and results", "reasoning steps"
_BRANCHES, _UNKNOWN = "messages of branches that were not on screen", "parts of an unknown type"
_WITHOUT_TEXT = {
    **dict.fromkeys(("image", "image_asset_pointer", "audio_asset_pointer", "document"), _MEDIA),
    "real_time_user_audio_video_asset_pointer": _MEDIA,
    **dict.fromkeys(("tool_use", "tool_result"), _TOOLS),
    **dict.fromkeys(("thinking", "thoughts", "reasoning_recap"), _REASONING),
}
_NOT_SAID = ("user_editable_context", "model_editable_context", "token_budget")
_WRITING_TOOLS = ("artifacts", "create_file", "canmore.create_textdoc", "canmore.update_textdoc")
_WRITTEN = ("title", "name", "content", "file_text", "new_str", "replacement")


class Message(NamedTuple):
    id: str
    kind: str  # prompt, reply, pasted, summary or UNKNOWN_SENDER; empty for any other
    text: str
    stamp: Any


def claude_messages(chat: Json, left_out: Counter[str]) -> Iterator[Message]:
    for message in mappings(chat.get("chat_messages") or chat.get("messages")):
        text = block_text(message.get("content")) or string(message.get("text"))
        kind = _kind(message.get("sender") or message.get("role"))
        yield (said := Message(string(message.get("uuid")), kind, text.strip(), message.get("created_at")))
        beside = []
        for block in mappings(message.get("content")):
            if block.get("type") == "tool_use" and block.get("name") in _WRITING_TOOLS:
                beside.append(("reply", _written(block.get("input"))))
            elif not (block.get("type") == "tool_result" and block.get("name") in _WRITING_TOOLS):
                _count_if_no_text(block, left_out)
        attached = mappings(message.get("attachments"))
        beside += [("pasted", _titled(file, "file_name", "extracted_content")) for file in attached]
        read = [file.get("file_name") for file in attached if file.get("extracted_content")]
        files = [*attached, *mappings(message.get("files"))]
        left_out[_MEDIA] += sum(file.get("file_name") not in read for file in files)
        for number, (kind, text) in enumerate(beside):
            yield Message(said.id and f"{said.id}/{number}", kind, text, said.stamp)


def claude_project(project: Json, _: Counter[str]) -> Iterator[Message]:
    """What the user gave Claude.ai to know in a project."""
    if not project.get("is_starter_project"):
        for name in ("description", "prompt_template"):
            yield Message(name, "pasted", _titled(project, "name", name), project.get("created_at"))
        for doc in mappings(project.get("docs")):
            text = _titled(doc, "filename", "content")
            yield Message(string(doc.get("uuid")), "pasted", text, doc.get("created_at"))


def claude_memory(memory: Json, _: Counter[str]) -> Iterator[Message]:
    """What Claude.ai has concluded from the chats, in all and for each project."""
    found = {"all": memory.get("conversations_memory"), **mapping(memory.get("project_memories"))}
    return (Message(name, "summary", string(text).strip(), None) for name, text in found.items())


def chatgpt_messages(chat: Json, left_out: Counter[str]) -> Iterator[Message]:
    """The conversation is a tree. The branch that was on screen leads to `current_node`."""
    nodes = {name: mapping(node) for name, node in mapping(chat.get("mapping")).items()}
    said = {name: mapping(node.get("message")) for name, node in nodes.items()}
    at, branch = string(chat.get("current_node")), dict[str, Json]()
    if at not in nodes:
        parents = {string(node.get("parent")) for node in nodes.values()}
        leaves = [name for name in reversed(nodes) if name not in parents]
        at = max(leaves, key=lambda name: str(moment(said[name].get("create_time")) or ""), default="")
    while at in nodes and at not in branch:
        branch[at] = said[at]
        at = string(nodes[at].get("parent"))
    left_out[_BRANCHES] += sum(bool(said[name]) for name in nodes.keys() - branch.keys())
    for name, message in reversed(branch.items()):
        role = mapping(message.get("author")).get("role")
        if message and role != "system":
            yield Message(name, _kind(role), _chatgpt_text(message, left_out), message.get("create_time"))


def _chatgpt_text(message: Json, left_out: Counter[str]) -> str:
    content, about = mapping(message.get("content")), mapping(message.get("metadata"))
    parts = content["parts"] if isinstance(content.get("parts"), list) else [content]
    text = "\n".join(string(part) or string(mapping(part).get("text")) for part in parts).strip()
    recipient = message.get("recipient") or "all"
    if recipient in _WRITING_TOOLS:
        return _written(embedded(text)) or text
    if recipient not in ("all", "bio") or mapping(message.get("author")).get("role") == "tool":
        left_out[_TOOLS] += 1
        return ""
    if about.get("is_visually_hidden_from_conversation") or content.get("content_type") in _NOT_SAID:
        return ""
    is_spoken = any(part.get("content_type") == "audio_transcription" for part in mappings(parts))
    for part in mappings(parts):
        if not (is_spoken and "audio" in string(part.get("content_type"))):
            _count_if_no_text(part, left_out)
    pointers = str([part.get("asset_pointer") for part in mappings(parts)])
    left_out[_MEDIA] += sum(
        str(file.get("id")) not in pointers for file in mappings(about.get("attachments"))
    )
    return text


def _count_if_no_text(part: Json, left_out: Counter[str]) -> None:
    kind = string(part.get("content_type") or part.get("type"))
    if not isinstance(part.get("text"), str) and kind not in _NOT_SAID:
        left_out[_WITHOUT_TEXT.get(kind, _UNKNOWN)] += 1


def _kind(sender: Any) -> str:
    return _KINDS.get(string(sender).strip().lower(), UNKNOWN_SENDER)


def _written(arguments: Any) -> str:
    """An artifact or a canvas is a part of the answer, though a tool call carries it."""
    edits = [mapping(arguments), *mappings(mapping(arguments).get("updates"))]
    return "\n\n".join(filter(None, (string(edit.get(name)).strip() for edit in edits for name in _WRITTEN)))


def _titled(fields: Json, title: str, body: str) -> str:
    text = string(fields.get(body)).strip()
    return text and f"{string(fields.get(title))}\n\n{text}".strip()
