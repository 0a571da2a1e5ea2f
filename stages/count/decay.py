"""Decay: weak, old, unpinned and unused memories go to the archive."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from imprint.core.filters import SHOWN_APART, Filter
from imprint.core.ports import Store, newest_time
from imprint.core.records import Action, Entry
from imprint.core.settings import Settings

_FOLLOW_UPS_KEPT = timedelta(days=14)


def fading(store: Store, settings: Settings, now: datetime) -> list[Entry]:
    """Age counts from each project's newest entry, so a holiday forgets nothing."""
    found: list[Entry] = []
    for project in list(store.projects) if settings.decay_min_strength else ():
        limit = newest_time(store, project, now) - timedelta(days=settings.decay_max_age_days)
        wanted = Filter(
            project=project, layer="refined", before=limit, max_strength=settings.decay_min_strength
        )
        found += (
            entry
            for entry in store.select(wanted, "oldest", store.count(wanted) + 100)
            if not entry.pinned
            and entry.kind not in SHOWN_APART
            and all(time < limit for time in (entry.last_used, entry.last_seen) if time)
        )
    return found


def lapsed_follow_ups(store: Store, now: datetime) -> list[Action]:
    return [
        replace(action, status="dropped", updated=now)
        for action in list(store.actions.values())
        if (action.kind, action.status) == ("follow_up", "pending")
        and newest_time(store, action.project, now) - action.updated > _FOLLOW_UPS_KEPT
    ]
