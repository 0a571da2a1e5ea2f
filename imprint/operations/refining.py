"""Running a boundary now, opening history to the model, and answering a question."""

import math
from collections import Counter
from functools import partial

import trio

from imprint import api
from imprint.core import times
from imprint.core.errors import ImprintError
from imprint.core.filters import Filter
from imprint.core.records import Record, Session
from imprint.core.refining import Subject
from imprint.history.sessions import boundary_is_due
from imprint.history.stays import projects_of, worked_in
from imprint.history.watermarks import moved_mark, open_since, watermark
from imprint.operations.access import by_id, caught_up, place_or_all
from imprint.operations.answering import question_for
from imprint.operations.decaying import decay
from imprint.operations.health import Health
from imprint.operations.parts import Intake, Reader, Searcher
from imprint.operations.searching import search
from imprint.operations.settling import settle
from imprint.providers import choice
from imprint.sources.backlog import Backlog
from imprint.stages.asking.jobs import Job
from imprint.stages.budget.calls import ModelCalls
from imprint.stages.compress import COMPRESS, expected_length, worth_a_call
from imprint.stages.count.stage import CountStage

_MADE = ("observation", "summary", "memory", "lesson", "insight", "profile", "intuition")
_MOST_SOURCES = 25
_NO_MODEL = "no model is configured"
# For the estimate: a compress call's characters, and the tokens in and out of one that are not its log.
_BATCH, _PER_BATCH, _PER_SESSION = 10_000, (1100, 1100), (1200, 700)


async def consolidate(
    intake: Intake,
    count: CountStage,
    backlog: Backlog,
    model: ModelCalls,
    health: Health,
    request: api.Consolidate,
) -> api.Consolidated:
    """Run a boundary now: summaries, lessons, memories, intuitions and decay."""
    store, started = intake.store, times.now()
    sessions, projects = await _in_scope(intake, request)
    before = _counts(intake)

    def has_news(session: Session) -> bool:
        mark = watermark(store, session.id)
        unread = (
            model.is_on and open_since(store, session, started) and boundary_is_due(session, mark.enriched)
        )
        return session.state == "active" or boundary_is_due(session, mark.settled) or bool(unread)

    due = [session for session in sessions if request.session_id or has_news(session)]
    await count.sum_up(due)
    await intake.counting.count(projects)
    model.try_again()
    backlog.ask_for_full_passes(store.sessions.get(session.id, session) for session in due)
    await backlog.done_or_paused(health.capture_trouble)
    backlog.ask_for_reviews(projects)
    await backlog.done_or_paused(health.capture_trouble)
    decayed = await decay(intake, times.real_now())
    await caught_up(intake)
    calls, paused = store.calls(since=started), any(model.is_paused(s) for s in ["", *(s.id for s in due)])
    imported = sum(not open_since(store, session, started) for session in due)
    reasons = [
        model.trouble() or ("" if model.is_on else _NO_MODEL),
        "a token ceiling is reached" if paused else "",
        "imported history waits for `imprint enrich`" if imported else "",
    ]
    return api.Consolidated(
        sessions=len(due),
        new=dict(_counts(intake) - before),
        decayed=decayed,
        calls=len(calls),
        spent_tokens=sum(call.input_tokens + call.output_tokens for call in calls),
        pending=backlog.pending(worth_a_call),
        paused=paused,
        skipped=next(filter(None, reasons), ""),
    )


