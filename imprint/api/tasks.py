"""Declared tasks."""

from typing import Literal

from msgspec import Struct

from imprint.api.entries import Label, Name, Scope

TaskStatus = Literal["todo", "in_progress", "blocked", "handoff_ready", "done", "cancelled"]
Priority = Literal["low", "medium", "high"]


class NewTask(Scope, frozen=True, kw_only=True, forbid_unknown_fields=True):
    title: Name
    description: str = ""
    priority: Priority = "medium"
    session: Label = ""


class UpdateTask(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    id: str
    status: TaskStatus | None = None
    note: str = ""
    title: Name | None = None
    priority: Priority | None = None


class ListTasks(Scope, frozen=True, kw_only=True):
    status: TaskStatus | None = None  # without one, all that are open


class Task(Struct, frozen=True, kw_only=True):
    id: str
    project: str
    title: str
    description: str
    status: str
    priority: str
    notes: list[str]
    created: str
    updated: str


class Tasks(Struct, frozen=True):
    tasks: list[Task]
