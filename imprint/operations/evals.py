"""Exporting captured queries, and running them again to see what a change of ranking moved."""

import msgspec
import trio

from imprint import api
from imprint.core.errors import ImprintError
from imprint.operations.lazy_injecting import relevant
from imprint.operations.parts import Reader, Searcher
from imprint.operations.searching import search
from imprint.sinks.side_log import read_lines


async def export(reader: Reader, request: api.Export) -> api.Captures:
    """The captured queries, oldest first."""
    captures = await trio.to_thread.run_sync(read_lines, reader.data.evals, api.Capture)
    return api.Captures(captures[-request.limit :])


async def replay(searcher: Searcher, request: api.Captures) -> api.Replayed:
    """Run captured queries again, each as of its capture so that newer entries do not pass for a change."""
    replayed = [(capture, await _run(searcher, capture)) for capture in request.captures]
    overlaps = [
        len(set(capture.returned_ids) & set(after)) / len({*capture.returned_ids, *after})
        if after != capture.returned_ids
        else 1
        for capture, after in replayed
    ]
    moved = [
        api.Moved(
            id=capture.id,
            query=capture.query_text,
            before=capture.returned_ids,
            after=after,
            added=[found for found in after if found not in capture.returned_ids],
            dropped=[found for found in capture.returned_ids if found not in after],
        )
        for capture, after in replayed
        if after != capture.returned_ids
    ]
    return api.Replayed(
        queries=len(replayed),
        unchanged=len(replayed) - len(moved),
        same_first=sum(capture.returned_ids[:1] == after[:1] for capture, after in replayed),
        overlap=round(sum(overlaps) / len(replayed), 4) if replayed else 1,
        moved=moved,
    )


async def _run(searcher: Searcher, capture: api.Capture) -> list[str]:
    arguments = {
        "as_of": capture.captured_at,
        **capture.arguments,
        "query" if capture.operation == "search" else "text": capture.query_text,
    }
    try:
        if capture.operation == "search":
            found = await search(searcher, msgspec.convert(arguments, api.Search), log_query=False)
        else:
            found = await relevant(searcher, msgspec.convert(arguments, api.Lazy), log_query=False)
    except (msgspec.ValidationError, ImprintError) as error:
        raise ImprintError(f"cannot replay the capture {capture.id}: {error}") from None
    return [entry.id for entry in found.results]
