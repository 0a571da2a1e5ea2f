"""Another memory tool's copy of a message gives way to the original, whichever is read first."""

from msgspec.structs import replace

from imprint.core.records import MESSAGES, Entry
from imprint.history.changes import Changes
from imprint.history.revisions import archived


def supersede_imported(changes: Changes, new: Entry) -> Entry:
    """Returns the new entry, with the copy's pin."""
    for copy in changes.find(new.twin_mark("import")) if new.kind in MESSAGES else ():
        changes.put(archived(copy, "superseded", f"by {new.id}", copy.valid_from))
        new = replace(new, pinned=new.pinned or copy.pinned)
    return new
