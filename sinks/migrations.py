"""Ordered migrations of the stored format. A new field with a default needs none."""

import json
from collections.abc import Callable
from typing import Any

from imprint.datadir import DataDir
from imprint.records import FORMAT_VERSION
from imprint.sinks.journal import sealed, sound_seq
from imprint.sinks.journal_upkeep import back_up, drop_views, rewrite, sizes_of

Step = Callable[[dict[str, Any]], dict[str, Any]]
STEPS: dict[int, Step] = {}  # each takes one record of that format to the next


def migrated(record: dict[str, Any], version: int) -> dict[str, Any]:
    for number in range(version, FORMAT_VERSION):
        record = STEPS[number](record)
    return record


def migrate(data: DataDir) -> None:
    """Each line names its own format, so a migration that a crash cut short simply goes on."""
    if (found := data.format()) >= FORMAT_VERSION:
        return

    def change(raw: bytes) -> bytes:
        if not sound_seq(raw):
            return raw
        line = json.loads(raw)
        del line["crc"]
        return sealed(line | {"v": FORMAT_VERSION, "put": [migrated(put, line["v"]) for put in line["put"]]})

    if not any(data.backups.glob(f"*-format-{found}")):
        back_up(data, sizes_of(data), f"-format-{found}")
    drop_views(data)
    rewrite(data.journal, change)
    data.note_format(FORMAT_VERSION)
