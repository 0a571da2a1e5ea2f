import time
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from imprint.core import times
from imprint.core.errors import ImprintError
from imprint.language.date_terms import DATE_WORDS
from imprint.language.dates import period_named, window_named

NOW = datetime(2026, 11, 19, 12, tzinfo=UTC)  # a Thursday


@pytest.fixture(autouse=True)
def zone(home, monkeypatch):
    def move_to(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    move_to("UTC")
    yield move_to
    move_to("UTC")


def days(period):
    """Its first and last day, without this year's number."""
    ends = (period[0], period[1] - timedelta(seconds=1))
    return " ".join(f"{end.astimezone():%Y-%m-%d}".removeprefix("2026-") for end in ends)


PERIODS = {
    "2023-05-07 2023-05-07": [
        "on 7 May, 2023",
        "May 7th 2023",
        "7 may 2023",
        "2023-05-07",
        "2023/5/7",
        "last Friday, on 7 May 2023",
    ],
    "10-10 11-19": [
        *("since 10 October", "since Oct 10", "since the 10th of October?", "since 2026-10-10"),
        *("from 10 October on", "after 9 October", "from 10 Oct to now", "port 2026 since 10 October"),
    ],
    "10-01 10-31": ["last month", "in October", "last October", "2026-10", "in Oct", "October this year"],
    "11-12 11-19": ["in the last week", "past week", "the last 7 days", "last 7d", "since 7d", "recently"],
    "10-20 11-19": ["in the last month", "over the past thirty days"],
    "08-19 11-19": ["the last 3 months", "since three months ago"],
    "11-09 11-15": ["last week", "what changed last week in the cart"],
    "11-02 11-08": ["the week before last week"],
    "10-01 11-19": ["after September", "this quarter", "since Q4", "since the start of October"],
    "11-01 11-19": ["this month", "after last month", "since the beginning of the month", "in November"],
    "2025-12-01 11-19": ["after November", "since December"],
    "01-01 11-19": ["since 2026", "after 2025", "this year", "in 2026"],
    "2025-01-01 2025-12-31": ["last year", "in 2025"],
    "2025-11-01 2025-11-30": ["last November"],
    "2024-02-01 2024-02-29": ["february 2024"],
    "2024-02-29 2024-02-29": ["on 29 February"],
    "05-01 05-31": ["in May", "what broke in may?", "in may and why", "the May 2026 outage"],
    "07-01 09-30": [
        "last quarter",
        "in Q3",
        "Q3 2026",
        "2026-Q3",
        "in the third quarter",
        "from July to Sept",
    ],
    "1970-01-03 10-09": ["before 10 October", "until 9 October", "prior to 2026-10-10"],
    "1970-01-03 10-31": ["until October", "before November", "before the end of October"],
    "10-03 10-09": [
        *("between 3 and 9 October", "3-9 October", "October 3-9", "from Oct 3 to Oct 9"),
        *("2026-10-03..2026-10-09", "since 3 October until 9 October", "after 2 Oct and before 10 Oct"),
    ],
    "2025-03-01 2025-05-31": ["between March and May 2025", "from March 2025 to May"],
    "2025-12-01 02-28": ["from December to February"],
    "11-10 11-30": ["from 10 November to 30 November"],
    "2024-01-01 2025-12-31": ["between 2024 and 2025"],
    "11-18 11-18": ["yesterday", "notes from yesterday", "yesterday's build", "yesterday at 3pm"],
    "11-17 11-17": ["the day before yesterday", "2 days ago", "on Tuesday", "last Tuesday", "this Tuesday"],
    "11-10 11-10": ["Tuesday last week"],
    "11-16 11-19": ["since Monday", "this week", "after Sunday"],
    "11-16 11-18": ["from Monday to Wednesday", "between Monday and yesterday"],
    "11-14 11-15": ["last weekend", "over the weekend"],
    "11-19 11-19": ["today", "this morning", "2 hours ago", "in the last hour"],
    "10-26 11-01": ["3 weeks ago"],
    "10-29 11-19": ["since 3 weeks ago"],
    "10-25 10-31": ["in the last week of October"],
    "10-01 10-11": ["early October"],
}


@pytest.mark.parametrize("expected", PERIODS)
def test_a_query_names_a_period(expected):
    found = {query: (period := period_named(query, NOW)) and days(period) for query in PERIODS[expected]}
    assert found == dict.fromkeys(found, expected)


def test_what_only_looks_like_a_date_is_none():
    queries = [
        *("this may march on", "step 2 may fail in dec function", "logging in may fail", "on 31 February"),
        *("listen on port 2026", "localhost:2026", "since 2026.1.0", "upgrade to 1.2026", "CVE-2026-10"),
        *(
            "after 2000 ms",
            "a buffer of 2048",
            "in 2000 rows",
            "from 1920 to 1080",
            "build with -march=native",
        ),
        *("version 2023-06-01", "retry after 3 days", "a 3d model", "the q3 quantisation", "the end of file"),
        *(
            "steps 1-3 may fail",
            "it may 2x the cost",
            "fix it now",
            "ship it next week",
            "see cart.py:10:30",
            "monday.com boards",
        ),
        *("the last day of the month", "round to the end of the month", "cron runs every Monday"),
    ]
    assert [query for query in queries if period_named(query, NOW)] == []


def test_months_have_their_own_lengths():
    assert days(period_named("last month", datetime(2026, 3, 31, tzinfo=UTC))) == "02-01 02-28"
    assert days(period_named("since a month ago", datetime(2026, 3, 31, tzinfo=UTC))) == "02-28 03-31"
    assert days(period_named("last year", datetime(2025, 1, 1, tzinfo=UTC))) == "2024-01-01 2024-12-31"


def test_days_are_local_on_both_sides_of_a_change_of_the_clocks(zone):
    zone("CET-1CEST,M3.5.0,M10.5.0/3")
    assert [times.iso(end) for end in period_named("last month", NOW)] == [
        "2026-09-30T22:00:00Z",
        "2026-10-31T23:00:00Z",
    ]
    since, until = window_named("2026-10-25", "2026-10-25", NOW)
    assert until - since == timedelta(hours=25)
    for twice in ("2026-10-25T00:30:00Z", "2026-10-25T01:30:00.000001Z"):
        assert times.iso(window_named(twice, None, NOW)[0]) == twice
    assert days(period_named("today", NOW.replace(hour=23, minute=30))) == "11-20 11-20"


@pytest.mark.parametrize(
    ("typed", "since", "until"),
    [
        ("2026-12-01", "12-01 00:00", "12-02 00:00"),
        ("2026-11-01T10:00+02:00", "11-01 08:00", "11-01 08:00"),
        ("Yesterday", "11-18 00:00", "11-19 00:00"),
        ("yesterday 14:30", "11-18 14:30", "11-18 14:30"),
        ("9am", "11-19 09:00", "11-19 09:00"),
        ("7d", "11-12 12:00", "11-12 12:00"),
        ("36 hours", "11-18 00:00", "11-18 00:00"),
        ("3 weeks ago", "10-29 00:00", "10-30 00:00"),
        ("may", "05-01 00:00", "06-01 00:00"),
        ("monday", "11-16 00:00", "11-17 00:00"),
        ("last week", "11-09 00:00", "11-16 00:00"),
        ("2026", "01-01 00:00", "01-01 00:00"),
        ("now", "11-19 12:00", "11-19 12:00"),
    ],
)
def test_a_flag_takes_the_start_or_the_end(typed, since, until):
    found = window_named(typed, None, NOW)[0], window_named(None, typed, NOW)[1]
    assert [f"{end:%m-%d %H:%M}" for end in found] == [since, until]


def test_two_flags_share_their_year():
    assert days(window_named("October", "December", NOW)) == "10-01 12-31"


@pytest.mark.parametrize("typed", ["soon", "01/02/2026", "2026-02-31", "yesterday or so", "7", "9999y"])
def test_a_flag_is_never_half_read(typed):
    with pytest.raises(ImprintError, match="since is no time"):
        window_named(typed, None, NOW)


WORDS = f"{DATE_WORDS} since after until between and to - last this the end of ago"
WORDS += " 0 29 9999 2026 25:00 0002-01-01"


@given(st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=6).map(" ".join))
def test_any_words_give_a_period_that_runs_forward_or_none(text):
    period = period_named(text, NOW)
    assert period is None or period[0] <= period[1]


