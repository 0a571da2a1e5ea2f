"""A session's watermark, and which of its entries a model may read."""

from datetime import datetime, timedelta
from typing import Any

from msgspec.structs import replace

from imprint.core.ports import Store
from imprint.core.records import Session, Watermark

_RECENT = timedelta(hours=24)


def watermark(store: Store, session: str) -> Watermark:
    return store.watermarks.get(session) or Watermark(id=session)


def moved_mark(store: Store, session: str, **fields: Any) -> list[Watermark]:
    """The record to write, if these fields change it."""
    known = watermark(store, session)
    return [moved] if (moved := replace(known, **fields)) != known else []


def open_since(store: Store, session: Session, now: datetime) -> datetime | None:
    """Choosing a model opens the last day of live sessions to it. All else is history."""
    if (known := store.watermarks.get(session.id)) and known.since:
        return known.since
    if session.live_since and session.last_seen > now - _RECENT:
        return max(session.live_since, now - _RECENT)
    return None
