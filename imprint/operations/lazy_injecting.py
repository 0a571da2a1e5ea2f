"""Lazy injection: the little that bears on a prompt or a file, for hooks and direct requests alike."""

import math
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import trio
from msgspec.structs import replace

from imprint import api
from imprint.code.blast_radius import blast_radius
from imprint.code.staleness import Verdict
from imprint.core import times
from imprint.core.events import Place
from imprint.core.filters import PERSONAL, Filter
from imprint.core.paths import in_project
from imprint.core.records import Entry
from imprint.history.catalog import Catalog
from imprint.history.tags import file_tags
from imprint.language.dates import time_named
from imprint.language.names import files_named, symbols_named
from imprint.language.queries import real_question
from imprint.language.requests import subject_of
from imprint.operations.access import caught_up
from imprint.operations.checking import SEARCH_PATIENCE, checker_at, verdicts
from imprint.operations.from_history import History
from imprint.operations.injecting import branch_at, capped, place_of, told, window_of
from imprint.operations.parts import Reader, Searcher, Teller
from imprint.operations.query_log import capture_query
from imprint.operations.searching import projects_of, rank
from imprint.providers.vectors import Floats
from imprint.recall import lazy
from imprint.recall.earlier_turns import Recalled, newness
from imprint.recall.framing import Framed, Item, Section, frame, noted, quoted
from imprint.recall.query import Query
from imprint.recall.ranker import Hit
from imprint.recall.search import present, present_hit, with_verdict
from imprint.recall.window import Window

_HOOK_WAITS_FOR_DEPENDENCIES = 0.25
_LEFT_FOR_PICKING = 0.2  # seconds of a hook's time that no wait for the embedder may take
_MOST_FILES = 100


class Need(NamedTuple):
    """What an agent has at hand."""

    place: Place
    text: str = ""
    touched: tuple[str, ...] = ()  # whole paths
    named: tuple[str, ...] = ()  # paths as a person wrote them, perhaps only their last parts
    concepts: tuple[str, ...] = ()
    as_of: datetime | None = None
    branch: str = ""
    asked: datetime | None = None  # when a hook's prompt was sent

    @property
    def paths(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.touched, *self.named]))


class _Picked(NamedTuple):
    hits: Sequence[Hit] = ()  # saved, learned, or a model's
    turns: Sequence[Recalled] = ()
    files: Sequence[str] = ()

    @property
    def entries(self) -> list[Entry]:
        return [*(hit.entry for hit in self.hits), *(turn.entry for turn in self.turns)]


async def inject_lazy(teller: Teller, request: api.Lazy) -> api.Context:
    """The context for a prompt and some files, without what the session was already told."""
    need = await _need(teller, request)
    return await lazy_context(teller, "lazy", need, window_of(teller, request.session, ""), hurried=False)


async def relevant(searcher: Searcher, request: api.Lazy, *, log_query: bool = True) -> api.Results:
    """What lazy injection would put into a new context window. Nothing is injected."""
    need, window, projects = await _need(searcher, request), Window(request.session), searcher.store.projects
    picked = await _pick(searcher, need, window, hurried=False)
    checked = await _verdicts(searcher, need, picked.entries, hurried=False)
    found = [present_hit(hit, need.text, projects, "full") for hit in picked.hits]
    found += (present(told.entry, projects, "full", told.words) for told in picked.turns)
    shown = {entry.id: with_verdict(entry, verdict) for entry, verdict in zip(found, checked, strict=True)}
    results = [shown[entry.id] for entry in _framed(searcher, need, picked, checked, window).entries]
    if log_query:
        await _log_query(searcher, "relevant", need, "", [entry.id for entry in results])
    return api.Results(total=len(results), results=results)


async def lazy_context(
    teller: Teller, trigger: str, need: Need, window: Window, *, hurried: bool
) -> api.Context:
    at_ceiling = teller.model.is_paused(window.session)
    picked = _Picked() if at_ceiling else await _pick(teller, need, window, hurried=hurried)
    checked = await _verdicts(teller, need, picked.entries, hurried=hurried)
    with trio.CancelScope(shield=True):  # from here on, the hook's deadline must not leave the log half true
        if need.text or picked.entries:
            await _log_query(teller, trigger, need, window.session, [entry.id for entry in picked.entries])
        framed = _framed(teller, need, picked, checked, window)
        await told(teller, trigger, need.place, window, framed, _among(need.paths, framed.entries))
    return framed.context


