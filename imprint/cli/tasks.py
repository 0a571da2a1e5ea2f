"""`imprint task`."""

import sys
from typing import Annotated, Literal

from cyclopts import App, Parameter

from imprint import api
from imprint.api.as_text import local_time
from imprint.cli.options import AllProjects, Json, More, Project, Repeated, Text
from imprint.cli.output import call, emit, joined, run, service, undo_hint
from imprint.core.records import short_session

task = App(name="task", help="Keep track of work that outlives a session, and see what the agents are at.")
TaskId = Annotated[
    str, Parameter(help="A task's id. Default: your claim, or the task that is furthest along.")
]
OneTaskId = Annotated[str, Parameter(help="A task's id, or its start.")]
Claimant = Annotated[str, Parameter(help="The session or the name that you act as. Default: user.")]


@task.default
@task.command(name="list")
def list_tasks(
    *,
    status: api.TaskStatus | None = None,
    workstream: str = "",
    project: Project = "",
    all_projects: AllProjects = False,
    json: Json = False,
) -> None:
    """List the open tasks.

    Parameters
    ----------
    status
        Those with this status, instead.
    workstream
        Only this workstream's.
    """
    found = call("tasks", api.Tasks, **locals())
    emit(found, json, list(map(_task_words, found.tasks)) or "No tasks.")


@task.command
def add(
    title: Text,
    /,
    *more: More,
    description: str = "",
    goal: str = "",
    priority: api.Priority = "medium",
    workstream: str = "",
    acceptance: Repeated = None,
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
    goal
        What it is for.
    priority
        Tasks are listed by it.
    workstream
        Any name, which groups tasks.
    acceptance
        A criterion for being done.
    """
    title = joined(title, more)
    del more  # the others are the request's fields
    run("add_task", api.Task, _task_words, **locals())


@task.command
def update(
    id: str,
    /,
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
    json: Json = False,
) -> None:
    """Change a task. A note, an acceptance criterion, a question and a risk are appended.

    Parameters
    ----------
    id
        The task's id, or its start.
    status
        Its new status.
    title
        Its new title.
    priority
        Its new priority.
    workstream
        Its new workstream.
    goal
        Its new goal.
    note
        A note.
    acceptance
        A criterion for being done.
    question
        An open question.
    risk
        A risk.
    """
    run("update_task", api.Task, _task_words, **locals())


@task.command
def done(id: OneTaskId, /, *, note: str = "", json: Json = False) -> None:
    """End a task as done.

    Parameters
    ----------
    note
        How it ended.
    """
    run("update_task", api.Task, _task_words, status="done", **locals())
    undo_hint(f"task reopen {id}", json)


@task.command
def cancel(id: OneTaskId, /, *, note: str = "", json: Json = False) -> None:
    """End a task that will not be done.

    Parameters
    ----------
    note
        Why.
    """
    run("update_task", api.Task, _task_words, status="cancelled", **locals())
    undo_hint(f"task reopen {id}", json)


@task.command
def reopen(id: OneTaskId, /, *, json: Json = False) -> None:
    """Make a task that is done or cancelled one to do again."""
    run("update_task", api.Task, _task_words, status="todo", **locals())


@task.command
def start(
    id: TaskId = "",
    /,
    *,
    session: Claimant = "",
    force: bool = False,
    project: Project = "",
    json: Json = False,
) -> None:
    """Claim a task and put it in progress.

    A claim ends with a handoff, with the task or with its session. Starting a task that another live session
    holds fails and raises a conflict.

    Parameters
    ----------
    force
        Take it from whoever has it.
    """
    run("start_task", api.Task, _task_words, **locals())


@task.command
def checkpoint(
    id: TaskId = "",
    /,
    *,
    summary: Text,
    next: str = "",
    deferred: Repeated = None,
    discarded: Repeated = None,
    session: Claimant = "",
    project: Project = "",
    json: Json = False,
) -> None:
    """Record how far a task is, what comes next, and what was put off or thrown away.

    Parameters
    ----------
    summary
        How far it is.
    next
        The next step.
    deferred
        Something that was put off.
    discarded
        Something that was thrown away.
    """
    run("checkpoint", api.Task, _task_words, **locals())


@task.command
def handoff(
    id: TaskId = "",
    /,
    *,
    summary: Text,
    next: Text,
    to: str = "",
    confidence: Literal["low", "medium", "high"] | None = None,
    done: Repeated = None,
    remaining: Repeated = None,
    warnings: Annotated[Repeated, Parameter("--warning")] = None,
    questions: Annotated[Repeated, Parameter("--question")] = None,
    session: Claimant = "",
    project: Project = "",
    json: Json = False,
) -> None:
    """Give a task up, with a summary and the next step, which the next session is told.

    Parameters
    ----------
    summary
        How far it is.
    next
        The next step.
    to
        Who should go on with it.
    confidence
        How sure you are of the work so far.
    done
        Something that is finished.
    remaining
        Something that is left.
    warnings
        Something to beware of.
    questions
        An open question.
    """
    run("handoff", api.Task, _task_words, **locals())


@task.command
def resume(id: TaskId = "", /, *, session: Claimant = "", project: Project = "", json: Json = False) -> None:
    """Print a task with its last handoff and checkpoint. It claims nothing."""
    run("resume_task", api.Resumed, lambda found: found.text, **locals())


@task.command
def workstreams(*, project: Project = "", json: Json = False) -> None:
    """List the workstreams, with their numbers of tasks."""
    found = call("workstreams", api.Workstreams, project=project)
    lines = [
        f"{stream.name}: " + ", ".join(f"{count} {status}" for status, count in stream.tasks.items())
        for stream in found.workstreams
    ]
    emit(found, json, lines or "No task has a workstream.")


@task.command
def actions(
    *,
    status: api.ActionStatus | None = None,
    session: str = "",
    limit: int = 50,
    follow: bool = False,
    project: Project = "",
    all_projects: AllProjects = False,
    json: Json = False,
) -> None:
    """List what the agents are at, wait for and have done.

    A prompt is in_progress, then done or abandoned. A permission request is pending, then done, refused or
    unanswered. An item of the agent's own list that is open at the session's end is left_over. not_done lists
    all four kinds of loose end.

    Parameters
    ----------
    status
        Only this status.
    session
        Only this session's.
    limit
        How many of the latest.
    follow
        Go on printing each change; with --json, a document a line.
    """
    printed: set[api.Action] = set()
    for _ in service().events("/imprint/actions/stream") if follow else ["once"]:
        found = call(
            "actions",
            api.Actions,
            status=status,
            session=session,
            limit=limit,
            project=project,
            all_projects=all_projects,
        )
        new = api.Actions([action for action in found.actions if action not in printed])
        emit(new, json, list(map(action_line, reversed(new.actions))) or ("" if follow else "No actions."))
        printed = set(found.actions)
        sys.stdout.flush()


def action_line(action: api.Action) -> str:
    return (
        f"{local_time(action.updated)}  {short_session(action.session)}  {action.status:<11}  {action.title}"
    )


def _task_words(found: api.Task) -> str:
    marks = [
        found.status,
        found.priority,
        found.workstream,
        found.claimed_by and f"claimed by {found.claimed_by}",
    ]
    details = (found.description, *found.notes, found.next_step and f"Next: {found.next_step}")
    heading = f"{found.id}  [{', '.join(filter(None, marks))}] {found.title}"
    return "\n    ".join([heading, *filter(None, details)])
