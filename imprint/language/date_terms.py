"""Single dates in English: "7 May 2023", "Q3", "Monday", "three weeks ago". `dates.py` joins them.

Times here are local and have no zone, so a day runs from midnight to midnight when the clocks change too.
"""
# ruff: noqa: DTZ001, DTZ006

import re
from calendar import monthrange
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cache, partial
from typing import NamedTuple

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = [name[:3] for name in _MONTH_NAMES.split()]
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_COUNTING = "one two three four five six seven eight nine ten eleven twelve"
_NUMBERS = {word: number for number, word in enumerate(_COUNTING.split(), 1)}
_NUMBERS |= {"a": 1, "an": 1, "couple": 2, "few": 3, "fourteen": 14, "twenty": 20, "thirty": 30}
_ORDINALS = ["first", "second", "third", "fourth"]
_SECONDS = {"minute": 60, "hour": 3600}
_DAYS = {"day": 1, "week": 7, "fortnight": 14}
_IN_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_UNITS = {name: name for name in (*_SECONDS, *_DAYS, *_IN_MONTHS)}
_UNITS |= {"min": "minute", "h": "hour", "hr": "hour", "d": "day", "w": "week", "mo": "month", "y": "year"}
_NEAR_DAYS = {"yesterday": -1, "tomorrow": 1}
DATE_WORDS = " ".join([_MONTH_NAMES, *_MONTHS, *_WEEKDAYS, *_NUMBERS, *_ORDINALS, *_UNITS, *_NEAR_DAYS])
_FIRST_WORDS = {*DATE_WORDS.split(), "sept", "the", "this", "last", "past", "previous", "next", "now"}
_FIRST_WORDS |= {"today", "tonight", "recently", "lately"}

_WORD = re.compile(r"([qQ]?\d\w*)|\w+")
_MONTH = rf"(?P<month>{_MONTH_NAMES.replace(' ', '|')}|sept|{'|'.join(_MONTHS)})\b(?:\.(?= \d))?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_OF_YEAR = rf"(?:(?:, ?| )(?:of )?(?:{_YEAR}|(?P<which_year>last|this) year))?"
_WEEKDAY = rf"(?P<weekday>{'|'.join(_WEEKDAYS)})"
_COUNT = rf"(?:a )?(?P<count>\d{{1,4}}|(?:{'|'.join(_NUMBERS)})\b)(?: of)? ?(?P<unit>{'|'.join(_UNITS)})s?"
_UNIT = r"(?P<unit>hour|day|week|fortnight|month|quarter|year)"
_CALENDAR_UNIT = r"(?P<unit>week|month|quarter|year)"
_CLOCK = r"(?P<hour>\d\d?)(?=:\d\d| ?[ap]m)(?::(?P<minute>\d\d))?(?: ?(?P<half>[ap])m)?"
_AT_CLOCK = re.compile(rf",? (?:at )?{_CLOCK}(?![\w:])", re.I)
_PART = re.compile(
    r"(?:\bthe )?\b(?:(?P<edge>start|beginning|end|middle) of|(?P<third>early|mid|late)"
    r"|(?P<which>first|last) (?P<unit>day|week|month) of"
    r"|(?P<step>day|week|month) (?P<side>before|after))[ -]$",
    re.I,
)
_THIRDS = {"start": 0, "beginning": 0, "early": 0, "middle": 1, "mid": 1, "end": 2, "late": 2}
_LONGEST_PART = 24

_Found = dict[str, str]


class Span(NamedTuple):
    start: datetime
    end: datetime  # the same for an instant
    around: tuple[datetime, datetime] | None = None  # what is meant where it is no bound, if that is more
    recurs: str = ""  # year or week, if it does not say which one is meant


class Term(NamedTuple):
    at: int
    to: int
    span: Callable[[datetime], Span]  # as seen from that time
    # sure; weak, which needs a word such as "in" before it; or alone, which is no date within a sentence
    evidence: str


def terms(text: str, now: datetime) -> list[Term]:
    """In the text's order. Of those that overlap, the earliest and longest stays."""
    kept: list[Term] = []
    for term in sorted(_candidates(text), key=lambda term: (term.at, -term.to)):
        if not kept or term.at >= kept[-1].to:
            kept.append(term)
    return [term for term in (_narrowed(term, text) for term in kept) if _exists(term, now)]


def local(time: datetime) -> datetime:
    """Unlike `astimezone`, it tells apart the two passes of an hour that is repeated."""
    second = datetime.fromtimestamp(time.replace(microsecond=0).timestamp())
    return second.replace(microsecond=time.microsecond)


def shifted(time: datetime, count: int, unit: str) -> datetime:
    if unit in _SECONDS:
        return datetime.fromtimestamp(time.timestamp() + count * _SECONDS[unit])
    if unit in _DAYS:
        return time + timedelta(days=count * _DAYS[unit])
    year, month = divmod(time.year * 12 + time.month - 1 + count * _IN_MONTHS[unit], 12)
    return time.replace(year=year, month=month + 1, day=min(time.day, monthrange(year, month + 1)[1]))


