"""What the user sees of Imprint inside the agent: a hook's own lines, and the status line's segment."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial

import trio

from imprint import api
from imprint.core import times
from imprint.core.agents import agent_named
from imprint.core.errors import UnavailableError
from imprint.core.events import Seen
from imprint.core.filters import PERSONAL
from imprint.core.ports import Store
from imprint.core.records import SHORT_ID, Entry, Record, Trail, losses_id, new_rules_id, reminder_id
from imprint.language import prose
from imprint.operations.health import Health
from imprint.operations.injecting import window_of
from imprint.operations.parts import Teller, Writer
from imprint.recall.standing import lost_rules, proposals_of
from imprint.sources.hooks.payload import session_and_folder

_DAY = timedelta(days=1)
_MOST_QUOTED = 12  # as many as one prompt can give
_QUOTE_LENGTH = 200
_NOTING_SECONDS = 0.15


async def rule_news(writer: Writer, seen: Seen, at_terminal: bool) -> list[str]:
    """A line for each rule that came or went unseen. Once it is shown, the agent need not name a lost one."""
    store, agent, project = writer.store, agent_named(seen.event.agent), seen.project.id
    new_trails, loss_trails = (
        [trail for one in {project, PERSONAL} if (trail := store.trails.get(named(one)))]
        for named in (new_rules_id, losses_id)
    )
    if not (new_trails or loss_trails) or not (at_terminal and writer.settings.notify_user):
        return []
    found = (rule for trail in new_trails for waiting in trail.waiting for rule in store.find(waiting))
    # An import of old sessions is no news.
    new = [rule for rule in found if not rule.archived and times.now() - rule.valid_from < _DAY]
    lines = [_rule_line("new rule", rule, agent.spelt("forget")) for rule in new]
    lines += (
        _rule_line("no longer a rule", rule, agent.spelt("restore")) for rule in lost_rules(store, project)
    )
    await _note(writer, [*new_trails, *loss_trails], ())
    if (left := len(lines) - _MOST_QUOTED) > 0:
        return [*lines[:_MOST_QUOTED], f"Imprint: and {left} more; `imprint rule list --all` has them."]
    return lines


async def start_line(teller: Teller, seen: Seen, at_terminal: bool, told: Mapping[str, int]) -> str:
    """`told` has the number of lines of each kind."""
    if not (at_terminal and teller.settings.notify_user):
        return ""
    agent, parts = agent_named(seen.event.agent), []
    if told:
        counts = ", ".join(_counted(count, noun) for noun, count in told.items())
        parts.append(f"told the agent {counts} ({agent.spelt('told')})")
    reminder = reminder_id(seen.project.id)
    if _is_due(teller.store, reminder) and (waiting := len(proposals_of(teller.store, seen.project.id))):
        parts.append(f"{_counted(waiting, 'proposed rule')} to review ({agent.spelt('review')})")
        await _note(
            teller, [teller.store.trails.get(reminder, Trail(id=reminder))], (times.iso(times.now()),)
        )
    return f"Imprint: {'; '.join(parts)}" if parts else ""


async def status_segment(teller: Teller, health: Health, payload: bytes) -> str:
    """For the JSON that Claude Code gives a status line's command."""
    session, cwd = session_and_folder(payload)
    if teller.consent.switches.is_on("pause"):
        return "Imprint: paused"
    if health.capture_trouble():
        return "Imprint: failing, run `imprint doctor`"
    place = await teller.place(api.Scope(cwd=cwd))
    if not teller.consent.injects(place, cwd, session):
        return "Imprint: off here"
    told, waiting = len(window_of(teller, session, "").injected), proposals_of(teller.store, place.project.id)
    memories = "1 memory" if told == 1 else f"{told} memories"
    return f"Imprint: {memories} told" + (f", {len(waiting)} to review" if waiting else "")


def _rule_line(what: str, rule: Entry, undo: str) -> str:
    """A rule's words must not steer the terminal."""
    text = "".join(filter(str.isprintable, prose.shorten(" ".join(rule.text.split()), _QUOTE_LENGTH)))
    return f'Imprint: {what}: "{text}" (undo: {undo} {rule.id[:SHORT_ID]})'


def _counted(count: int, noun: str) -> str:
    if noun.startswith("the "):
        return noun
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"


def _is_due(store: Store, reminder: str) -> bool:
    last = store.trails.get(reminder)
    return not last or abs(times.now() - datetime.fromisoformat(last.waiting[0])) >= _DAY


async def _note(writer: Writer, shown: list[Trail], added: tuple[str, ...]) -> None:
    """A busy store makes a line show twice, and never makes the hook late."""
    with trio.move_on_after(_NOTING_SECONDS), suppress(UnavailableError):
        await writer.edit(partial(_replaced, writer.store, shown, added))


def _replaced(store: Store, shown: list[Trail], added: tuple[str, ...], records: list[Record]) -> None:
    for trail in shown:
        since = (one for one in store.trails.get(trail.id, trail).waiting if one not in trail.waiting)
        records.append(Trail(id=trail.id, waiting=(*added, *since)))
