"""The end of a session that never said so."""

from imprint.core import times
from imprint.core.ports import Store
from imprint.core.records import Record
from imprint.history.changes import Changes
from imprint.history.sessions import finished
from imprint.stages.merge.actions import close_actions


def finishing(store: Store, session_ids: list[str]) -> list[Record]:
    changes, sessions = Changes(store), [store.sessions[session_id] for session_id in session_ids]
    for session in sessions:
        close_actions(changes, session.id, times.now(), "prompt", "permission")
    return [*map(finished, sessions), *changes.records()]