def whole(unit: str, time: datetime) -> Span:
    """The day, week, month, quarter or year that holds the time."""
    start = datetime(time.year, time.month, time.day)
    if unit == "week":
        start -= timedelta(days=start.weekday())
    elif unit in _IN_MONTHS:
        start = start.replace(month=start.month - (start.month - 1) % _IN_MONTHS[unit], day=1)
    return Span(start, shifted(start, 1, unit))


def _candidates(text: str) -> Iterator[Term]:
    starts = [word.start() for word in _WORD.finditer(text) if word[1] or word[0].lower() in _FIRST_WORDS]
    for pattern, read, evidence in _FORMS if starts else ():
        for match in filter(None, map(partial(_form(pattern).match, text), starts)):
            found = _groups(match)
            is_sure = evidence == "weak" and _is_plainly_a_date(found, match)
            yield Term(*match.span(), partial(read, found), "sure" if is_sure else evidence)


def _groups(match: re.Match[str]) -> _Found:
    return {name: value.lower() for name, value in match.groupdict().items() if value}


def _is_plainly_a_date(found: _Found, match: re.Match[str]) -> bool:
    """There is none in "step 2 may fail"."""
    name = found.get("month", "")
    if "which_year" in found or ("year" in found and len(found) > 1):
        return True
    if "day" in found and name:
        return len(name) > 3 or match["month"].istitle() or match.start("month") < match.start("day")
    return "which" in found and (name != "may" or match["month"].istitle())


def _exists(term: Term, now: datetime) -> bool:
    with suppress(ValueError, OverflowError, OSError):  # such as 31 February
        span = term.span(now)
        return span.start.year > 1 and span.end.year < 9999
    return False


def _narrowed(term: Term, text: str) -> Term:
    """With the time of day after it, or the words before it that name a part."""
    if clock := _AT_CLOCK.match(text, term.to):
        return Term(term.at, clock.end(), lambda now: _at(term.span(now), _groups(clock)), term.evidence)
    if part := _PART.search(text, max(term.at - _LONGEST_PART, 0), term.at):
        found, words = _groups(part), text[term.at : term.to]
        if term.evidence == "alone":  # "the end of the month" is a date in "since the end of the month"
            evidence = "weak" if words.lower().startswith("the ") else "alone"
        else:
            evidence = "weak" if words.isdigit() or words == "may" else "sure"
        return Term(part.start(), term.to, lambda now: _part_of(term.span(now), found), evidence)
    return term


def _at(day: Span, clock: _Found) -> Span:
    hour, half = int(clock["hour"]), clock.get("half")
    if half:
        hour = hour % 12 + (12 if half == "p" else 0)
    time = day.start.replace(hour=hour, minute=int(clock.get("minute") or 0))
    return day._replace(start=time, end=time, around=(day.start, day.end))


def _part_of(span: Span, found: _Found) -> Span:
    if unit := found.get("step") or found.get("unit"):
        side = found["side"] if "step" in found else found["which"]
        edge = span.start if side in ("before", "first") else span.end
        other = shifted(edge, -1 if side in ("before", "last") else 1, unit)
        return Span(min(edge, other), max(edge, other), recurs=span.recurs)
    third, number = (span.end - span.start) / 3, _THIRDS[found.get("edge") or found["third"]]
    part = span.start + number * third, span.start + (number + 1) * third
    if "third" in found or number == 1:
        return span._replace(start=part[0], end=part[1], around=None)
    edge = span.end if number else span.start
    return span._replace(start=edge, end=edge, around=part)


def _instant(found: _Found, _: datetime) -> Span:
    time = local(datetime.fromisoformat(found["iso"].upper()))
    return Span(time, time, whole("day", time)[:2])


def _date(found: _Found, now: datetime) -> Span:
    """Without a year, it is the last one that has begun."""
    if quarter := found.get("quarter"):
        unit, month = "quarter", 3 * (int(quarter) if quarter.isdigit() else _ORDINALS.index(quarter) + 1) - 2
    elif name := found.get("month"):
        unit, month = "month", int(name) if name.isdigit() else _MONTHS.index(name[:3]) + 1
    else:
        unit, month = "year", 1
    unit, day = ("day", int(found["day"])) if "day" in found else (unit, 1)
    if "year" in found or "which_year" in found or found.get("which") == "this":
        year = int(found.get("year") or (now.year - 1 if found.get("which_year") == "last" else now.year))
        return whole(unit, datetime(year, month, day))
    for year in range(now.year, now.year - 9, -1):  # back to a leap year
        with suppress(ValueError):
            span = whole(unit, datetime(year, month, day))
            if (span.end if "which" in found else span.start) <= now:
                return span._replace(recurs="" if "which" in found else "year")
    raise ValueError


