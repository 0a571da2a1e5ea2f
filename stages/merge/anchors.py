"""What an entry about code is later checked against: the commit, and its files and symbols as they were."""

import os
from functools import cache

from msgspec.structs import replace

from imprint.code.checkout import find_checkout
from imprint.code.head import head_of
from imprint.code.source_text import defines, source_text
from imprint.core.records import Entry

NO_REPOSITORY = "-"
_MOST_FILES = 8


class Anchoring:
    """For one batch, in which a checkout is looked at once."""

    def __init__(self) -> None:
        self._state = cache(_state)

    def anchored(self, entry: Entry, root: str) -> Entry:
        is_about_code = entry.files or entry.symbols or entry.kind == "fix"
        if not (root and is_about_code and (state := self._state(root, entry.kind != "fix"))):
            return entry
        paths = [path for path in entry.files[:_MOST_FILES] if os.path.exists(os.path.join(root, path))]
        anchors = list(paths)
        for path in paths if entry.symbols else ():
            text = source_text(root, path)
            anchors += (f"{path}#{symbol}" for symbol in entry.symbols if defines(text, symbol))
        return replace(entry, commit=state[0], branch=state[1] or entry.branch, anchors=tuple(anchors))


def _state(root: str, may_wait: bool) -> tuple[str, str] | None:
    """A fix comes of a tool call, which is merged on the event loop."""
    if not os.path.isdir(root):
        return None
    if not (checkout := find_checkout(root)):
        return NO_REPOSITORY, ""
    head = head_of(checkout).current() if may_wait else head_of(checkout).last_told()
    return ("" if head.commit is None else head.commit or NO_REPOSITORY), head.branch
