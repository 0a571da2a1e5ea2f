"""Every time that a person types: the period that a query names, and the value of a flag or a field."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

from imprint.core import times
from imprint.core.errors import ImprintError
from imprint.language.date_terms import DATE_WORDS, Span, Term, local, shifted, terms, whole
from imprint.language.words import stem_set, stems

Period = tuple[datetime, datetime]

_LONG_AGO = datetime(1970, 1, 3, tzinfo=UTC)
_LEAD = re.compile(
    r"\b(?:(?P<since>since|starting(?: from| on| in)?|on or after|not before|not? earlier than"
    r"|less than|at most|within|under)"
    r"|(?P<until>until|till|through|up to|on or before|not after|not? later than)"
    r"|(?P<after>after|(?:newer|later) than)"
    r"|(?P<before>before|prior to|(?:older|earlier) than|more than|at least)"
    r"|(?P<between>between)|(?P<within>in|on|during|of|from|over|around)):? $",
    re.I,
)
_LONGEST_LEAD = 18
# These count things too, so they lead only to a time that says "ago".
_OF_AN_AMOUNT = ("less", "at most", "within", "under", "more", "at least")
_JOINT = re.compile(r",? ?(?:and |but )?(?:[-–]|\.\.|(?:up )?(?:to|until|till)|through|before) ?", re.I)
_ONWARD = re.compile(r" (?:onwards?\b|on\W*$|(?:to|until|till) now\b)", re.I)
# "10 to 12 May" and "May 10-12" are written out as two dates.
_TO = r"( ?[-–] ?| (?:to|and|until|through) (?:the )?)"
_DAY, _MONTH = r"(\d\d?(?:st|nd|rd|th)?)", r"((?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*)"
_DAYS_FIRST = re.compile(rf"(?<![\w.-]){_DAY}{_TO}{_DAY} (?:of )?{_MONTH}", re.I)
_DAYS_LAST = re.compile(rf"\b{_MONTH} {_DAY}{_TO}{_DAY}\b(?! (?:of )?{_MONTH})", re.I)
_NAMES_A_THING = re.compile(r"\b(?:version|release|port|build|rfc|issue|id)[:=\"' ]{1,3}$", re.I)
_QUANTITY = re.compile(
    r" ?(?:ms|s|px|[kmg]i?b|(?:milli)?sec(?:ond)?s|minutes|hours|days|bytes|bits|char(?:acter)?s|words|tokens"
    r"|lines|rows|records|items|entries|files|users|requests|calls|times|retries|steps|iterations|tests)\b",
    re.I,
)
_ALSO_A_WORD = re.compile(r"(?:\d+ )?(?:may|mar|jan|sep|oct|dec)")
_AFTER_A_DATE = re.compile(
    r"\W*$|[,;:?!.)–-]| (?:and|or|but|to|until|till|through|about|on|onwards?|in|at|for|with|when|what|which"
    r"|that|we|i|the|did|was|were)\b",
    re.I,
)
_OF_A_PERIOD = stem_set(
    f"{DATE_WORDS} today tonight night morning afternoon evening weekend q1 q2 q3 q4 last past previous "
    "ago since during before after between until till through onwards early mid late start beginning end "
    "done doing work happen change get got up accomplish recently lately been progress recap summary "
    "summarize summarise show tell give all everything project repo here whats"
)


def period_named(query: str, now: datetime) -> Period | None:
    """The first, but one with a year goes before others, as in "last Friday, on 23 January 2022"."""
    found = list(_periods(_written_out(query[:1000]), local(now)))
    dated = (period for words, period in found if re.search(r"\d{4}", words))
    begun = (period for _, period in found if period[0] <= now)  # "do it tomorrow" asks for no period
    return next(dated, None) or next(begun, None)


def time_named(text: str | None, field: str) -> datetime | None:
    """A day or a longer period stands for its start."""
    return _utc(_typed(text, field, times.now()).span(local(times.now())).start) if text else None


def window_named(
    since: str | None, until: str | None, now: datetime
) -> tuple[datetime | None, datetime | None]:
    """From the start of one to the end of the other, so a day is meant whole."""
    first, last = since and _typed(since, "since", now), until and _typed(until, "until", now)
    if first and last and first.span(local(now)).start >= last.span(local(now)).end:
        with suppress(ValueError):  # 29 February, moved to another year
            start, end = _in_order(first, last, local(now))
            return _utc(start.start), _utc(end.end)
    return (
        _utc(first.span(local(now)).start) if first else None,
        _utc(last.span(local(now)).end) if last else None,
    )


def asks_what_was_done(query: str) -> bool:
    """Whether it has no subject but its period, as in "what did we do last week?"."""
    return all(word in _OF_A_PERIOD or word[0].isdigit() for word in stems(query[:300]))


def _typed(given: str, field: str, now: datetime) -> Term:
    text = re.sub(r"(?i)^(?:since|until|from|in|on) ", "", " ".join(given[:100].split()))
    with suppress(ImprintError):
        time = local(times.parse_time(text))
        is_day = len(text) <= len("2026-01-05")
        span = whole("week" if re.fullmatch(r"\d{4}-?W\d\d", text) else "day", time)
        return Term(0, len(text), lambda _: span if is_day else Span(time, time), "sure")
    for term in terms(text, local(now)):
        if (term.at, term.to) == (0, len(text)):
            return term
    raise ImprintError(
        f"{field} is no time: {given[:40]!r}; write it like 2026-01-05, 2026-01-05T10:00Z, yesterday or 7d",
        field.rpartition(" ")[2],
    )


def _written_out(text: str) -> str:
    text = _DAYS_FIRST.sub(r"\1 \4\2\3 \4", re.sub(r"[ \t]+", " ", text))
    return _DAYS_LAST.sub(r"\1 \2\3\1 \4", text)


def _periods(text: str, now: datetime) -> Iterator[tuple[str, Period]]:
    """Each with the words that name it."""
    found = terms(text, now)
    for term, following in zip(found, [*found[1:], None], strict=False):
        before = _LEAD.search(text, max(term.at - _LONGEST_LEAD, 0), term.at)
        lead, said = (before.lastgroup or "", before[0].lower()) if before else ("", "")
        if said.startswith(_OF_AN_AMOUNT) and not text[: term.to].lower().endswith("ago"):
            lead = "within" if said.startswith("within") else ""
        if said.startswith(("older", "newer")) and term.evidence == "alone":  # "older than 30 days"
            term = term._replace(evidence="sure")
        with suppress(ValueError, OverflowError, OSError):
            if following and (period := _range(term, following, text, lead, now)):
                yield text[term.at : following.to], period
            elif _is_date(term, text, lead, now):
                start, end = _bounded(term, "since" if lead and _ONWARD.match(text, term.to) else lead, now)
                yield text[term.at : term.to], (_utc(start), _utc(end))


def _is_date(term: Term, text: str, lead: str, now: datetime) -> bool:
    words = text[term.at : term.to]
    if term.evidence != "weak":
        is_label = words[0].isdigit() and _NAMES_A_THING.search(text, max(term.at - 12, 0), term.at)
        return not is_label and (term.evidence == "sure" or (lead == "since" and words.lower() != "now"))
    if words.isdigit():
        is_a_count = _QUANTITY.match(text, term.to) and not (lead == "since" and int(words) > now.year - 5)
        return bool(lead) and 1970 <= int(words) <= now.year + 1 and not is_a_count
    return bool(lead) and bool(not _ALSO_A_WORD.fullmatch(words) or _AFTER_A_DATE.match(text, term.to))


def _range(first: Term, last: Term, text: str, lead: str, now: datetime) -> Period | None:
    joint = text[first.to : last.at].lower()
    if (
        lead in ("before", "until")
        and (other := _LEAD.search(joint))
        and other.lastgroup in ("since", "after")
    ):
        start, end = _bounded(last, other.lastgroup or "", now)[0], _bounded(first, lead, now)[1]
        return (_utc(start), _utc(end)) if other.start() <= len(", and ") and start < end else None
    if joint in (" and ", " or ") and lead in ("", "within") and _is_date(first, text, lead, now):
        spans = sorted(term.span(now)[:2] for term in (first, last))  # two that touch, as neighbouring months
        return (_utc(spans[0][0]), _utc(spans[1][1])) if spans[0][1] == spans[1][0] else None
    if "before" in joint and lead not in ("since", "after"):  # "on the Sunday before 25 October"
        return None
    is_joined = _JOINT.fullmatch(joint) or (joint == " and " and lead == "between")
    is_led = lead not in ("before", "until") and (lead or "sure" in (first.evidence, last.evidence))
    if not (is_joined and is_led and all(_is_date(term, text, "within", now) for term in (first, last))):
        return None
    opening, closing = _in_order(first, last, now)
    start = opening.end if lead == "after" else opening.start
    end = closing.start if "before" in joint else closing.end
    return (_utc(start), _utc(end)) if start < end else None


def _in_order(first: Term, last: Term, now: datetime) -> tuple[Span, Span]:
    """An end that names no year or week takes it from the other."""
    start, end = first.span(now), last.span(now)
    if end.recurs:
        latest = shifted(start.start, 1, end.recurs)
        next_one = last.span(latest if end.recurs == "week" else shifted(latest, -1, "day"))
        return start, next_one if start.recurs or end.end <= start.start or end.recurs == "year" else end
    return first.span(min(now, shifted(end.end, -1, "minute"))) if start.recurs else start, end


def _bounded(term: Term, lead: str, now: datetime) -> Period:
    span, tonight = term.span(now), whole("day", now).end
    if lead == "after" and span.recurs and span.end > now:  # nothing is after the one that is not over
        span = term.span(shifted(span.start, -1, "day"))
    if lead in ("since", "after"):
        start = span.start if lead == "since" else span.end
        return start, max(start, tonight)
    if lead in ("before", "until"):
        return _LONG_AGO, span.start if lead == "before" else span.end
    start, end = span.around or span[:2]
    return start, min(end, tonight) if start < tonight else end


def _utc(time: datetime) -> datetime:
    return time.astimezone(UTC)
