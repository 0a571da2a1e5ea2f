"""Lazy injection: the few entries that bear on a prompt or a file, for hooks and direct requests alike."""

import math
from datetime import datetime
from typing import NamedTuple

import trio
from msgspec.structs import replace

from imprint import api, times
from imprint.events import Place
from imprint.filters import PERSONAL, Filter, file_tags
from imprint.operations.access import caught_up
from imprint.operations.capturing import capture_query
from imprint.operations.checking import SEARCH_PATIENCE, checker_at, verdicts
from imprint.operations.injecting import capped, place_of, told, window_of
from imprint.operations.runtime import Runtime
from imprint.operations.searching import projects_of, rank
from imprint.recall import lazy
from imprint.recall.blast_radius import blast_radius
from imprint.recall.framing import Framed
from imprint.recall.query import Query, real_question
from imprint.recall.ranker import Hit
from imprint.recall.search import present_hit, with_verdict
from imprint.recall.staleness import Verdict
from imprint.recall.window import Window
from imprint.stages.extract import files_named, symbols_named
from imprint.stages.paths import in_project

_HOOK_WAITS_FOR_GRAPH = 0.25
_MOST_FILES = 100


class Need(NamedTuple):
    """What an agent has at hand."""

    place: Place
    text: str = ""
    touched: tuple[str, ...] = ()  # whole paths
    named: tuple[str, ...] = ()  # paths as a person wrote them, perhaps only their last parts
    concepts: tuple[str, ...] = ()
    as_of: datetime | None = None

    @property
    def paths(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.touched, *self.named]))


async def inject_lazy(runtime: Runtime, request: api.Lazy) -> api.Context:
    """The context for a prompt and some files, without what the session was already told."""
    need = await _need(runtime, request)
    return await lazy_context(runtime, "lazy", need, window_of(runtime, request.session, ""), hurried=False)


async def relevant(runtime: Runtime, request: api.Lazy, *, capture: bool = True) -> api.Results:
    """What lazy injection would put into a new context window. Nothing is injected."""
    need = await _need(runtime, request)
    hits = await _pick(runtime, need, Window(request.session), hurried=False)
    checked = await _verdicts(runtime, need, hits, hurried=False)
    shown = {
        hit.entry.id: with_verdict(present_hit(hit, need.text, runtime.store.projects, "full"), verdict)
        for hit, verdict in zip(hits, checked, strict=True)
    }
    results = [shown[entry.id] for entry in _framed(runtime, need, hits, checked).entries]
    if capture:
        await _capture(runtime, "relevant", need, "", [entry.id for entry in results])
    return api.Results(total=len(results), results=results)


async def lazy_context(
    runtime: Runtime, trigger: str, need: Need, window: Window, *, hurried: bool
) -> api.Context:
    paused = runtime.refining.gate.is_paused(window.session)
    hits = [] if paused else await _pick(runtime, need, window, hurried=hurried)
    checked = await _verdicts(runtime, need, hits, hurried=hurried)
    with trio.CancelScope(shield=True):  # from here on, the hook's deadline must not leave the log half true
        if need.text or hits:
            await _capture(runtime, trigger, need, window.session, [hit.entry.id for hit in hits])
        # Checked only now, since the agent's parallel calls may have been answered meanwhile.
        untold = [
            (hit, verdict) for hit, verdict in zip(hits, checked, strict=True) if not window.holds(hit.entry)
        ]
        framed = _framed(runtime, need, [hit for hit, _ in untold], [verdict for _, verdict in untold])
        has_run = trigger.startswith("PostToolUse")
        await told(runtime, trigger, need.place, window, framed, () if has_run else need.touched)
    return framed.context


async def _need(runtime: Runtime, request: api.Lazy) -> Need:
    place = await place_of(runtime, request, request.session)
    await caught_up(runtime)
    return Need(
        place=place,
        text=request.text,
        touched=tuple(in_project(path, request.cwd, place) for path in request.files[:_MOST_FILES]),
        named=tuple(in_project(path, place.root, place) for path in files_named(request.text)),
        concepts=tuple(concept.lower() for concept in request.concepts[:_MOST_FILES]),
        as_of=times.optional_time(request.as_of, "as_of"),
    )


