"""Counting the values in JSON without decoding it: three bytes of it can take a hundred in memory."""

MOST_VALUES = 1_000_000
_BLOCK = 1 << 18


class JsonLimitError(ValueError):
    """Its message follows the name of the text."""


def check_values(raw: bytes | str) -> None:
    if len(raw) <= MOST_VALUES:
        return
    content = raw.encode(errors="replace") if isinstance(raw, str) else raw
    if _openings(content) <= MOST_VALUES:
        return
    count, in_string, escape = 0, False, b""
    for start in range(0, len(content), _BLOCK):
        block = (escape + content[start : start + _BLOCK]).replace(b"\\\\", b"").replace(b'\\"', b"")
        escape = b"\\" if block.endswith(b"\\") else b""
        parts = block.split(b'"')
        count += _openings(b"".join(parts[in_string::2]))
        in_string ^= len(parts) % 2 == 0
        if count > MOST_VALUES:
            raise JsonLimitError(f"has over {MOST_VALUES:,} JSON values")


def _openings(content: bytes) -> int:
    """Every member of a list or an object follows one of these."""
    return content.count(b",") + content.count(b"[") + content.count(b"{")
