"""What memory costs and saves."""

from datetime import date, timedelta

from imprint import api
from imprint.core import times
from imprint.dashboard.page import Filled, Page
from imprint.stages.budget.ceilings import day_of

_DAYS_ON_A_PAGE = 10
_MOST_BARS = 120
_SESSIONS_ON_A_PAGE = 5
_LATEST_SESSIONS = 20  # whose titles are looked up


async def economy(page: Page) -> Filled:
    days = page.number("days", 30, 36_500)
    found: api.Economy = await page.call("economy", days=days)
    today = times.now().date()
    first = date.fromisoformat(min(found.by_day, default=today.isoformat()))
    span = min(days or max((today - first).days + 1, 7), _MOST_BARS)
    dates = [(today - timedelta(days=back)).isoformat() for back in reversed(range(span))]
    bars = [(day, found.by_day.get(day, api.Totals())) for day in dates]
    rows, pager = page.part_of(sorted(found.by_day.items(), reverse=True), _DAYS_ON_A_PAGE)
    spenders = sorted(found.ceilings.sessions.items(), key=lambda spent: -spent[1])
    sessions, session_pager = page.part_of(spenders, _SESSIONS_ON_A_PAGE, "sessions")
    latest: api.Sessions = await page.call("sessions", project="", limit=_LATEST_SESSIONS)
    return "economy", {
        "economy": found,
        "days": days,
        "bars": bars,
        "most_gained": max(totals.estimated_saved_tokens for _, totals in bars),
        "most_paid": max(totals.spent_tokens + totals.injected_tokens for _, totals in bars),
        "rows": rows,
        "pager": pager,
        "sessions": sessions,
        "session_pager": session_pager,
        "titles": {session.id: session.title for session in latest.sessions},
        "midnight": times.iso(day_of(times.now()) + timedelta(days=1)),
    }