def test_the_date_signal_is_full_for_just_the_period_that_a_search_names(imprint, memory):
    dates = ["09-30", "10-01", "10-09", "10-10", "10-31", "11-11", "11-13", "11-18", "11-19"]
    memory.add_many([{"text": f"Deploy {day}", "time": f"2026-{day}T08:00:00Z"} for day in dates])
    for words, full in {
        "since 10 October": dates[3:],
        "last month": dates[1:5],
        "in the last week": dates[6:],
        "in the last month": dates[4:],
        "last week": dates[5:7],
        "after September": dates[1:],
        "since 2026": dates,
    }.items():
        hits = imprint.json("search", f"deploy {words}", "--explain", "--as-of", times.iso(NOW))["results"]
        assert sorted(hit["text"][-5:] for hit in hits if hit["signals"].get("date") == 1) == full, words


def test_every_surface_takes_the_same_times(imprint, memory):
    now = times.now()
    ages = {"Old": 9, "Recent": 3, "Fresh": 0}
    memory.add_many([{"text": text, "time": now - timedelta(days=age)} for text, age in ages.items()])
    day = f"{now - timedelta(days=3):%Y-%m-%d}"
    assert imprint.found("", "--since", day, "--until", day) == ["Recent"]
    assert imprint.found("", "--since", "yesterday") == ["Fresh"]
    assert imprint.found("", "--since", "7d") == ["Fresh", "Recent"]
    assert imprint.found("", "--as-of", "5 days ago") == ["Old"]
    assert [hit.text for hit in memory.search("", until="yesterday")] == ["Recent", "Old"]
    assert imprint.json("digest", "--since", "3 days ago")["since"] == f"{day}T00:00:00Z"
    memory.kg.add("shop", "uses", "kafka", valid_from="2 weeks ago")
    assert [len(memory.kg.query("shop", as_of=when)) for when in ("3w", "yesterday")] == [0, 1]
    assert "until is no time: 'soon'" in imprint.run("search", "x", "--until", "soon", code=1).stderr


@pytest.mark.parametrize(
    ("query", "period"),
    {
        "no later than October": "1970-01-03 10-31",
        "not before October": "10-01 11-19",
        "more than a week ago": "1970-01-03 11-11",
        "older than 30 days": "1970-01-03 10-20",
        "less than 3 days ago": "11-16 11-19",
        "in September and October": "09-01 10-31",
        "yesterday and today": "11-18 11-19",
        "before November and after September": "10-01 10-31",
        "since: 2026-10-01": "10-01 11-19",
        "since 2026 tests fail": "01-01 11-19",
        "more than 2000 rows": None,
        "takes less than 3 days": None,
    }.items(),
)
def test_comparisons_and_pairs(query, period):
    found = period_named(query, NOW)
    assert (found and days(found)) == period


def test_a_bound_without_a_year_is_the_last_such_one_whatever_the_other_says():
    assert days(window_named("2024-01-01", "October", NOW)) == "2024-01-01 10-31"
