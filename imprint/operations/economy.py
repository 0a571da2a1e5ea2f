"""The economy meter: what was spent and injected, as measured, and what was saved, as estimated."""

from collections import defaultdict
from datetime import timedelta

import trio
from msgspec.structs import asdict

from imprint import api
from imprint.core import times
from imprint.core.records import Call, Injection, Use, heir
from imprint.history.sessions import boundary_is_due
from imprint.history.watermarks import watermark
from imprint.operations.access import place_or_all
from imprint.operations.parts import Intake, Reader
from imprint.operations.settling import settle
from imprint.providers import choice
from imprint.stages.budget.calls import ModelCalls
from imprint.stages.budget.ceilings import day_of
from imprint.stages.count.stage import CountStage

CONTEXT_WINDOW = 200_000


async def economy(intake: Intake, count: CountStage, model: ModelCalls, request: api.Period) -> api.Economy:
    """Spend, injected tokens, the estimated saving and the net saving, by project and by day."""
    store, settings = intake.store, intake.settings
    place, today = await place_or_all(intake, request), day_of(times.now())
    await settle(intake)
    live = [session for session in list(store.sessions.values()) if session.live_since]
    unsettled = [s for s in live if s.state == "active" or boundary_is_due(s, watermark(store, s.id).settled)]
    await count.credit_so_far([session.id for session in unsettled])
    await intake.searchable()
    whole = api.Totals()
    by_project, by_day, by_stage = (defaultdict[str, api.Totals](api.Totals) for _ in range(3))

    def add_up() -> None:
        uses_of: dict[int, tuple[api.Totals, list[Use]]] = {}
        for line in store.ledger(today - timedelta(days=request.days - 1) if request.days else None):
            known = store.projects.get(project := heir(store.projects, line.project))
            name = known.name if known else "(not stored)"
            if not place or project == place.project.id:
                stage = [by_stage[line.stage]] if isinstance(line, Call) else []
                for totals in (whole, by_project[name], by_day[f"{line.time:%Y-%m-%d}"], *stage):
                    if isinstance(line, Use):
                        uses_of.setdefault(id(totals), (totals, []))[1].append(line)
                    else:
                        _add(totals, line)
        for totals, uses in uses_of.values():
            _add_uses(totals, uses)

    await trio.to_thread.run_sync(add_up)
    # A session that has all its work done is not held up, however little room it has left.
    paused = [
        mark.id
        for mark in list(store.watermarks.values())
        if mark.since and model.is_on and (session := store.sessions.get(mark.id))
        if (session.state == "active" or boundary_is_due(session, mark.enriched))
        and model.budget.is_spent(mark.id)
    ]
    todays = await trio.to_thread.run_sync(lambda: store.calls(since=today))
    todays = [call for call in todays if day_of(call.time) == today]
    spenders = (call.session for call in todays if call.session)
    plan, net = choice.plan(settings), whole.estimated_saved_tokens - whole.injected_tokens
    return api.Economy(
        **asdict(whole),
        project=place.project.name if place else None,
        days=request.days,
        plan=plan,
        estimated_saldo_usd=round(choice.dollars(settings, "agent", net) - whole.cost_usd, 6)
        if plan == "api"
        else None,
        breathing_room=None if plan == "api" else round(whole.saldo_tokens / CONTEXT_WINDOW, 4),
        paused=model.is_paused() or bool(paused),
        ceilings=api.Ceilings(
            session=settings.max_tokens_session,
            day=settings.max_tokens_day,
            spent_today=model.budget.spent(today),
            day_reached=model.is_paused(),
            paused_sessions=paused,
            sessions={
                name: model.budget.spent(name)
                for name in (*paused, *spenders, *(s.id for s in live if s.state == "active"))
            },
            unconfirmed_today=sum(call.unconfirmed for call in todays),
        ),
        by_project=dict(by_project),
        by_day=dict(by_day),
        by_stage=dict(by_stage),
    )


async def model_calls(reader: Reader, request: api.Hours) -> api.ModelCalls:
    """The model's calls in each of the last hours."""
    store, place, hour = reader.store, await place_or_all(reader, request), timedelta(hours=1)
    first = times.now().replace(minute=0, second=0, microsecond=0) - (request.hours - 1) * hour
    hours = [api.Hour(start=times.iso(first + number * hour)) for number in range(request.hours)]
    for call in await trio.to_thread.run_sync(lambda: store.calls(since=first)):
        if not place or heir(store.projects, call.project) == place.project.id:
            counted = hours[min((call.time - first) // hour, request.hours - 1)]
            counted.calls += 1
            counted.failed += call.outcome not in ("ok", "sent")
            counted.tokens += call.input_tokens + call.output_tokens
    return api.ModelCalls(hours)


def _add(totals: api.Totals, line: Call | Injection) -> None:
    if isinstance(line, Call):
        totals.calls += 1
        totals.failed_calls += line.outcome not in ("ok", "sent")
        totals.input_tokens += line.input_tokens
        totals.output_tokens += line.output_tokens
        totals.spent_tokens += line.input_tokens + line.output_tokens
        totals.unconfirmed_tokens += line.unconfirmed
        totals.cost_usd = round(totals.cost_usd + line.cost, 9)
    else:
        totals.injections += 1
        totals.injected_entries += len(line.entries)
        totals.injected_tokens += line.tokens
    totals.saldo_tokens = -totals.spent_tokens - totals.injected_tokens


def _add_uses(totals: api.Totals, uses: list[Use]) -> None:
    """A line that was missed takes back what a lucky one gained, so noise adds up to nothing."""
    measured = [use for use in uses if use.chance < 1]
    totals.measured_lines, totals.met_lines = len(measured), sum(not use.missed for use in measured)
    totals.used_entries = max(round(sum(use.beyond_chance for use in measured)), 0)
    saved = max(round(sum(use.beyond_chance * use.saved for use in measured)), 0)
    totals.estimated_saved_tokens = saved if totals.used_entries else 0
    totals.saldo_tokens += totals.estimated_saved_tokens
