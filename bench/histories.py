"""The real histories, unpacked as an agent would have left them."""

import json
import lzma
import re
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.sandbox import SHARED_DATA

FOLDER = SHARED_DATA / "histories"
IN_USE = "git-sync"  # the project that the hooks and searches are for
NAMES = (IN_USE, "chkit", "cli")
_ID = re.compile(r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b(?:toolu|call|msg)_\w{16,}")


def sessions(name: str) -> Iterator[dict[str, Any]]:
    with lzma.open(FOLDER / f"{name}.jsonl.xz", "rt") as lines:
        yield from map(json.loads, lines)


def unpack(name: str, checkout: Path, folder: Path, copy: int = 0) -> list[Path]:
    """Transcripts of work in `checkout`, oldest first. Each `copy` has ids of its own."""

    def renamed(text: str) -> str:
        return _ID.sub(lambda old: str(uuid.uuid5(uuid.UUID(int=copy), old[0])), text) if copy else text

    checkout.mkdir(parents=True, exist_ok=True)
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for session in sessions(name):
        prefix = "rollout-" if session["agent"] == "codex" else ""
        text = "".join(json.dumps(record) + "\n" for record in session["records"])
        paths.append(path := folder / f"{prefix}{renamed(session['id'])}.jsonl")
        path.write_text(renamed(text).replace(session["root"], str(checkout)))
    return paths
