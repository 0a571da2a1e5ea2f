"""What the journal keeps. These shapes are the stored format: add fields with defaults, and remove none."""

import re
from collections.abc import Mapping
from datetime import datetime
from hashlib import blake2b
from unicodedata import normalize

from msgspec import Struct

FORMAT_VERSION = 2
DERIVED = ("model", "derived")  # the sources of entries made from others, by a model or by rule
SURE = 1.0  # a float is left out of the journal only if it is the default's very object
REQUESTS = ("prompt", "pasted", "automated")  # what an agent is sent, by whose words it is
MESSAGES = (*REQUESTS, "reply")
SHORT_ID = 8  # this many of an id's first characters name it in injected context
ERASED = "[erased]"
is_id = re.compile(r"[0-9a-f]{16}").fullmatch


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


def words_mark(project: str, text: str) -> str:
    """Equal for a project's saved texts that differ only in case and white space."""
    return digest("words", project, " ".join(normalize("NFC", text).lower().split()))


def short_session(session: str) -> str:
    """A start that tells it from others. Codex's ids are UUIDs of version 7, which start with the time."""
    if len(session) <= 16:
        return session
    return session[:13] if session[13:15] == "-7" else session[:SHORT_ID]


def source_mark(entry_id: str) -> str:
    """Finds the entries that were derived from this one."""
    return f"from/{entry_id}"


def file_id(path: str) -> str:
    return digest("file", path)


def summary_id(session: str) -> str:
    return digest("session summary", session)


def losses_id(project: str) -> str:
    """Of the trail of rules whose loss nobody has been told of."""
    return digest("lost rules", project)


def new_rules_id(project: str) -> str:
    """Of the trail of rules that came to stand in a session, and that the user has not been shown."""
    return digest("new rules", project)


def reminder_id(project: str) -> str:
    """Of the trail that holds the time when the user was last reminded of the proposals."""
    return digest("proposals mentioned", project)


def commands_id(project: str) -> str:
    """Of the trail of runs that show how to build, test and lint, each as `entry id/its run's number`."""
    return digest("commands", project)


def wrong_commands_id(project: str) -> str:
    """Of the trail of commands that the user does not want told, each as its digest."""
    return digest("wrong commands", project)


def traps_id(project: str) -> str:
    """Of the trail of fixes whose errors keep coming back, each as `entry id/number of sessions`."""
    return digest("traps", project)


def turn_mark(turn: str) -> str:
    """Short, since a transcript's cursor holds many."""
    return digest(turn)[:6]


def checkout_mark(root: str) -> str:
    """For what no session places, so that it can follow its folder into another project."""
    return digest("checkout", root) if root else ""


def call_mark(within: str, call: str) -> str:
    """Finds the runs of a numbered call within a session or a turn."""
    return digest("numbered call", within, call)


def copy_id_of(entry_id: str, title: str, text: str) -> str:
    """Of the words that lost against a concurrent edit. Each machine makes that entry by itself."""
    return digest("concurrent", entry_id, title, text)


def profile_id(project: str) -> str:
    return digest("profile", project)