async def _need(reader: Reader, request: api.Lazy) -> Need:
    place = await place_of(reader, request, request.session)
    await caught_up(reader)
    return Need(
        place=place,
        text=request.text,
        touched=tuple(in_project(path, request.cwd, place) for path in request.files[:_MOST_FILES]),
        named=tuple(in_project(path, place.root, place) for path in files_named(request.text)),
        concepts=tuple(concept.lower() for concept in request.concepts[:_MOST_FILES]),
        as_of=time_named(request.as_of, "as_of"),
        branch=await branch_at(place),
    )


async def _pick(searcher: Searcher, need: Need, window: Window, *, hurried: bool) -> _Picked:
    """A hook is `hurried`: it goes without the vectors and the dependencies that come too late."""
    store, most, text = searcher.store, searcher.settings.lazy_inject_max, real_question(need.text)
    text = text if subject_of(text) else ""
    starts = newness(store, text, window, need.asked) if text else ""
    if need.text or need.asked:
        window.was_prompted = True
        window.answered.clear()  # each rests on a count of exchanges that is now past
    wanted = Filter(
        project=need.place.project.id,
        with_personal=PERSONAL in store.projects,
        as_of=need.as_of,
        not_session="" if window.since or window.namespace else window.session,
    )
    if not (most and (text or need.paths or need.concepts)) or not (
        projects := projects_of(searcher, wanted)
    ):
        return _Picked()
    catalogs = await searcher.catalogs(projects, with_vectors=bool(text) and not hurried)
    if need.text and not starts and not any(catalog.count_tagged("lasting") for catalog in catalogs):
        return _Picked()
    query = await _query(searcher, need, text, replace(wanted, flags=("lasting",)), catalogs, hurried=hurried)
    compared = ("lasting", "exchange") if starts else ("lasting",)
    if hurried and text and any(catalog.count_tagged(tag) for catalog in catalogs for tag in compared):
        until = trio.current_effective_deadline() - _LEFT_FOR_PICKING
        query = query._replace(by_meaning=await searcher.can_use_meaning(catalogs, until))
    own = next((catalog for catalog in catalogs if catalog.project == wanted.project), None)
    history = own and History(searcher, own, replace(wanted, with_personal=False, not_session=window.session))

    def pick() -> _Picked:
        hits, vector = _lasting(searcher, catalogs, query, need, window)
        if not history or (need.text and not starts):
            return _Picked(hits)
        like = history.like(query._replace(vector=vector)) if starts else None
        turn = like or history.about(query, window)
        turns = [turn] if turn and len(hits) < most and not _repeats(turn, hits, window) else []
        # Later in a session the agent knows its way about, so only work that the history knows is briefed.
        if starts != "first" and not like:
            return _Picked(hits, turns)
        files = history.files(text, need.branch, need.paths, need.place.root, window.pointed)
        return _Picked(hits, turns, files)

    if text:
        return await searcher.embedding.consulting(pick)
    tags = [tag for choice in query.files for tag in choice] + [f"f:{path}" for path, _ in query.related]
    if not need.concepts and not any(catalog.count_tagged(tag) for catalog in catalogs for tag in tags):
        return _Picked()
    # An agent touches the same files again and again, and mostly nothing new has been learned in between.
    counts = (catalog.count_tagged(tag) for catalog in catalogs for tag in ("lasting", "exchange"))
    if (state := hash((*tags, *need.concepts, *counts))) in window.answered:
        return _Picked()
    if len((picked := pick()).entries) < most:
        window.answered.add(state)
    return picked


