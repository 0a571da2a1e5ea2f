"""Finding words in the data directory's other files, and taking the lines that hold them out."""

import json
import os
from collections.abc import Collection, Iterator
from pathlib import Path

from imprint.datadir import DataDir

_MOST_CLUES = 2000  # with more, the side logs go whole
_BLOCK = 8 << 20


def side_files(data: DataDir) -> list[Path]:
    logs = (name for path in (data.set_aside, data.evals) for name in (path, path.with_suffix(".old")))
    unread = (*data.spool.glob("*.damaged"), *data.spool.glob(".*.tmp"))
    return [path for path in (*logs, *data.log.parent.glob("*"), *unread) if path.is_file()]


def clean_side_files(data: DataDir, clues: Collection[str] | None) -> None:
    """With None, all of their content goes."""
    spellings = [form for clue in clues or () for form in spellings_of(clue)]
    everything = clues is None or len(clues) > _MOST_CLUES
    for path in side_files(data):
        with path.open("r+b") as file:  # in place, since the log is open for appending
            lines = file.readlines()
            kept = [] if everything else [line for line in lines if not holds(line, spellings)]
            if kept != lines:
                file.seek(0)
                file.writelines(kept)
                file.truncate()
                os.fsync(file.fileno())


def spellings_of(text: str) -> set[str]:
    """As typed, and as JSON escapes it."""
    return {
        form.lower() for form in (text, json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1])
    }


def holds(content: bytes, spellings: Collection[str]) -> bool:
    lowered = content.decode(errors="replace").lower()
    return any(form in lowered for form in spellings)


def files_holding(text: str, paths: list[Path]) -> Iterator[Path]:
    spellings = spellings_of(text)
    for path in paths:
        with path.open("rb") as file:
            if any(holds(b"".join(lines), spellings) for lines in iter(lambda: file.readlines(_BLOCK), [])):
                yield path
