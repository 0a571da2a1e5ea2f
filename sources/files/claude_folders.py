"""From Claude Code's folder for a project, such as `projects/-home-dev-shop`, back to the project.

The name has a hyphen for every character but letters and digits, so it can only be matched, not decoded.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from unicodedata import normalize

from imprint.sources.files.file_text import head_bytes, head_text
from imprint.sources.json_input.lenient import decode, string

_ENCODED = re.compile(r"(?:[A-Za-z]-)?-[A-Za-z0-9-]*")
_CWD = re.compile(r'(?<!\\)"cwd"\s*:\s*("(?:[^"\\]|\\.){1,4096}")')
_MOST_TRANSCRIPTS = 8


def is_project_folder(folder: str) -> bool:
    return _ENCODED.fullmatch(os.path.basename(folder)) is not None


def owning_folder(path: str) -> str:
    """The project's folder, for a file in its `memory`."""
    inside = (str(up.parent) for up in Path(path).parents if up.name == "memory")
    return next(filter(is_project_folder, inside), "")


def working_folder(folder: str, known_paths: Iterable[str] = ()) -> str:
    """By its transcripts, the known projects or the disk. Empty if none of them tells."""
    name, worked_in = os.path.basename(folder), list(_transcript_folders(folder))
    # Memory belongs to a repository's root, and a session may have run below that.
    candidates = [*(str(up) for cwd in worked_in for up in (cwd, *Path(cwd).parents)), *known_paths]
    found = next((path for path in candidates if name in _spellings(path)), "")
    return found or next(_on_disk("/", name[1:]), "") or next(iter(worked_in), "")


def stand_in(folder: str) -> str:
    """A name for the project of a folder that cannot be found."""
    return re.sub(r"^(?:[A-Za-z]-)?-(?:home|Users)-[^-]+-", "", os.path.basename(folder)).strip("-") or "root"


def _spellings(path: str) -> set[str]:
    return {re.sub(r"[^A-Za-z0-9]", "-", form) for form in (path, normalize("NFC", path))}


def _transcript_folders(folder: str) -> Iterator[str]:
    for path in sorted(Path(folder).glob("*.jsonl"))[:_MOST_TRANSCRIPTS]:
        if found := _CWD.search(head_text(head_bytes(str(path)))):
            with suppress(ValueError):
                yield string(decode(found[1]))


def _on_disk(parent: str, rest: str) -> Iterator[str]:
    with suppress(OSError):
        for name in sorted(os.listdir(parent)):
            for spelt in _spellings(name):
                if f"{rest}-".startswith(f"{spelt}-") and os.path.isdir(path := os.path.join(parent, name)):
                    yield from [path] if rest == spelt else _on_disk(path, rest[len(spelt) + 1 :])
