"""One entry as one injected line."""

from datetime import datetime
from functools import lru_cache

from imprint import prose
from imprint.gist import is_guess
from imprint.recall.framing import Item, Section, item
from imprint.records import Entry

_READ = 4800
_LABELS = {"prompt": "user said", "reply": "agent said"}


def entry_item(section: Section, entry: Entry, excerpt: str, now: datetime) -> Item:
    titled = entry.layer != "base" and entry.title.rstrip("…") not in excerpt
    label = f"inferred {entry.category}" if entry.source == "model" else entry.kind
    if label in _LABELS:  # anybody can save an entry of such a kind
        label = _LABELS[label] if entry.layer == "base" else "saved"
    label = label.replace(" said", " guessed") if entry.kind in _LABELS and is_guess(excerpt) else label
    return item(section, entry, label, f"{entry.title}: {excerpt}" if titled else excerpt, now)


@lru_cache(maxsize=256)
def _words(title: str, text: str) -> frozenset[str]:
    return frozenset(prose.shorten(f"{title} {text}", 600).lower().split())


def distinct(entries: list[Entry]) -> list[Entry]:
    """Without the entries that mostly repeat an earlier one's words."""
    kept: list[tuple[Entry, frozenset[str]]] = []
    for entry in entries:
        words = _words(entry.title, entry.text[:_READ])
        needed = (
            0.7 if entry.layer == "base" or entry.source == "model" else 1.0
        )  # saved entries may differ in the one word that matters
        if all((both := len(words & other)) < needed * (len(words) + len(other) - both) for _, other in kept):
            kept.append((entry, words))
    return [entry for entry, _ in kept]
