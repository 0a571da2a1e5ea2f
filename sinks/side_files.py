"""Finding words in the data directory's files, and taking the lines that hold them out of the side logs."""

import io
import json
import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import cast
from unicodedata import normalize

import zstandard

from imprint.core.datadir import DataDir
from imprint.core.flushing import flush
from imprint.sinks.journal.packing import FRAME_START

_MOST_CLUES = 2000  # with more, the side logs go whole
_BLOCK = 8 << 20
_ESCAPED_SPACE = re.compile(r"\\[nrt]")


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
                flush(file.fileno())


def spellings_of(text: str) -> set[str]:
    """As typed, and as JSON escapes it."""
    forms = (text, json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1])
    return set(filter(None, map(_folded, forms)))


def holds(content: bytes, spellings: Collection[str]) -> bool:
    folded = _folded(content.decode(errors="replace"))
    return any(form in folded for form in spellings)


def files_holding(texts: Collection[str], folder: Path, apart_from: Collection[Path]) -> Iterator[Path]:
    """Of all that lie under the folder, whoever put them there. One that cannot be read may hold them too."""
    spellings, unread = {form for text in texts for form in spellings_of(text)}, list[OSError]()
    for parent, folders, names in os.walk(folder, onerror=unread.append) if spellings else ():
        folders[:] = sorted(name for name in folders if Path(parent, name) not in apart_from)
        for path in (Path(parent, name) for name in sorted(names)):
            try:
                if path not in apart_from and path.is_file() and _file_holds(path, spellings):
                    yield path
            except OSError as error:
                unread.append(error)
    yield from (
        Path(error.filename or folder) for error in unread if not isinstance(error, FileNotFoundError)
    )


def _file_holds(path: Path, spellings: Collection[str]) -> bool:
    with path.open("rb") as stored:
        file = stored
        if stored.peek().startswith(FRAME_START):
            unpacking = zstandard.ZstdDecompressor().stream_reader(stored, read_across_frames=True)
            file = io.BufferedReader(cast("io.RawIOBase", unpacking))
        try:
            blocks = iter(lambda: file.readlines(_BLOCK), [])
            return any(holds(b"".join(lines), spellings) for lines in blocks)
        except zstandard.ZstdError:
            return True


def _folded(text: str) -> str:
    """As in the journal's records, case, white space and composition do not count."""
    return " ".join(_ESCAPED_SPACE.sub(" ", normalize("NFC", text)).casefold().split())
