"""Rules from files such as AGENTS.md. The store only mirrors them: a checkout's own files have the say."""

import os
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from imprint.core.records import Entry, words_mark
from imprint.history.changes import Changes
from imprint.history.revisions import archived, restored
from imprint.language.rule_text import folder_of, rules_in_file
from imprint.rules.weighing import RULE_STRENGTH, closed, live, rule_from, weigh

_LEFT_ITS_FILE = "it is no longer in its file"


def rules_of_file(file: Entry) -> list[Entry]:
    name, (texts, paths) = file.files[0], rules_in_file(file.text)
    if not os.path.isabs(name) and (folder := folder_of(name)):
        paths = tuple(f"{folder}/{path.lstrip('/')}" for path in paths) or (f"{folder}/",)
    scope = f"For {', '.join(paths)}: " if paths else ""
    fields: dict[str, Any] = {"strength": RULE_STRENGTH - 1, "files": (name,), "paths": paths}
    return [rule_from(file, t, origin=words_mark(file.id, scope + t.rstrip(".!")), **fields) for t in texts]


def note_file(changes: Changes, file: Entry) -> None:
    stored = (rule for rule in live(changes, file.project, "rule") if file.id in rule.sources)
    mirror(changes, rules_of_file(file), stored, file.valid_from)


def mirror(changes: Changes, rules: Sequence[Entry], stored: Iterable[Entry], now: datetime) -> None:
    """The `stored` rules become these. One that the user dropped stays dropped."""
    wanted, present = {rule.origin for rule in rules}, {rule.origin: rule for rule in stored}
    for old in present.values():
        if old.origin not in wanted and old.source == "file":
            changes.put(archived(old, "superseded", _LEFT_ITS_FILE, now))
    for rule in rules:
        known = present.get(rule.origin) or changes.known(rule)
        if known is None:
            if not any(_was_dropped(old, rule) for old in closed(changes, rule.project)):
                weigh(changes, changes.put(rule))
        elif (
            known.source == "file" and known.reason in ("", _LEFT_ITS_FILE) and known.archived != "forgotten"
        ):
            if (known.text, known.paths) != (rule.text, rule.paths):
                changes.revise(known, rule)
            elif known.archived:
                weigh(changes, changes.put(restored(known)))


def _was_dropped(old: Entry, rule: Entry) -> bool:
    """Under another heading, it is the same rule."""
    same_words = old.text.rpartition(": ")[2] == rule.text.rpartition(": ")[2]
    return old.archived == "forgotten" and old.sources == rule.sources and same_words
