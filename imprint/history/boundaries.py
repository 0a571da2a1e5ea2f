"""When a live session is next summed up without a model."""

from datetime import timedelta

from imprint.core import times
from imprint.core.ports import Store
from imprint.core.records import Session
from imprint.core.settings import Settings
from imprint.history.sessions import boundary_is_due
from imprint.history.watermarks import watermark


def at_a_boundary(store: Store, settings: Settings) -> list[Session]:
    """Those that have ended, gone idle or been compacted, or have worked for an interval."""

    def is_due(session: Session) -> bool:
        if not session.live_since:
            return False
        settled = watermark(store, session.id).settled
        minutes, last = settings.pipeline_interval_min, settled or session.live_since
        unseen = minutes and session.last_seen > last and times.now() - last >= timedelta(minutes=minutes)
        return bool(unseen) or boundary_is_due(session, settled)

    return list(filter(is_due, list(store.sessions.values())))
