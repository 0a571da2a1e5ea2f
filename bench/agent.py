"""An agent at work in a repository: it fires the hooks that setup registers, and writes its transcript."""

import json
import os
import subprocess
import sys
import uuid
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from bench.corpus import Corpus
from bench.timing import Case
from imprint.client.service import Client
from imprint.core import times
from imprint.core.agents import CLAUDE_CODE, HOOK_TOOL
from imprint.install.agents import MCP_ARGUMENTS, hook_command

_TURNS_IN_A_SESSION = 10


class Agent:
    """Sessions of ten turns. Each round also opens a new one, which is told of the work so far."""

    def __init__(self, client: Client, corpus: Corpus, checkout: Path) -> None:
        self._relay = subprocess.Popen(
            [sys.executable, *MCP_ARGUMENTS],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"IMPRINT_DATA_DIR": str(client.data.path)},
        )
        self._ask_relay(b'{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}\n')
        self.answered = Counter[str]()
        self._hook = ["/bin/sh", "-c", hook_command("claude-code", client.data)]
        switched_off = [*self._hook[:2], f"IMPRINT_DISABLE=1 {self._hook[2]}"]
        self._corpus = corpus
        self._checkout = checkout
        self._call: dict[str, Any] = {}
        self._run = uuid.uuid4().hex
        self.cases: dict[str, Case] = {
            "floor": lambda _: self._process("floor", [sys.executable, "-I", "-S", "-c", "pass"], b""),
            "off": lambda _: self._process("off", switched_off, b""),
            "Prompt hook": self._real_prompt,
            "Prompt on a new subject": self._prompt,
            "File hook": self._before,
            "Capture hook": self._after,
            "Capture by command": partial(self._after, case="Capture by command"),
            "Session start": lambda _: self._event(
                "Session start", "SessionStart", str(uuid.uuid4()), source="startup"
            ),
        }

    def close(self) -> None:
        self._relay.communicate()

    def _real_prompt(self, turn: int) -> Callable[[], None]:
        replay, at = divmod(turn, len(self._corpus.prompts))
        session, prompt = self._corpus.prompts[at]
        self._note(session := f"{self._run}-{replay}-{session}", "user", prompt)
        return self._event("Prompt hook", "UserPromptSubmit", session, prompt=prompt)

    def _prompt(self, turn: int) -> Callable[[], None]:
        self._note(session := self._session(turn), "user", prompt := self._corpus.typed(20))
        return self._event("Prompt on a new subject", "UserPromptSubmit", session, prompt=prompt)

    def _before(self, turn: int) -> Callable[[], None]:
        self._call = self._tool_call("Read", "Edit")
        return self._event("File hook", "PreToolUse", self._session(turn), **self._call)

    def _after(self, turn: int, case: str = "Capture hook") -> Callable[[], None]:
        """The end of that call, or in every third round of a command."""
        call = self._call if turn % 3 and case == "Capture hook" else self._tool_call("Bash")
        id, output = call["tool_use_id"], call["tool_response"]["stdout"]
        use = {"type": "tool_use", "id": id, "name": call["tool_name"], "input": call["tool_input"]}
        self._note(self._session(turn), "assistant", [use])
        self._note(
            self._session(turn), "user", [{"type": "tool_result", "tool_use_id": id, "content": output}]
        )
        return self._event(case, "PostToolUse", self._session(turn), **call)

    def _tool_call(self, *among: str) -> dict[str, Any]:
        while (call := self._corpus.tool_call(str(self._checkout)))[0] not in among:
            pass
        given = {"tool_name": call[0], "tool_input": call[1], "tool_response": {"stdout": call[2]}}
        return given | {"tool_use_id": str(uuid.uuid4())}

    def _session(self, turn: int) -> str:
        return f"{self._run}-{turn // _TURNS_IN_A_SESSION}"

    def _transcript(self, session: str) -> Path:
        return self._checkout.with_name(f"{session}.jsonl")

    def _note(self, session: str, role: str, content: object) -> None:
        record = {"type": role, "uuid": str(uuid.uuid4()), "message": {"content": content}}
        record |= {"sessionId": session, "cwd": str(self._checkout), "timestamp": times.iso(times.now())}
        with self._transcript(session).open("a") as transcript:
            print(json.dumps(record), file=transcript)

    def _event(self, case: str, name: str, session: str, **fields: Any) -> Callable[[], None]:
        where = {"cwd": str(self._checkout), "transcript_path": str(self._transcript(session))}
        payload = {"hook_event_name": name, "session_id": session, **where, **fields}
        if name not in CLAUDE_CODE.relayed or case == "Capture by command":
            return self._process(case, self._hook, json.dumps(payload).encode())
        given = {field: payload.get(field, "") for field in CLAUDE_CODE.relayed[name].split()}
        given |= {field: json.dumps(value) for field, value in given.items() if not isinstance(value, str)}
        params = {"name": HOOK_TOOL, "arguments": given | {"sender": CLAUDE_CODE.name}}
        line = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}) + "\n"

        def run() -> None:
            self.answered[case] += bool(self._ask_relay(line.encode())["content"][0]["text"])

        return run

    def _ask_relay(self, line: bytes) -> Any:
        assert self._relay.stdin and self._relay.stdout
        self._relay.stdin.write(line)
        self._relay.stdin.flush()
        return json.loads(self._relay.stdout.readline())["result"]

    def _process(self, case: str, command: list[str], stdin: bytes) -> Callable[[], None]:
        def run() -> None:
            self.answered[case] += bool(subprocess.run(command, input=stdin, stdout=subprocess.PIPE).stdout)

        return run
