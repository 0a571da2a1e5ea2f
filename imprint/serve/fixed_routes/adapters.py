"""The fixed routes for health, sessions and memories, as thin adapters over the operations."""

import platform
import threading
from datetime import timedelta
from typing import Any
from uuid import uuid4

import trio
from msgspec.structs import asdict, replace

from imprint import __version__, api
from imprint.code.origin import running_commit
from imprint.core import times
from imprint.core.errors import ImprintError
from imprint.core.events import Event, Seen
from imprint.core.filters import Filter
from imprint.language.dates import time_named
from imprint.operations import editing, evals, hooks, injecting, lazy_injecting, refining, searching, writing
from imprint.operations.access import caught_up, project_to_write
from imprint.operations.health import Health
from imprint.operations.hooks import may_inject
from imprint.operations.parts import Reader
from imprint.operations.table import Operations
from imprint.recall.search import present
from imprint.serve.fixed_routes import shapes
from imprint.sources.hooks.payload import hook_events
from imprint.sources.json_input.lenient import embedded
from imprint.stages.scrub import scrub_id, scrub_text

_AGENT = "http"
_STARTED = times.now()


async def livez(_run: Operations, _: api.Nothing) -> shapes.Ok:
    """Whether the service answers. It needs no secret."""
    return shapes.Ok()


async def health(run: Operations, _: api.Nothing) -> shapes.Health:
    """The health state, the version and the commit."""
    seconds = int((times.now() - _STARTED).total_seconds())
    return shapes.Health(
        status=run[Health].status().health,
        version=__version__,
        commit=await trio.to_thread.run_sync(running_commit) or "unknown",
        uptime=str(timedelta(seconds=seconds)),
        uptime_seconds=seconds,
        python=platform.python_version(),
        threads=threading.active_count(),
        timestamp=times.iso(times.now()),
    )


async def pipeline(run: Operations, _: api.Nothing) -> shapes.Pipeline:
    """Counts of what is stored, and of what waits."""
    await caught_up(run.reader)
    store, status = run.reader.store, run[Health].status()
    captured = store.count(Filter(layer="base")) - store.count(Filter(layer="base", flags=("derived",)))
    last = {"capture": status.last_capture, "model": status.model.last_success if status.model else None}
    return shapes.Pipeline(
        raw_count=captured,
        compressed_count=captured - status.pending.enrich,  # with no model, each is done once it is titled
        memory_count=store.count(Filter(flags=("listed",))),
        lesson_count=store.count(Filter(kinds=("lesson", "learning"))),
        insight_count=store.count(Filter(kinds=("insight",))),
        active_sessions=sum(session.state == "active" for session in list(store.sessions.values())),
        backlog=status.pending.events + status.pending.tantivy + status.pending.enrich,
        last_by_action={action: time for action, time in last.items() if time},
        usage={stage.name: stage.done for stage in status.stages},
        health=status.health,
    )


async def observe(run: Operations, request: shapes.Observe) -> shapes.Observed | shapes.Ok:
    """Capture a prompt or a tool call."""
    time = min(times.optional_time(request.timestamp, "timestamp") or times.now(), times.now())
    where = shapes.Where(session_id=request.session_id, project=request.project_dir)
    payload: dict[str, Any] = {"hook_event_name": "Heartbeat", "session_id": scrub_id(request.session_id)}
    if request.tool_name and request.hook_type.lower().replace("_", "") != "pretooluse":
        payload |= {"hook_event_name": "PostToolUseFailure" if request.error else "PostToolUse"}
        payload |= {"tool_name": scrub_text(request.tool_name), "tool_input": embedded(request.tool_input)}
        payload |= {"tool_response": embedded(request.tool_output), "error": request.error}
    elif request.user_prompt:
        payload |= {"hook_event_name": "UserPromptSubmit", "prompt": request.user_prompt}
    # An observation is no deliberate write, so one with no place is kept, as unfiled.
    placed = (
        _placed(run.reader, where)
        if request.project_dir or request.session_id in run.reader.store.sessions
        else {}
    )
    events = [replace(event, **placed) for event in hook_events(payload, _AGENT, time).events]
    for receipt in await run(hooks.capture, events):
        if receipt.entry and receipt.new:
            return shapes.Observed(_observation(present(receipt.entry, run.reader.store.projects)))
    return shapes.Ok("skipped")


async def start_session(run: Operations, request: shapes.Where) -> shapes.Started:
    """Open a session, and get what it should be told."""
    session = scrub_id(request.session_id) or str(uuid4())
    event = _event(run.reader, "session_start", replace(request, session_id=session))
    place = await run.reader.place(api.Scope(project=event.project, cwd=event.cwd))
    project = place.project
    await run(hooks.capture, [event])
    start_up = api.StartUp(project=event.project, cwd=event.cwd, session=session)
    wanted = may_inject(run.reader, Seen(event=event, project=project, root=place.root))
    return shapes.Started(
        shapes.Session(
            id=session, project=project.name, cwd=event.cwd, started_at=times.iso(event.time), status="active"
        ),
        (await run(injecting.context, start_up)).context if wanted else "",
    )


async def heartbeat(run: Operations, request: shapes.InSession) -> shapes.Ok:
    """Keep a session open, or reopen it."""
    return await _in_session(run, "touch", request)


