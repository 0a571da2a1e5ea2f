"""Actions: what each live session is at, from its prompts, its permission requests and its own task list."""

from datetime import datetime

from msgspec.structs import replace

from imprint.core.events import Event, Todo
from imprint.core.records import Action, Entry, digest
from imprint.history.changes import Changes
from imprint.language import prose
from imprint.language.requests import asks_for_nothing

_TITLE_LENGTH = 80
_STATUSES = {"in_progress": "in_progress", "completed": "done", "deleted": "dropped", "pending": "pending"}
_ENDS_A_TURN = ("session_end", "interrupt")


def note_event(changes: Changes, event: Event, project: str, entry: Entry | None, *, new: bool) -> None:
    """`new` says whether the entry is."""
    if event.kind == "prompt" and new and entry:
        close_actions(changes, event.session, event.time, "prompt", "permission")
        if entry.kind == "prompt" and not asks_for_nothing(entry.own_text):
            _open(changes, event, project, "prompt", entry.id, entry.own_text, "in_progress")
    elif event.kind == "permission":
        key = f"{event.turn}/{event.text}"
        _open(changes, event, project, "permission", key, f"Allow {event.text}", "pending")
    elif event.kind in _ENDS_A_TURN or (event.final and not event.namespace):
        close_actions(changes, event.session, event.time, "prompt", "permission")
    elif event.kind == "tool":
        close_actions(changes, event.session, event.time, "permission")
    # A list's call is reported before it runs, and again by the transcript.
    if event.todos and (not event.call or (event.kind == "tool" and new)):
        _follow_list(changes, event, project)


def close_actions(changes: Changes, session: str, time: datetime, *kinds: str) -> None:
    for action in _open_actions(changes, session):
        if action.kind in kinds and action.created <= time:
            _set(changes, replace(action, status="done", updated=time))


def drop_request(changes: Changes, prompt: Entry) -> None:
    for action in [*list(changes.store.actions.values()), *changes.actions()]:
        if prompt.id in action.sources and action.status != "dropped":
            _set(changes, replace(action, status="dropped"))


def _follow_list(changes: Changes, event: Event, project: str) -> None:
    listed = {_set_todo(changes, event, project, todo) for todo in event.todos}
    for action in _open_actions(changes, event.session) if event.call else ():  # each call has the whole list
        if action.kind == "todo" and action.id not in listed and not event.namespace:
            _set(changes, replace(action, status="dropped", updated=event.time))


def _set_todo(changes: Changes, event: Event, project: str, todo: Todo) -> str:
    key = todo.key or todo.title
    known = changes.action(_action_id(event, "todo", key))
    if title := todo.title or (known.title if known else ""):
        status = _STATUSES.get(todo.status, known.status if known else "pending")
        _open(changes, event, project, "todo", key, title, status)
    return _action_id(event, "todo", key)


def _open(changes: Changes, event: Event, project: str, kind: str, key: str, title: str, status: str) -> None:
    known, title = changes.action(_action_id(event, kind, key)), prose.shorten(title, _TITLE_LENGTH)
    if not known or (known.status, known.title) != (status, title):
        action = Action(
            id=_action_id(event, kind, key),
            project=project,
            session=event.session,
            kind=kind,
            title=title,
            status=status,
            created=known.created if known and kind == "todo" else event.time,
            updated=event.time,
            sources=(key,) if kind == "prompt" else (),
        )
        _set(changes, action)


def _set(changes: Changes, action: Action) -> None:
    changes.keep(action)
    waiting = [known for known in changes.waiting(_trail(action.session)) if known != action.id]
    if action.status in ("pending", "in_progress"):
        waiting.append(action.id)
    changes.set_waiting(_trail(action.session), waiting)


def _open_actions(changes: Changes, session: str) -> list[Action]:
    return list(filter(None, map(changes.action, changes.waiting(_trail(session)))))


def _trail(session: str) -> str:
    return digest("actions", session)


def _action_id(event: Event, kind: str, key: str) -> str:
    return digest("action", event.session, kind, key)
