"""Every reader of other programs' data, as a function of bytes that raises only if the product is at fault.

The property tests and the fuzzer share these.
"""

import io
import json
import sqlite3
import zipfile
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from imprint.core import times
from imprint.core.errors import ImprintError
from imprint.core.events import Event, Seen
from imprint.core.records import Project
from imprint.sources.files.documents import document_kind, read_documents
from imprint.sources.files.file_text import Problems
from imprint.sources.hooks.payload import parse_hook
from imprint.sources.other_tools.readers import is_foreign, read_foreign
from imprint.sources.transcripts.parser import Found
from imprint.sources.transcripts.reader import TranscriptReader
from imprint.stages.extract import extract
from imprint.stages.importance import importance
from imprint.stages.scrub import scrub

DATA = Path(__file__).parent.parent / "data"
_PROJECT = Project(id="shop", name="shop")
_CHATGPT = {
    "id": "c1",
    "title": "Totals",
    "current_node": "b",
    "mapping": {
        node: {
            "parent": parent,
            "message": {"author": {"role": role}, "create_time": 1.7e9, "content": {"parts": ["Why?"]}},
        }
        for node, parent, role in (("a", None, "user"), ("b", "a", "assistant"))
    },
}
_CLAUDE_MEM = """
PRAGMA page_size = 512;
CREATE TABLE sdk_sessions (id, content_session_id, memory_session_id, project, user_prompt);
INSERT INTO sdk_sessions VALUES (1, 'c1', 'm1', 'shop', 'Why a cent?');
CREATE TABLE observations (id, memory_session_id, type, title, facts, created_at_epoch);
INSERT INTO observations VALUES (1, 'm1', 'bugfix', 'Rounding', '["Use cents"]', 1767607202000);
"""


def check_storable(events: list[Event]) -> None:
    """What a reader gives must pass the stages, the spool and the journal."""
    for event in map(scrub, events):
        entry = importance(extract(Seen(event=event, project=_PROJECT, root="/gone/shop"))).entry
        assert msgspec.json.decode(msgspec.json.encode(event), type=Event) == event
        assert not entry or msgspec.json.decode(msgspec.json.encode(entry), type=type(entry)) == entry


def read_hook(content: bytes, _: Path) -> None:
    for agent in ("claude-code", "codex"):
        with suppress(ImprintError):
            check_storable(parse_hook(content, agent, times.now()).events)


def read_transcript(content: bytes, folder: Path) -> None:
    (path := folder / "t.jsonl").write_bytes(content)
    reader = TranscriptReader(str(path), None, Found(), settle=True)
    for portion in reader.portions():
        check_storable(portion.events)
        msgspec.json.encode(portion.cursor)
    # The reader survives any error, and names an unforeseen one by its place in the code.
    assert not [item.reason for item in reader.skipped if ".py:" in item.reason]


def read_export(content: bytes, folder: Path) -> None:
    (path := folder / "export").write_bytes(content)
    with suppress(ImprintError):
        if is_foreign(str(path)):
            msgspec.json.encode(list(read_foreign(str(path), Problems(str(path), []))))
        elif document_kind(str(path)):
            check_storable([event for found in read_documents(str(path)) for event in found.events])


READERS = {"hook": read_hook, "transcript": read_transcript, "export": read_export}


def _zipped() -> bytes:
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, method in (("a.json", zipfile.ZIP_STORED), ("b.json", zipfile.ZIP_DEFLATED)):
            archive.writestr(zipfile.ZipInfo(name), json.dumps([_CHATGPT]), method)
    return content.getvalue()


def _database() -> bytes:
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(_CLAUDE_MEM)
        return database.serialize()


def samples(kind: str) -> list[bytes]:
    """Small, sound inputs to start from."""
    if kind == "export":
        files = sorted(path for path in (DATA / "foreign").iterdir() if path.name != "README.md")
        return [
            *(path.read_bytes() for path in files),
            json.dumps([_CHATGPT]).encode(),
            _zipped(),
            _database(),
        ]
    files = sorted(DATA.glob("hooks/*.jsonl" if kind == "hook" else "transcripts/**/*.jsonl"))
    found = []
    for path in files:
        lines = [line for line in path.read_bytes().splitlines(keepends=True) if len(line) < 2500]
        parts = (b"".join([lines[0], *lines[at : at + 4]]) for at in range(1, len(lines), 3))
        found += lines if kind == "hook" else parts
    return found
