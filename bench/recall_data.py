"""The retrieval corpora, loaded into a store through `Memory`."""

import gzip
import json
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from imprint import Memory

Record = dict[str, Any]
_OLD = timedelta(days=90)


@dataclass
class Dataset:
    """One project. A corpus whose memories have files is a coding one, and the others are conversations."""

    name: str
    memories: dict[str, Record]
    queries: list[Record]
    source_id: dict[str, str] = field(default_factory=dict)  # by Imprint's id

    @property
    def is_coding(self) -> bool:
        return any(memory["files"] for memory in self.memories.values())

    def load_into(self, memory: Memory) -> None:
        """Saving the same again changes nothing, so a kept store is only embedded once."""
        fields = ("text", "files", "session", "time")
        items = [
            {"project": self.name, **{name: item[name] for name in fields}} for item in self.memories.values()
        ]
        self.source_id = {
            entry.id: known for entry, known in zip(memory.add_many(items), self.memories, strict=True)
        }

    def is_old(self, query: Record) -> bool:
        newest = max(datetime.fromisoformat(self.memories[gold]["time"]) for gold in query["gold"])
        return datetime.fromisoformat(query["time"]) - newest > _OLD


def just_before(query: Record) -> datetime:
    """A coding query's own commit is a memory too, with the same time."""
    return datetime.fromisoformat(query["time"]) - timedelta(seconds=1)


def read_datasets(folder: Path) -> list[Dataset]:
    def records(name: str, part: str) -> list[Record]:
        with gzip.open(folder / f"{name}.{part}.jsonl.gz", "rt", encoding="utf-8") as file:
            return [json.loads(line) for line in file]

    names = [path.name.partition(".")[0] for path in sorted(folder.glob("*.memories.jsonl.gz"))]
    if not names:
        print(f"Skipped: {folder} holds no corpus. IMPRINT_TEST_DATA names the folder above it.")
        raise SystemExit(0)
    return [
        Dataset(name, {item["id"]: item for item in records(name, "memories")}, records(name, "queries"))
        for name in names
    ]
