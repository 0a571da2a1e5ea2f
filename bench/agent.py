"""An agent at work in a repository: it runs the registered hook command, and writes its transcript."""

import json
import subprocess
import sys
import uuid
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bench.corpus import Corpus
from bench.timing import Case
from imprint.client.service import Client
from imprint.core import times
from imprint.install.agents import hook_command

_TURNS_IN_A_SESSION = 10


class Agent:
    """Sessions of ten turns. Each round also opens a new one, which is told of the work so far."""

    def __init__(self, client: Client, corpus: Corpus, checkout: Path) -> None:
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
            "Prompt hook": self._prompt,
            "File hook": self._before,
            "Capture hook": self._after,
            "Session start": lambda _: self._event(
                "Session start", "SessionStart", str(uuid.uuid4()), source="startup"
            ),
        }

    def _prompt(self, turn: int) -> Callable[[], None]:
        self._note(turn, "user", prompt := self._corpus.typed(20))
        return self._event("Prompt hook", "UserPromptSubmit", self._session(turn), prompt=prompt)

    def _before(self, turn: int) -> Callable[[], None]:
        self._call = self._tool_call("Read", "Edit")
        return self._event("File hook", "PreToolUse", self._session(turn), **self._call)

    def _after(self, turn: int) -> Callable[[], None]:
        """The end of that call, or in every third round of a command."""
        call = self._call if turn % 3 else self._tool_call("Bash")
        id, output = call["tool_use_id"], call["tool_response"]["stdout"]
        use = {"type": "tool_use", "id": id, "name": call["tool_name"], "input": call["tool_input"]}
        self._note(turn, "assistant", [use])
        self._note(turn, "user", [{"type": "tool_result", "tool_use_id": id, "content": output}])
        return self._event("Capture hook", "PostToolUse", self._session(turn), **call)

    def _tool_call(self, *among: str) -> dict[str, Any]:
        while (call := self._corpus.tool_call(str(self._checkout)))[0] not in among:
            pass
        given = {"tool_name": call[0], "tool_input": call[1], "tool_response": {"stdout": call[2]}}
        return given | {"tool_use_id": str(uuid.uuid4())}

    def _session(self, turn: int) -> str:
        return f"{self._run}-{turn // _TURNS_IN_A_SESSION}"

    def _transcript(self, session: str) -> Path:
        return self._checkout.with_name(f"{session}.jsonl")

    def _note(self, turn: int, role: str, content: object) -> None:
        session = self._session(turn)
        record = {"type": role, "uuid": str(uuid.uuid4()), "message": {"content": content}}
        record |= {"sessionId": session, "cwd": str(self._checkout), "timestamp": times.iso(times.now())}
        with self._transcript(session).open("a") as transcript:
            print(json.dumps(record), file=transcript)

    def _event(self, case: str, name: str, session: str, **fields: Any) -> Callable[[], None]:
        where = {"cwd": str(self._checkout), "transcript_path": str(self._transcript(session))}
        payload = {"hook_event_name": name, "session_id": session, **where, **fields}
        return self._process(case, self._hook, json.dumps(payload).encode())

    def _process(self, case: str, command: list[str], stdin: bytes) -> Callable[[], None]:
        def run() -> None:
            self.answered[case] += bool(subprocess.run(command, input=stdin, stdout=subprocess.PIPE).stdout)

        return run
