"""Actions: what each live session is at, from its prompts, its permission requests and its own task list."""

from msgspec.structs import replace

from imprint.core.events import Event, Seen, Todo, ToolCall
from imprint.core.ports import Store
from imprint.core.records import Action, Entry, digest
from imprint.history.changes import Changes
from imprint.language import prose
from imprint.language.requests import asks_for_nothing

_TITLE_LENGTH = 80
_STATUSES = {"in_progress": "in_progress", "completed": "done", "deleted": "dropped", "pending": "pending"}
_OPEN = ("pending", "in_progress")
# What becomes of the open prompt and permission request. A call that was allowed has run by then.
_ANSWERED = {"prompt": "done", "permission": "refused"}
_BROKEN_OFF = {"prompt": "abandoned", "permission": "refused"}
_LEFT = {"prompt": "abandoned", "permission": "unanswered"}


def note_event(changes: Changes, seen: Seen, entry: Entry | None, *, new: bool) -> None:
    """`new` says whether the entry is."""
    event, project = seen.event, seen.project.id
    if event.kind == "prompt" and new and entry:
        _close(changes, event, _BROKEN_OFF, spared_turn=event.turn)  # words may join a turn under way
        if entry.kind == "prompt" and not asks_for_nothing(entry.own_text):
            _open(changes, event, project, "prompt", entry.id, entry.own_text, "in_progress")
    elif event.kind == "permission":
        title = _request_title(event.text, seen.root)
        _open(changes, event, project, "permission", event.time.isoformat(), title, "pending")
    elif event.final:
        _close(changes, event, _ANSWERED)
    elif event.kind == "interrupt":
        _close(changes, event, _BROKEN_OFF)
    elif event.kind == "session_start" and event.text == "resume":
        _close(changes, event, _LEFT)
    elif event.call and event.call.outcome != "unfinished":
        _answer(changes, seen, event.call, new)
    # A list's call is reported before it runs, and again by the transcript.
    if event.todos and (not event.call or (event.kind == "tool" and new)):
        _follow_list(changes, event, project)


def status_of(store: Store, action: Action) -> str:
    """What is open in a session that has ended or gone quiet is open again if the session goes on."""
    session = store.sessions.get(action.session)
    if action.status not in _OPEN or not session or session.state == "active":
        return action.status
    return "left_over" if action.kind == "todo" else _LEFT.get(action.kind, action.status)


def _close(changes: Changes, event: Event, outcomes: dict[str, str], spared_turn: str = "") -> None:
    for action in _open_actions(changes, event.session):
        is_over = action.created <= event.time and not (spared_turn and action.turn == spared_turn)
        if is_over and action.kind in outcomes and action.namespace == event.namespace:
            _set(changes, replace(action, status=outcomes[action.kind], updated=event.time))


def _answer(changes: Changes, seen: Seen, call: ToolCall, new: bool) -> None:
    """No hook gives the user's answer, and a request has no id. The result of the same call shows it."""
    event = seen.event
    is_refused = call.outcome == "refused" and event.source != "hook"  # a hook's had begun to run
    if not (new or is_refused or event.source == "hook"):
        return
    for action in _open_actions(changes, event.session):
        if action.kind == "permission" and action.title == _request_title(
            call.in_brief(event.files), seen.root
        ):
            status = "refused" if is_refused else "done"
            _set(changes, replace(action, status=status, updated=max(event.time, action.created)))
            return


def _request_title(asked: str, root: str) -> str:
    return prose.shorten(f"Allow {asked.replace(f'{root}/', '') if root else asked}", _TITLE_LENGTH)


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
            turn=event.turn,
            namespace=event.namespace,
        )
        _set(changes, action)


def _set(changes: Changes, action: Action) -> None:
    changes.keep(action)
    waiting = [known for known in changes.waiting(_trail(action.session)) if known != action.id]
    if action.status in _OPEN:
        waiting.append(action.id)
    changes.set_waiting(_trail(action.session), waiting)


def _open_actions(changes: Changes, session: str) -> list[Action]:
    return list(filter(None, map(changes.action, changes.waiting(_trail(session)))))


def _trail(session: str) -> str:
    return digest("actions", session)


def _action_id(event: Event, kind: str, key: str) -> str:
    return digest("action", event.session, kind, key)
