"""Turns as Claude Code makes them: the hooks fire, and the transcript is written."""

import os
from datetime import UTC, datetime
from unittest.mock import patch

from tests.support.records import Claude, write_lines


class Chat(Claude):
    def __init__(self, imprint, home, cwd=None):
        super().__init__(cwd or imprint.cwd)
        self.imprint = imprint
        self.path = home / ".claude/projects/-any" / f"{self.session}.jsonl"

    def now(self):
        return datetime.now(UTC).isoformat()

    def hook(self, event, **fields):
        where = {"session": self.session, "cwd": self.cwd, "transcript_path": str(self.path)}
        return self.imprint.hook(event, **where, **fields)

    def start(self, source="startup"):
        return self.hook("SessionStart", source=source)

    def say(self, word, *, disabled=False):
        asked, answered = f"Tell me of the {word}.", f"The {word} is an animal."
        with patch.dict(os.environ, {"IMPRINT_DISABLE": "1"} if disabled else {}):
            prompt = self.prompt(asked)  # its time is a little before its hook's, and it is written after
            self.hook("UserPromptSubmit", prompt=asked)
            write_lines(self.path, [prompt, self.reply(answered)], "a")
            self.hook("Stop", last_assistant_message=answered)
        return self


def kept(imprint, home, *words):
    """Those of the words that are in any file, once every transcript has been imported."""
    imprint.run("ingest", home / ".claude/projects")
    imprint.call("drain", embed=False)
    stored = imprint.stored_bytes()
    return [word for word in words if word.encode() in stored]
