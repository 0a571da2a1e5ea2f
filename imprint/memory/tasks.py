"""`Memory.tasks`."""

import builtins

from imprint import api
from imprint.memory.part import Part, PathLike, in_project


class Tasks(Part):
    def add(
        self,
        title: str,
        *,
        description: str = "",
        priority: api.Priority = "medium",
        project: PathLike | None = None,
    ) -> api.Task:
        fields = {"title": title, "description": description, "priority": priority}
        return self._call("add_task", api.Task, **fields, **in_project(project))

    def update(self, id: str, *, status: api.TaskStatus | None = None, note: str = "") -> api.Task:
        return self._call("update_task", api.Task, id=id, status=status, note=note)

    def list(
        self,
        *,
        status: api.TaskStatus | None = None,
        project: PathLike | None = None,
        all_projects: bool = False,
    ) -> builtins.list[api.Task]:
        """The open tasks, or those with one status."""
        return self._call("tasks", api.Tasks, status=status, **in_project(project, all_projects)).tasks
