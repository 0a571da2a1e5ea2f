"""opencode's messages, as its database has them, and the hooks that Imprint's plugin for it sends.

A subagent is a child session, and a fork copies its original's messages. Only `opencode run` denies the
`question` tool, which marks a headless session. The database has what a command expands to, not its name.
"""

from datetime import datetime

from imprint.sources.agents import tool_calls
from imprint.sources.json_input.lenient import Json, integer, mapping, mappings, moment, string
from imprint.sources.transcripts.parser import Audience, Parser

_ENDED = ("completed", "error")
_GOES_ON = (None, "tool-calls", "unknown")  # a message's `finish`


class OpencodeParser(Parser):
    """Each record is one message with its `parts`, from `opencode_database.py`."""

    agent = "opencode"

    @staticmethod
    def recognises(record: Json) -> bool:
        return False  # it writes no file of lines

    @staticmethod
    def hook_payload(payload: Json, time: datetime) -> Json:
        """The plugin passes on a prompt's parts and a call's state as opencode stores them."""
        if "parts" in payload:
            return payload | {"prompt": _typed(mappings(payload["parts"]))}
        if "state" not in payload:
            return payload
        state = mapping(payload["state"])
        output, failed = _outcome(state)
        failure = {"hook_event_name": "PostToolUseFailure", "error": output}
        return (
            payload | {"tool_input": state.get("input")} | (failure if failed else {"tool_response": output})
        )

    @staticmethod
    def audience(payload: Json, entrypoint: str) -> Audience:
        return "headless" if payload.get("headless") else "terminal"

    def read(self, record: Json) -> None:
        self.time = moment(mapping(record.get("time")).get("created")) or self.time
        self.learn(turn=record.get("parentID") or record.get("id"))
        parts, position = mappings(record.get("parts")), self.time.isoformat()
        if record.get("role") == "user":
            if "namespace" not in self.context:
                self.prompt(_typed(parts), position, automated=bool(record.get("headless")))
        elif not record.get("summary"):
            said = [part for part in parts if part.get("type") == "text"]
            is_last = record.get("finish") not in _GOES_ON and not any("callID" in part for part in parts)
            for part in parts:
                if part.get("type") == "tool":
                    self._call(
                        string(part.get("callID")), string(part.get("tool")), mapping(part.get("state"))
                    )
                elif part in said and (written := moment(mapping(part.get("time")).get("end"))):
                    self.time = written
                    self.reply(self.base(), string(part.get("text")), position, is_last and part is said[-1])

    def _call(self, call_id: str, name: str, state: Json) -> None:
        if not call_id or state.get("status") == "pending":  # its arguments are still arriving
            return
        span = mapping(state.get("time"))
        self.time = moment(span.get("start")) or self.time
        self.open_call(call_id, name, tool_calls.begin_call(self.base(), call_id, name, state.get("input")))
        if state.get("status") not in _ENDED:
            return
        self.time = moment(span.get("end")) or self.time
        output, failed = _outcome(state)
        self.found.failed_tool_calls += failed
        if begun := self.open_calls.pop(call_id).event:
            self.events.append(tool_calls.end_call(begun, output, "failed" if failed else "ok"))
        if name == "question" and isinstance(answers := mapping(state.get("metadata")).get("answers"), list):
            said = (string(one) for answer in answers if isinstance(answer, list) for one in answer)
            self.answer(call_id, said, tool_calls.offered_options(state.get("input")))


def _typed(parts: list[Json]) -> str:
    """The plugin notes the command that a text was expanded from. Attached files are synthetic parts."""
    own = (p for p in parts if p.get("type") == "text" and not (p.get("synthetic") or p.get("ignored")))
    return "\n".join(string(mapping(p.get("metadata")).get("typed") or p.get("text")) for p in own)


def _outcome(state: Json) -> tuple[str, bool]:
    if state.get("status") == "error":
        return string(state.get("error")), True
    metadata = mapping(state.get("metadata"))
    code = metadata.get("exit", 0)  # None for a command that was cut off
    return tool_calls.with_exit_code(string(state.get("output")), integer(code)), code != 0
