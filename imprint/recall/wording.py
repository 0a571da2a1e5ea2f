"""One entry as one injected line."""

from datetime import datetime
from functools import lru_cache

from imprint.core.records import MESSAGES, Entry
from imprint.language import prose
from imprint.language.words import are_alike
from imprint.recall.framing import Item, Section, item

_READ = 4800


def entry_item(section: Section, entry: Entry, excerpt: str, now: datetime | None) -> Item:
    titled = entry.layer != "base" and entry.title.rstrip("…") not in excerpt
    return item(section, entry, _origin(entry), f"{entry.title}: {excerpt}" if titled else excerpt, now)


def _origin(entry: Entry) -> str:
    """Whose words they are. Anybody can save an entry of any kind, so the kind alone never says."""
    if entry.source == "model":
        return f"a model inferred this {entry.category}".strip()
    if entry.kind == "learning" and entry.source in ("hook", "transcript"):
        return "the agent learned"
    if entry.layer == "base":
        return {"prompt": "the user said", "reply": "the agent said"}.get(entry.kind, entry.kind)
    return "saved" if entry.kind in MESSAGES else f"saved {entry.kind}"


@lru_cache(maxsize=256)
def _words(title: str, text: str) -> frozenset[str]:
    return frozenset(prose.shorten(f"{title} {text}", 600).lower().split())


def distinct(entries: list[Entry]) -> list[Entry]:
    """Without the entries that mostly repeat an earlier one's words."""
    kept: list[tuple[Entry, frozenset[str]]] = []
    for entry in entries:
        words = _words(entry.title, entry.text[:_READ])
        # Saved entries may differ in the one word that matters.
        share = 0.7 if entry.layer == "base" or entry.source == "model" else 1
        if not any(are_alike(words, other, share) for _, other in kept):
            kept.append((entry, words))
    return [entry for entry, _ in kept]
