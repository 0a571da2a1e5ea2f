"""The start-up context: L0 identity and rules, L1 essentials, L2 open work. L3 is search, on demand."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from imprint import prose
from imprint.filters import PERSONAL, Filter
from imprint.gist import finding, gist
from imprint.ports import Store
from imprint.recall import standing
from imprint.recall.framing import FRAME_LENGTH, Framed, Item, Section, frame, item, length_of, noted, quoted
from imprint.recall.last_session import last_sessions
from imprint.recall.staleness import Verdict
from imprint.recall.window import Window
from imprint.recall.wording import distinct, entry_item
from imprint.records import SHORT_ID, Entry

START_UP_TOKENS = 900
_INTUITIONS = Section("Intuitions (defaults, which a specific memory or the user overrides)", 300)
_IDENTITY = Section("About the user", 105)
_ESSENTIALS = Section("Essentials", 330)
_COMMITS = Section("Latest commits", 120)
_RULES_SHARE = 0.4  # of the whole; they also get what the rest leaves
_IDENTITY_LENGTH = 400
_LEARNED_STRENGTH = 7
_MOST_LEARNED = 5
_MOST_INFERRED = 3
_MOST_FROM_A_SESSION = 2
_FINDING_LENGTH = 300


class Start(NamedTuple):
    project: str
    window: Window
    now: datetime
    identity: str = ""
    branch: str = ""
    rules: Sequence[Entry] = ()
    lost: Sequence[Entry] = ()  # rules whose loss is to be named
    most_intuitions: int = 5
    minimal: bool = False  # at a token ceiling: only what must always be there
    check: Callable[[Entry], Verdict] = lambda _: Verdict()


def start_up(store: Store, start: Start, tokens: int) -> Framed:
    project, window, now = start.project, start.window, start.now
    sessions = last_sessions(store, project, start.branch, window, now, start.check) or _latest_commits(
        store, start
    )
    sessions = [] if start.minimal else sessions
    last = [line for line in sessions if line.section == sessions[0].section]
    essentials = _essentials(store, start, {line.entry.id for line in sessions if line.entry})
    # A resumed session was told these, and they carry no entry by which its window could tell.
    work = (
        []
        if window.injected or start.minimal
        else [*standing.conflict_items(store, project), *standing.task_items(store, project, now)]
    )
    rooted = _intuitions(store, start)
    rules = [rule for rule in start.rules if not window.holds(rule)]
    work = [*standing.loss_items(start.lost), *work]
    introduce = (
        start.identity.strip() and (rooted or essentials or last or work or rules) and not window.injected
    )
    about = [Item(_IDENTITY, quoted(prose.shorten(start.identity, _IDENTITY_LENGTH)))] if introduce else []

    others = [*last, *work, *about, *essentials, *sessions[len(last) :]]
    room = max(int(tokens * 4 * _RULES_SHARE), tokens * 4 - FRAME_LENGTH - length_of([*rooted, *others]))
    ruled = standing.rule_items(rules, room)
    shown = [*about, *rooted, *ruled, *work, *essentials, *sessions]
    return frame([*rooted, *ruled, *others], list(dict.fromkeys(line.section for line in shown)), tokens)


def _intuitions(store: Store, start: Start) -> list[Item]:
    found = store.select(Filter(project=start.project, layer="rooted"), "strongest", 50)
    strongest = sorted(found, key=lambda entry: (not entry.pinned, -entry.force))[: start.most_intuitions]
    return [
        Item(
            _INTUITIONS, quoted(f"- [force {e.force:g} · {e.id[:SHORT_ID]}] {prose.shorten(e.text, 200)}"), e
        )
        for e in strongest
        if not start.window.holds(e)
    ]


def _essentials(store: Store, start: Start, told: set[str]) -> list[Item]:
    """Pinned, saved, inferred by a model, then learned. Those that the code has outdated come last."""
    mine = Filter(project=start.project, with_personal=PERSONAL in store.projects)
    pinned = store.select(replace(mine, flags=("pinned",)), "strongest", 20)
    saved = store.select(replace(mine, flags=("saved", "telling")), "strongest", 20)
    by_model = replace(mine, flags=("derived", "telling"), min_strength=_LEARNED_STRENGTH)
    inferred = [] if start.minimal else store.select(by_model, "strongest", _MOST_INFERRED)
    # A tool's output is never injected, even when it is pinned.
    texts = {
        e.id: (e, e.title if e.tool else gist(e.own_text, 300))
        for e in distinct([*pinned, *saved, *inferred])
        if e.kind not in ("rule", "proposal", "intuition")
    }
    for entry in [] if start.minimal else _learned(store, start):
        if all(entry.session != other.session for other in inferred):  # or it would be said twice
            texts.setdefault(entry.id, (entry, finding(entry.own_text, _FINDING_LENGTH)))
    untold = (
        (entry, text)
        for entry, text in texts.values()
        if not start.window.holds(entry) and entry.id not in told
    )
    checked = sorted(
        ((start.check(entry), entry, text) for entry, text in untold), key=lambda found: bool(found[0].stale)
    )
    return [
        noted(entry_item(_ESSENTIALS, entry, text, start.now), verdict.note)
        for verdict, entry, text in checked
    ]


def _latest_commits(store: Store, start: Start) -> list[Item]:
    """Where the work stands in a project that has had no session yet."""
    latest = store.select(Filter(project=start.project, kinds=("commit",)), "newest", 3)
    untold = (entry for entry in latest if not start.window.holds(entry))
    return [
        noted(item(_COMMITS, entry, "commit", entry.title, start.now), start.check(entry).note)
        for entry in untold
    ]


def _learned(store: Store, start: Start) -> list[Entry]:
    """Diagnoses, decisions and preferences that nobody saved. One long session must not supply them all."""
    said = Filter(
        project=start.project, kinds=("prompt", "reply"), layer="base", min_strength=_LEARNED_STRENGTH
    )
    chosen: list[Entry] = []
    for entry in store.select(said, "strongest", 24):
        crowded = sum(other.session == entry.session for other in chosen) >= _MOST_FROM_A_SESSION
        settled = not entry.rewound and (
            entry.kind == "prompt" or (entry.final and not entry.namespace) or prose.insight(entry.text) == 3
        )
        if (
            settled
            and not crowded
            and finding(entry.own_text, _FINDING_LENGTH)
            and not start.check(entry).overturned
        ):
            chosen = distinct([*chosen, entry])
        if len(chosen) == _MOST_LEARNED:
            break
    return chosen