def key_mark(project: str, namespace: str, key: str) -> str:
    return digest("key", project, namespace, key)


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
    source: str  # hook, transcript, git, save, export or file; or one of DERIVED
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
    call: str = ""  # if the model numbers its calls: a digest of this one, the same at each of its runs
    seen: int = 1  # how often it was saved
    last_seen: datetime | None = None
    archived: str = ""  # forgotten, retracted, superseded, compacted, orphaned, decayed or demoted
    reason: str = ""  # on an old revision, "retracted" says that its session was forgotten
    archived_by: str = ""  # the session that superseded or compacted it
    sources: tuple[str, ...] = ()  # the entries that it was made from
    origin: str = ""  # a digest of the words that it was derived from, which an edit leaves as it is
    confidence: float = SURE  # that it is filed under the right project
    quoted: tuple[str, ...] = ()  # its sentences that became rules, or only echo them
    symptom: str = ""  # of a command that may have failed: the line that says why
    command_lines: int = 1  # of a command: how many lines of the text are the command
    folder: str = ""  # of a command: where it started, from the repository's root
    checkout: str = ""  # see `checkout_mark`
    commit: str = ""  # HEAD when it was written; "-" outside a repository, and empty if that is unknown
    anchors: tuple[str, ...] = ()  # its files, and `file#symbol`, that existed then
    category: str = ""  # of an observation or a memory: bug, decision and so on
    force: float = 0.0  # of an intuition, or of a proposal
    author: str = ""  # who wrote it, if it came from a shared store
    last_used: datetime | None = None  # when work last met it after it was injected
    rewound: bool = False  # of a message: the user took its turn back
    # Of a rule or a proposal that nobody saved: said, repeated, or remembered by the agent.
    # Of a fix: edit or command, whichever mended it.
    basis: str = ""
    sessions: int = 0  # of a rule or a proposal: in how many the user asked for it
    paths: tuple[str, ...] = ()  # of a rule: the `.gitignore` patterns to which it is limited
    raised: tuple[str, ...] = ()  # of a proposal: the prompts at which the agent was asked about it

    @property
    def own_text(self) -> str:
        """Without the sentences that live on as rules, and may since have been overturned."""
        text = self.text
        for sentence in self.quoted:
            text = text.replace(sentence, "")
        return text.strip() if self.quoted else text

    @property
    def is_latest(self) -> bool:
        """Whether no revision follows this one."""
        return self.valid_to is None or bool(self.archived)

    @property
    def identity(self) -> str:
        """The mark of what a project has once, such as a key. Unlike the id, it follows a move."""
        if self.key:
            return key_mark(self.project, self.namespace, self.key)
        if self.origin:
            return digest("origin", self.project, self.origin)
        return digest("hash", self.project, self.refs[0]) if self.source == "git" else ""

    @property
    def version(self) -> str:
        return f"{self.id}.{self.revision}"

    @property
    def row(self) -> int:
        """This revision's number in the views."""
        return row_of("Entry", self.version)

    def twin_mark(self, source: str) -> str:
        """The mark of a message with these words in this session that only `source` has reported."""
        kind = "prompt" if self.kind in REQUESTS else self.kind  # the two may differ on whose words they are
        return digest("twin", source, self.session, kind, text_digest(self.text))

    def call_marks(self) -> list[str]:
        return [call_mark(within, self.call) for within in (self.session, self.turn) if within and self.call]

    def marks(self) -> list[str]:
        """Every key under which this entry can be looked up."""
        marks = [self.id, self.id[:SHORT_ID], *self.call_marks()]
        if self.alias:
            marks.append(self.alias)
        elif self.kind in MESSAGES and self.source in ("hook", "transcript") and not self.sources:
            marks.append(self.twin_mark(self.source))
        if self.kind in MESSAGES and self.source == "import" and self.session and not self.archived:
            marks.append(self.twin_mark(self.source))
        if self.layer != "base":
            marks.append(words_mark(self.project, self.text))
        if identity := self.identity:
            marks.append(identity)
        if self.source in DERIVED or self.kind == "pasted":
            marks += map(source_mark, self.sources)
        return marks


class Sighting(Struct, frozen=True, gc=False):
    """A checkout as it was last seen, which shows a changed remote, and a folder that was made anew."""

    path: str
    origin: str  # its remote, or the folder that it was cloned from
    inode: int
    changed: int  # the latest change time among what it held, in nanoseconds


class Project(_Record, frozen=True, kw_only=True, tag="project"):
    id: str
    name: str
    paths: tuple[str, ...] = ()
    remotes: tuple[str, ...] = ()
    root_commits: tuple[str, ...] = ()
    sightings: tuple[Sighting, ...] = ()
    parting: tuple[
        str, ...
    ] = ()  # each is a project's id and a folder that has left it, but not its sessions yet
    merged_into: str = ""  # it is then empty, and only its name lives on


def heir(projects: Mapping[str, Project], project: str) -> str:
    """The project that holds this one's memory now, after any merges."""
    while (known := projects.get(project)) and known.merged_into:
        project = known.merged_into
    return project


class Pause(_Record, frozen=True, kw_only=True, tag="pause"):
    """Format 1 kept these in the journal. Only the migration to `switches.json` reads them."""

    id: str
    since: datetime
    until: datetime | None = None
    project: str = ""  # empty for all
    paths: tuple[str, ...] = ()  # after a merge, the folders that it was for


