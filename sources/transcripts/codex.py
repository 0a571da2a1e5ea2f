"""Codex rollouts, 0.66 to 0.177.

Older ones pair `response_item` calls with their outputs. Newer ones add an `item_completed` record for each
command, which has the hook's id even when the model ran the command from inside an `exec` script.
"""

import re
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from msgspec.structs import replace

from imprint.code.remotes import normal_remote
from imprint.core.events import Event, is_unique
from imprint.core.records import turn_mark
from imprint.sources.agents.tool_calls import begin_call, end_call, offered_options
from imprint.sources.json_input.lenient import Json, block_text, embedded, flatten, integer, mapping, string
from imprint.sources.transcripts.codex_files import is_headless, rewound_since, runs_headless
from imprint.sources.transcripts.parser import LEFT_TO_TRANSCRIPT, Audience, Found, OpenCall, Parser

_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "tool_search_call")
_FAILURES = (
    "apply_patch verification failed",
    "write_stdin failed",
    "exec_command failed",
    "aborted by user",
    "execution error",
    "failed to parse function arguments",
    "exec command rejected",
    "patch rejected",
    "Script failed",
)
_HEADERS = ("Exit code:", "Chunk ID:", "Command:", "Wall time", "Script ", "Process ")
_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d{1,10})$", re.M)
_RUNNING = re.compile(r"^Process running with session ID (\d+)$", re.M)
_SCRIPTED_PATCH = re.compile(r'tools\.apply_patch\(("[^"\\]*(?:\\.[^"\\]*)*")\)')
_LONGEST_POLLED_OUTPUT = 8 << 20
_BARE_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_QUESTION = "request_user_input"
_UNNAMED = "at/"  # starts the name that is given to a turn of an older version


class _Output(NamedTuple):
    text: str
    exit_code: int | None
    failed: bool
    process: str  # set while the command is still running


