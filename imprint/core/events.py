"""What travels through the flow before it becomes records."""

from dataclasses import dataclass
from datetime import datetime

from msgspec import Struct, field

from imprint.core.records import Entry, Project

# Events of these kinds are journalled as Activity. `touch` only shows that the session is alive.
ACTIVITY_KINDS = frozenset(
    {
        "session_start",
        "session_end",
        "compaction",
        "notification",
        "permission",
        "subagent_start",
        "subagent_stop",
        "interrupt",
    }
)
# Two noncharacters, which stand where a text was cut before it was scrubbed.
CUT = "\ufdd0\ufdef"
LEFT_OUT = "[the middle of a very long text is left out]"  # what the scrubber makes of them


class ToolCall(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A call to any agent's tool, in one shape."""

    name: str
    action: str  # command, edit, read, search, plan or tool
    subject: str = ""  # the command line, pattern or address
    purpose: str = ""  # the agent's own description
    detail: str = ""  # the change, or the remaining arguments
    within: str = ""  # the file or folder of a search, for consent
    output: str = ""
    outcome: str = "unfinished"
    exit_code: int | None = None

    def in_brief(self, files: tuple[str, ...]) -> str:
        return f"{self.name} {self.subject or ' '.join(files)}".strip()


class Note(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What the author of a deliberate save chose."""

    kind: str = ""
    title: str = ""
    key: str = ""
    topic: str = ""
    concepts: tuple[str, ...] = ()
    strength: int | None = None
    pinned: bool = False
    paths: tuple[str, ...] = ()
    tool: str = ""  # of another tool's observation, as is the category
    category: str = ""


class Todo(Struct, frozen=True):
    """An item of an agent's own task list. A report may lack the title or the status."""

    key: str
    title: str
    status: str


class Filing(Struct, frozen=True):
    """Where a chat or a note was judged to belong."""

    project: str
    topic: str
    confidence: float


@dataclass(init=False)
class Unscrubbed:
    """An event's words as its source has them. It declares no field, so it is encoded and shown as empty."""

    def __init__(self, text: str, subject: str, files: tuple[str, ...]) -> None:
        self.text, self.subject, self.files = text, subject, files


class Event(Struct, frozen=True, kw_only=True, omit_defaults=True):
    # prompt, pasted, reply, summary, task, commit, tool, note, instructions, rewind, touch, or an activity's
    kind: str
    source: str  # hook, transcript, git, save, export or file
    time: datetime
    position: str = ""  # the source's own id for it: a tool-use id, a record id or a turn
    agent: str = ""
    session: str = ""
    namespace: str = ""
    turn: str = ""
    cwd: str = ""
    project: str = ""  # a name or path that overrides `cwd`
    branch: str = ""
    remote: str = ""
    text: str = ""
    files: tuple[str, ...] = ()
    final: bool = False
    automated: bool = False  # no person sent it: a headless run, a schedule, or an agent that saves
    turns: tuple[str, ...] = ()  # of a rewind: the marks of the turns that it takes back
    since: datetime | None = None  # of a rewind that names no turns: it takes back all from then on
    call: ToolCall | None = None
    answered: datetime | None = None  # of a transcript's call: the time of its result
    note: Note | None = None
    todos: tuple[Todo, ...] = ()
    filing: Filing | None = None
    transcripts: tuple[str, ...] = ()
    route: str = ""  # of a hook: setup or plugin
    payload: str = ""  # of a hook: a digest of its name and ids, which is the same by either route
    imported: bool = False  # the user asked for it as history, however recent it is
    personal: bool = False  # of another tool's item: it is about the user, so no project's switch holds it
    rewritten: bool = False  # its transcript has changed in the part that was read before
    trial: bool = False  # part of a dry run, so it must leave no trace
    unscrubbed: Unscrubbed | None = None  # only to work out the id that an earlier release gave it

    @property
    def size(self) -> int:
        call = self.call
        return len(self.text) + (len(call.subject) + len(call.detail) + len(call.output) if call else 0)


class Facts(Struct, frozen=True, kw_only=True):
    files: tuple[str, ...] = ()
    symbols: tuple[str, ...] = ()
    concepts: tuple[str, ...] = ()
    urls: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()
    refs: tuple[str, ...] = ()


class Place(Struct, frozen=True):
    project: Project
    root: str  # the checkout that file names are relative to


class Seen(Struct, frozen=True, kw_only=True):
    """An event with what the stages have worked out about it so far."""

    event: Event
    project: Project
    root: str
    branch: str = ""
    facts: Facts = field(default_factory=Facts)
    withheld: bool = False  # the user does not want it captured
    entry: Entry | None = None
    parts: tuple[Entry, ...] = ()  # what else its message holds: pasted text, a wrapper, key learnings
    former: tuple[Entry, ...] = ()  # what format 1 made of it; for comparing, and never to be stored


class Receipt(Struct, frozen=True):
    """Proof that an event is in the journal, with the entry that stands for it."""

    seen: Seen
    entry: Entry | None
    new: bool


def is_unique(source_id: str) -> bool:
    """Whether an id is random enough to stand alone. Local models number their calls `call_1`, `call_2`."""
    return len(source_id) >= 20
