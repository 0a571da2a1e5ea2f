"""memorize: a list of memories, bare or under `items` or `memories`."""

from collections.abc import Iterator

from imprint.core.records import digest, words_mark
from imprint.sources.files.file_text import Problems
from imprint.sources.json_input.head import JsonHead
from imprint.sources.json_input.lenient import Json
from imprint.sources.other_tools.items import (
    Export,
    Foreign,
    Tool,
    converted,
    label,
    labels,
    number,
    paragraphs,
    strength,
    words,
)


def _recognises(head: JsonHead) -> bool:
    return bool(head.is_list or head.members & {"items", "memories"}) and head.keys >= {"text", "salience"}


def _read_export(path: str, problems: Problems) -> Iterator[Foreign]:
    return converted(Export(path, ("items", "memories"), problems), _memory, problems)


def _memory(_: str, fields: Json) -> Iterator[Foreign]:
    kind, text, end = label(fields.get("kind")), words(fields.get("text")), words(fields.get("obsoleteWhen"))
    salience = number(fields.get("salience")) or 0
    yield Foreign(
        id=digest("import", "memorize", kind, words_mark("", text)),  # the format has no ids
        agent="memorize",
        kind=kind,
        text=text and paragraphs(text, end and f"Obsolete when: {end}"),
        concepts=labels(fields.get("tags")),
        strength=strength(salience * 10 if salience < 1 else salience),
    )


TOOL = Tool(_recognises, _read_export)
