"""Search."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import islice

import trio
from msgspec.structs import replace

from imprint import api
from imprint.code.staleness import Verdict
from imprint.core import times
from imprint.core.events import Place
from imprint.core.filters import PERSONAL, Filter
from imprint.core.paths import in_project
from imprint.core.ports import Store
from imprint.core.records import REQUESTS
from imprint.core.worker import WorkerError
from imprint.history.catalog import Catalog
from imprint.history.tags import file_tags
from imprint.history.turns import ending_of
from imprint.history.work_done import sessions_in, work_done
from imprint.language import prose
from imprint.language.conclusions import without_directives
from imprint.language.dates import asks_what_was_done, period_named, time_named, window_named
from imprint.language.gist import gist
from imprint.language.names import symbols_named
from imprint.language.queries import real_question
from imprint.language.words import subject_words
from imprint.operations.access import caught_up, place_or_all
from imprint.operations.checking import SEARCH_PATIENCE, checker_at, verdicts
from imprint.operations.parts import Reader, Searcher
from imprint.operations.query_log import capture_query
from imprint.providers.scripts import can_read
from imprint.recall.query import Query
from imprint.recall.ranker import Hit, Ranking
from imprint.recall.search import (
    present,
    present_hit,
    quotations_last,
    reranked,
    tokens_of,
    with_verdict,
    within,
)

_SEARCHED, _GLANCED = 300, 100  # keyword candidates for a search, and for an injection
_SPARE, _CHECKED = 10, 60  # hits that can take stale ones' places; hits that are checked against the code
_CONCLUSION_LENGTH = 400
_QUERY_THREADS = ThreadPoolExecutor(2)


async def search(searcher: Searcher, request: api.Search, *, log_query: bool = True) -> api.Results:
    """Search by keyword and by meaning."""
    place = await place_or_all(searcher, request)
    wanted, files = _filter(searcher, request, place), _paths(request.files, request.cwd, place)
    await caught_up(searcher)
    if not request.query.strip():
        return await trio.to_thread.run_sync(
            _newest, searcher, request, replace(wanted, files=wanted.files or files)
        )
    catalogs = await searcher.catalogs(projects_of(searcher, wanted), with_vectors=True)
    text, tags = real_question(request.query), tuple(file_tags(path, by_ending=True) for path in files)
    if place and (files or wanted.files) and (checker := await checker_at(searcher, place, SEARCH_PATIENCE)):
        former = checker.facts.former_names
        tags = tuple(
            (*known, *(f"f:{old}" for old in former(path))) for known, path in zip(tags, files, strict=True)
        )
        wanted = replace(
            wanted, files=(*wanted.files, *(old for path in wanted.files for old in former(path)))
        )
    query = Query(text, wanted, files=tags, symbols=symbols_named(text), looks_up=True)
    found = api.Results(total=0, results=[])
    if asks_what_was_done(text) and not (
        files or wanted.files or wanted.kinds or wanted.concepts or wanted.layer or wanted.session
    ):
        found = await trio.to_thread.run_sync(_what_was_done, searcher.store, request, wanted)
    if catalogs and not found.total:
        found = await _ranked(searcher, request, query, catalogs, place)
    if log_query:
        scoped = replace(
            request, project=wanted.project, cwd="", files=list(files), only_files=list(wanted.files)
        )
        await capture_query(searcher, "search", "search", scoped, [entry.id for entry in found.results])
    return found


async def listing(searcher: Searcher, request: api.Listing) -> api.Results:
    """List entries, newest first."""
    store, place = searcher.store, await place_or_all(searcher, request)
    same = ("kinds", "layer", "topic", "namespace", "session", "since", "until", "as_of", "cwd", "concepts")
    filters = {name: getattr(request, name) for name in same}
    wanted = replace(
        _filter(searcher, api.Search(query="", only_files=request.files, **filters), place),
        flags=tuple(flag for flag in ("pinned", "archived") if getattr(request, flag)),
    )
    if wanted.layer == "refined" and not (wanted.kinds or wanted.flags):
        wanted = replace(wanted, flags=("listed",))
    await caught_up(searcher)
    if part := request.path_part:
        catalogs = await searcher.catalogs(projects_of(searcher, wanted), with_vectors=False)
        paths = await trio.to_thread.run_sync(_paths_with, catalogs, part)
        wanted = replace(wanted, files=(*wanted.files, *_paths([part], request.cwd, place), *paths))
    found = await trio.to_thread.run_sync(store.select, wanted, "newest", request.offset + request.limit)
    page = found[request.offset :]
    results = [present(entry, store.projects, request.detail) for entry in page]
    if request.check and not request.as_of:
        results = list(map(with_verdict, results, await verdicts(searcher, page, place, SEARCH_PATIENCE)))
    return api.Results(total=store.count(wanted), results=results, tokens=sum(map(tokens_of, results)))


def projects_of(reader: Reader, wanted: Filter) -> list[str]:
    named = (
        dict.fromkeys([wanted.project, PERSONAL] if wanted.with_personal else [wanted.project])
        if wanted.project
        else reader.store.projects
    )
    return [project for project in list(named) if project in reader.store.projects]


def rank(searcher: Searcher, catalogs: list[Catalog], query: Query, most: int, *, searching: bool) -> Ranking:
    """Blocks for a few milliseconds. The embedder and tantivy work side by side."""
    store, embedder = searcher.store, searcher.embedding.embedder
    has_vectors = (
        query.by_meaning
        and query.text
        and any(catalog.vectors and catalog.vectors.group_of for catalog in catalogs)
    )
    limit = max(most, _SEARCHED if searching else _GLANCED)
    match = partial(store.match, query.text, query.wanted, limit, in_depth=searching)
    with suppress(WorkerError):  # the words still match
        if query.vector is None and embedder and has_vectors and can_read(embedder, query.text):
            match = partial(_QUERY_THREADS.submit(match).result)
            query = query._replace(vector=embedder.embed(query.text))
    return Ranking(store, catalogs, query, match(), searcher.settings, most)


async def _ranked(
    searcher: Searcher, request: api.Search, query: Query, catalogs: list[Catalog], place: Place | None
) -> api.Results:
    store = searcher.store
    # The past is not checked against today's code.
    checks = not request.as_of and any(
        store.projects[catalog.project].paths or catalog.count_tagged("reverses") for catalog in catalogs
    )

    def best() -> tuple[Ranking, Iterator[Hit], list[Hit]]:
        rest = (ranking := rank(searcher, catalogs, query, request.limit, searching=True)).hits()
        return ranking, rest, list(islice(rest, request.limit))

    async def judged(hits: list[Hit]) -> list[Verdict]:
        return await verdicts(
            searcher, [hit.entry for hit in hits[:_CHECKED] if checks], place, SEARCH_PATIENCE
        )

    ranking, rest, hits = await searcher.embedding.consulting(best)
    checked = await judged(hits)
    if any(verdict.stale or verdict.unmerged for verdict in checked) or any(
        hit.entry.source == "derived" for hit in hits
    ):
        hits += await trio.to_thread.run_sync(lambda: list(islice(rest, _SPARE * checks)))
        checked = await judged(hits := quotations_last(hits))
    ranked = reranked(hits, checked + [Verdict()] * (len(hits) - len(checked)), ranking.weights)
    ranked = _successors_first(ranked)[: request.limit]
    shown = (
        with_verdict(_with_conclusion(store, hit, query.text, request.detail), found) for hit, found in ranked
    )
    results = (
        within(shown, request.max_tokens)
        if len(ranked) <= _CHECKED
        else await trio.to_thread.run_sync(within, shown, request.max_tokens)
    )
    return api.Results(
        total=ranking.total,
        results=results,
        tokens=sum(map(tokens_of, results)),
        query=query.text,
        profile=ranking.profile,
        weights=ranking.weights,
        fusion=searcher.settings.fusion,
        semantic=ranking.semantic,
    )


def _with_conclusion(store: Store, hit: Hit, query: str, detail: str) -> api.Entry:
    """A prompt only shows that the question came up."""
    shown, entry = present_hit(hit, query, store.projects, detail), hit.entry
    is_asked = entry.kind in REQUESTS and entry.layer == "base" and entry.session and detail != "summary"
    if not (ending := is_asked and not entry.rewound and ending_of(store, entry)):
        return shown
    asked = tuple(subject_words(query)[:12])
    return replace(shown, conclusion=gist(without_directives(ending.text), _CONCLUSION_LENGTH, (), asked))


def _what_was_done(store: Store, request: api.Search, wanted: Filter) -> api.Results:
    """One result for each session of the period, those that changed the most first."""
    if not (period := period_named(request.query, wanted.as_of or times.now())):
        return api.Results(total=0, results=[])
    since, until = max(period[0], wanted.after or period[0]), min(period[1], wanted.before or period[1])
    then = Filter(project=wanted.project, after=since, before=min(until, wanted.as_of or until))
    sessions = [replace(then, session=latest.session) for latest in sessions_in(store, then)]
    sessions.sort(key=lambda session: -store.count(replace(session, kinds=("edit",))))
    shown = []
    for done in (work_done(store, session) for session in sessions[: request.limit]):
        if entry := done.evidence or done.goal or next(iter(done.edits), None):
            told = replace(
                entry, title=prose.shorten(done.title, 200), text=done.summary(), files=tuple(done.changed)
            )
            shown.append(replace(present(told, store.projects, request.detail), kind="summary"))
    results = within(shown, request.max_tokens)
    total = len(shown) + len(sessions[request.limit :])
    return api.Results(total=total, results=results, tokens=sum(map(tokens_of, results)))


def _successors_first(ranked: list[tuple[Hit, Verdict]]) -> list[tuple[Hit, Verdict]]:
    """However well an overturned entry matches, the one that overturned it comes before it."""
    places = {hit.entry.id: float(at) for at, (hit, _) in enumerate(ranked)}
    for hit, verdict in sorted(ranked, key=lambda pair: pair[0].entry.valid_from):
        if verdict.overturned in places:
            places[verdict.overturned] = min(places[verdict.overturned], places[hit.entry.id] - 0.001)
    return sorted(ranked, key=lambda pair: places[pair[0].entry.id])


def _newest(reader: Reader, request: api.Search, wanted: Filter) -> api.Results:
    store = reader.store
    newest = (
        present(entry, store.projects, request.detail)
        for entry in store.select(wanted, "newest", request.limit)
    )
    results = within(newest, request.max_tokens)
    return api.Results(total=store.count(wanted), results=results, tokens=sum(map(tokens_of, results)))


def _filter(reader: Reader, request: api.Search, place: Place | None) -> Filter:
    as_of = time_named(request.as_of, "as_of")
    since, until = window_named(request.since, request.until, as_of or times.now())
    return Filter(
        project=PERSONAL if request.scope == PERSONAL else place.project.id if place else "",
        with_personal=not request.scope and PERSONAL in reader.store.projects,
        flags=("shared",) if request.scope == "project" else (),
        kinds=tuple(kind.strip().lower() for kind in request.kinds),
        concepts=tuple(concept.strip().lower() for concept in request.concepts[:100]),
        layer=request.layer,
        topic=request.topic.strip().lower(),
        namespace=request.namespace,
        session=request.session,
        files=_paths(request.only_files, request.cwd, place),
        as_of=as_of,
        after=since,
        before=until,
    )


def file_uses(catalogs: list[Catalog]) -> Counter[str]:
    """How many entries name each file."""
    uses = Counter[str]()
    for catalog in catalogs:
        with catalog.lock:
            uses += catalog.counts("f:")
    return uses


def _paths_with(catalogs: list[Catalog], part: str) -> list[str]:
    """A whole path means that file alone."""
    known = file_uses(catalogs)
    return [] if part in known else sorted(path for path in known if part.casefold() in path.casefold())


def _paths(given: list[str], cwd: str, place: Place | None) -> tuple[str, ...]:
    return tuple(dict.fromkeys(in_project(path, cwd, place) if place else path for path in given[:500]))
