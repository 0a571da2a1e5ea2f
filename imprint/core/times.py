"""Times are aware UTC datetimes inside, and ISO 8601 outside."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

from imprint.core.errors import ImprintError

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_YEARS = range(2, 9999)  # those that can be shifted to any zone
_MICROSECOND = timedelta(microseconds=1)
_SKEW = timedelta(minutes=1)


_replayed: datetime | None = None


def now() -> datetime:
    return _replayed or real_now()


def real_now() -> datetime:
    return datetime.now(UTC)


def is_ahead(time: datetime) -> bool:
    """Whether the clock has been put back since it gave this time."""
    return time - now() > _SKEW


def set_clock(time: datetime | None) -> None:
    """For a replay, whose throw-away service must take the past for the present. None ends that."""
    global _replayed
    _replayed = time


def micros(time: datetime) -> int:
    return (time - _EPOCH) // _MICROSECOND


def from_micros(count: int) -> datetime:
    return _EPOCH + count * _MICROSECOND


def parse_time(text: str, field: str = "time") -> datetime:
    """Read an ISO 8601 time. One without a zone is local."""
    with suppress(ValueError, OverflowError, OSError):
        if (time := datetime.fromisoformat(text.strip()).astimezone(UTC)).year in _YEARS:
            return time
    raise ImprintError(
        f"{field} is not an ISO 8601 time: {text[:40]!r}; write it like 2026-01-05T10:00:00Z",
        field.rpartition(" ")[2],
    )


def optional_time(text: str | None, field: str) -> datetime | None:
    return parse_time(text, field) if text else None


def iso(time: datetime) -> str:
    return time.isoformat().replace("+00:00", "Z")


def age(time: datetime, at: datetime) -> str:
    seconds = (at - time).total_seconds()
    for unit, length in (("y", 365 * 86400), ("mo", 30 * 86400), ("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= length:
            return f"{int(seconds // length)}{unit}"
    return "now"


def ago(time: datetime, at: datetime) -> str:
    """In words, such as "3 days ago"."""
    seconds = (at - time).total_seconds()
    for unit, length in (
        ("year", 365 * 86400),
        ("month", 30 * 86400),
        ("day", 86400),
        ("hour", 3600),
        ("minute", 60),
    ):
        if count := int(max(seconds, 0) // length):
            return f"{count} {unit}{'s' if count > 1 else ''} ago"
    return "just now"
