"""Claude Code transcripts, 1.0 to 2.1."""

from datetime import datetime

from msgspec.structs import replace

from imprint.events import Event, is_unique
from imprint.sources import tool_calls
from imprint.sources.boilerplate import typed_text
from imprint.sources.lenient_json import Json, block_text, mapping, mappings, string
from imprint.sources.parser import Found, Mark, Parser

_LONGEST_QUEUE_WAIT = 2 << 20  # bytes
_REASON_GIVEN = "the user said:\n"


class ClaudeCodeParser(Parser):
    agent = "claude-code"

    def __init__(self, context: dict[str, str], time: datetime, found: Found) -> None:
        super().__init__(context, time, found)
        self._queue: list[tuple[str, Mark]] = []
        # Text taken off the queue mid-turn. Newer clients then deliver it as an attachment; older ones never.
        self._taken: list[tuple[str, datetime, Mark]] = []

    @staticmethod
    def recognises(record: Json) -> bool:
        return "sessionId" in record or (record.get("type") in ("user", "assistant") and "message" in record)

    def read(self, record: Json) -> None:
        branch = None if record.get("gitBranch") == "HEAD" else record.get("gitBranch")  # a detached one
        self.learn(session=record.get("sessionId"), cwd=record.get("cwd"), branch=branch)
        match record.get("type"):
            case "user":
                self._user(record)
            case "assistant":
                self._assistant(record)
            case "attachment":
                self._attachment(record)
            case "queue-operation":
                self._queue_operation(record)
            case "system" if record.get("subtype") in ("stop_hook_summary", "turn_duration"):
                self.end_turn()

    def held_marks(self) -> list[Mark]:
        # Text that is never taken off the queue must not make every later read start from its line.
        queued = [mark for _, mark in self._queue if self.here.offset - mark.offset < _LONGEST_QUEUE_WAIT]
        return [*super().held_marks(), *queued, *(held[2] for held in self._taken)]

    def settle(self) -> list[Event]:
        self._release_taken()
        return super().settle()

    def _position(self, record: Json) -> str:
        """A fork copies records under a new session and prompt id, but keeps their uuid and time."""
        uuid = string(record.get("uuid"))
        return uuid if is_unique(uuid) else f"{uuid}/{record.get('timestamp') or self.context.get('session')}"

    def _base_of(self, record: Json) -> Event:
        return self.base(string(record.get("agentId")) or "subagent" if record.get("isSidechain") else "")

    def _user(self, record: Json) -> None:
        content = mapping(record.get("message")).get("content")
        results = [block for block in mappings(content) if block.get("type") == "tool_result"]
        for result in results:
            self._result(record, result)
        if results or record.get("isMeta") or record.get("isSidechain") or record.get("isCompactSummary"):
            return
        text = block_text(content)
        self._delivered(text)
        if text.startswith("[Request interrupted"):
            self.last_reply = None
        elif _from_person(record) and typed_text(text):
            self.end_turn()
            self.learn(turn=record.get("promptId") or record.get("uuid"))
            self.prompt(text, self._position(record))
        else:
            self.learn(turn=record.get("promptId"))

    def _assistant(self, record: Json) -> None:
        message = mapping(record.get("message"))
        if record.get("isApiErrorMessage") or message.get("model") == "<synthetic>":
            return
        base, content, stop = self._base_of(record), message.get("content"), message.get("stop_reason")
        self.reply(base, block_text(content), self._position(record), stop == "end_turn" if stop else None)
        for block in mappings(content):
            if block.get("type") == "tool_use" and (call_id := string(block.get("id"))):
                name = string(block.get("name"))
                self.open_call(call_id, name, tool_calls.begin_call(base, call_id, name, block.get("input")))

    def _result(self, record: Json, result: Json) -> None:
        call_id = string(result.get("tool_use_id"))
        call = self.open_calls.pop(call_id, None)
        if call is None:
            return
        failed, output = bool(result.get("is_error")), block_text(result.get("content"))
        self.found.failed_tool_calls += failed
        base, response = self._base_of(record), record.get("toolUseResult")
        if call.event:
            self.events.append(tool_calls.end_call(call.event, output, "failed" if failed else "ok"))
        self.events += tool_calls.subagent_report(base, call.name, response)
        # A reason for refusing a call, and an answer to a question, are the user's words too.
        said = ""
        if failed and output.startswith("The user doesn't want"):
            said = output.partition(_REASON_GIVEN)[2].partition("\n\nNote: ")[0]
        elif call.name == "AskUserQuestion":
            answers = mapping(mapping(response).get("answers"))
            said = "\n".join(f"{question} {answer}" for question, answer in answers.items())
        if said := typed_text(said):
            self.events.append(replace(base, kind="prompt", position=call_id, text=said))

    def _attachment(self, record: Json) -> None:
        attachment = mapping(record.get("attachment"))
        if attachment.get("type") == "queued_command":
            text = block_text(attachment.get("prompt"))
            self._delivered(text)
            if attachment.get("commandMode", "prompt") == "prompt" and _from_person(attachment):
                self.prompt(text, self._position(record))

    def _queue_operation(self, record: Json) -> None:
        operation = record.get("operation")
        if operation == "enqueue":
            self._queue = [*self._queue[-63:], (block_text(record.get("content")).strip(), self.here)]
        elif operation == "popAll":
            self._queue.clear()
        elif self._queue:
            text, mark = self._queue.pop(0)
            if operation == "remove" and not text.startswith("<"):
                self._taken.append((text, self.time, mark))

    def _delivered(self, text: str) -> None:
        self._taken = [taken for taken in self._taken if taken[0] != text.strip()]

    def _release_taken(self) -> None:
        taken, self._taken = self._taken, []
        current = self.time
        for text, self.time, _ in taken:
            self.prompt(text, f"queued/{self.time.isoformat()}")
        self.time = current


def _from_person(record: Json) -> bool:
    return bool(mapping(record.get("origin")).get("kind", "human") == "human")
