"""Scrub: the first stage of every write. It sees decoded text, whole, before any of it reaches a disk."""

import re
from typing import Any, TypeVar, cast

from msgspec import Struct
from msgspec.structs import asdict, replace

from imprint.core.events import CUT, LEFT_OUT, Event, Unscrubbed
from imprint.core.records import Record, is_id
from imprint.language.prompt_injection import flag_injections
from imprint.stages.scrub.secret_values import REDACTED
from imprint.stages.scrub.secrets import redact, without_cut_escapes

T = TypeVar("T")
S = TypeVar("S", bound=Struct)
_NAMES = ("id", "name", "session", "session_id", "namespace", "turn", "key", "claimed_by", "archived_by")
# These fields of a request say what to read, keep, erase or search for.
_SELECTORS = ("project", "into", "cwd", "path", "paths", "out", "uri", "ids", "keep", "matching", "captures")
_PRIVATE_TAG = re.compile(r"<(/?)(?!Private>)(?i:private)>")  # with one capital, it is a type or a component
# Colour codes can sit inside a key, and control characters would act on the terminal that shows an entry.
_CONTROLS = re.compile(
    r"\x1b\[[0-?]{0,40}[ -/]?[@-~]|\x1b\][^\x07\x1b\n]{0,500}(?:\x07|\x1b\\)|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]"
)
_MOST_ROUNDS = 5
_BESIDE_A_CUT = 32_000  # characters
_LIKE_A_SECRET = "Zq7Xv3Jk9Qw"
_CONTROL_BYTES = bytes([*range(9), 11, 12, *range(14, 32), 127])


def scrub(item: T) -> T:
    """An event; or whole records from elsewhere, or a model's answer, in any nesting of lists."""
    return cast(T, _scrubbed_event(item) if isinstance(item, Event) else _scrubbed(item))


def scrub_request(request: S, *, names_only: bool) -> S:
    """Before an operation that writes sees it."""
    words = {
        name: _scrubbed(value, name in _NAMES)
        for name, value in asdict(request).items()
        if name in _NAMES or not (names_only or name in _SELECTORS)
    }
    return replace(request, **words)


def _scrubbed(value: Any, is_name: bool = False) -> Any:
    if isinstance(value, str) and not is_id(value):
        return scrub_id(value) if is_name else scrub_text(value)
    if isinstance(value, list | tuple):
        return type(value)(_scrubbed(item, is_name) for item in value)
    if isinstance(value, Struct):
        names = _NAMES if isinstance(value, Record) else ()
        return replace(
            value, **{name: _scrubbed(held, name in names) for name, held in asdict(value).items()}
        )
    return value


def _scrubbed_event(event: Event) -> Event:
    call, note = event.call, event.note
    if event.source not in ("hook", "save"):  # the others can be read again
        event = replace(event, unscrubbed=Unscrubbed(event.text, call.subject if call else "", event.files))
    if call:
        call = replace(
            call,
            subject=scrub_text(call.subject),
            purpose=scrub_text(call.purpose),
            detail=scrub_text(call.detail),
            within=scrub_text(call.within),
            output=flag_injections(scrub_text(call.output)) if call.output else "",
        )
    if note:
        note = replace(
            note,
            kind=scrub_text(note.kind),
            title=scrub_text(note.title),
            key=scrub_id(note.key),
            topic=scrub_text(note.topic),
            tool=scrub_text(note.tool),
            category=scrub_text(note.category),
            concepts=tuple(map(scrub_text, note.concepts)),
            paths=tuple(map(scrub_text, note.paths)),
        )
    files = tuple(map(scrub_text, event.files))
    event = replace(event, text=scrub_text(event.text), files=files, call=call, note=note)
    if event.todos:
        event = replace(
            event, todos=tuple(replace(todo, title=scrub_text(todo.title)) for todo in event.todos)
        )
    if (
        note or event.source == "import"
    ):  # an agent's own ids are random, and a person's labels can be anything
        event = replace(event, session=scrub_id(event.session), namespace=scrub_id(event.namespace))
    return event


def scrub_text(text: str) -> str:
    if not text:
        return text
    data = text.encode(errors="replace")
    if len(data.translate(None, _CONTROL_BYTES)) < len(data):
        text = _CONTROLS.sub("", without_cut_escapes(text))
    if CUT in text and CUT in (text := _without_private(text)):
        return _scrubbed_ends(text)
    for _ in range(_MOST_ROUNDS):  # a removal can bring a name and a value together
        if (cleaned := redact(_without_private(text) if "<" in text else text)) == text:
            break
        text = cleaned
    return text


def _scrubbed_ends(text: str) -> str:
    """A secret that was cut in two may not be known for one, so what stands beside the cut goes too."""
    head, tail = scrub_text(text.partition(CUT)[0]), scrub_text(text.rpartition(CUT)[2])
    return f"{head[:-_BESIDE_A_CUT]}\n{LEFT_OUT}\n{tail[_BESIDE_A_CUT:]}"


def scrub_id(text: str) -> str:
    """For the name of a session, a project or a key. It may well be random, and two must not become one."""
    return scrub_text(f"id {text}").removeprefix("id ")


def scrub_again(text: str) -> str:
    """For what format 1 stored. It may have taken a part of a secret, and left the rest beside its mark."""
    if REDACTED in text:
        text = scrub_text(text.replace(REDACTED, _LIKE_A_SECRET)).replace(_LIKE_A_SECRET, REDACTED)
    return scrub_text(text)


def _without_private(text: str) -> str:
    """Spans may nest, and one that is never closed runs to the end."""
    kept: list[str] = []
    depth = done = 0
    for tag in _PRIVATE_TAG.finditer(text):
        if tag[1]:
            if depth == 1:
                done = tag.end()
            depth = max(depth - 1, 0)
        elif text[tag.start() - 1 : tag.end() + 1].lower() != "`<private>`":  # a mention of the tag
            if depth == 0:
                kept += [text[done : tag.start()], REDACTED]
            depth += 1
    return "".join(kept) + ("" if depth else text[done:])
