"""`Memory.tasks` and `Memory.sessions`."""

import builtins
from collections.abc import Iterator, Sequence

from imprint import api
from imprint.client.memory.part import Part, PathLike, in_project


class Tasks(Part):
    """Where `id` may be left out, it is the session's claim, or else the task that is furthest along."""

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
        fields = {"title": title, "description": description, "goal": goal, "priority": priority}
        return self._call(
            "add_task",
            api.Task,
            workstream=workstream,
            acceptance=acceptance,
            **fields,
            **in_project(project),
        )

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
        replaced = {
            "status": status,
            "title": title,
            "priority": priority,
            "workstream": workstream,
            "goal": goal,
        }
        appended = {"note": note, "acceptance": acceptance, "question": question, "risk": risk}
        return self._call("update_task", api.Task, id=id, **replaced, **appended)

    def list(
        self,
        *,
        status: api.TaskStatus | None = None,
        workstream: str = "",
        project: PathLike | None = None,
        all_projects: bool = False,
    ) -> builtins.list[api.Task]:
        """The open tasks, or those with one status."""
        return self._call(
            "tasks", api.Tasks, status=status, workstream=workstream, **in_project(project, all_projects)
        ).tasks

    def workstreams(self, project: PathLike | None = None) -> builtins.list[api.Workstream]:
        """The workstreams, with their numbers of tasks."""
        return self._call("workstreams", api.Workstreams, **in_project(project)).workstreams

    def start(
        self, id: str = "", *, session: str = "", force: bool = False, project: PathLike | None = None
    ) -> api.Task:
        """Claim it. If another live session has, this records a conflict and raises."""
        return self._call("start_task", api.Task, id=id, session=session, force=force, **in_project(project))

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
        said = {"summary": summary, "next": next, "deferred": deferred, "discarded": discarded}
        return self._call("checkpoint", api.Task, id=id, session=session, **said, **in_project(project))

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
        said = {"summary": summary, "next": next, "to": to, "confidence": confidence, **in_project(project)}
        lists = {"done": done, "remaining": remaining, "warnings": warnings, "questions": questions}
        return self._call("handoff", api.Task, id=id, session=session, **said, **lists)

    def resume(self, id: str = "", *, session: str = "", project: PathLike | None = None) -> api.Resumed:
        """All that is known about it. It claims nothing."""
        return self._call("resume_task", api.Resumed, id=id, session=session, **in_project(project))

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
        scope = in_project(project, all_projects)
        return self._call(
            "actions", api.Actions, status=status, session=session, limit=limit, **scope
        ).actions

    def changes(self) -> Iterator[str]:
        """Yields "hello", then "change" whenever a task or an action changes, until the service stops."""
        return self._client.events("/imprint/actions/stream")


class Sessions(Part):
    def list(
        self, *, state: str = "", limit: int = 20, project: PathLike | None = None, all_projects: bool = False
    ) -> builtins.list[api.Session]:
        """Sessions, the latest first."""
        return self._call(
            "sessions", api.Sessions, state=state, limit=limit, **in_project(project, all_projects)
        ).sessions

    def activity(
        self, id: str = "", *, limit: int = 10, project: PathLike | None = None
    ) -> builtins.list[api.SessionActivity]:
        """Of one session, or of every live one."""
        return self._call(
            "session_activity", api.Activity, id=id, limit=limit, **in_project(project)
        ).sessions

    def reap(self, idle_minutes: float | None = None) -> builtins.list[api.Session]:
        """Finish the live sessions that have been quiet, in every project."""
        return self._call("reap_sessions", api.Sessions, idle_minutes=idle_minutes).sessions
