"""Claude Code transcripts, 1.0 to 2.1."""

from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from imprint.core.events import Event, is_unique
from imprint.core.records import turn_mark
from imprint.sources.agents import tool_calls
from imprint.sources.agents.boilerplate import HEADLESS_ENTRYPOINTS, between, prompt_text
from imprint.sources.json_input.lenient import Json, block_text, mapping, mappings, string
from imprint.sources.transcripts.parser import Found, Mark, OpenCall, Parser

_LONGEST_QUEUE_WAIT = 2 << 20  # bytes
_FIRST, _FIRST_POSITION = ":first", {"promptIndex": 1, "turnIndex": 1}
_NO_ANSWER = "(notes only)"
_SHELL = "shell"  # in the place of a call's id, for a command that the user ran with `!`
_REASON_GIVEN = "the user said:\n"


class ClaudeCodeParser(Parser):
    agent = "claude-code"

    def __init__(self, path: Path, context: dict[str, str], time: datetime, found: Found) -> None:
        super().__init__(path, context, time, found)
        self._queue: list[tuple[str, Mark]] = []
        # Text taken off the queue mid-turn. Newer clients then deliver it as an attachment; older ones never.
        self._taken: list[tuple[str, datetime, Mark]] = []

    @staticmethod
    def recognises(record: Json) -> bool:
        return "sessionId" in record or (record.get("type") in ("user", "assistant") and "message" in record)

    def read(self, record: Json) -> None:
        branch = None if record.get("gitBranch") == "HEAD" else record.get("gitBranch")  # a detached one
        self.learn(session=record.get("sessionId"), cwd=record.get("cwd"), branch=branch)
        self.learn(entrypoint=record.get("entrypoint"))
        match record.get("type"):
            case "user":
                self._user(record)
            case "assistant":
                self._assistant(record)
            case "attachment":
                self._attachment(record)
            case "queue-operation":
                self._queue_operation(record)
            case "system" if record.get("subtype") == "compact_boundary":
                self.learn(turns=" ".join(self.turns).replace(_FIRST, ""))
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
        is_inserted = record.get("isMeta") and not (record.get("turnOrigin") or record.get("scheduledTaskId"))
        if results or is_inserted or record.get("isSidechain") or record.get("isCompactSummary"):
            return
        text = block_text(content)
        self._delivered(text)
        if text.startswith("[Request interrupted"):
            self.last_reply = None
            self.events.append(replace(self.base(), kind="interrupt"))  # no hook reports it
        elif text.startswith(("<bash-stdout>", "<bash-stderr>")):
            self._shell_output(text)
        elif prompt_text(text):
            self._turn(record, text)
        elif record.get("promptId"):
            self.learn(turn=record["promptId"])
            self.begin_turn()

    def _turn(self, record: Json, text: str) -> None:
        self.end_turn()
        self.learn(turn=record.get("promptId") or record.get("uuid"))
        parent = string(record.get("parentUuid"))
        follows = f":{turn_mark(parent)}" if parent else ""
        # A first prompt may follow no record, and its replacement then seems to follow the abandoned turns.
        follows = _FIRST if record.get("turnPosition") == _FIRST_POSITION else follows
        self._rewind_to(follows)
        self.begin_turn(follows)
        self.prompt(text, self._position(record), automated=self._is_automated(record))
        if text.startswith("<bash-input>"):
            arguments = {"command": between(text, "bash-input")}
            begun = tool_calls.begin_call(self.base(), f"shell/{self._position(record)}", "Bash", arguments)
            self.open_calls[_SHELL] = OpenCall("Bash", begun, self.here)

    def _rewind_to(self, follows: str) -> None:
        """No record marks a rewind. It shows in a prompt that follows the same record as an earlier one."""
        turns, own = self.turns, turn_mark(self.context.get("turn", ""))
        if follows and not any(known.startswith(own) for known in turns):
            for at in [at for at, known in enumerate(turns) if known.endswith(follows)][:1]:
                self.rewind(len(turns) - at)

    def _shell_output(self, text: str) -> None:
        if (call := self.open_calls.pop(_SHELL, None)) and call.event:
            output = "\n".join(filter(None, [between(text, "bash-stdout"), between(text, "bash-stderr")]))
            self.events.append(tool_calls.end_call(call.event, output, "unknown"))

    def _is_automated(self, record: Json) -> bool:
        return (
            self.context.get("entrypoint") in HEADLESS_ENTRYPOINTS
            or mapping(record.get("origin")).get("kind", "human") != "human"
            or record.get("turnOrigin", "human") not in ("human", "sdk")
            or record.get("promptSource") == "system"
            or bool(record.get("isMeta"))
        )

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
        if failed and output.startswith("The user doesn't want"):
            self.answer(call_id, [output.partition(_REASON_GIVEN)[2].partition("\n\nNote: ")[0]])
        elif call.name == "AskUserQuestion":
            self.answer(call_id, _answers(mapping(response)), tool_calls.offered_options(response))

    def _attachment(self, record: Json) -> None:
        attachment = mapping(record.get("attachment"))
        if attachment.get("type") == "queued_command":
            text = block_text(attachment.get("prompt"))
            self._delivered(text)
            if attachment.get("commandMode", "prompt") == "prompt":
                self.prompt(text, self._position(record), automated=self._is_automated(attachment))

    def _queue_operation(self, record: Json) -> None:
        operation, named = record.get("operation"), block_text(record.get("content")).strip()
        if operation == "enqueue":
            self._queue = [*self._queue[-63:], (named, self.here)]
        elif operation == "popAll":
            self._queue.clear()
        elif self._queue or named:
            # Older clients do not name the item, and take the first.
            item = next((item for item in self._queue if named in ("", item[0])), (named, self.here))
            if item in self._queue:
                self._queue.remove(item)
            if operation == "remove":
                self._taken.append((item[0], self.time, item[1]))

    def _delivered(self, text: str) -> None:
        self._taken = [taken for taken in self._taken if taken[0] != text.strip()]

    def _release_taken(self) -> None:
        taken, self._taken = self._taken, []
        current = self.time
        for text, self.time, _ in taken:
            self.prompt(text, f"queued/{self.time.isoformat()}", automated=self._is_automated({}))
        self.time = current


def _answers(response: Json) -> list[str]:
    answers, notes = mapping(response.get("answers")), mapping(response.get("annotations"))
    pairs = ((answers.get(asked), mapping(notes.get(asked)).get("notes")) for asked in answers | notes)
    return [string(said) for pair in pairs for said in pair if said != _NO_ANSWER]
