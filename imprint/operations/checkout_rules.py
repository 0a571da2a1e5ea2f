"""A checkout's rule files into the hook lane whenever they have changed, and its rules into the store."""

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import trio
from msgspec.structs import replace

from imprint.core import times
from imprint.core.batch import Batch
from imprint.core.events import Event, Place
from imprint.core.filters import Filter
from imprint.core.lane import Lane
from imprint.core.ports import Editor
from imprint.core.records import Entry, Record
from imprint.history.changes import Changes
from imprint.rules.from_files import mirror, rules_of_file
from imprint.sources.files import rule_files as files
from imprint.sources.files.documents import note_document
from imprint.sources.files.rule_files import RuleFile
from imprint.stages.importance import importance

_MOST_RULES = 2000


class CheckoutRules(NamedTuple):
    rules: Sequence[Entry] = ()  # as its files give them, stored or not
    files: Sequence[RuleFile] = ()
    is_withheld: bool = False  # some file may not be captured


class RuleFiles:
    def __init__(self, editor: Editor, lane: Lane) -> None:
        self._editor = editor
        self._lane = lane
        self._store = editor.store
        self._nested: dict[str, set[str]] = {}  # by root: the nested files that have been met
        self._read: dict[tuple[str, str], tuple[object, CheckoutRules]] = {}

    async def read(
        self, place: Place, touched: Iterable[str], *, everywhere: bool, keep: bool
    ) -> CheckoutRules:
        """Without `keep`, nothing is stored. `everywhere` asks git for the nested files."""
        root, key = place.root, (place.project.id, place.root)
        if not root:
            return CheckoutRules()
        if root not in self._nested:
            self._nested[root] = {name for rule in self._stored(place) for name in rule.files if "/" in name}
        self._nested[root].update(files.rule_files_above(root, touched))
        if everywhere:
            self._nested[root].update(await trio.to_thread.run_sync(files.nested_rule_files, root))
        names = list(dict.fromkeys([*files.root_rule_files(root), *sorted(self._nested[root])]))
        state = (files.stamps(root, names), keep)
        known = self._read.get(key)
        if known and known[0] == state and not known[1].is_withheld:
            return known[1]
        self._read[key] = (
            state,
            found := await self._parsed(place, names, keep) if names else CheckoutRules(),
        )
        return found

    async def mirror(self, place: Place, found: CheckoutRules) -> None:
        """So that a search, and a list of all projects' rules, show what the checkout last seen says."""

        def changed() -> list[Record]:
            mirror(changes := Changes(self._store), found.rules, self._stored(place), times.now())
            return changes.records()

        if place.root and not found.is_withheld and changed():
            await self._editor.edit(lambda records: records.extend(changed()))

    def _stored(self, place: Place) -> list[Entry]:
        """Without those of a file that was imported from outside the checkout."""
        rules = self._store.select(Filter(project=place.project.id, kinds=("rule",)), "newest", _MOST_RULES)
        return [rule for rule in rules if rule.source == "file" and not any(map(os.path.isabs, rule.files))]

    async def _parsed(self, place: Place, names: list[str], keep: bool) -> CheckoutRules:
        root = place.root
        read = await trio.to_thread.run_sync(
            lambda: files.read_rule_files(root, files.not_ignored(root, names))
        )
        events = [replace(_event(place, file), trial=not keep) for file in read]
        receipts = await (await self._lane.send(Batch(events, dry_run=not keep))).receipts()
        seen = [receipt.seen for receipt in receipts]
        # What was stored before capture went off is still told, if the files still say it.
        entries = [entry for one in seen if (entry := importance(replace(one, withheld=False)).entry)]
        rules = await trio.to_thread.run_sync(
            lambda: [rule for entry in entries for rule in rules_of_file(entry)]
        )
        return CheckoutRules(rules, read, any(one.withheld for one in seen))


def _event(place: Place, file: RuleFile) -> Event:
    """All of a repository's worktrees share one entry for each file."""
    path = f"{next(iter(place.project.paths), place.root)}/{file.name}"
    [document] = note_document(path, "instructions", file.text.strip() or "(empty)", file.modified)
    return replace(document.events[0], cwd=place.root, files=(file.name,))
