"""The real interactive agents on a pseudo-terminal, in the test's home."""

import codecs
import json
import os
import re
import select
import signal
import subprocess
import termios
import threading
import time
import unicodedata
from contextlib import suppress

from tests.support.agents import OPTIONS

_ROWS, _COLUMNS = 50, 120
_PATIENCE = 120  # seconds; it only stops a hang

_OPTIONS = OPTIONS | {"codex": ["--no-daemon", *OPTIONS["codex"]]}  # the shared server would outlive the test
# Codex draws its input box while it still loads, and names the directory below it afterwards.
_READY = {"claude": "? for shortcuts", "codex": " · ~", "gemini": "Type your message", "opencode": "ctrl+p"}
_TRANSCRIPTS = {"claude": ".claude/projects/*/*.jsonl", "codex": ".codex/sessions/*/*/*/*.jsonl"}
# Each client writes this record after the turn's Stop hooks have returned.
_TURN_END = {"claude": b'"subtype":"turn_duration"', "codex": b'"type":"task_complete"'}


class Terminal:
    """One interactive session: `with Terminal(agents, "claude") as session: session.say("Hi.", "Hello.")`."""

    def __init__(self, agents, program, *arguments):
        self.agents, self.program, self.arguments = agents, program, arguments
        self.home = agents.codex_config.parent.parent
        self.screen = _Screen()

    def __enter__(self):
        if settle := {"claude": self._settle_claude, "codex": self._settle_codex}.get(self.program):
            settle()
        self._keyboard, device = os.openpty()
        termios.tcsetwinsize(device, (_ROWS, _COLUMNS))
        try:
            self.process = subprocess.Popen(
                [self.agents.programs / self.program, *self.arguments, *_OPTIONS[self.program]],
                cwd=self.agents.cwd,
                env=self._environment(),
                stdin=device,
                stdout=device,
                stderr=device,
                start_new_session=True,
            )
        finally:
            os.close(device)
        self._closing = threading.Event()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        try:
            self.wait(lambda: _READY[self.program] in str(self.screen), "the input box")
        except BaseException:
            self._close()
            raise
        return self

    def __exit__(self, failure, *_):
        try:
            if not failure:  # leave as a person would, so that SessionEnd runs
                self.enter("/exit")
                self.wait(lambda: self.process.poll() is not None, "the client to exit")
        finally:
            self._close()

    def say(self, prompt, *steps):
        """One turn, up to the end of its Stop hooks. Returns the requests that the model got."""
        model, before = self.agents.model, self._turn_ends()
        model.play(*steps)
        self.enter(prompt)
        self.wait(lambda: self._turn_ends() - before, "the turn to end")
        assert not model.script, self.screen
        return model.requests

    def show(self, prompt, *steps, until):
        """For a client that marks no turn's end. Returns the requests, once it has shown those words."""
        self.agents.model.play(*steps)
        self.enter(prompt)
        for words in [until] if isinstance(until, str) else until:
            self.wait(lambda words=words: words in str(self.screen), words)
        assert not self.agents.model.script
        return self.agents.model.requests

    def enter(self, text):
        """Add to the input box and submit it. As a paste, because a typed line break would submit early.

        Claude Code wraps more than three lines or 800 characters in <pasted_content>.
        """
        self.press(f"\x1b[200~{text}\x1b[201~")
        ending = _legible(text)[-20:]
        self.wait(lambda: ending in (box := self._input_box()) or "[Pasted" in box, "the text to show")
        if self.program == "gemini":
            time.sleep(0.5)  # right after a paste, it takes the key for a line break
        self.press("\r")

    def press(self, keys):
        data = keys.encode()
        while data:
            data = data[os.write(self._keyboard, data) :]

    def wait(self, condition, what):
        deadline = time.monotonic() + _PATIENCE
        while True:
            running = self.process.poll() is None
            if condition():
                return
            assert running, f"{self.program} exited during the wait for {what}:\n{self.screen}"
            assert time.monotonic() < deadline, f"gave up waiting for {what}:\n{self.screen}"
            time.sleep(0.05)

    def _input_box(self):
        """What stands between the last two rules."""
        if self.program in ("gemini", "opencode"):
            return _legible(str(self.screen))
        return _legible("".join(str(self.screen).split("─" * _COLUMNS)[-2:-1]))

    def _turn_ends(self):
        return {
            line
            for path in self.home.glob(_TRANSCRIPTS[self.program])
            for line in path.read_bytes().split(b"\n")[:-1]
            if _TURN_END[self.program] in line
        }

    def _settle_claude(self):
        """Answer the first-run screens, and keep what is there: `claude mcp add` writes to this file too."""
        path = self.home / ".claude.json"
        state = json.loads(path.read_text()) if path.exists() else {}
        state |= {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": ["dummy-key"]}}
        project = state.setdefault("projects", {}).setdefault(str(self.agents.cwd.resolve()), {})
        project["hasTrustDialogAccepted"] = True
        path.write_text(json.dumps(state))

    def _settle_codex(self):
        path, table = self.agents.codex_config, f'[projects."{self.agents.cwd.resolve()}"]'
        if table not in (config := path.read_text()):
            path.write_text(f'{config}\n{table}\ntrust_level = "trusted"\n')

    def _environment(self):
        return self.agents.environment(self.program) | {
            "TERM": "xterm-256color",
            "CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": "false",  # its request would take a step
        }

    def _read(self):
        """Always drain the terminal, or a client that draws would block while the test does other things."""
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        with suppress(OSError):  # how Linux reports that the client has gone
            while not self._closing.is_set():
                if select.select([self._keyboard], [], [], 0.1)[0]:
                    self.screen.feed(decoder.decode(os.read(self._keyboard, 65536)))

    def _close(self):
        # SIGTERM first: commands run in process groups of their own, which only the client knows.
        for number in (signal.SIGTERM, signal.SIGKILL):
            with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(self.process.pid, number)
                self.process.wait(20)
        self.process.wait()
        self._closing.set()
        self._reader.join()
        os.close(self._keyboard)


def _legible(text):
    """Without the spaces that wrapping changes, and the combining marks that the screen leaves out."""
    return "".join(character for character in text if unicodedata.category(character)[0] not in "CMZ")


class _Screen:
    """Just enough of a terminal to read it. The clients send only the cells that change."""

    _TOKEN = re.compile(
        r"\x1b\[(?P<numbers>[0-?]*)[ -/]*(?P<command>[@-~])"
        r"|\x1b[\]P_][^\x07\x1b]*(?:\x07|\x1b\\)|\x1b[ -/]+[0-~]|\x1b[^\[\]P_ -/]"
        r"|(?P<character>[^\x1b])"
    )

    def __init__(self):
        self.cells = [[" "] * _COLUMNS for _ in range(_ROWS)]
        self.row = self.column = 0
        self.unfinished = ""
        self.lock = threading.Lock()

    def __str__(self):
        with self.lock:
            return "\n".join("".join(line).rstrip() for line in self.cells)

    def feed(self, text):
        text, position = self.unfinished + text, 0
        with self.lock:
            while token := self._TOKEN.match(text, position):
                position = token.end()
                if token["character"]:
                    self._put(token["character"])
                elif token["command"] and re.fullmatch(r"[\d;]*", token["numbers"]):
                    self._obey(token["command"], *(int(n or 0) for n in token["numbers"].split(";")))
        self.unfinished = text[position:]

    def _put(self, character):
        if character == "\r":
            self.column = 0
        elif character == "\n" and self.row == _ROWS - 1:
            self.cells = [*self.cells[1:], [" "] * _COLUMNS]
        elif character == "\n":
            self.row += 1
        elif unicodedata.category(character) not in ("Cc", "Cf", "Me", "Mn") and self.column < _COLUMNS:
            cells = [character, ""] if unicodedata.east_asian_width(character) in "WF" else [character]
            self.cells[self.row][self.column : self.column + len(cells)] = cells
            self.column += len(cells)

    def _obey(self, command, first, second=0, *_):
        count = first or 1
        row, column = {
            "A": (self.row - count, self.column),
            "B": (self.row + count, self.column),
            "C": (self.row, self.column + count),
            "D": (self.row, self.column - count),
            "G": (self.row, count - 1),
            "H": (count - 1, second - 1),
        }.get(command, (self.row, self.column))
        self.row, self.column = min(max(row, 0), _ROWS - 1), min(max(column, 0), _COLUMNS)
        if command in "JK":
            start = 0 if first else self.column
            self.cells[self.row][start:] = [" "] * (_COLUMNS - start)
        if command == "J":
            for row in range(0 if first else self.row + 1, _ROWS):
                self.cells[row] = [" "] * _COLUMNS
