"""Rules that release 0.1 made by cue words, or lost to a mere rival, as they are judged today."""

from collections.abc import Collection
from datetime import timedelta

from msgspec.structs import replace

from imprint.core.filters import Filter
from imprint.core.ports import Store
from imprint.core.records import Entry, digest
from imprint.history.changes import Changes
from imprint.history.revisions import restored
from imprint.language.stance import opposition
from imprint.language.stated import POSSIBLE, SURE, reversals, stated
from imprint.language.voices import voices
from imprint.rules.from_turns import FORCES
from imprint.rules.weighing import strength_of, weigh

_MOST = 10_000


def stored_rules(store: Store) -> list[Entry]:
    """Those that stand, and those that another has superseded."""
    closed = store.select(Filter(kinds=("rule",), flags=("archived",)), "oldest", _MOST)
    lost = (rule for rule in closed if rule.archived == "superseded" and rule.reason.startswith("by "))
    return [*store.select(Filter(kinds=("rule",)), "oldest", _MOST), *lost]


def is_unjudged(rule: Entry) -> bool:
    """An edit makes a rule a saved one."""
    return rule.source in ("hook", "transcript") and not (rule.basis or rule.pinned or rule.author)


def rejudge(changes: Changes, not_typed: Collection[str]) -> None:
    """`not_typed` has the ids of the rules whose prompts the transcripts show as automated or rewound."""
    rules = stored_rules(changes.store)
    displacing = {rule.reason.removeprefix("by ") for rule in rules if rule.archived}
    for rule in filter(is_unjudged, rules):
        judged = replace(rule, basis="said", sessions=1)
        if _was_added_too(changes.store, rule):
            changes.put(replace(rule, source="save"))
        elif rule.id not in not_typed and _would_stand(changes, rule, rule.id in displacing):
            changes.put(judged)
        else:
            changes.relabel(
                replace(judged, kind="proposal", strength=strength_of("proposal"), force=FORCES[POSSIBLE])
            )
    for lost in (now for rule in rules if rule.archived and not rule.author for now in changes.find(rule.id)):
        if lost.kind == "rule" and any(not _holds(changes, lost, by) for by in changes.find(lost.reason[3:])):
            weigh(changes, changes.put(restored(lost)))


def _was_added_too(store: Store, rule: Entry) -> bool:
    """`rule add` of the same words only counted a repeat, at a time at which no prompt was typed."""
    if not (time := rule.last_seen):
        return False
    prompts = Filter(
        project=rule.project, kinds=("prompt",), after=time, before=time + timedelta(microseconds=1)
    )
    return not store.select(prompts, "newest", 1)


def _would_stand(changes: Changes, rule: Entry, displaces: bool) -> bool:
    """Without its prompt, which retention may have removed, a rule is judged by its own words."""
    prompts = [prompt.text for source in rule.sources for prompt in changes.find(source)] or [rule.text]
    typed = [voices(prompt).typed for prompt in prompts]
    found = [one for text in typed for one in (*stated(text), *(reversals(text) if displaces else ()))]
    words = " ".join(rule.text.replace("**", "").split())
    return any(one.sureness == SURE and any(s in words or words in s for s in one.said) for one in found)


def _holds(changes: Changes, lost: Entry, by: Entry) -> bool:
    """Whether the user chose between the two, or the later one clearly reverses the other."""
    was_settled = digest("conflict", *sorted([lost.id, by.id])) in changes.store.conflicts
    is_linked = any(link.predicate == "supersedes" for link in changes.store.links_at(lost.id))
    is_edited = by.revision > 1 or lost.revision > 1
    is_clear = is_edited or opposition(lost.text, by.text) == "reverses"
    return was_settled or is_linked or (by.kind == "rule" and is_clear)
