"""The fixed route for the economy. Its clients call every model's tokens Haiku's."""

from datetime import timedelta
from typing import Annotated

from msgspec import Meta, Struct, field

from imprint import api
from imprint.core import times
from imprint.operations import economy as meter
from imprint.operations.table import Operations
from imprint.providers.choice import dollars

_DAYS_IN_THE_SERIES = 14


class Since(Struct, frozen=True, kw_only=True, rename="camel"):
    project: api.Path = ""
    since_days: Annotated[int, Meta(ge=0, le=36_500)] = 0


class Day(Struct, frozen=True, rename="camel"):
    day: str
    haiku_tokens: int
    saved_tokens: int
    injected_tokens: int
    saldo: int


class Budget(Struct, frozen=True, kw_only=True, rename="camel"):
    per_session_limit: int
    per_day_limit: int
    day_spent: int
    day: str
    paused_sessions: list[str]
    day_exceeded: bool


class Report(Struct, frozen=True, kw_only=True, rename="camel"):
    project: str
    since_days: int
    haiku_input_tokens: int
    haiku_output_tokens: int
    haiku_tokens: int
    saved_tokens: int
    injected_tokens: int
    saldo_tokens: int
    spend_calls: int
    injection_items: int
    saving_events: int
    used_ratio: float
    confidence: str = "estimate"
    daily: list[Day]
    plan: str
    saldo_usd: float = field(name="saldoMoedaUSD")
    cost_usd: float = field(name="haikuCostUSD")
    breathing_room_percent: float = field(name="folegoPct")
    budget: Budget


async def economy(run: Operations, request: Since) -> Report:
    """Measured spend and injection, and the estimated saving."""
    found = await run(meter.economy, api.Period(project=request.project, days=request.since_days))
    days = [f"{times.now() - timedelta(days=ago):%Y-%m-%d}" for ago in reversed(range(_DAYS_IN_THE_SERIES))]
    series = ((day, found.by_day.get(day, api.Totals())) for day in days)
    net = found.estimated_saved_tokens - found.injected_tokens
    return Report(
        project=found.project or "",
        since_days=request.since_days,
        haiku_input_tokens=found.input_tokens,
        haiku_output_tokens=found.output_tokens,
        haiku_tokens=found.spent_tokens,
        saved_tokens=found.estimated_saved_tokens,
        injected_tokens=found.injected_tokens,
        saldo_tokens=found.saldo_tokens,
        spend_calls=found.calls,
        injection_items=found.injected_entries,
        saving_events=found.used_entries,
        used_ratio=round(found.used_entries / max(found.injected_entries, 1), 3),
        daily=[
            Day(day, t.spent_tokens, t.estimated_saved_tokens, t.injected_tokens, t.saldo_tokens)
            for day, t in series
        ],
        plan=found.plan,
        saldo_usd=round(dollars(run.reader.settings, "agent", net) - found.cost_usd, 6),
        cost_usd=found.cost_usd,
        breathing_room_percent=round(100 * found.saldo_tokens / meter.CONTEXT_WINDOW, 2),
        budget=Budget(
            per_session_limit=found.ceilings.session,
            per_day_limit=found.ceilings.day,
            day_spent=found.ceilings.spent_today,
            day=days[-1],
            paused_sessions=found.ceilings.paused_sessions,
            day_exceeded=found.ceilings.day_reached,
        ),
    )
