"""Removing personal data, for text that is meant to be shared."""

import re2

from imprint.stages.scrub import scrub_text

_KINDS = [
    (re2.compile(pattern), mark)
    for pattern, mark in (
        (r"[\pL\d._%+-]+@[\pL\d-]+(?:\.[\pL\d-]+)*\.\pL{2,}", "[EMAIL]"),
        (r"(?i)(?:/home/|/Users/|\b[A-Z]:\\Users\\)[^/\\\s]+", "~"),
        (r"\b(?:\d{1,3}\.){3}\d{1,3}\b|\b(?:[0-9a-fA-F]{1,4}:){5,7}[0-9a-fA-F]{1,4}\b", "[IP]"),
        (r"\b\d{4}[ -]?\d{4,6}[ -]?\d{4,5}[ -]?\d{1,4}\b|\b\d{3}-\d\d-\d{4}\b", "[NUMBER]"),
        (r"\+\d[\d ().-]{7,16}\d|(?:\(\d{3}\) ?|\b\d{3}[ .-])\d{3}[ .-]\d{4}\b", "[PHONE]"),
    )
]


def anonymous(text: str) -> str:
    """Without secrets, addresses, phone and card numbers, or the user's name in a path."""
    text = scrub_text(text)
    for pattern, mark in _KINDS:
        text = pattern.sub(mark, text)
    return text