class CodexParser(Parser):
    agent = "codex"

    def __init__(self, path: Path, context: dict[str, str], time: datetime, found: Found) -> None:
        super().__init__(path, context, time, found)
        self._last_message = ("", "")
        self._polls: dict[str, str] = {}  # a poll's call id: the process that it asks about
        self._processes: dict[str, str] = {}  # a process: the call that started it
        self._items: dict[str, int] = {}  # an open call: how many items have reported on it
        self._offered: set[str] = set()  # by the open question

    @staticmethod
    def recognises(record: Json) -> bool:
        return isinstance(record.get("payload"), dict) and "type" in record

    @staticmethod
    def hook_payload(payload: Json, time: datetime) -> Json:
        """A patch that is sent through the shell gets an id that the transcript lacks."""
        is_patch = (payload["hook_event_name"], payload.get("tool_name")) == ("PostToolUse", "apply_patch")
        is_renamed = is_patch and _BARE_UUID.fullmatch(string(payload.get("tool_use_id")))
        return payload | {LEFT_TO_TRANSCRIPT: bool(is_renamed and payload.get("transcript_path"))}

    @staticmethod
    def audience(payload: Json, entrypoint: str) -> Audience:
        if not (path := string(payload.get("transcript_path"))):
            return ""  # a run that keeps no transcript may be headless
        return "headless" if runs_headless(Path(path)) else "terminal"

    def read(self, record: Json) -> None:
        payload = mapping(record.get("payload"))
        kind = string(payload.get("type"))
        match record.get("type"):
            case "session_meta":
                self._meta(payload)
            case "turn_context":
                self.learn(cwd=payload.get("cwd"), turn=payload.get("turn_id"))
            case "event_msg":
                self._event(kind, payload)
            case "response_item" if kind in _CALLS:
                self._call(kind, payload)
            case "response_item" if kind.endswith(("_call_output", "_search_output")):
                self._output(string(payload.get("call_id")), _parse_output(payload.get("output")))
            case "response_item" if kind == "web_search_call":
                self.found.tool_calls += 1
                call_id = string(payload.get("id")) or self.time.isoformat()
                self._ended(begin_call(self.base(), call_id, "WebSearch", payload.get("action")), "", "ok")

    def end_turn(self) -> None:
        super().end_turn()
        self._polls, self._processes, self._items = {}, {}, {}

    def _meta(self, meta: Json) -> None:
        if "thread" in self.context:
            return  # an older fork repeats its parent's header
        git, thread = mapping(meta.get("git")), meta.get("id")
        self.learn(
            thread=thread,
            session=meta.get("session_id") or meta.get("parent_thread_id") or thread,
            namespace=thread if "subagent" in mapping(meta.get("source")) else "",
            source=meta.get("source"),
            cwd=meta.get("cwd"),
            branch=git.get("branch"),
            remote=normal_remote(string(git.get("repository_url"))),
        )
        if since := rewound_since(self.path, meta):
            self.events.append(replace(self.base(), kind="rewind", since=since))

    def _event(self, kind: str, payload: Json) -> None:
        if kind in ("task_started", "task_complete", "turn_aborted"):
            if kind == "turn_aborted":
                self.last_reply = None
            self.end_turn()
        if kind in ("task_started", "item_completed"):
            self.learn(
                turn=payload.get("turn_id"),
                trigger=mapping(payload.get("turn_attribution")).get("turn_trigger"),
            )
        item = mapping(payload.get("item"))
        match item.get("type") if kind == "item_completed" else kind:
            case "user_message" | "agent_message":
                self._message(kind, string(payload.get("message")), payload.get("phase"))
            case "UserMessage" | "AgentMessage" | "Plan" as form:
                text = block_text(item.get("content") or item.get("text"))
                self._message(form, text, item.get("phase"))
            case "thread_rolled_back":
                self.end_turn()
                self.rewind(integer(payload.get("num_turns")) or 0)
            case "CommandExecution" | "FileChange" | "McpToolCall":
                self._item(item)
            case "exec_command_end" if payload.get("call_id") in self._processes.values():
                code = integer(payload.get("exit_code"))
                output = _Output(string(payload.get("aggregated_output")), code, bool(code), "")
                self._process_ended(payload["call_id"], output)

    def _message(self, form: str, text: str, phase: Any) -> None:
        last_form, last_text = self._last_message
        self._last_message = (form, text)
        by_user = form[0] in "uU"
        if text == last_text and form != last_form and by_user == (last_form[:1] in ("u", "U")):
            self._last_message = ("", "")
            return  # some versions write a message in both forms
        turn = self.context.get("turn", "")
        position = turn if is_unique(turn) else self.time.isoformat()  # a fork keeps the turn's id
        if not by_user:
            self.reply(self.base(), text, position, phase == "final_answer" if phase else None)
        elif "namespace" not in self.context:  # a subagent's prompt is machine-written
            if not turn or turn.startswith(_UNNAMED):
                self.end_turn()
                self.learn(turn=_UNNAMED + turn_mark(position))
            self.begin_turn()
            self.prompt(text, position, automated=is_headless(self.context, self.context.get("trigger", "")))

    def _call(self, kind: str, payload: Json) -> None:
        call_id = string(payload.get("call_id"))
        name = string(payload.get("name")) or kind.removesuffix("_call")
        if (space := string(payload.get("namespace"))).startswith("mcp__"):
            name = f"{space.removesuffix('__')}__{name}"
        arguments = embedded(payload.get("arguments") or payload.get("input") or payload.get("action"))
        event = None
        if name == _QUESTION:
            self._offered = offered_options(arguments)
        if name == "write_stdin":
            self._polls[call_id] = str(mapping(arguments).get("session_id"))
        elif name != "exec":
            event = begin_call(self._base_in(mapping(arguments).get("workdir")), call_id, name, arguments)
        elif patch := _SCRIPTED_PATCH.search(string(arguments)):
            # A patch that does not apply gets no item, so the script is the only record of it.
            event = begin_call(self.base(), call_id, "apply_patch", flatten(embedded(f"[{patch[1]}]")))
        self.open_call(call_id, name, event)

    def _output(self, call_id: str, output: _Output) -> None:
        call = self.open_calls.pop(call_id, None)
        if call is None:
            return
        if self._items.pop(call_id, 0):
            return
        self.found.failed_tool_calls += output.failed
        if call.name == _QUESTION and "namespace" not in self.context:
            self.answer(call_id, _answers(output.text), self._offered)
        if call_id in self._polls:
            self._polled(self._processes.get(self._polls.pop(call_id), ""), output)
        elif output.process:
            self._processes[output.process] = call_id
            self.open_calls[call_id] = call
            self._polled(call_id, output)
        elif call.name != "exec" or output.failed:
            self._ended(call.event, output.text, "failed" if output.failed else "ok", output.exit_code)

    def _polled(self, call_id: str, output: _Output) -> None:
        """Add a poll's output to the command that it polls, so that the two make one entry."""
        call = self.open_calls.get(call_id)
        if call is None or call.event is None or call.event.call is None:
            return
        text = call.event.call.output
        text += output.text if len(text) < _LONGEST_POLLED_OUTPUT else ""
        if output.exit_code is None:
            self.open_calls[call_id] = OpenCall(
                call.name, end_call(call.event, text, "unfinished"), call.mark
            )
        else:
            self._process_ended(call_id, output._replace(text=text))

    def _process_ended(self, call_id: str, output: _Output) -> None:
        if call := self.open_calls.pop(call_id, None):
            self._ended(call.event, output.text, "failed" if output.failed else "ok", output.exit_code)

    def _item(self, item: Json) -> None:
        item_id, status = string(item.get("id")), item.get("status")
        outcome = "refused" if status == "declined" else "failed" if status == "failed" else "ok"
        exit_code = integer(item.get("exit_code"))
        if exit_code and outcome == "ok":
            outcome = "failed"
        name, arguments, output = _item_parts(item)
        self.last_reply = None
        self._ended(
            begin_call(self._base_in(item.get("cwd")), item_id, name, arguments), output, outcome, exit_code
        )
        self._count_item(item_id, outcome != "ok")

    def _count_item(self, item_id: str, failed: bool) -> None:
        """An item stands for the open call that it reports on. A script's later items count as new calls."""
        self.found.failed_tool_calls += failed
        if item_id in self._processes.values():
            self.open_calls.pop(item_id, None)
            self._items |= {
                poll: 1 for poll, process in self._polls.items() if self._processes.get(process) == item_id
            }
            return
        scripts = [call_id for call_id, call in self.open_calls.items() if call.name == "exec"]
        owner = item_id if item_id in self.open_calls or not scripts else scripts[-1]
        self.found.tool_calls += owner not in self.open_calls or owner in self._items
        if call := self.open_calls.get(owner):
            self._items[owner] = self._items.get(owner, 0) + 1
            self.open_calls[owner] = call._replace(event=None)

    def _ended(self, begun: Event | None, output: str, outcome: str, exit_code: int | None = None) -> None:
        if begun:
            self.events.append(end_call(begun, output, outcome, exit_code))

    def _base_in(self, folder: Any) -> Event:
        """A command's own folder counts when it is inside the session's, which is what the hook reports."""
        base, path = self.base(), string(folder)
        path = unquote(urlsplit(path).path) if path.startswith("file://") else path
        return replace(base, cwd=path) if base.cwd and path.startswith(base.cwd + "/") else base


