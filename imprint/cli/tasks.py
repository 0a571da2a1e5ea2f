"""`imprint task`."""

from cyclopts import App

from imprint import api
from imprint.cli.output import AllProjects, Json, Project, Text, call, emit, here

task = App(name="task", help="Keep track of work that outlives a session.")


@task.command
def add(
    title: Text,
    /,
    *,
    description: str = "",
    priority: api.Priority = "medium",
    project: Project = "",
    json: Json = False,
) -> None:
    """Declare a task.

    Parameters
    ----------
    title
        What is to be done.
    description
        The details.
    priority
        Tasks are listed by it.
    """
    added = call(
        "add_task", api.Task, title=title, description=description, priority=priority, **here(project)
    )
    emit(added, json, _task_words)


@task.command
def update(id: str, /, *, status: api.TaskStatus | None = None, note: str = "", json: Json = False) -> None:
    """Move a task to another status, or add a note to it.

    Parameters
    ----------
    id
        The task's id, or its first eight characters.
    status
        Its new status.
    note
        What the next session should know.
    """
    emit(call("update_task", api.Task, id=id, status=status, note=note), json, _task_words)


@task.command(name="list")
def list_tasks(
    *,
    status: api.TaskStatus | None = None,
    project: Project = "",
    all_projects: AllProjects = False,
    json: Json = False,
) -> None:
    """List the open tasks.

    Parameters
    ----------
    status
        Those with this status, instead.
    """
    found = call("tasks", api.Tasks, status=status, **here(project, all_projects))
    emit(found, json, lambda _: "\n".join(map(_task_words, found.tasks)) or "No tasks.")


def _task_words(found: api.Task) -> str:
    details = (f"\n    {text}" for text in (found.description, *found.notes) if text)
    return f"{found.id}  [{found.status}, {found.priority}] {found.title}{''.join(details)}"