async def enrich(intake: Intake, model: ModelCalls, request: api.Enrich) -> api.Estimate:
    """Estimate what a model would cost on imported history, and with `confirm` let it start."""
    store, settings = intake.store, intake.settings
    sessions, _ = await _in_scope(intake, request)
    first = next(filter(None, (choice.provider(name, settings) for name in choice.chosen(settings))), None)
    if request.confirm and not first:
        raise ImprintError(
            f"{_NO_MODEL}; choose one with `imprint config set llm_provider_order NAME`", "confirm"
        )
    unread = await trio.to_thread.run_sync(partial(_unread, intake, sessions, retry=request.retry))
    batches = sum(math.ceil(sum(lengths) / _BATCH) for lengths in unread.values())
    read = sum(map(sum, unread.values())) // 4 + batches * _PER_BATCH[0] + len(unread) * _PER_SESSION[0]
    written = batches * _PER_BATCH[1] + len(unread) * _PER_SESSION[1]
    chosen = first.model if first else settings.anthropic_model

    def change(records: list[Record]) -> None:
        for session in unread:
            opened = {"retried": times.now()} if request.retry else {"since": store.sessions[session].started}
            records += moved_mark(store, session, enriched=None, **opened)

    if request.confirm:
        await intake.edit(change)
        model.try_again()
    return api.Estimate(
        sessions=len(unread),
        entries=sum(map(len, unread.values())),
        calls=math.ceil(batches * 1.4) + 2 * len(unread) if model.may_be_local else batches + len(unread),
        input_tokens=read,
        output_tokens=written,
        dollars=0
        if first and first.name in choice.FREE
        else round(choice.dollars(settings, chosen, read, written), 4),
        model=chosen,
        started=request.confirm,
    )


async def answer(searcher: Searcher, model: ModelCalls, request: api.Question) -> api.Answered:
    """A short answer that cites its sources, or with no model the sources alone."""
    place = await place_or_all(searcher, request)
    limit = min(request.limit, _MOST_SOURCES)
    query = api.Search(query=request.question, project=request.project, cwd=request.cwd, limit=limit)
    found = (await search(searcher, query)).results
    unanswered = partial(api.Answered, answer="", sources=found, cited=[])
    if not model.is_on or not found:
        return unanswered(skipped="nothing was found" if model.is_on else model.trouble() or _NO_MODEL)
    project = place.project.id if place else searcher.store.find(found[0].id)[0].project
    job = Job(question_for(request.question, found), [], lambda *_: None)
    asked = await model.ask("answer", project, request.session, job)
    if asked.answer is None or not (asked.answer.answer and asked.answer.sources):
        return unanswered(skipped=asked.cause or "the model found no answer in the sources")
    return api.Answered(
        answer=asked.answer.answer, sources=found, cited=sorted(set(asked.answer.sources)), skipped=""
    )


async def _in_scope(intake: Intake, request: api.Consolidate) -> tuple[list[Session], list[str]]:
    store = intake.store
    await settle(intake)
    if request.session_id:
        session = by_id(store.sessions, request.session_id, "session", "session")
        return [session], projects_of(store, session)
    place = await place_or_all(intake, request)
    projects = [known for known in list(store.projects) if not place or known == place.project.id]
    sessions = list(store.sessions.values())
    if place:
        sessions = await trio.to_thread.run_sync(
            lambda: [s for s in sessions if worked_in(store, s, place.project.id)]
        )
    return sessions, projects


def _counts(reader: Reader) -> Counter[str]:
    return Counter({kind: reader.store.count(Filter(kinds=(kind,), flags=("derived",))) for kind in _MADE})


def _unread(reader: Reader, sessions: list[Session], *, retry: bool) -> dict[str, list[int]]:
    """For each session that this would open, the lengths of what the model would be shown."""
    store, found = reader.store, {}
    for session in sessions:
        since, mark = open_since(store, session, times.now()), watermark(store, session.id)
        if mark.set_aside if retry else since is None or since > session.started:
            done = {
                entry
                for call in store.calls(session=session.id)
                if call.outcome == "ok"
                for entry in call.entries
            }
            entries = COMPRESS.candidates(Subject(store, reader.settings, "", session.id))
            unread = [
                e for e in entries if e.id not in done and retry == bool(since and e.valid_from >= since)
            ]
            if unread or retry:
                found[session.id] = list(map(expected_length, unread))
    return found
