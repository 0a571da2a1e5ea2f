"""The start-up context: L0 identity and rules, L1 pins and the brief, L2 open work. L3 is search."""

from collections.abc import Sequence, Set
from datetime import datetime
from typing import NamedTuple

from imprint.code.staleness import Verdict
from imprint.core.filters import PERSONAL, Filter
from imprint.core.ports import Store
from imprint.core.records import SHORT_ID, Entry
from imprint.language import prose
from imprint.language.brief_block import is_among
from imprint.language.gist import gist
from imprint.recall import standing
from imprint.recall.brief import Check, brief, command_items
from imprint.recall.framing import FRAME_LENGTH, Framed, Item, Section, frame, length_of, noted, quoted
from imprint.recall.last_session import Where, last_session
from imprint.recall.window import Window
from imprint.recall.wording import distinct, entry_item

START_UP_TOKENS = 900
_INTUITIONS = Section(
    "Intuitions (defaults, which a specific memory or the user overrides)", 300, "intuition"
)
_IDENTITY = Section("About the user", 105, "the note about you")
_PINNED = Section("Pinned", 330, "pin")
_RULES_SHARE = 0.4  # of the whole; they also get what the rest leaves
_IDENTITY_LENGTH = 400


class Loaded(NamedTuple):
    """What the agent's own instruction files hold."""

    brief: Set[str] = frozenset()  # the lines that `brief --write` put there
    code: Set[str] = frozenset()


class Start(NamedTuple):
    where: Where
    window: Window
    now: datetime
    identity: str = ""
    rules: Sequence[Entry] = ()
    lost: Sequence[Entry] = ()  # rules whose loss is to be named
    loaded: Loaded = Loaded()
    most_intuitions: int = 5
    minimal: bool = False  # at a token ceiling: only what must always be there
    check: Check = lambda _: Verdict()

    def knows(self, line: Item) -> bool:
        entry = line.entry
        is_held = entry and (entry.id in self.window.injected if entry.tool else self.window.holds(entry))
        return bool(is_held) or is_among(line.line, self.loaded.brief)


def start_up(store: Store, start: Start, tokens: int) -> Framed:
    project, window, now = start.where.project, start.window, start.now
    rules = [rule for rule in start.rules if not start.knows(standing.rule_item(_PINNED, rule))]
    commands = [line for line in command_items(store, project, start.loaded.code) if not start.knows(line)]
    if window.namespace:  # a subagent has its task from its parent
        return _framed([*standing.rule_items(rules, _room(tokens, commands)), *commands], tokens)
    pinned = [line for line in pinned_items(store, project, start.check) if not start.knows(line)]
    known = brief(store, project, commands, start.check, start.knows)
    last = [] if start.minimal else last_session(store, start.where, window, now, start.check)
    work = standing.loss_items(start.lost)
    # A resumed session was told these, and they carry no entry by which its window could tell.
    if not (window.injected or start.minimal):
        work += [*standing.conflict_items(store, project), *standing.task_items(store, project, now)]
    rooted = _intuitions(store, start)
    introduce = start.identity.strip() and not window.injected
    about = [Item(_IDENTITY, quoted(prose.shorten(start.identity, _IDENTITY_LENGTH)))] if introduce else []
    others = [*work, *about, *pinned, *known, *last]
    ruled = standing.rule_items(rules, _room(tokens, [*rooted, *others]))
    return _framed(
        [*rooted, *ruled, *others], tokens, [*about, *rooted, *ruled, *pinned, *known, *work, *last]
    )


def pinned_items(store: Store, project: str, check: Check) -> list[Item]:
    wanted = Filter(project=project, with_personal=PERSONAL in store.projects, flags=("pinned",))
    # A tool's output is never injected, even when it is pinned.
    return [
        noted(entry_item(_PINNED, e, e.title if e.tool else gist(e.own_text, 300), None), check(e).note)
        for e in distinct(store.select(wanted, "strongest", 20))
        if e.kind not in ("rule", "proposal", "intuition")
    ]


def _room(tokens: int, others: list[Item]) -> int:
    return max(int(tokens * 4 * _RULES_SHARE), tokens * 4 - FRAME_LENGTH - length_of(others))


def _framed(by_priority: list[Item], tokens: int, in_order: Sequence[Item] = ()) -> Framed:
    sections = list(dict.fromkeys(line.section for line in in_order or by_priority))
    return frame(by_priority, sections, tokens, more=bool(in_order))


def _intuitions(store: Store, start: Start) -> list[Item]:
    found = store.select(Filter(project=start.where.project, layer="rooted"), "strongest", 50)
    found = [entry for entry in found if entry.pinned or not entry.author]  # a teammate sets no defaults here
    strongest = sorted(found, key=lambda entry: (not entry.pinned, -entry.force))[: start.most_intuitions]
    return [
        Item(_INTUITIONS, quoted(f"- [intuition · id {e.id[:SHORT_ID]}] {prose.shorten(e.text, 200)}"), e)
        for e in strongest
        if not start.window.holds(e)
    ]
