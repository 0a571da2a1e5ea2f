"""A model's answer is untrusted: it must fit its shape, cite what was shown, and give no orders."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from imprint.language import prose
from imprint.language.prompt_injection import flag_injections
from imprint.providers.asking import Ask

T = TypeVar("T")
_WRAPPING = re.compile(r"\A\s*(?:<think>.*?</think>\s*)?(?:```\w*)?|```\s*\Z", re.S)
_LONGEST_TEXT = 700
_LONGEST_ANSWER = 40_000  # far beyond any `max_output`; checking more would hold the hooks up


def hint(**schema: Any) -> Meta:
    """Asked of the model. An answer that strays from it is mended where it is used, as it was paid for."""
    return Meta(extra_json_schema=schema)


Title = Annotated[str, hint(minLength=3, maxLength=80)]
Words = Annotated[str, hint(maxLength=300)]
Sentences = Annotated[str, hint(minLength=20, maxLength=300)]
Names = Annotated[list[Annotated[str, hint(maxLength=60)]], hint(maxItems=4)]
Score = Annotated[int, hint(minimum=1, maximum=10)]


class Cited(Struct, frozen=True, kw_only=True):
    sources: Annotated[list[int], hint(minItems=1, maxItems=8)]

    def cited(self, shown: Sequence[T]) -> list[T]:
        return [shown[number - 1] for number in sorted(set(self.sources))]


def decoded_answer(ask: Ask, text: str) -> Struct | None:
    """None unless it has the shape that was asked for."""
    if len(text) > _LONGEST_ANSWER:
        return None
    try:
        answer: Struct = msgspec.json.decode(_WRAPPING.sub("", text), type=ask.shape, strict=False)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
    return answer


def sound_answer(ask: Ask, scrubbed: Struct | None) -> Struct | None:
    """Without the items that cite nothing real or give orders. None if no usable answer is left."""
    if scrubbed is None:
        return None
    dropped = kept = 0

    def cleaned(value: Any) -> Any:
        nonlocal dropped, kept
        if isinstance(value, str):
            return prose.shorten(value, _LONGEST_TEXT) if flag_injections(value) == value else ""
        if isinstance(value, Struct):
            return replace(value, **{name: cleaned(held) for name, held in asdict(value).items()})
        if not isinstance(value, list):
            return value
        items = [item for item in value if not isinstance(item, Cited) or _cites_soundly(item, ask.cites)]
        dropped += len(value) - len(items)
        kept += sum(isinstance(item, Cited) for item in items)
        return list(map(cleaned, items))

    answer: Struct = cleaned(scrubbed)
    if isinstance(answer, Cited) and answer.sources and not _cites_soundly(answer, ask.cites):
        return None
    says_more = any(value for value in asdict(answer).values() if isinstance(value, str))
    return None if dropped and not (kept or says_more) else answer


def score(value: int) -> int:
    return min(max(value, 1), 10)


def one_of(choices: Sequence[str], value: str) -> str:
    """The last choice stands for any other word."""
    return value.lower() if value.lower() in choices else choices[-1]


def _cites_soundly(item: Cited, count: int) -> bool:
    return bool(item.sources) and all(1 <= number <= count for number in item.sources)
