"""Sessions to measure with. Their text is the standard library's prose and code, and no one template."""

import ast
import json
import random
import shutil
import subprocess
import sysconfig
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

EXCHANGES_IN_A_SESSION = 100


class Corpus:
    def __init__(self, seed: int = 0) -> None:
        self._random = random.Random(seed)
        self._time = datetime(2026, 1, 1, tzinfo=UTC)
        self._paragraphs: list[str] = []
        self._code: list[tuple[str, str]] = []
        self._files = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
        for path in self._files:
            source = path.read_text("utf-8")
            for node in ast.walk(ast.parse(source)):
                if isinstance(node, ast.FunctionDef | ast.ClassDef) and (doc := ast.get_docstring(node)):
                    self._paragraphs += [
                        " ".join(part.split()) for part in doc.split("\n\n") if len(part) > 40
                    ]
            self._code += [(path.name, source[at : at + 1200]) for at in range(0, len(source), 1200)]

    def prose(self, paragraphs: int) -> str:
        return "\n\n".join(self._random.sample(self._paragraphs, paragraphs))

    def typed(self, words: int) -> str:
        """Two half sentences that no entry holds together, as a prompt or a query."""
        halves = (self.prose(1).split() for _ in range(2))
        starts = ((half, self._random.randrange(max(len(half) - words // 2, 1))) for half in halves)
        return " ".join(word for half, at in starts for word in half[at : at + words // 2])

    def tool_call(self, cwd: str) -> tuple[str, dict[str, str], str]:
        """A name, its input and its output: a read, an edit or a command, equally often."""
        name, code = self._random.choice(self._code)
        path = f"{cwd}/lib/{name}"
        return self._random.choice(
            [
                ("Read", {"file_path": path}, code),
                (
                    "Edit",
                    {"file_path": path, "old_string": code[:300], "new_string": code[150:500]},
                    "Updated.",
                ),
                ("Bash", {"command": f"python -m pytest tests/test_{name}"}, code),
            ]
        )

    def write_checkout(self, folder: Path) -> None:
        """A repository with the files that the tool calls name."""
        (folder / "lib").mkdir(parents=True)
        for path in self._files:
            shutil.copy(path, folder / "lib")
        git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.test"]
        for arguments in (["init", "-q", "-b", "main"], ["add", "."], ["commit", "-qm", "Add the library"]):
            subprocess.run([*git, *arguments], cwd=folder, check=True)

    def write_sessions(
        self, folder: Path, exchanges: int, in_a_session: int = EXCHANGES_IN_A_SESSION
    ) -> None:
        """An exchange is a prompt, one tool call with its result, and a reply."""
        folder.mkdir(parents=True)
        for number in range(exchanges // in_a_session):
            session, cwd = self._id(), f"/bench/project-{number % 10}"
            records = (record for _ in range(in_a_session) for record in self._exchange(session, cwd))
            (folder / f"{session}.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))

    def _exchange(self, session: str, cwd: str) -> Iterator[dict[str, Any]]:
        turn, call_id = self._id(), f"toolu_{self._id()}"
        name, arguments, output = self.tool_call(cwd)
        messages: list[tuple[str, dict[str, Any]]] = [
            ("user", {"content": self.prose(1)}),
            (
                "assistant",
                {"content": [{"type": "tool_use", "id": call_id, "name": name, "input": arguments}]},
            ),
            ("user", {"content": [{"type": "tool_result", "tool_use_id": call_id, "content": output}]}),
            ("assistant", {"content": [{"type": "text", "text": self.prose(4)}], "stop_reason": "end_turn"}),
        ]
        for role, message in messages:
            self._time += timedelta(seconds=5)
            envelope = {
                "sessionId": session,
                "cwd": cwd,
                "promptId": turn,
                "timestamp": self._time.isoformat(),
            }
            yield {"type": role, "uuid": self._id(), "message": message, **envelope}

    def _id(self) -> str:
        return str(uuid.UUID(int=self._random.getrandbits(128)))