async def _query(
    searcher: Searcher, need: Need, text: str, wanted: Filter, catalogs: list[Catalog], *, hurried: bool
) -> Query:
    depth, related = searcher.settings.blast_radius_depth, tuple[tuple[str, float], ...]()
    if need.paths and depth and any(catalog.count_tagged("saved") for catalog in catalogs):
        neighbours = await searcher.dependencies.of(
            need.place.root, _HOOK_WAITS_FOR_DEPENDENCIES if hurried else math.inf
        )
        related = blast_radius(neighbours, lazy.known_files(neighbours, need.touched, need.named), depth)
    files = tuple(file_tags(path, by_ending=path not in need.touched) for path in need.paths)
    if need.paths and (checker := await checker_at(searcher, need.place, 0 if hurried else SEARCH_PATIENCE)):
        former = ([f"f:{old}" for old in checker.facts.former_names(path)] for path in need.paths)
        files = tuple((*tags, *more) for tags, more in zip(files, former, strict=True))
    return Query(text, wanted, None, files, related, need.concepts, symbols_named(text))


def _lasting(
    searcher: Searcher, catalogs: list[Catalog], query: Query, need: Need, window: Window
) -> tuple[list[Hit], Floats | None]:
    """With the text's vector, if it took one."""
    if not any(catalog.count_tagged("lasting") for catalog in catalogs):
        return [], None
    most, saved = searcher.settings.lazy_inject_max, None
    if query.files or need.concepts:
        # A model writes too many memories for each to come with its file, unless concepts are asked for.
        refined = replace(
            query.wanted, layer="refined", flags=("lasting",) if need.concepts else ("lasting", "saved")
        )
        saved = rank(searcher, catalogs, query._replace(text="", wanted=refined), most, searching=False)
    ranking = rank(searcher, catalogs, query, most, searching=False)
    return lazy.relevant(ranking, saved, need.paths, window, most), ranking.vector


def _among(paths: tuple[str, ...], entries: list[Entry]) -> tuple[str, ...]:
    """Those that the entries name. An injection is journalled, and the others may be off the record."""
    known = (path for entry in entries for path in entry.files)
    return tuple(dict.fromkeys(path for path in known if f"/{path}".endswith(tuple(f"/{p}" for p in paths))))


def _repeats(told: Recalled, hits: list[Hit], window: Window) -> bool:
    """A turn's `Learned:` line says it better."""
    return window.holds(told.entry) or any(told.entry.id in hit.entry.sources for hit in hits)


async def _verdicts(searcher: Searcher, need: Need, entries: list[Entry], *, hurried: bool) -> list[Verdict]:
    if need.as_of or not entries:
        return [Verdict()] * len(entries)
    return await verdicts(searcher, entries, need.place, 0 if hurried else SEARCH_PATIENCE)


def _framed(reader: Reader, need: Need, picked: _Picked, checked: list[Verdict], window: Window) -> Framed:
    """The window is asked only now, since the agent's parallel calls may have been answered meanwhile."""
    now, tokens = need.as_of or times.now(), capped(reader, lazy.LAZY_TOKENS)
    about_files = bool(need.paths and not need.text)
    subject = ", ".join(_among(need.paths, picked.entries)[:3])[:200] or "files nearby"
    known = Section(f"Known about {subject}" if about_files else "May be relevant", tokens)
    earlier = known if about_files else Section("Earlier work like this", tokens)
    likely = Section("Files that such work changed (a guess from the history)", tokens)
    verdict = dict(zip((entry.id for entry in picked.entries), checked, strict=True))
    hits = [hit for hit in picked.hits if not window.holds(hit.entry)]
    items = lazy.items(known, hits, [verdict[hit.entry.id] for hit in hits], need.text, need.paths, now)
    turns = [one for one in picked.turns if not (window.holds(one.entry) or verdict[one.entry.id].stale)]
    # What another branch did to a file is not so of the copy at hand.
    turns = [one for one in turns if not (about_files and verdict[one.entry.id].unmerged)]
    items += (noted(one.item(earlier, now), verdict[one.entry.id].note) for one in turns)
    if about_files:
        window.findings += len(turns)
    if picked.files:
        items.append(Item(likely, quoted(f"- {', '.join(picked.files)}"), pointed=tuple(picked.files)))
    return frame(items, list(dict.fromkeys([known, earlier, likely])), tokens)


async def _log_query(reader: Reader, source: str, need: Need, session: str, ids: list[str]) -> None:
    if reader.settings.eval_capture:
        request = api.Lazy(
            project=need.place.project.id,
            session=session,
            text=need.text,
            files=list(need.touched),
            concepts=list(need.concepts),
            as_of=times.iso(need.as_of) if need.as_of else None,
        )
        await capture_query(reader, source, "relevant", request, ids)