async def _pick(runtime: Runtime, need: Need, window: Window, *, hurried: bool) -> list[Hit]:
    """A hook is `hurried`: it uses the vectors and the code graph that are ready, and waits for neither."""
    text, settings = real_question(need.text), runtime.settings
    text = text if lazy.says_enough(text) else ""
    wanted = Filter(
        project=need.place.project.id,
        with_personal=PERSONAL in runtime.store.projects,
        flags=("telling",),
        as_of=need.as_of,
        not_session="" if window.since or window.namespace else window.session,
    )
    if not (text or need.paths or need.concepts) or not (projects := projects_of(runtime, wanted)):
        return []
    shelves = await runtime.shelves(projects, with_vectors=bool(text) and not hurried)
    related: tuple[tuple[str, float], ...] = ()
    if need.paths and settings.blast_radius_depth:
        graph = await runtime.graph(need.place.root, _HOOK_WAITS_FOR_GRAPH if hurried else math.inf)
        related = blast_radius(
            graph, lazy.in_graph(graph, need.touched, need.named), settings.blast_radius_depth
        )
    files = tuple(file_tags(path, by_ending=path not in need.touched) for path in need.paths)
    if need.paths and (checker := await checker_at(runtime, need.place, 0 if hurried else SEARCH_PATIENCE)):
        former = ([f"f:{old}" for old in checker.facts.former_names(path)] for path in need.paths)
        files = tuple((*tags, *more) for tags, more in zip(files, former, strict=True))
    query = Query(text, wanted, None, files, related, need.concepts, symbols_named(text))

    def pick() -> list[Hit]:
        most, saved = settings.lazy_inject_max, None
        if (files or need.concepts) and any(shelf.count_tagged("l:refined") for shelf in shelves):
            # A model writes too many memories for each to come with its file, unless concepts are asked for.
            refined = replace(wanted, layer="refined", flags=("telling", *["saved"] * (not need.concepts)))
            saved = rank(runtime, shelves, query._replace(text="", wanted=refined), most, searching=False)
        # With no text to match, only captured entries that explain something can be chosen.
        others = query if text else query._replace(wanted=replace(wanted, min_strength=6))
        return lazy.relevant(
            rank(runtime, shelves, others, most, searching=False), saved, need.paths, window, most
        )

    if text:
        return await trio.to_thread.run_sync(pick, abandon_on_cancel=True)
    tags = [tag for choice in files for tag in choice] + [f"f:{path}" for path, _ in related]
    if not need.concepts and not any(shelf.count_tagged(tag) for shelf in shelves for tag in tags):
        return []
    # An agent touches the same files again and again, and mostly nothing new has been learned in between.
    state = hash((*tags, *need.concepts, *(shelf.count_tagged("telling") for shelf in shelves)))
    if state in window.answered:
        return []
    if len(hits := pick()) < settings.lazy_inject_max:
        window.answered.add(state)
    return hits


async def _verdicts(runtime: Runtime, need: Need, hits: list[Hit], *, hurried: bool) -> list[Verdict]:
    if need.as_of:
        return [Verdict()] * len(hits)
    return await verdicts(runtime, [hit.entry for hit in hits], need.place, 0 if hurried else SEARCH_PATIENCE)


def _framed(runtime: Runtime, need: Need, hits: list[Hit], checked: list[Verdict]) -> Framed:
    now, tokens = need.as_of or times.now(), capped(runtime, lazy.LAZY_TOKENS)
    return lazy.framed(hits, checked, need.text, need.paths, now, tokens)


async def _capture(runtime: Runtime, source: str, need: Need, session: str, ids: list[str]) -> None:
    if runtime.settings.eval_capture:
        request = api.Lazy(
            project=need.place.project.id,
            session=session,
            text=need.text,
            files=list(need.touched),
            concepts=list(need.concepts),
            as_of=times.iso(need.as_of) if need.as_of else None,
        )
        await capture_query(runtime, source, "relevant", request, ids)
