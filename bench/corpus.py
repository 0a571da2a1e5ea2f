"""Prompts, replies and tool calls to send, drawn from a real history."""

import json
import random
import subprocess
from pathlib import Path
from typing import Any

from bench import histories

_TOOLS = ("Read", "Edit", "Bash")


class Corpus:
    def __init__(self, seed: int = 0) -> None:
        self._random = random.Random(seed)
        self._paragraphs: list[str] = []
        self._calls: dict[str, tuple[str, str]] = {}
        self._outputs: dict[str, str] = {}
        self.prompts: list[tuple[str, str]] = []  # in order, each with its session
        for session in histories.sessions(histories.IN_USE):
            for record in session["records"]:
                if isinstance(content := record.get("message", {}).get("content"), list):
                    for block in content:
                        self._keep(block, session["root"])
                elif content and record["type"] == "user" and not content.startswith("<"):
                    is_typed = not any(map(record.get, ("isMeta", "isSidechain", "isCompactSummary")))
                    self.prompts += [(session["id"], content)] if is_typed else []
        self._answered = [id for id in self._calls if id in self._outputs]

    def _keep(self, block: dict[str, Any], root: str) -> None:
        if block["type"] == "text":
            parts = block["text"].split("\n\n")
            self._paragraphs += [" ".join(part.split()) for part in parts if 80 < len(part) < 2000]
        elif block["type"] == "tool_use" and block["name"] in _TOOLS:
            self._calls[block["id"]] = block["name"], json.dumps(block["input"]).replace(root, "\0")
        elif block["type"] == "tool_result" and isinstance(block.get("content"), str):
            self._outputs[block["tool_use_id"]] = block["content"]

    def prose(self, paragraphs: int) -> str:
        return "\n\n".join(self._random.sample(self._paragraphs, paragraphs))

    def typed(self, words: int) -> str:
        """Two half sentences that no entry holds together, as a prompt or a query."""
        halves = (self.prose(1).split() for _ in range(2))
        starts = ((half, self._random.randrange(max(len(half) - words // 2, 1))) for half in halves)
        return " ".join(word for half, at in starts for word in half[at : at + words // 2])

    def tool_call(self, cwd: str) -> tuple[str, dict[str, str], str]:
        """A name, its input and its output."""
        name, given = self._calls[id := self._random.choice(self._answered)]
        return name, json.loads(given.replace("\0", cwd)), self._outputs[id]

    def write_checkout(self, folder: Path) -> None:
        """A repository with an empty file for each that the history changed."""
        for name, given in self._calls.values():
            path = Path(json.loads(given.replace("\0", str(folder))).get("file_path", ""))
            if name == "Edit" and path.resolve().is_relative_to(folder.resolve()):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.touch()
        git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.test"]
        for arguments in (["init", "-q", "-b", "main"], ["add", "."], ["commit", "-qm", "Add the files"]):
            subprocess.run([*git, *arguments], cwd=folder, check=True)
