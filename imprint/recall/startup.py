"""The start-up context: who the user is, the project's essentials, and where the last session stopped."""

from datetime import datetime

from imprint import prose
from imprint.ports import Filter, Store
from imprint.recall.framing import Injection, Item, frame, quoted
from imprint.recall.last_session import last_session
from imprint.recall.window import Window
from imprint.recall.wording import distinct, entry_item

START_UP_TOKENS = 900
_IDENTITY = "About the user"
_ESSENTIALS = "Essentials"
_IDENTITY_LENGTH = 400
_SAVED_FIRST_LENGTH = 1300  # saved entries take this much before the last session gets its share
_LEARNED_STRENGTH = 8
_MOST_LEARNED = 4


def start_up(
    store: Store, project: str, identity: str, window: Window, now: datetime, tokens: int
) -> Injection:
    last = last_session(store, project, window, now)
    told = {item.entry_id for item in last}
    saved = store.select(Filter(project=project, layer="refined"), "strongest", 20)
    said = Filter(project=project, kinds=("prompt", "reply"), layer="base", min_strength=_LEARNED_STRENGTH)
    learned = store.select(said, "strongest", 12)
    essentials = [
        entry for entry in distinct(saved + learned) if not window.holds(entry) and entry.id not in told
    ]
    items = [entry_item(_ESSENTIALS, entry, 300, now) for entry in essentials if entry.layer != "base"]
    first = _leading(items, _SAVED_FIRST_LENGTH)
    items += [entry_item(_ESSENTIALS, entry, 280, now) for entry in essentials if entry.layer == "base"][
        :_MOST_LEARNED
    ]
    known = identity.strip() and not window.injected
    about = [Item(_IDENTITY, quoted(prose.shorten(identity, _IDENTITY_LENGTH)))] if known else []
    sections = [_IDENTITY, _ESSENTIALS, *{item.section for item in last}]
    return frame([*about, *items[:first], *last, *items[first:]], sections, tokens)


def _leading(items: list[Item], length: int) -> int:
    """How many of the first items fit in `length` characters."""
    for count, item in enumerate(items):
        length -= len(item.line)
        if length < 0:
            return count
    return len(items)
