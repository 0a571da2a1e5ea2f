"""A checkout's rule files into the hook lane, whenever they have changed."""

import trio

from imprint.events import Place
from imprint.flows.lane import Lane
from imprint.sources.rule_files import RuleFiles, read_rule_files, rule_file_stamps


class RuleImport:
    def __init__(self, lane: Lane) -> None:
        self._lane = lane
        self._read: dict[str, RuleFiles] = {}

    async def refresh(self, place: Place) -> RuleFiles:
        known = self._read.get(place.root, RuleFiles())
        if not place.root or rule_file_stamps(place.root) == known.stamps:
            return known
        main_root = next(iter(place.project.paths), place.root)
        found, events = await trio.to_thread.run_sync(read_rule_files, place.root, main_root)
        if not any(receipt.observation.withheld for receipt in await self._lane.submit(events)):
            self._read[place.root] = found
        return found
