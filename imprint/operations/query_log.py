"""Recording queries and their results, when `eval_capture` is on."""

from typing import Any, Literal

import msgspec
import trio

from imprint import api
from imprint.core import times
from imprint.core.records import digest
from imprint.operations.access import place_or_all
from imprint.operations.parts import Reader
from imprint.operations.personal_data import anonymous
from imprint.sinks.side_log import append_line

_LONGEST_QUERY = 20_000
_PERSONAL_FIELDS = ("files", "only_files", "concepts", "topic", "namespace")


async def capture_query(
    reader: Reader,
    source: str,
    operation: Literal["search", "relevant"],
    request: api.Search | api.Lazy,
    ids: list[str],
) -> None:
    if not reader.settings.eval_capture or reader.consent.switches.is_on("pause"):
        return
    place = await place_or_all(reader, request)
    if place and not await trio.to_thread.run_sync(reader.consent.captures, place):
        return
    arguments: dict[str, Any] = {
        name: value for name, value in msgspec.structs.asdict(request).items() if value
    }
    text, now = arguments.pop("query", "") or arguments.pop("text", ""), times.iso(times.now())

    def write() -> None:
        for name in arguments.keys() & _PERSONAL_FIELDS:
            value = arguments[name]
            arguments[name] = anonymous(value) if isinstance(value, str) else list(map(anonymous, value))
        capture = api.Capture(
            id=digest(now, source),
            captured_at=now,
            source=source,
            operation=operation,
            query_text=anonymous(text)[:_LONGEST_QUERY],
            returned_ids=ids,
            result_count=len(ids),
            session_id=request.session,
            arguments=arguments,
        )
        append_line(reader.data.evals, capture)

    await trio.to_thread.run_sync(write)
