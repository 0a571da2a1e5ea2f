"""What Gemini CLI tells only through the files around a transcript, and what its hooks leave out."""

import os
import re
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from imprint.sources.json_input.lenient import Json, decode, embedded, mapping, mappings, moment, string

_LONGEST_HEADER = 1 << 16
_TAILS = (1 << 16, 1 << 20, 16 << 20)  # bytes, tried in turn
_USER_TEXT = b'"type":"user","content":[{"text"'
_FROM_THE_MODEL = b'"type":"gemini"'
_ID = re.compile(rb'\{"id":"([\w-]{1,100})"')
_NAMED_FILE = re.compile(r"@\S+")


class Typed(NamedTuple):
    time: datetime
    text: str


def project_root(transcript: Path) -> str:
    with suppress(OSError):
        if (marker := _project_folder(transcript) / ".project_root").is_file():
            return marker.read_text("utf-8", "replace").strip()
    return ""


def typed_in(transcript: Path, until: datetime) -> list[Typed]:
    """What was typed in the project since this session began, the newest first. A headless run logs nothing.

    The log's session ids are of no use, since they stay the same after `/clear`.
    """
    with suppress(OSError, ValueError):
        if transcript.is_file() and (log := _project_folder(transcript) / "logs.json").is_file():
            with transcript.open("rb") as file:
                began = moment(mapping(decode(file.readline(_LONGEST_HEADER))).get("startTime"))
            stat = log.stat()
            logged = _logged(log, stat.st_mtime_ns, stat.st_size)
            return [typed for typed in reversed(logged) if (began or typed.time) <= typed.time <= until]
    return []


def typing_of(prompt: str, typed: list[Typed]) -> Typed | None:
    """The client rewrites the paths after `@`."""
    words = _NAMED_FILE.sub("", prompt).split()
    return next((one for one in typed if _NAMED_FILE.sub("", one.text).split() == words), None)


def open_turn(transcript: Path) -> tuple[str, Json]:
    """The id of the latest message that is the user's text, and the model's latest message since."""
    with suppress(OSError, ValueError):
        if transcript.is_file():
            with transcript.open("rb") as file:
                size = file.seek(0, os.SEEK_END)
                for length in _TAILS:
                    file.seek(max(size - length, 0))
                    tail = file.read(length)
                    if (turn := _ID.match(_last_line(tail, _USER_TEXT))) or length >= size:
                        break
            since = tail[tail.rfind(_USER_TEXT) + 1 :]
            latest = _last_line(since, _FROM_THE_MODEL).decode(errors="replace")
            return turn[1].decode() if turn else "", mapping(embedded(latest))
    return "", {}


def _last_line(text: bytes, holding: bytes) -> bytes:
    if (at := text.rfind(holding)) < 0:
        return b""
    return text[text.rfind(b"\n", 0, at) + 1 :].partition(b"\n")[0]


def _project_folder(transcript: Path) -> Path:
    return next((folder for folder in transcript.parents[:2] if folder.name == "chats"), transcript).parent


@lru_cache(4)
def _logged(log: Path, *_stamp: int) -> list[Typed]:
    items = (
        (moment(item.get("timestamp")), item.get("message")) for item in mappings(decode(log.read_bytes()))
    )
    return [Typed(time, string(text)) for time, text in items if time]
