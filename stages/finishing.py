"""The end of a session that never said so."""

from imprint import times
from imprint.ports import Store
from imprint.records import Record
from imprint.stages.actions import close_actions
from imprint.stages.changes import Changes
from imprint.stages.sessions import finished


def finishing(store: Store, session_ids: list[str]) -> list[Record]:
    changes, sessions = Changes(store), [store.sessions[session_id] for session_id in session_ids]
    for session in sessions:
        close_actions(changes, session.id, times.now(), "prompt", "permission")
    return [*map(finished, sessions), *changes.records()]