class Link(_Record, frozen=True, kw_only=True, tag="link"):
    """A relation between two entries, by their ids, or a fact about two named things."""

    id: str
    kind: str  # relation or fact
    subject: str
    predicate: str
    object: str
    project: str
    valid_from: datetime
    valid_to: datetime | None = None
    note: str = ""
    confidence: float = 1.0
    source: str = ""
    session: str = ""
    archived: str = ""  # removed, retracted with its session, or orphaned
    types: tuple[str, ...] = ()  # of the subject and the object, in a fact that a model found
    checkout: str = ""
    author: str = ""


class Task(_Record, frozen=True, kw_only=True, tag="task"):
    id: str
    project: str
    title: str
    status: str
    created: datetime
    updated: datetime
    description: str = ""
    priority: str = "medium"
    notes: tuple[str, ...] = ()
    session: str = ""
    goal: str = ""
    workstream: str = ""
    acceptance: tuple[str, ...] = ()
    questions: tuple[str, ...] = ()
    risks: tuple[str, ...] = ()
    claimed_by: str = ""  # a session, or a person's or a program's name
    next_step: str = ""
    handoff: str = ""  # the latest entry of each kind
    checkpoint: str = ""
    checkout: str = ""
    author: str = ""


class Action(_Record, frozen=True, kw_only=True, tag="action"):
    """What an agent is at, as its session shows it."""

    id: str
    project: str
    session: str
    kind: str  # prompt, permission, todo for an item of the agent's own list, or a model's follow_up
    title: str
    status: str  # pending, in_progress, done, refused, unanswered, abandoned, or dropped from the list
    created: datetime
    updated: datetime
    sources: tuple[str, ...] = ()  # the entries that its title comes from
    turn: str = ""
    namespace: str = ""


class Conflict(_Record, frozen=True, kw_only=True, tag="conflict"):
    id: str
    project: str
    kind: str  # rule, decision or state, between two entries; or ownership, between two claims on a task
    sides: tuple[str, ...]  # the earlier first
    summary: str
    created: datetime
    task: str = ""
    state: str = "detected"  # escalated, or resolved
    resolution: str = ""


class Trail(_Record, frozen=True, kw_only=True, tag="trail"):
    """Records that wait for a later event: failures for a pass, fixes for a reply, actions for their end.

    Rules that were lost wait for a session's start, as do a project's commands and traps.
    """

    id: str
    waiting: tuple[str, ...] = ()


class Session(_Record, frozen=True, kw_only=True, tag="session"):
    id: str
    agent: str
    project: str
    started: datetime
    last_seen: datetime
    state: str  # active, completed, or abandoned in mid-turn
    branch: str = ""
    compacted: datetime | None = None
    transcripts: tuple[str, ...] = ()  # named by its hooks, and followed until the session goes idle
    turn: str = ""
    changed: tuple[str, ...] = ()  # files edited in the open turn; its closing reply is about them
    working: bool = False  # a turn is open
    ruling: bool = False  # the turn's prompt only gave rules, so its reply only echoes them
    ended: bool = False  # it said so, and did not just go quiet
    live_since: datetime | None = None  # all that came before is imported history
    root: str = ""  # the checkout that it works in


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
    text: str = ""  # as it was told, with ERASED for each line that an erasure took
    pointed: tuple[str, ...] = ()  # the files of a task's briefing, or of the last session's line
    files: tuple[str, ...] = ()  # of those entries, as are the concepts; neither is written any more
    concepts: tuple[str, ...] = ()
    ahead_of: tuple[str, ...] = ()  # the files that the prompt or the tool call which brought it on had named


class Use(_Record, frozen=True, kw_only=True, tag="use"):
    """Whether later work met an injected line."""

    id: str
    time: datetime
    project: str
    session: str
    injection: str
    entry: str  # empty for the files of a task's briefing
    met: tuple[str, ...]  # files
    saved: int  # tokens, as an estimate, if it is used
    chance: float = SURE  # that the same work meets a line picked at random
    missed: bool = False

    @property
    def beyond_chance(self) -> float:
        return (not self.missed) - self.chance


