"""JSON from other programs: any field may be missing or of another type, and text may be broken Unicode."""

import json
import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import msgspec

from imprint.sources.json_input.size import JsonLimitError, check_values

Json = dict[str, Any]
_IN_MILLISECONDS = 1e11
# An escaped backslash, a surrogate pair, or half of one.
_ESCAPE = re.compile(r"\\(?:\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(u[dD][89a-fA-F]\w\w))")


def decode(raw: bytes | str) -> Any:
    """Parse JSON, replacing lone surrogates and invalid bytes. Raises ValueError for anything else."""
    check_values(raw)
    try:
        try:
            return msgspec.json.decode(raw)
        except (msgspec.DecodeError, UnicodeError):
            text = raw if isinstance(raw, str) else raw.decode("utf-8-sig", "replace")
            return json.loads(without_half_pairs(text), strict=False)
    except RecursionError:
        raise JsonLimitError("is nested too deeply") from None


def fault(error: ValueError) -> str:
    """Why `decode` refused a text, to follow the text's name. Other messages could quote it."""
    return str(error) if isinstance(error, JsonLimitError) else "is not JSON"


def without_half_pairs(text: str) -> str:
    """JavaScript writes half a surrogate pair where it has cut an emoji in two. UTF-8 cannot hold one."""
    if "\\ud" not in text and "\\uD" not in text:
        return text
    return _ESCAPE.sub(lambda found: "\ufffd" if found[1] else found[0], text)


def string(value: Any) -> str:
    return value if isinstance(value, str) else ""


def mapping(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def mappings(value: Any) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def integer(value: Any) -> int | None:
    return value if type(value) is int and abs(value) < 2**33 else None


def moment(value: Any) -> datetime | None:
    """From seconds, milliseconds or ISO 8601. Programs that write no zone mean UTC."""
    with suppress(ValueError, OverflowError, OSError):
        if type(value) in (int, float):
            time = datetime.fromtimestamp(value / 1000 if value > _IN_MILLISECONDS else value, UTC)
        else:
            time = datetime.fromisoformat(string(value).strip())
        # Go's and Unix's zero times stand for none, as does the last year, to which nothing can be added.
        if 1970 < time.year < 9999:
            return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    return None


def embedded(value: Any) -> Any:
    """The object or list that a string holds as JSON, or the value itself."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        try:
            return decode(value)
        except ValueError:
            pass
    return value


def block_text(content: Any) -> str:
    """The text of a message's content: a string, a block or a list of blocks. Images have none."""
    if isinstance(content, str):
        return content
    blocks = [content] if isinstance(content, dict) else mappings(content)
    return "\n".join(text for block in blocks if (text := string(block.get("text"))))


def flatten(value: Any, depth: int = 0) -> str:
    """Any value as `key: value` lines of decoded text, so that no escape hides a secret from the scrubber."""
    if depth > 8 or value is None:
        return ""
    if isinstance(value, list):
        return "\n".join(filter(None, (flatten(item, depth + 1) for item in value)))
    if not isinstance(value, dict):
        return str(value)
    if value.get("type") in ("image", "input_image", "audio", "base64"):
        return ""
    if value.get("type") in ("text", "input_text"):
        return block_text(value)
    fields = ((key, flatten(item, depth + 1), isinstance(item, str)) for key, item in value.items())
    return "\n".join(f"{key}: {_quoted(text) if is_text else text}" for key, text, is_text in fields if text)


def _quoted(text: str) -> str:
    """Quotes tell the scrubber where a value with spaces ends, and that it is no piece of code."""
    if len(text) > 200 or "\n" in text:
        return text
    return f"'{text}'" if '"' in text else f'"{text}"'
