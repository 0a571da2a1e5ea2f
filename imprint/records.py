"""What the journal keeps. These shapes are the stored format: add fields with defaults, and remove none."""

from datetime import datetime
from hashlib import blake2b

from msgspec import Struct

FORMAT_VERSION = 1
SHORT_ID = 8  # this many of an id's first characters name it in injected context


def digest(*parts: str) -> str:
    return blake2b("\x1f".join(parts).encode(errors="replace"), digest_size=8).hexdigest()


def row_of(record_type: str, key: str) -> int:
    return int(digest(record_type, key), 16) >> 1


def text_digest(text: str) -> str:
    """Equal for texts that differ only in white space, as a hook's and a transcript's copies may."""
    return blake2b(text.encode(errors="replace").translate(None, b" \t\r\n"), digest_size=8).hexdigest()


def storable(path: str) -> str:
    """A file name that is not UTF-8, spelt so that JSON can hold it."""
    return path if path.isascii() else path.encode(errors="surrogateescape").decode(errors="backslashreplace")


class _Record(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    pass


class Entry(_Record, frozen=True, kw_only=True, tag="entry"):
    id: str
    kind: str
    title: str
    text: str
    project: str
    valid_from: datetime
    strength: int
    source: str  # hook, transcript, git or save
    layer: str = "base"
    valid_to: datetime | None = None
    revision: int = 1
    pinned: bool = False
    key: str = ""
    topic: str = ""
    agent: str = ""
    session: str = ""
    namespace: str = ""  # the subagent, if one did this
    turn: str = ""
    branch: str = ""
    final: bool = False  # the reply that closed a turn
    tool: str = ""
    outcome: str = ""  # of a tool call: ok, failed, refused, unknown or unfinished
    exit_code: int | None = None
    files: tuple[str, ...] = ()
    concepts: tuple[str, ...] = ()
    symbols: tuple[str, ...] = ()
    urls: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()
    refs: tuple[str, ...] = ()
    alias: str = ""  # the id that the other source (hook or transcript) gave the same message

    @property
    def version(self) -> str:
        return f"{self.id}.{self.revision}"

    @property
    def row(self) -> int:
        """This revision's number in the views."""
        return row_of("Entry", self.version)

    def twin_mark(self, source: str) -> str:
        """The mark of a message with these words in this session that only `source` has reported."""
        return digest("twin", source, self.session, self.kind, text_digest(self.text))

    def marks(self) -> list[str]:
        """Every key under which this entry can be looked up."""
        marks = [self.id, self.id[:SHORT_ID]]
        if self.alias:
            marks.append(self.alias)
        elif self.kind in ("prompt", "reply") and self.source != "save":
            marks.append(self.twin_mark(self.source))
        return marks


class Project(_Record, frozen=True, kw_only=True, tag="project"):
    id: str
    name: str
    paths: tuple[str, ...] = ()
    remotes: tuple[str, ...] = ()
    root_commits: tuple[str, ...] = ()


class Session(_Record, frozen=True, kw_only=True, tag="session"):
    id: str
    agent: str
    project: str
    started: datetime
    last_seen: datetime
    state: str  # active or completed
    branch: str = ""
    compacted: datetime | None = None
    transcripts: tuple[str, ...] = ()  # named by its hooks, and followed until the session goes idle
    turn: str = ""
    changed: tuple[str, ...] = ()  # files edited in the open turn; its closing reply is about them


class Activity(_Record, frozen=True, kw_only=True, tag="activity"):
    """Something that happened in a session and is no memory: a start, a permission request, a compaction."""

    id: str
    kind: str
    time: datetime
    session: str
    project: str
    detail: str = ""


class Injection(_Record, frozen=True, kw_only=True, tag="injection"):
    """Context that an agent was given."""

    id: str
    time: datetime
    project: str
    trigger: str  # the hook's name, or the route's
    tokens: int
    entries: tuple[str, ...]
    session: str = ""
    namespace: str = ""
    files: tuple[str, ...] = ()  # of those entries, as are the concepts
    concepts: tuple[str, ...] = ()


class Cursor(_Record, frozen=True, kw_only=True, tag="cursor"):
    """How far a transcript has been read. Its id is the file's path.

    For commits the id is `git:` and the checkout's path, and `head` is the last commit read.
    """

    id: str
    size: int = 0  # of the file when it was read to its end
    head: str = ""  # a digest of the first line, which tells a replaced file
    end: int = 0  # every event up to this byte is in the journal
    resume: int = 0  # parsing restarts here, before any call that still waits for its result
    context: dict[str, str] = {}  # what the parser knew at `resume`
    settled: bool = False  # the file was quiet, so its open calls were recorded as unfinished


State = Project | Session | Cursor
Record = Entry | Project | Session | Activity | Injection | Cursor


class Line(Struct, frozen=True, gc=False):
    """One atomic change. A record replaces the one with its id (for an entry, its id and revision)."""

    v: int
    seq: int
    writer: str
    time: datetime
    put: tuple[Record, ...]
