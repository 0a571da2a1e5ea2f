"""Stores of 10,000 and of 100,000 real entries: what grows with them, and what must not."""

import statistics
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from bench import dashboard, histories, hooks, importing, memory
from bench.corpus import Corpus
from bench.results import Result, ratio
from bench.sandbox import embedded, warm_service
from bench.timing import in_turns
from imprint import api
from imprint.client.service import Client

_SMALL, _LARGE = 10_000, 100_000
_ROUNDS, _STARTS, _ERASURES = 200, 5, 5


def measure(home: Path) -> Iterator[Result]:
    corpus, checkout = Corpus(), home / "work" / histories.IN_USE
    corpus.write_checkout(checkout)
    first = {name: histories.unpack(name, home / "work" / name, home / "first") for name in histories.NAMES}
    with warm_service(home / "small") as small:
        _fill(small, first[histories.IN_USE], _SMALL)
        yield memory.in_use(small, corpus, checkout, 300)
        compared = importing.beside_the_release(home / "first", home / "large", home)
        yield from memory.after_a_break(small, checkout, meanwhile=compared)

        with warm_service(home / "large") as large:
            histories.unpack("cli", home / "work/cli-1", home / "copy-1", copy=1)
            yield from hooks.during_import(large, corpus, checkout, home / "copy-1")
            for copy, name in enumerate((histories.IN_USE, "chkit", histories.IN_USE), 2):
                again = histories.unpack(name, home / f"work/{name}-{copy}", home / f"copy-{copy}", copy)
                _fill(large, again, _LARGE)
            yield memory.in_use(large, corpus, checkout, 400)
            yield from hooks.at_rest(large, corpus, checkout, _ROUNDS)
            yield from _searches(large, small, corpus, checkout)
            yield dashboard.slowest_view(large, small)
            at_large, at_small = _medians([partial(_erase, one) for one in (large, small)], _ERASURES)
            yield ratio("Erasing an entry, at 100,000 / at 10,000", at_large, at_small, "ms", 2)


def _fill(client: Client, transcripts: list[Path], entries: int) -> None:
    """With as many sessions as it takes."""
    lacking = entries - client.call("stats", api.Scope(), api.Stats).entries
    for path in transcripts:
        if lacking > 0:
            lacking -= client.call("ingest", api.Ingest(paths=[str(path)]), api.Ingested).new
    embedded(client)


def _searches(large: Client, small: Client, corpus: Corpus, checkout: Path) -> Iterator[Result]:
    def search(client: Client, query: str) -> None:
        if not client.call("search", api.Search(query=query, project=str(checkout)), api.Results).semantic:
            raise SystemExit("A search went by keyword alone, so its time means nothing.")

    def warm(client: Client, number: int) -> Callable[[], object]:
        return partial(search, client, queries[number])

    def first(number: int) -> Callable[[], object]:
        large.stop()
        large.start()
        return warm(large, number)

    def start(client: Client, _: int) -> Callable[[], object]:
        client.stop()
        return client.start

    queries = [corpus.typed(8) for _ in range(_ROUNDS)]
    usual, at_small = _medians([partial(warm, one) for one in (large, small)], _ROUNDS)
    yield ratio("Warm search, at 100,000 / at 10,000", usual, at_small, "ms", 2)
    yield ratio("First search after a start / a warm one", *_medians([first], _STARTS), usual, "ms", 25)
    at_large, at_small = _medians([partial(start, one) for one in (large, small)], _STARTS)
    yield ratio("Start-up, at 100,000 / at 10,000", at_large, at_small, "ms", 2)


def _erase(client: Client, number: int) -> Callable[[], object]:
    """A reply from far back in the journal."""
    listing = api.Listing(
        project=histories.IN_USE, layer="base", kinds=["reply"], limit=1, offset=500 + 100 * number
    )
    [entry] = client.call("list", listing, api.Results).results
    embedded(client)

    def erase() -> None:
        if not client.call("erase", api.Erase(ids=[entry.id], confirm=True), api.Erased).done:
            raise SystemExit("Nothing was erased, so the time means nothing.")

    return erase


def _medians(cases: list[Callable[[int], Callable[[], object]]], rounds: int) -> list[float]:
    taken = in_turns({str(number): case for number, case in enumerate(cases)}, range(rounds))
    return [statistics.median(times) for times in taken.values()]
