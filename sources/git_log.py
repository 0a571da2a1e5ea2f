"""A repository's commits as events, from where the last import stopped."""

import re
from collections.abc import Generator, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import IO

from imprint.code.git import git_output, run_git, start_git
from imprint.core.errors import ImprintError
from imprint.core.events import Event
from imprint.core.records import Cursor, storable
from imprint.core.times import now

_SECONDS = 120
_PORTION = 96
_MOST_FILES = 100
_TRAILER = re.compile(r"(?i)\n[\w-]{1,40}-by: [^\n]*")  # it names a person, and says nothing of the change


class CommitReader:
    """Reads the history of HEAD, without merges. Authors are left out."""

    def __init__(self, root: str, cursors: Mapping[str, Cursor]) -> None:
        found = run_git(root, "rev-parse", "--show-toplevel", seconds=_SECONDS)
        if found is None:
            raise ImprintError("`git` is not installed; install it to import commits")
        if found[0]:
            raise ImprintError(f"{storable(root)} is not a git repository that git will read; check the path")
        self.root = found[1].rstrip("\n")
        head = self._ask("rev-parse", "--verify", "--quiet", "HEAD")
        self.cursor = Cursor(id=f"git:{self.root}", head=head)
        done = cursors[self.cursor.id].head if self.cursor.id in cursors else ""
        self._range = ["--no-merges", "--ignore-missing", head, *([f"^{done}"] if done else []), "--"]
        self.count = int(self._ask("rev-list", "--count", *self._range) or 0) if head else 0
        self._previous = self._time_given(done if self.count else "")

    def portions(self) -> Generator[list[Event], None, None]:
        if not self.count:
            return
        shape = [
            "--reverse",
            "--no-renames",
            "--name-only",
            "-z",
            "--encoding=UTF-8",
            "--format=%x00%x00%H %ct%n%B",
        ]
        events: list[Event] = []
        with start_git(self.root, "log", *shape, *self._range) as process:
            try:
                for commit in _commits(process.stdout):
                    events.append(self._event(*commit))
                    if len(events) == _PORTION:
                        yield events
                        events = []
                if process.wait():
                    raise ImprintError(f"`git log` failed in {self.root}; run it there to see why")
            finally:
                process.kill()
        yield events

    def _event(self, header: str, files: list[str]) -> Event:
        first, _, message = header.partition("\n")
        commit, stamp = first.split()
        time = datetime.fromtimestamp(min(int(stamp), now().timestamp()), UTC)
        text = _TRAILER.sub("", message).strip() or "(no message)"
        # A rebase gives many commits one second, and their order must survive.
        if self._previous.replace(microsecond=0) == time:
            time = self._previous + timedelta(microseconds=1)
        self._previous = time
        return Event(
            kind="commit",
            source="git",
            time=time,
            position=commit,
            cwd=self.root,
            text=text,
            files=tuple(files),
        )

    def _time_given(self, last: str) -> datetime:
        """To the last commit of an earlier import, which the next may share a second with."""
        stamps = self._ask("log", "--no-merges", "-1000", "--format=%ct", last, "--").split() if last else []
        if not stamps or not stamps[0].isdigit():
            return datetime.min.replace(tzinfo=UTC)
        second = datetime.fromtimestamp(min(int(stamps[0]), now().timestamp()), UTC)
        return second + timedelta(microseconds=stamps.count(stamps[0]) - 1)

    def _ask(self, *arguments: str) -> str:
        return git_output(self.root, *arguments, seconds=_SECONDS).strip()


def _commits(output: IO[bytes] | None) -> Iterator[tuple[str, list[str]]]:
    """Fields end in NUL, which no message or name can hold. Empty ones come before each commit."""
    header, files, expects_header, rest = "", list[str](), True, b""
    while output and (block := output.read(1 << 16)):
        *fields, rest = (rest + block).split(b"\0")
        for field in fields:
            if not field:
                expects_header = True
            elif expects_header:
                if header:
                    yield header, files
                header, files, expects_header = field.decode(errors="replace"), [], False
            elif len(files) < _MOST_FILES:
                files.append(field.decode(errors="backslashreplace").lstrip("\n"))
    if header:
        yield header, files