async def end_session(run: Operations, request: shapes.InSession) -> shapes.Ok:
    """Finish a session."""
    return await _in_session(run, "session_end", request)


async def lazy(run: Operations, request: shapes.Lazy) -> api.Context:
    """The context for a prompt and some files, without what the session was already told."""
    return await run(lazy_injecting.inject_lazy, api.Lazy(**_as_arguments(request)))


async def context(run: Operations, request: shapes.StartUp) -> api.Context:
    """What a new session is told."""
    return await run(injecting.context, api.StartUp(**_as_arguments(request)))


async def search(run: Operations, request: shapes.Search) -> shapes.Hits:
    """Search one project, or all."""
    hits = [
        shapes.Hit(
            **asdict(_observation(entry)),
            score=entry.score,
            bm25_score=entry.signals.get("bm25", 0),
            vec_score=entry.signals.get("cosine", 0),
            rank=rank,
            project=entry.project,
        )
        for rank, entry in enumerate((await run(searching.search, api.Search(**asdict(request)))).results, 1)
    ]
    return shapes.Hits(len(hits), hits)


async def recall(run: Operations, request: shapes.Recall) -> shapes.Recalled:
    """The sources for a question, and with a model an answer that cites them."""
    asked = api.Question(
        question=request.query, limit=request.limit, project=request.project, cwd=request.cwd
    )
    found = await run(refining.answer, asked)
    sources = [
        shapes.Source(id=e.id, session_id=e.session, type=e.category or e.kind, title=e.title, score=e.score)
        for e in found.sources
    ]
    return shapes.Recalled(answer=found.answer, sources=sources, used=len(sources), skipped=found.skipped)


async def remember(run: Operations, request: shapes.Remember) -> shapes.OneMemory:
    """Save a memory."""
    given = _as_arguments(request)
    item = api.NewEntry(text=given.pop("content"), kind=given.pop("type"), **given)
    return shapes.OneMemory(_memory(run.reader, (await run(writing.save, api.Save([item]))).entries[0]))


async def memories(run: Operations, request: shapes.ListMemories) -> shapes.Memories:
    """List saved memories, newest first."""
    before = time_named(request.before, "before")
    listing = api.Listing(
        project=request.project,
        kinds=[request.type] if request.type else [],
        limit=request.limit,
        offset=request.offset,
        until=times.iso(before) if before else None,
    )
    found = await run(searching.listing, listing)
    return shapes.Memories([_memory(run.reader, entry) for entry in found.results], found.total)


async def set_concepts(run: Operations, request: shapes.SetConcepts) -> shapes.OneMemory:
    """Replace a memory's concepts."""
    return shapes.OneMemory(_memory(run.reader, await run(editing.update, api.Update(**asdict(request)))))


async def pin(run: Operations, request: shapes.Pin) -> shapes.Pin:
    """Pin or unpin a memory."""
    entry = await run(editing.update, api.Update(**asdict(request)))
    return shapes.Pin(entry.id, entry.pinned)


async def eval_export(run: Operations, request: api.Export) -> list[api.Capture]:
    """The captured queries, oldest first."""
    return (await run(evals.export, request)).captures


async def _in_session(run: Operations, kind: str, request: shapes.Where) -> shapes.Ok:
    # An unknown one may be in a project that is not captured.
    if request.session_id in run.reader.store.sessions:
        await run(hooks.capture, [_event(run.reader, kind, request)])
    return shapes.Ok()


def _event(reader: Reader, kind: str, where: shapes.Where) -> Event:
    event = Event(kind=kind, source="hook", time=times.now(), agent=_AGENT, session=where.session_id)
    return replace(event, **_placed(reader, where))


def _placed(reader: Reader, where: shapes.Where) -> dict[str, Any]:
    if "\0" in where.project + where.cwd:
        raise ImprintError("a project name or path cannot hold a NUL character", "project")
    project = project_to_write(reader, api.Scope(project=where.project, cwd=where.cwd), where.session_id)
    # These clients send the working directory as the project.
    if project.startswith("/"):
        return {"project": "", "cwd": project}
    return {"project": project, "cwd": where.cwd}


def _as_arguments(request: shapes.Where) -> dict[str, Any]:
    given = asdict(request)
    return {"session": given.pop("session_id"), **given}


def _observation(entry: api.Entry) -> shapes.Observation:
    return shapes.Observation(
        id=entry.id,
        session_id=entry.session,
        timestamp=entry.time,
        type=entry.kind,
        title=entry.title,
        narrative=entry.text,
        concepts=entry.concepts,
        files=entry.files,
    )


def _memory(reader: Reader, entry: api.Entry) -> shapes.Memory:
    first = reader.store.versions(entry.id)[0].valid_from if entry.revision > 1 else None
    return shapes.Memory(
        id=entry.id,
        created_at=times.iso(first) if first else entry.time,
        updated_at=entry.last_seen or entry.time,
        type=entry.kind,
        title=entry.title,
        content=entry.text,
        concepts=entry.concepts,
        files=entry.files,
        session_ids=[entry.session] if entry.session else [],
        strength=entry.strength,
        version=entry.revision,
        pinned=entry.pinned,
        project=entry.project,
    )
