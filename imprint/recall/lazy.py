"""Lazy injection: what is known about the files at hand, or nothing."""

from datetime import datetime
from os.path import basename

from msgspec.structs import replace

from imprint.ports import Filter, Store
from imprint.recall.framing import Injection, frame
from imprint.recall.gist import gist
from imprint.recall.window import Window
from imprint.recall.wording import distinct, entry_item
from imprint.records import Entry

LAZY_TOKENS = 400
_WORTH_TELLING = 6
_MOST_SAID = 2
_FOCUSED_FILES = 4  # a message about more files than this says little about each one


def lazy(store: Store, about: Filter, window: Window, now: datetime, most: int, tokens: int) -> Injection:
    """`about` names the project, and the files or concepts."""
    paths = (*about.files, *about.file_endings)
    if not (paths or about.concepts) or not store.select(about, "newest", 1):
        return frame([], [], tokens)
    names = tuple(map(basename, paths))
    saved = store.select(replace(about, layer="refined"), "strongest", 20)
    found = distinct(saved + (_said(store, about, names, window) if paths else []))
    if not found and paths:
        edits = replace(
            about, kinds=("edit",), concepts=(), min_strength=_WORTH_TELLING, not_session=window.session
        )
        found = store.select(edits, "newest", 1)
    section = "Known about " + ", ".join((paths or about.concepts)[:3])[:200]
    fresh = [entry for entry in found if not window.holds(entry)][:most]
    return frame(
        [entry_item(section, entry, gist(entry.text, 360, names), now) for entry in fresh], [section], tokens
    )


def _said(store: Store, about: Filter, names: tuple[str, ...], window: Window) -> list[Entry]:
    wanted = replace(about, kinds=("prompt", "reply"), layer="base", concepts=(), min_strength=_WORTH_TELLING)
    if window.since is None and not window.namespace:
        wanted = replace(wanted, not_session=window.session)
    telling = [
        entry
        for entry in store.select(wanted, "strongest", 10)
        if (entry.final or entry.strength > _WORTH_TELLING)
        and (len(entry.files) <= _FOCUSED_FILES or any(name in entry.text for name in names))
    ]
    return telling[:_MOST_SAID]
