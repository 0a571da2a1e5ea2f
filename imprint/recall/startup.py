"""The start-up context: who the user is, the project's essentials, and where the last session stopped."""

from datetime import datetime

from imprint import prose
from imprint.ports import Filter, Store
from imprint.recall.framing import Injection, Item, frame, quoted
from imprint.recall.gist import finding, gist
from imprint.recall.last_session import last_session
from imprint.recall.window import Window
from imprint.recall.wording import distinct, entry_item
from imprint.records import Entry

START_UP_TOKENS = 900
_IDENTITY = "About the user"
_ESSENTIALS = "Essentials"
_IDENTITY_LENGTH = 400
_SAVED_FIRST_LENGTH = 1300  # saved entries take this much before the last session gets its share
_LEARNED_STRENGTH = 7
_MOST_LEARNED = 5
_MOST_FROM_A_SESSION = 2
_FINDING_LENGTH = 300


def start_up(
    store: Store, project: str, identity: str, window: Window, now: datetime, tokens: int
) -> Injection:
    last = last_session(store, project, window, now)
    told = {item.entry_id for item in last}
    saved = distinct(store.select(Filter(project=project, layer="refined"), "strongest", 20))
    items = [
        entry_item(_ESSENTIALS, entry, gist(entry.text, 300), now)
        for entry in saved
        if not window.holds(entry)
    ]
    first = _leading(items, _SAVED_FIRST_LENGTH)
    learned = [
        entry for entry in _learned(store, project) if not window.holds(entry) and entry.id not in told
    ]
    items += [entry_item(_ESSENTIALS, entry, finding(entry.text, _FINDING_LENGTH), now) for entry in learned]
    known = identity.strip() and not window.injected
    about = [Item(_IDENTITY, quoted(prose.shorten(identity, _IDENTITY_LENGTH)))] if known else []
    sections = [_IDENTITY, _ESSENTIALS, *{item.section for item in last}]
    return frame([*about, *items[:first], *last, *items[first:]], sections, tokens)


def _learned(store: Store, project: str) -> list[Entry]:
    """Diagnoses, decisions and preferences that nobody saved. One long session must not supply them all."""
    said = Filter(project=project, kinds=("prompt", "reply"), layer="base", min_strength=_LEARNED_STRENGTH)
    chosen: list[Entry] = []
    for entry in store.select(said, "strongest", 24):
        crowded = sum(other.session == entry.session for other in chosen) >= _MOST_FROM_A_SESSION
        settled = (
            entry.kind == "prompt" or (entry.final and not entry.namespace) or prose.insight(entry.text) == 3
        )
        if settled and not crowded and finding(entry.text, _FINDING_LENGTH):
            chosen = distinct([*chosen, entry])
        if len(chosen) == _MOST_LEARNED:
            break
    return chosen


def _leading(items: list[Item], length: int) -> int:
    """How many of the first items fit in `length` characters."""
    for count, item in enumerate(items):
        length -= len(item.line)
        if length < 0:
            return count
    return len(items)
