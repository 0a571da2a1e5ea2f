"""Tasks, the agents' actions, decisions and conflicts."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from imprint.api.entries import Entry, Label, Limit, Name, Offset, Path, Scope

TaskStatus = Literal["todo", "in_progress", "blocked", "handoff_ready", "done", "cancelled"]
ActionStatus = Literal[
    "pending", "in_progress", "done", "not_done", "refused", "unanswered", "abandoned", "left_over"
]
Priority = Literal["low", "medium", "high"]
Filled = Annotated[str, Meta(pattern=r"\S")]


class NewTask(Scope, frozen=True, kw_only=True):
    title: Name
    description: str = ""
    goal: str = ""
    priority: Priority = "medium"
    workstream: Label = ""
    acceptance: list[str] = []
    session: Label = ""


class UpdateTask(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A note, a criterion, a question and a risk are each appended, so that parallel sessions lose none."""

    id: str
    status: TaskStatus | None = None
    title: Name | None = None
    priority: Priority | None = None
    workstream: Label | None = None
    goal: str | None = None
    note: str = ""
    acceptance: str = ""
    question: str = ""
    risk: str = ""


class OneTask(Scope, frozen=True, kw_only=True):
    """Without an id: the session's claim, or else the first that is in progress, handed off, or open."""

    id: str = ""
    session: Label = ""


class StartTask(OneTask, frozen=True, kw_only=True):
    force: bool = False


class Checkpoint(OneTask, frozen=True, kw_only=True):
    summary: Filled
    next: str = ""
    deferred: list[str] = []
    discarded: list[str] = []


class Handoff(OneTask, frozen=True, kw_only=True):
    summary: Filled
    next: Filled
    to: Label = ""
    confidence: Literal["", "low", "medium", "high"] = ""
    done: list[str] = []
    remaining: list[str] = []
    warnings: list[str] = []
    questions: list[str] = []


class ListTasks(Scope, frozen=True, kw_only=True):
    status: TaskStatus | None = None  # without one, all that are open
    workstream: str = ""


class Task(Struct, frozen=True, kw_only=True):
    id: str
    project: str
    title: str
    description: str
    goal: str
    status: str
    priority: str
    workstream: str
    claimed_by: str
    next_step: str
    notes: list[str]
    acceptance: list[str]
    questions: list[str]
    risks: list[str]
    created: str
    updated: str


class Tasks(Struct, frozen=True):
    tasks: list[Task]


class Workstream(Struct, frozen=True):
    name: str
    tasks: dict[str, int]  # by status


class Workstreams(Struct, frozen=True):
    workstreams: list[Workstream]


class Conflict(Struct, frozen=True, kw_only=True):
    id: str
    project: str
    kind: str
    state: str
    sides: list[str]
    task: str
    summary: str
    resolution: str
    created: str


class Conflicts(Struct, frozen=True):
    conflicts: list[Conflict]


class Resumed(Struct, frozen=True, kw_only=True):
    task: Task
    handoff: Entry | None
    checkpoint: Entry | None
    conflicts: list[Conflict]
    text: str  # all of it, in words


class ListActions(Scope, frozen=True, kw_only=True):
    status: ActionStatus | None = None
    session: str = ""
    limit: Limit = 50
    offset: Offset = 0


class Action(Struct, frozen=True, kw_only=True):
    id: str
    project: str
    session: str
    kind: str
    title: str
    status: str
    created: str
    updated: str


class Actions(Struct, frozen=True):
    actions: list[Action]
    total: int = 0


class NewDecision(Scope, frozen=True, kw_only=True):
    decision: Filled
    title: str = ""
    rationale: str = ""
    files: list[Path] = []
    supersedes: str = ""
    session: Label = ""


class Listed(Scope, frozen=True, kw_only=True):
    all: bool = False  # closed ones too


class Decided(Entry, frozen=True, kw_only=True):
    conflicts: list[Conflict]


class RaiseConflict(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    first: str
    second: str
    summary: str = ""


class ResolveConflict(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """`keep` names the side that wins. Without it, both stand."""

    id: str
    keep: str = ""
    summary: str = ""
    escalate: bool = False  # instead: it stays open, and comes first
