"""The start-up context: L0 identity, L1 essentials, L2 the last sessions. L3 is search, on demand."""

from datetime import datetime

from imprint import prose
from imprint.filters import PERSONAL, Filter
from imprint.ports import Store
from imprint.recall.framing import Framed, Item, Section, frame, item, quoted
from imprint.recall.gist import finding, gist
from imprint.recall.last_session import last_sessions
from imprint.recall.window import Window
from imprint.recall.wording import distinct, entry_item
from imprint.records import Entry

START_UP_TOKENS = 900
_IDENTITY = Section("About the user", 105)
_ESSENTIALS = Section("Essentials", 330)
_COMMITS = Section("Latest commits", 120)
_IDENTITY_LENGTH = 400
_LEARNED_STRENGTH = 7
_MOST_LEARNED = 5
_MOST_FROM_A_SESSION = 2
_FINDING_LENGTH = 300


def start_up(store: Store, project: str, identity: str, window: Window, now: datetime, tokens: int) -> Framed:
    last = last_sessions(store, project, window, now) or _latest_commits(store, project, window, now)
    told = {item.entry.id for item in last if item.entry}
    saved = store.select(
        Filter(project=project, with_personal=PERSONAL in store.projects, layer="refined"), "strongest", 20
    )
    pinned = store.select(Filter(project=project, layer="base", flags=("pinned",)), "strongest", 10)
    items = [
        # A tool's output is never injected, even when it is pinned.
        entry_item(_ESSENTIALS, entry, entry.title if entry.tool else gist(entry.text, 300), now)
        for entry in distinct([*pinned, *saved])
        if not window.holds(entry) and entry.id not in told
    ]
    told |= {entry.id for entry in pinned}
    learned = [
        entry for entry in _learned(store, project) if not window.holds(entry) and entry.id not in told
    ]
    items += [entry_item(_ESSENTIALS, entry, finding(entry.text, _FINDING_LENGTH), now) for entry in learned]
    introduce = identity.strip() and (items or last) and not window.injected
    about = [Item(_IDENTITY, quoted(prose.shorten(identity, _IDENTITY_LENGTH)))] if introduce else []
    sections = [_IDENTITY, _ESSENTIALS, *dict.fromkeys(item.section for item in last)]
    return frame([*about, *items, *last], sections, tokens)


def _latest_commits(store: Store, project: str, window: Window, now: datetime) -> list[Item]:
    """Where the work stands in a project that has had no session yet."""
    latest = store.select(Filter(project=project, kinds=("commit",)), "newest", 3)
    return [item(_COMMITS, entry, "commit", entry.title, now) for entry in latest if not window.holds(entry)]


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
