"""The two kinds of injected context, for hooks and for direct requests alike."""

import math
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

import trio
from msgspec.structs import replace

from imprint import api, prose, times
from imprint.errors import UnavailableError
from imprint.events import Place
from imprint.filters import PERSONAL, Filter, file_tags
from imprint.operations.access import caught_up
from imprint.operations.capturing import capture_query
from imprint.operations.checking import SEARCH_PATIENCE, checker_at, verdicts
from imprint.operations.runtime import Runtime
from imprint.operations.searching import projects_of, rank
from imprint.recall import lazy
from imprint.recall.blast_radius import blast_radius
from imprint.recall.framing import Framed
from imprint.recall.query import Query, real_question
from imprint.recall.ranker import Hit
from imprint.recall.search import present_hit, with_verdict
from imprint.recall.staleness import Verdict
from imprint.recall.startup import START_UP_TOKENS, Start, start_up
from imprint.recall.window import Window
from imprint.records import Entry, Injection, digest
from imprint.reversals import reversals_in
from imprint.sources.rule_files import RuleFiles
from imprint.stages.checkout import find_checkout
from imprint.stages.extract import files_named, symbols_named
from imprint.stages.paths import in_project
from imprint.stages.scrub import scrub_text

_HOOK_WAITS_FOR_GRAPH = 0.25
_HOOK_WAITS_FOR_GIT = 0.25  # once for each checkout
_MOST_FILES = 100
_MOST_LOGGED = 40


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


async def context(runtime: Runtime, request: api.StartUp) -> api.Context:
    """What a new session is told.

    Without a session this is a preview, which is not logged.
    """
    place = await _place(runtime, request, request.session)
    await runtime.take_spool()
    window = window_of(runtime, request.session, "", fresh=True)
    await checker_at(runtime, place, SEARCH_PATIENCE)
    framed = await start_up_context(runtime, place, window, request.agent, request.budget)
    return await told(runtime, "context", place, window, framed) if request.session else framed.context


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


def window_of(runtime: Runtime, session: str, namespace: str, *, fresh: bool = False) -> Window:
    return runtime.windows.of(runtime.store, session, namespace, fresh=fresh)


async def start_up_context(
    runtime: Runtime, place: Place, window: Window, agent: str, budget: int = 0
) -> Framed:
    files = RuleFiles()
    if runtime.settings.import_rules:
        with suppress(UnavailableError):
            files = await runtime.import_rules(place)
    checker = await checker_at(runtime, place, _HOOK_WAITS_FOR_GIT, first_only=True)
    session = runtime.store.sessions.get(window.session)
    if checker:
        branch = checker.branch
    else:
        checkout = find_checkout(place.root) if place.root and not (session and session.branch) else None
        branch = checkout.branch if checkout else session.branch if session else ""
    start = Start(place.project.id, window, times.now(), _identity(runtime), branch, files.loaded_by(agent))
    minimal = runtime.refining.gate.is_paused(window.session)
    start = start._replace(most_intuitions=runtime.settings.intuition_max_active, minimal=minimal)
    tokens = capped(runtime, min(budget or START_UP_TOKENS, START_UP_TOKENS))
    later = reversals_in(runtime.store, place.project.id)

    def check(entry: Entry) -> Verdict:
        return (checker.verdict(entry) if checker else Verdict()).after(later.of(entry))

    framed = start_up(runtime.store, start._replace(check=check), tokens)
    if checker:
        runtime.code.ask(checker)
    return framed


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


async def told(
    runtime: Runtime,
    trigger: str,
    place: Place,
    window: Window,
    framed: Framed,
    ahead_of: tuple[str, ...] = (),
) -> api.Context:
    """Note that the window now holds this context, and log it."""
    entries, now = framed.entries, times.now()
    window.injected.update(entry.id for entry in entries)
    if framed.context.context:
        injection = Injection(
            id=digest(window.session, window.namespace, trigger, now.isoformat()),
            time=now,
            project=place.project.id,
            trigger=trigger,
            tokens=framed.context.tokens,
            entries=tuple(entry.id for entry in entries),
            session=window.session,
            namespace=window.namespace,
            ahead_of=ahead_of,
            files=tuple(dict.fromkeys(path for entry in entries for path in entry.files[:5]))[:_MOST_LOGGED],
            concepts=tuple(dict.fromkeys(name for entry in entries for name in entry.concepts[:5]))[
                :_MOST_LOGGED
            ],
        )
        await runtime.record(injection)
    return framed.context


async def _place(runtime: Runtime, scope: api.Scope, session: str) -> Place:
    if scope.project or scope.cwd:
        return await runtime.place(scope)
    known = runtime.store.sessions.get(session)
    return await runtime.place(
        api.Scope(project=known.project if known else runtime.settings.default_project)
    )


async def _need(runtime: Runtime, request: api.Lazy) -> Need:
    place = await _place(runtime, request, request.session)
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


def capped(runtime: Runtime, tokens: int) -> int:
    return min(tokens, runtime.settings.max_injection_tokens or tokens)


def _identity(runtime: Runtime) -> str:
    try:
        with runtime.data.identity.open("rb") as file:
            raw = file.read(1 << 16)
    except OSError:
        return ""
    return scrub_text(prose.decoded(raw))