def _answers(output: str) -> list[str]:
    given = (
        mapping(one).get("answers") for one in mapping(mapping(embedded(output)).get("answers")).values()
    )
    return [
        string(said).removeprefix("user_note: ") for one in given if isinstance(one, list) for said in one
    ]


def _item_parts(item: Json) -> tuple[str, Any, str]:
    if item["type"] == "CommandExecution":
        return "Bash", {"command": item.get("command")}, string(item.get("aggregated_output"))
    if item["type"] == "McpToolCall":
        result = flatten(mapping(item.get("result")).get("content") or item.get("error"))
        return f"mcp__{item.get('server')}__{item.get('tool')}", item.get("arguments"), result
    lines = []
    for path, found in mapping(item.get("changes")).items():
        change = mapping(found)
        added = string(change.get("content")).splitlines() if change.get("type") == "add" else []
        lines += [
            f"*** {string(change.get('type')).title()} File: {path}",
            string(change.get("unified_diff")),
        ]
        lines += [f"+{line}" for line in added]
    return "apply_patch", "\n".join(lines), string(item.get("stderr"))


def _parse_output(output: Any) -> _Output:
    text = block_text(output)
    if text.startswith('{"output"') and (wrapped := mapping(embedded(text))):
        code = integer(mapping(wrapped.get("metadata")).get("exit_code"))
        return _Output(string(wrapped.get("output")), code, bool(code), "")
    header, divider, body = text.partition("\nOutput:")
    if not divider or not text.startswith(_HEADERS):
        return _Output(text, None, text.startswith(_FAILURES), "")
    codes, running = _EXIT_CODE.findall(header), _RUNNING.search(header)
    code = int(codes[-1]) if codes else None
    body = body.lstrip("\n").removeprefix("Script error:\n")
    return _Output(body, code, bool(code) or text.startswith(_FAILURES), running[1] if running else "")
