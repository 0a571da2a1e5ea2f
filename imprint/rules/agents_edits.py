"""What an agent's edit may do to the rules. A web page that the agent has read may be behind it."""

from collections.abc import Sequence

from imprint.core.errors import ImprintError
from imprint.core.ports import Store
from imprint.core.records import Entry, Record, Trail
from imprint.history.changes import Changes
from imprint.rules.from_turns import vouched_for
from imprint.rules.weighing import announce, announce_new


def checked(store: Store, records: Sequence[Record]) -> list[Record]:
    """Refuses a rule that the user is not behind. Returns what has the user told of each change."""
    changes = Changes(store)
    for record in records:
        if isinstance(record, Trail):
            changes.keep(record)
    for entry in (record for record in records if isinstance(record, Entry) and record.is_latest):
        before = next((known for known in store.find(entry.id) if _stands(known)), None)
        is_new = before is None or (before.text, before.project) != (entry.text, entry.project)
        if _stands(entry) and is_new and not vouched_for(changes, entry, entry.session):
            raise ImprintError(
                "nothing was changed, as the user has not typed this rule in this turn; "
                "they can settle it with `imprint rule review` or `imprint rule add`"
            )
        if before and entry.kind != "rule":
            raise ImprintError("a rule stays a rule; memory_forget ends one, and the user is told", "kind")
        if before and entry.archived:
            announce(changes, before)
        if _stands(entry) and is_new:
            announce_new(changes, entry)
    return changes.records()


def _stands(entry: Entry) -> bool:
    return entry.kind == "rule" and not entry.archived
