"""A text as format 1 stored it."""

import re

from imprint.stages.scrub.format_1.secret_values import REDACTED
from imprint.stages.scrub.format_1.secrets import redact, without_cut_escapes

_PRIVATE_TAG = re.compile(r"<(/?)private>", re.I)
# Colour codes can sit inside a key, and control characters would act on the terminal that shows an entry.
_CONTROLS = re.compile(
    r"\x1b\[[0-?]{0,40}[ -/]?[@-~]|\x1b\][^\x07\x1b\n]{0,500}(?:\x07|\x1b\\)|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]"
)
_MOST_ROUNDS = 5
_CONTROL_BYTES = bytes([*range(9), 11, 12, *range(14, 32), 127])


def scrub_text(text: str) -> str:
    if not text:
        return text
    data = text.encode(errors="replace")
    if len(data.translate(None, _CONTROL_BYTES)) < len(data):
        text = _CONTROLS.sub("", without_cut_escapes(text))
    for _ in range(_MOST_ROUNDS):  # a removal can bring a name and a value together
        if (cleaned := redact(_without_private(text) if "<" in text else text)) == text:
            break
        text = cleaned
    return text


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
