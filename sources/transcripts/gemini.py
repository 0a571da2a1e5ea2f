"""Gemini CLI's transcripts and hooks. It writes a message again each time that one of its calls moves on.

Its hooks name no turn, call or subagent, so those come from the transcript's end. It reports a failed command
as a success, with `Exit Code:` in the output. Only `logs.json` tells a typed prompt from a headless one.
"""

import re
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from imprint.core.records import turn_mark
from imprint.sources.agents import tool_calls
from imprint.sources.agents.boilerplate import between, prompt_text, steers_client, without_wrapped
from imprint.sources.json_input.lenient import Json, embedded, mapping, mappings, moment, string
from imprint.sources.transcripts.gemini_files import open_turn, project_root, typed_in, typing_of
from imprint.sources.transcripts.parser import LEFT_TO_TRANSCRIPT, Audience, Found, Parser

_ATTACHED = "\n--- Content from referenced files ---"
_INSERTED = (
    "System: ",
    "Please continue.",
    "Here is the user's editor context",
    "Here is a summary of changes in the user's editor context",
    "I ran the following shell command:",
)
_ENDED = ("success", "error", "cancelled")
_UNTRUSTED = re.compile(r"\A<untrusted_context[^>\n]{0,200}>\n|\n</untrusted_context>\Z")
_SHELL_TRAILER = re.compile(
    r"(?:\nExit Code: (-?\d+))?(\nSignal: \w+)?(?:\nBackground PIDs: [\d, ]+)?"
    r"(?:\nProcess Group PGID: \d+)?\Z"
)
_LONGEST_TRAILER = 400
_CUT_OFF = ("Command was cancelled", "Command was automatically cancelled")
_TO_EXPAND_A_COMMAND = timedelta(seconds=30)


class GeminiParser(Parser):
    agent = "gemini"

    def __init__(self, path: Path, context: dict[str, str], time: datetime, found: Found) -> None:
        super().__init__(path, context, time, found)
        self._read: set[str] = set()  # the messages and the ended calls of this turn

    @staticmethod
    def recognises(record: Json) -> bool:
        return "projectHash" in record and "sessionId" in record

    @staticmethod
    def hook_payload(payload: Json, time: datetime) -> Json:
        """It names neither the turn nor the call, but has written both to the transcript by now."""
        name, path = payload["hook_event_name"], Path(string(payload.get("transcript_path")))
        if name == "UserPromptSubmit":
            return payload | _as_typed(payload, path, time)
        if name not in ("Stop", "PostToolUse"):
            return payload
        turn, latest = open_turn(path)
        if name == "Stop":
            whole, last = string(payload.get("prompt_response")), _text(latest.get("content"))
            closing = (
                last if latest else whole.removesuffix("[no response text]")
            )  # `whole` has the turn's all
            return (
                payload
                | _as_typed(payload, path, time)
                | {"turn_id": turn, "last_assistant_message": closing}
            )
        return payload | _call_named(payload, turn, latest) | _result_of(payload)

    @staticmethod
    def audience(payload: Json, entrypoint: str) -> Audience:
        return "terminal" if payload.get("typed") else "headless" if "typed" in payload else ""

    def read(self, record: Json) -> None:
        if self.recognises(record):
            own, is_subagent = record["sessionId"], record.get("kind") == "subagent"
            self.learn(cwd=project_root(self.path), session=self.path.parent.name if is_subagent else own)
            self.learn(namespace=own if is_subagent else "")
            self.events.append(self.base())  # it is a transcript, even if nothing is ever typed
        elif (mark := turn_mark(string(record.get("$rewindTo")))) in self.turns and "$rewindTo" in record:
            self.rewind(len(self.turns) - self.turns.index(mark))
        elif record.get("type") == "user" and "text" in [*mappings(record.get("content")), {}][0]:
            self._user(record)
        elif record.get("type") == "gemini" and "model" in record:  # without one, it is a copy or a filler
            self._from_the_model(record)

    def _user(self, record: Json) -> None:
        """Compression copies the latest prompts under new ids, so a prompt's position must not be its id."""
        self.learn(turn=record.get("id"))
        self.begin_turn()
        text = _own_words(_text(record.get("displayContent") or record.get("content")))
        if not text or "namespace" in self.context:
            return
        if typed := typing_of(text, typed_in(self.path, self.time)):
            self._begin(text, typed.time.isoformat(), automated=False)
        elif summary := between(text, "state_snapshot"):
            self.events.append(replace(self.base(), kind="summary", position=self._id(record), text=summary))
        elif not text.startswith(_INSERTED):
            self._begin(text, f"{self.context['session']}/untyped", automated=True)

    def _begin(self, text: str, position: str, *, automated: bool) -> None:
        self.end_turn()
        self._read.clear()
        self.prompt(text, position, automated=automated)

    def _id(self, record: Json) -> str:
        return string(record.get("id")) or self.time.isoformat()

    def _from_the_model(self, record: Json) -> None:
        if (message := self._id(record)) not in self._read:
            self._read.add(message)
            self.reply(self.base(), _text(record.get("content")), message, None)
        begun_at = self.time
        for call in mappings(record.get("toolCalls")):
            if (call_id := string(call.get("id"))) and call_id not in self._read:
                name, self.time = string(call.get("name")), begun_at
                self.open_call(
                    call_id, name, tool_calls.begin_call(self.base(), call_id, name, call.get("args"))
                )
                if call.get("status") in _ENDED:
                    self._end(call_id, call)

    def _end(self, call_id: str, call: Json) -> None:
        self._read.add(call_id)
        self.time = moment(call.get("timestamp")) or self.time
        responses = (mapping(part.get("functionResponse")) for part in mappings(call.get("result")))
        response = next((mapping(one.get("response")) for one in responses if one.get("id") == call_id), {})
        opened = self.open_calls.pop(call_id)
        output, failed = _outcome(opened.name, string(response.get("error") or response.get("output")))
        failed = failed or call["status"] != "success"
        self.found.failed_tool_calls += failed
        if opened.event:
            outcome = "refused" if call["status"] == "cancelled" else "failed" if failed else "ok"
            self.events.append(tool_calls.end_call(opened.event, output, outcome))
        if opened.name == "ask_user" and not failed:
            answers = mapping(mapping(embedded(output)).get("answers"))
            self.answer(call_id, map(string, answers.values()), tool_calls.offered_options(call.get("args")))