def _near_day(found: _Found, now: datetime) -> Span:
    return whole("day", shifted(now, _NEAR_DAYS.get(found["name"], 0), "day"))


def _last_night(_: _Found, now: datetime) -> Span:
    midnight = whole("day", now).start
    return Span(midnight - timedelta(hours=6), midnight + timedelta(hours=6))


def _weekday(found: _Found, now: datetime) -> Span:
    back = now.weekday() - _WEEKDAYS.index(found.get("weekday", "saturday"))
    if week := found.get("which_week"):
        back += 7 if week == "last" else 0
    else:
        back = back % 7 or (0 if found.get("which") == "this" else 7)
    start = whole("day", shifted(now, -back, "day")).start
    end = shifted(start, 1 if "weekday" in found else 2, "day")
    return Span(start, end, recurs="week" if found.keys() == {"weekday"} else "")


def _back(found: _Found, now: datetime) -> tuple[datetime, str]:
    count, unit = found.get("count", "1"), _UNITS[found.get("unit", "week")]
    if unit == "month" and "count" not in found:
        return shifted(now, -30, "day"), unit
    return shifted(now, -(_NUMBERS.get(count) or int(count)), unit), unit


def _ago(found: _Found, now: datetime) -> Span:
    """Alone, it is only as exact as its unit."""
    time, unit = _back(found, now)
    half = (shifted(time, 1, unit) - time) / 2
    if unit in _SECONDS:
        return Span(time, time, (time - half, time + half))
    day, slack = whole("day", time), timedelta(days=half.days)
    return day._replace(around=(day.start - slack, day.end + slack))


def _length(found: _Found, now: datetime) -> Span:
    time = _back(found, now)[0]
    return Span(time, time)


def _up_to_now(found: _Found, now: datetime) -> Span:
    time, unit = _back(found, now)
    return Span(time if unit in _SECONDS else whole("day", time).start, whole("day", now).end)


def _calendar(found: _Found, now: datetime) -> Span:
    step = {"last": -1, "previous": -1, "next": 1}.get(found.get("which", ""), 0)
    return whole(found["unit"], shifted(now, step, found["unit"]))


@cache  # and not at import, which would slow the service's start
def _form(pattern: str) -> re.Pattern[str]:
    """Not as a part of a name, a path, an option or a version."""
    return re.compile(rf"(?<![\w:#=/$])(?<![^.]\.)(?<!\W-)(?:{pattern})(?![\w%=(]|[.,:]\d|\.\w)", re.I)


_FORMS: list[tuple[str, Callable[[_Found, datetime], Span], str]] = [
    (r"(?P<iso>\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)", _instant, "sure"),
    (rf"{_YEAR}[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)", _date, "sure"),
    (rf"(?<!-){_YEAR}-(?P<month>\d\d)", _date, "sure"),
    (rf"(?:{_WEEKDAY},? )?(?:the )?{_DAY} (?:of )?{_MONTH}{_OF_YEAR}", _date, "weak"),
    (rf"(?:{_WEEKDAY},? )?{_MONTH} (?:the )?{_DAY}{_OF_YEAR}", _date, "weak"),
    (rf"(?:(?P<which>last|this) )?{_MONTH}{_OF_YEAR}", _date, "weak"),
    (rf"Q(?P<quarter>[1-4]){_OF_YEAR}", _date, "weak"),
    (rf"{_YEAR}[ -]?Q(?P<quarter>[1-4])", _date, "sure"),
    (rf"the (?P<quarter>{'|'.join(_ORDINALS)}) quarter{_OF_YEAR}", _date, "weak"),
    (_YEAR, _date, "weak"),
    (r"(?P<name>today|yesterday|tomorrow|tonight|this (?:morning|afternoon|evening))", _near_day, "sure"),
    (r"last night", _last_night, "sure"),
    (rf"(?:(?P<which>last|this) )?{_WEEKDAY}", _weekday, "weak"),
    (rf"{_WEEKDAY} (?:of )?(?P<which_week>last|this) week", _weekday, "sure"),
    (r"(?:the|(?P<which>last|this)) weekend", _weekday, "weak"),
    (rf"{_COUNT} ago", _ago, "sure"),
    (rf"(?:the )?(?:last|past) {_COUNT}", _up_to_now, "sure"),
    (rf"(?:the last|(?:the |this )?past|last(?= hour)) {_UNIT}(?! of)", _up_to_now, "sure"),
    (r"(?:recently|lately)(?=\W*$)", _up_to_now, "sure"),
    (rf"(?P<which>last|previous|this|next) {_CALENDAR_UNIT}(?! of)", _calendar, "sure"),
    (rf"(?<=of )the {_CALENDAR_UNIT}", _calendar, "alone"),
    (_COUNT, _length, "alone"),
    (_CLOCK, lambda found, now: _at(whole("day", now), found), "alone"),
    (r"now", lambda _, now: Span(now, now), "alone"),
]
