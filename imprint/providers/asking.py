"""A question for a model and its reply, in one shape for every provider."""

from functools import cache
from typing import Any, NamedTuple

import msgspec

# Outcomes that the question itself may have caused. Any other failure is the provider's alone.
BAD_ANSWERS = ("invalid", "truncated", "refusal", "rejected")
COUNTED_AGAINST_A_BATCH = (*BAD_ANSWERS, "server_error", "timeout", "sent")
_KEYWORDS = ("type", "enum")
_BOUNDS = ("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems")


class Ask(NamedTuple):
    system: str
    text: str
    shape: type[msgspec.Struct]
    cites: int  # the text's items are numbered from 1 to this
    max_output: int

    @property
    def size(self) -> int:
        """In bytes, which no tokenizer's count exceeds."""
        return len(f"{self.system}{self.text}".encode(errors="replace") + msgspec.json.encode(self.schema()))

    def schema(self, *, bounded: bool = False) -> dict[str, Any]:
        """Hosted models refuse a schema with bounds, and a small local one never stops without them."""
        whole, keywords = _schema(self.shape), _KEYWORDS + _BOUNDS if bounded else _KEYWORDS

        def inlined(part: dict[str, Any], name: str = "") -> dict[str, Any]:
            part = whole["$defs"][part["$ref"].rpartition("/")[2]] if "$ref" in part else part
            kept = {key: part[key] for key in keywords if key in part}
            if name == "sources" and bounded:
                return kept | {"items": {"type": "integer", "minimum": 1, "maximum": self.cites}}
            if "properties" in part:
                fields = {field: inlined(schema, field) for field, schema in part["properties"].items()}
                kept |= {"properties": fields, "required": list(fields), "additionalProperties": False}
            return kept | ({"items": inlined(part["items"])} if "items" in part else {})

        return inlined(whole)


class Reply(NamedTuple):
    outcome: str  # ok, BAD_ANSWERS, server_error, timeout, rate_limited, no_credit, denied or unreachable
    text: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    cause: str = ""  # for people; it never quotes the provider, whose words may hold a key or the question
    retry_after: float = 0


_schema = cache(msgspec.json.schema)
