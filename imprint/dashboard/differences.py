"""What changed between two versions of an entry, word by word."""

import re
from difflib import SequenceMatcher

from imprint import api

Piece = tuple[str, str]  # `del`, `ins` or `span`, and its words
_FIELDS = ("title", "text", "kind", "key", "files", "strength")
_WORD = re.compile(r"\w+|\s+|.")
_CONTEXT = 120  # characters that are shown on each side of a change
_MOST_COMPARED = 3000  # words; the comparison is quadratic
_LONGEST_PIECE = 4000


def differences(old: api.Entry, new: api.Entry) -> dict[str, list[Piece]]:
    """By field."""
    pairs = {name: (_words(old, name), _words(new, name)) for name in _FIELDS}
    return {name: _pieces(before, after) for name, (before, after) in pairs.items() if before != after}


def _words(entry: api.Entry, name: str) -> str:
    return ", ".join(entry.files) if name == "files" else str(getattr(entry, name))


def _pieces(before: str, after: str) -> list[Piece]:
    old, new = _WORD.findall(before), _WORD.findall(after)
    start = _alike_for(old, new)
    end = _alike_for(old[start:][::-1], new[start:][::-1])
    gone, come = old[start : len(old) - end], new[start : len(new) - end]
    runs = [("span", old[:start])]
    if len(gone) + len(come) > _MOST_COMPARED:
        runs += [("del", gone), ("ins", come)]
    else:
        for how, a, b, c, d in SequenceMatcher(str.isspace, gone, come).get_opcodes():
            runs += [("span", gone[a:b])] if how == "equal" else [("del", gone[a:b]), ("ins", come[c:d])]
    runs.append(("span", old[len(old) - end :]))
    return [
        (tag, _cut("".join(words), 2 * _CONTEXT if tag == "span" else _LONGEST_PIECE))
        for tag, words in runs
        if words
    ]


def _alike_for(old: list[str], new: list[str]) -> int:
    shorter = min(len(old), len(new))
    return next((at for at in range(shorter) if old[at] != new[at]), shorter)


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most // 2]} […] {text[-most // 2 :]}"
