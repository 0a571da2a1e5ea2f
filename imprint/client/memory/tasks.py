"""`Memory.tasks` and `Memory.sessions`."""

import builtins
from collections.abc import AsyncIterator, Iterator, Sequence
from typing import overload

from imprint import api
from imprint.client.memory.calls import Awaited, Blocking, Calls, Mode, PathLike, in_thread, method


class TaskCalls(Calls[Mode]):
    """Where `id` may be left out, it is the session's claim, or else the task that is furthest along."""

    @method
    def add(
        self,
        title: str,
        *,
        description: str = "",
        goal: str = "",
        priority: api.Priority = "medium",
        workstream: str = "",
        acceptance: Sequence[str] = (),
        project: PathLike | None = None,
    ) -> api.Task:
        """Declare a task."""
        return self._call("add_task", api.Task, **locals())

    @method
    def update(
        self,
        id: str,
        *,
        status: api.TaskStatus | None = None,
        title: str | None = None,
        priority: api.Priority | None = None,
        workstream: str | None = None,
        goal: str | None = None,
        note: str = "",
        acceptance: str = "",
        question: str = "",
        risk: str = "",
    ) -> api.Task:
        """Change a task. The last four are appended."""
        return self._call("update_task", api.Task, **locals())

    @method
    def list(
        self,
        *,
        status: api.TaskStatus | None = None,
        workstream: str = "",
        project: PathLike | None = None,
        all_projects: bool = False,
    ) -> builtins.list[api.Task]:
        """The open tasks, or those with one status."""
        return self._call("tasks", api.Tasks, **locals()).tasks

    @method
    def workstreams(self, project: PathLike | None = None) -> builtins.list[api.Workstream]:
        """The workstreams, with their numbers of tasks."""
        return self._call("workstreams", api.Workstreams, project=project).workstreams

    @method
    def start(
        self, id: str = "", *, session: str = "", force: bool = False, project: PathLike | None = None
    ) -> api.Task:
        """Claim it. If another live session has, this records a conflict and raises."""
        return self._call("start_task", api.Task, **locals())

    @method
    def checkpoint(
        self,
        summary: str,
        *,
        id: str = "",
        next: str = "",
        deferred: Sequence[str] = (),
        discarded: Sequence[str] = (),
        session: str = "",
        project: PathLike | None = None,
    ) -> api.Task:
        """Record how far it is, without giving it up."""
        return self._call("checkpoint", api.Task, **locals())

    @method
    def handoff(
        self,
        summary: str,
        next: str,
        *,
        id: str = "",
        to: str = "",
        confidence: str = "",
        done: Sequence[str] = (),
        remaining: Sequence[str] = (),
        warnings: Sequence[str] = (),
        questions: Sequence[str] = (),
        session: str = "",
        project: PathLike | None = None,
    ) -> api.Task:
        """Give it up, with what the next session needs to know."""
        return self._call("handoff", api.Task, **locals())

    @method
    def resume(self, id: str = "", *, session: str = "", project: PathLike | None = None) -> api.Resumed:
        """All that is known about it. It claims nothing."""
        return self._call("resume_task", api.Resumed, **locals())

    @method
    def actions(
        self,
        *,
        status: api.ActionStatus | None = None,
        session: str = "",
        limit: int = 50,
        project: PathLike | None = None,
        all_projects: bool = False,
    ) -> builtins.list[api.Action]:
        """What the agents are at, wait for and have done."""
        return self._call("actions", api.Actions, **locals()).actions

    @overload
    def changes(self: "TaskCalls[Blocking]") -> Iterator[str]: ...
    @overload
    def changes(self: "TaskCalls[Awaited]") -> AsyncIterator[str]: ...
    def changes(self) -> Iterator[str] | AsyncIterator[str]:
        """Yields "hello", then "change" whenever a task or an action changes, until the service stops."""
        events = self._client.events("/imprint/actions/stream")
        return _awaited(events) if self._mode is Awaited else events


class SessionCalls(Calls[Mode]):
    @method
    def list(
        self, *, state: str = "", limit: int = 20, project: PathLike | None = None, all_projects: bool = False
    ) -> builtins.list[api.Session]:
        """Sessions, the latest first."""
        return self._call("sessions", api.Sessions, **locals()).sessions

    @method
    def activity(
        self, id: str = "", *, limit: int = 10, project: PathLike | None = None
    ) -> builtins.list[api.SessionActivity]:
        """Of one session, or of every live one."""
        return self._call("session_activity", api.Activity, **locals()).sessions

    @method
    def reap(self, idle_minutes: float | None = None) -> builtins.list[api.Session]:
        """Finish the live sessions that have been quiet, in every project."""
        return self._call("reap_sessions", api.Sessions, idle_minutes=idle_minutes).sessions


async def _awaited(events: Iterator[str]) -> AsyncIterator[str]:
    while event := await in_thread(lambda: next(events, ""))():
        yield event
