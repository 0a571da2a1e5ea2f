"""The period that a query names: "on 7 May 2023", "in June", "2026-01-05", "yesterday", "three weeks ago"."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from imprint.errors import ImprintError
from imprint.language.clauses import stems
from imprint.times import parse_time

Period = tuple[datetime, datetime]

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:3]: number for number, name in enumerate(_MONTH_NAMES.split(), 1)}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_NUMBERS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6}
_UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
_MONTH = rf"({_MONTH_NAMES.replace(' ', '|')}|sept|{'|'.join(_MONTHS)})\b\.?"
_DAY, _YEAR = r"(\d{1,2})(?:st|nd|rd|th)?\b", r"((?:19|20)\d\d)\b"
_ISO = re.compile(rf"\b{_YEAR}-(\d\d)(?:-(\d\d))?\b")
_NAMED = re.compile(
    rf"(\b(?:in|on|during|since|after|before|until|of|last) )?"
    rf"(?:\b{_DAY} (?:of )?)?\b{_MONTH}(?: {_DAY})?(?:,? ?{_YEAR})?"
)
_AGO = re.compile(
    rf"\b(?:(\d{{1,3}}|{'|'.join(_NUMBERS)}) (day|week|month|year)s? ago|(last|this) (week|month|year))\b"
)
_UP_TO_NOW = re.compile(
    rf"\b(?:last|past) (\d{{1,3}}|{'|'.join(_NUMBERS)}) (day|week|month)s?\b"
    r"|\b(?:the last|past) ()(week|month)\b|\b(?:recently|lately)\W*$"
)
_NEAR_DAY = re.compile(rf"\b(today|yesterday)\b|\b(?:on|last) ({'|'.join(_WEEKDAYS)})\b")
_OPEN_ENDED = re.compile(
    rf"\b(since|after|before|until) (?:{_YEAR}|{_MONTH}|yesterday|last (?:week|month|year))"
)
_UNIT_HOURS = {"h": 1, "d": 24, "w": 7 * 24}
_SPAN = re.compile(r"(\d{1,4}) ?([hdw])(?:ours?|ays?|eeks?)?")
_OF_A_PERIOD = frozenset(
    stems(
        f"{_MONTH_NAMES} {' '.join([*_MONTHS, *_WEEKDAYS, *_NUMBERS, *_UNIT_DAYS])} today yesterday "
        "last past ago since during before after until done doing work happen change get got up accomplish "
        "recently lately been progress recap summary summarize summarise "
        "show tell give all everything project repo here whats"
    )
)
_LONG_AGO = datetime(1970, 1, 2, tzinfo=UTC)
_IN_YEAR = re.compile(rf"\b(?:in|during|of) {_YEAR}")


def period_named(query: str, now: datetime) -> Period | None:
    """Days are local, and a date without a year is the last one before `now`."""
    text = query[:1000].lower()
    today = now.astimezone().replace(hour=0, minute=0, second=0, microsecond=0)
    with suppress(ValueError, OverflowError):  # such as 31 February
        period = _calendar(text, today) or _relative(text, today)
        if period and (side := _OPEN_ENDED.search(text)):
            return (
                (period[0], today + timedelta(days=1))
                if side[1] in ("since", "after")
                else (_LONG_AGO, period[0])
            )
        return period
    return None


def start_named(text: str, now: datetime) -> datetime:
    """For a time, a span such as `7d`, or words such as `yesterday` and `last week`."""
    with suppress(ImprintError):
        return parse_time(text)
    if span := _SPAN.fullmatch(text.strip().lower()):
        return now - timedelta(hours=int(span[1]) * _UNIT_HOURS[span[2]])
    if period := period_named(f"since {text.strip()}", now) or period_named(f"on {text.strip()}", now):
        return period[0]
    raise ImprintError(f"{text[:40]!r} is no time; write it like 2026-01-05, yesterday or 7d", "since")


def asks_what_was_done(query: str) -> bool:
    """Whether it has no subject but its period, as in "what did we do last week?"."""
    return all(word in _OF_A_PERIOD or word[0].isdigit() for word in stems(query[:300]))


def _calendar(text: str, today: datetime) -> Period | None:
    if found := _ISO.search(text):
        return _span(today, int(found[1]), int(found[2]), int(found[3] or 0))
    for found in _NAMED.finditer(text):
        preposition, day_first, name, day_last, year = found.groups()
        month, day = _MONTHS[name[:3]], int(day_first or day_last or 0)
        # "Step 2 may fail" and "in dec function" name no date.
        in_full = len(name) > 3 or (name == "may" and not day_first)
        if year or (in_full and (preposition or day)) or (day and (preposition or day_last)):
            passed = (month, day) <= (today.month, today.day)
            return _span(today, int(year) if year else today.year - (not passed), month, day)
    if found := _IN_YEAR.search(text):
        start = today.replace(year=int(found[1]), month=1, day=1)
        return start, start.replace(year=start.year + 1)
    return None


def _span(today: datetime, year: int, month: int, day: int) -> Period:
    start = today.replace(year=year, month=month, day=day or 1)
    return start, start + timedelta(days=1) if day else (start + timedelta(days=32)).replace(day=1)


def _relative(text: str, today: datetime) -> Period | None:
    if found := _NEAR_DAY.search(text):
        back = (today.weekday() - _WEEKDAYS.index(found[2])) % 7 or 7 if found[2] else found[1] == "yesterday"
        return today - timedelta(days=back), today - timedelta(days=back - 1)
    if found := _UP_TO_NOW.search(text):
        number, unit = found[1] or found[3] or "1", found[2] or found[4] or "week"
        return today - timedelta(
            days=(_NUMBERS.get(number) or int(number)) * _UNIT_DAYS[unit]
        ), today + timedelta(days=1)
    if not (found := _AGO.search(text)):
        return None
    number, unit, which, calendar_unit = found.groups()
    if number:
        days = _UNIT_DAYS[unit]
        middle = today - timedelta(days=(_NUMBERS.get(number) or int(number)) * days - 0.5)
        return middle - timedelta(days=days / 2), middle + timedelta(days=days / 2)
    into = {"week": today.weekday(), "month": today.day - 1, "year": today.timetuple().tm_yday - 1}
    start = today - timedelta(days=into[calendar_unit])
    if which == "this":
        return start, today + timedelta(days=1)
    return start - timedelta(days=_UNIT_DAYS[calendar_unit]), start