class Call(_Record, frozen=True, kw_only=True, tag="call"):
    """A model call. It is written before it is sent, and again with its outcome."""

    id: str
    time: datetime
    project: str
    session: str
    stage: str
    provider: str
    model: str
    entries: tuple[str, ...] = ()  # with the outcome `ok`, this stage is done with them
    shared: tuple[str, ...] = ()  # what later stages are done with, as this call did their work too
    outcome: str = "sent"
    input_tokens: int = 0  # as the provider reported them
    output_tokens: int = 0
    unconfirmed: int = 0  # an estimate of what may have been spent and was never reported
    cost: float = 0.0  # in dollars

    @property
    def charged(self) -> int:
        """What counts against the ceilings."""
        return self.input_tokens + self.output_tokens + self.unconfirmed


class Watermark(_Record, frozen=True, kw_only=True, tag="watermark"):
    """How far a session has been refined. Its id is the session's; the ledger has the single entries."""

    id: str
    settled: datetime | None = None  # the session's `last_seen` at its last boundary
    since: datetime | None = None  # the model may read its entries from here on
    enriched: datetime | None = None  # its `last_seen` when the model last had nothing left to do
    set_aside: int = 0  # entries
    retried: datetime | None = None  # failures before this no longer count


class Cursor(_Record, frozen=True, kw_only=True, tag="cursor"):
    """How far a transcript has been read. Its id is the file's path.

    For commits the id is `git:` and the checkout's path, and `head` is the last commit read. For a note it
    is `file:` and the path.
    """

    id: str
    size: int = 0  # of the file when it was read to its end
    head: str = ""  # a digest of the first line, which tells a replaced file
    end: int = 0  # every event up to this byte is in the journal
    resume: int = 0  # parsing restarts here, before any call that still waits for its result
    context: dict[str, str] = {}  # what the parser knew at `resume`
    settled: bool = False  # the file was quiet, so its open calls were recorded as unfinished
    stamp: tuple[int, ...] = ()  # the file's inode, and the times of its last changes
    checksum: int | None = None  # of the lines up to `end`
    tail: int | None = None  # of the last few bytes before `end`
    unchecked: bool = False  # the file has changed since `checksum` was compared with it


class Erasure(_Record, frozen=True, kw_only=True, tag="erasure"):
    """A tombstone: what has one of these marks, and dates from `time` or before, is not stored again."""

    id: str
    time: datetime
    how: str  # erase, purge, reset or retention
    marks: tuple[str, ...]  # ids and digests, never words
    project: str = ""
    shared: tuple[str, ...] = ()  # the ids that other machines must erase too
    by: str = ""  # who asked for it


class Share(_Record, frozen=True, kw_only=True, tag="share"):
    """A project's tie to a shared store. Its id is the project's."""

    id: str
    uri: str  # empty once it is turned off
    table: str  # this machine's own; it ends in the writer's name
    home: int  # the journal folder's inode, by which a copied or restored store knows to take a new name
    base: bool = False  # captured entries leave too
    scanned: int = 0  # the last journal line whose changes were pushed
    pushed: int = 0  # the last row of its table
    pulled: dict[str, tuple[int, int]] = {}  # of each other table, the version and the last row

    @property
    def writer(self) -> str:
        return self.table.rpartition("-")[2]


class Stamp(_Record, frozen=True, kw_only=True, tag="stamp"):
    """The place in the shared history of the record with this id."""

    id: str
    project: str
    content: str  # a digest of the record as it was then, which shows a later change
    writer: str
    count: int  # one more than any in the clock that it was written on
    time: datetime
    clock: dict[str, int]  # of each writer, the highest count seen
    table: str = ""  # nothing needs pushing while this is the share's table


State = (
    Project | Session | Cursor | Pause | Link | Task | Conflict | Trail | Watermark | Erasure | Share | Stamp
)
LedgerLine = Call | Injection | Use
Record = Entry | Action | Activity | LedgerLine | State


class Line(Struct, frozen=True, gc=False):
    """One atomic change. A record replaces the one with its id (for an entry, its id and revision)."""

    v: int
    seq: int
    writer: str
    time: datetime
    put: tuple[Record, ...]
    origin: str = ""  # who asked for it; see `actor.py`


def record_key(record: Record) -> str:
    """The same for every revision and state of one record."""
    return f"{record.__struct_config__.tag}/{record.id}"