def _text(content: Any) -> str:
    return string(content) or "".join(
        string(p.get("text")) for p in mappings(content) if not p.get("thought")
    )


def _own_words(prompt: str) -> str:
    return prompt_text(prompt.partition(_ATTACHED)[0])


def _as_typed(payload: Json, transcript: Path, time: datetime) -> Json:
    """The hook has what a custom command expands to, which the user did not say."""
    text, typed = _own_words(string(payload.get("prompt"))), typed_in(transcript, time)
    if typing_of(text, typed):
        return {"prompt": text, "typed": True}
    for last in typed[:1]:
        if (
            last.text.startswith("/")
            and not steers_client(last.text)
            and time - last.time < _TO_EXPAND_A_COMMAND
        ):
            return {"prompt": last.text, "typed": True}
    return {"prompt": text, "typed": False}


def _call_named(payload: Json, turn: str, latest: Json) -> Json:
    waiting = [call for call in mappings(latest.get("toolCalls")) if call.get("status") not in _ENDED]
    for call in waiting:
        if (call.get("name"), call.get("args")) == (payload.get("tool_name"), payload.get("tool_input")):
            return {"turn_id": turn, "tool_use_id": call.get("id")}
    # A subagent's hooks look like its parent's.
    in_subagent = any(call.get("name") == "invoke_agent" for call in waiting)
    return {"turn_id": turn, "agent_id": "subagent" * in_subagent, LEFT_TO_TRANSCRIPT: bool(latest)}


def _result_of(payload: Json) -> Json:
    response = mapping(payload.get("tool_response"))
    error = string(mapping(response.get("error")).get("message"))
    output, failed = _outcome(string(payload.get("tool_name")), error or _text(response.get("llmContent")))
    if error or failed:
        return {"hook_event_name": "PostToolUseFailure", "error": output}
    return {"tool_response": output}


def _outcome(tool: str, raw: str) -> tuple[str, bool]:
    """The output, and whether it shows that a command failed. The call's status is a success even then."""
    output = _UNTRUSTED.sub("", without_wrapped(raw).strip())
    if tool != "run_shell_command" or not (trailer := _SHELL_TRAILER.search(output[-_LONGEST_TRAILER:])):
        return output, False
    is_cut_off = output.startswith(_CUT_OFF)
    output = output.removesuffix(trailer[0]).removeprefix("Output: ").removeprefix("(empty)")
    return tool_calls.with_exit_code(output, trailer[1]), bool(trailer[1] or trailer[2] or is_cut_off)
