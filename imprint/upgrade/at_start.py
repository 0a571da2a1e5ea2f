"""At a start, the rules and fixes that an earlier release made or pulled are judged again."""

from functools import partial

import trio

from imprint.core import times
from imprint.core.events import Event
from imprint.core.filters import Filter
from imprint.core.ports import Store
from imprint.core.records import Entry, Record
from imprint.history.changes import Changes
from imprint.operations.parts import Writer
from imprint.sinks.journal import all_lines
from imprint.sources.transcripts.parser import Found
from imprint.sources.transcripts.reader import TranscriptReader
from imprint.stages.merge import fixes
from imprint.stages.merge.taking_back import is_taken_back
from imprint.upgrade.pulled_before import OwnWrites, as_they_arrive_today, pulled_before
from imprint.upgrade.rejudging import is_unjudged, rejudge, stored_rules

_AT_ONCE = 10  # fixes in one journal line; hooks wait for it


async def upgrade(writer: Writer) -> None:
    store, author = writer.store, writer.settings.author
    if pulled := {entry.id for entry in pulled_before(store)}:
        own = await trio.to_thread.run_sync(OwnWrites, all_lines(writer.data.journal), pulled)
        await writer.edit(lambda records: records.extend(as_they_arrive_today(store, own, author)))
    await _upgrade_rules(writer, store)
    if store.count(wanted := Filter(flags=("unjudged",))):
        old = store.select(wanted, "oldest", store.count(wanted))
        for at in range(0, len(old), _AT_ONCE):
            await writer.edit(partial(_rejudge_fixes, store, old[at : at + _AT_ONCE]))


def _rejudge_fixes(store: Store, old: list[Entry], records: list[Record]) -> None:
    changes = Changes(store)
    for fix in (fix for fix in old if store.find(fix.id) == [fix]):
        fixes.rejudge(changes, fix, times.now())
    records += changes.records()


async def _upgrade_rules(writer: Writer, store: Store) -> None:
    def change(records: list[Record]) -> None:
        rejudge(changes := Changes(store), not_typed)
        records += changes.records()

    rules = stored_rules(store)
    if any(rule.archived or is_unjudged(rule) for rule in rules):
        not_typed = await trio.to_thread.run_sync(_not_typed, store, list(filter(is_unjudged, rules)))
        await writer.edit(change)


def _not_typed(store: Store, rules: list[Entry]) -> set[str]:
    found, sessions = set[str](), {rule.session for rule in rules}
    for cursor in list(store.cursors.values()) if rules else ():
        if (session := cursor.context.get("session")) in sessions and "namespace" not in cursor.context:
            portions = TranscriptReader(cursor.id, None, Found(), settle=True).portions()
            events = [e for portion in portions for e in portion.events if e.automated or e.kind == "rewind"]
            for rule in (rule for rule in rules if rule.session == session):
                prompts = [prompt for source in rule.sources for prompt in store.find(source)]
                if any(_disowns(event, prompt) for event in events for prompt in prompts):
                    found.add(rule.id)
    return found


def _disowns(event: Event, prompt: Entry) -> bool:
    return event.turn == prompt.turn if event.automated else is_taken_back(prompt, event)
