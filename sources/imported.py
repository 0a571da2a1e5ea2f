"""What an import has found and stored so far."""

from collections import Counter
from dataclasses import dataclass, field

from imprint import api
from imprint.core.events import Receipt
from imprint.core.records import storable
from imprint.sources.transcripts.parser import Found


@dataclass
class Imported:
    found: Found = field(default_factory=Found)
    skipped: list[api.Skipped] = field(default_factory=list)
    _new: set[str] = field(default_factory=set)
    _withheld: Counter[str] = field(default_factory=Counter)

    def count(self, path: str, receipts: list[Receipt]) -> None:
        self._new.update(receipt.entry.id for receipt in receipts if receipt.entry and receipt.new)
        self._withheld.update(storable(path) for receipt in receipts if receipt.seen.withheld)

    def result(self, files: int, commits: int = 0) -> api.Ingested:
        why = "it was erased, capture is off for the project or was paused, or `never_capture` names it"
        withheld = [
            api.Skipped(path=path, line=None, reason=f"{count} withheld: {why}")
            for path, count in self._withheld.items()
        ]
        return api.Ingested(
            files=files,
            sessions=len(self.found.sessions),
            prompts=self.found.prompts,
            tool_calls=self.found.tool_calls,
            failed_tool_calls=self.found.failed_tool_calls,
            commits=commits,
            new=len(self._new),
            skipped=self.skipped + withheld,
        )
