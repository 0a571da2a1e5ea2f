"""What a file is, by its first bytes. A name decides only between kinds of plain text."""

import mimetypes
import os
import re

from imprint.sources.files.chats import is_chat_export
from imprint.sources.files.claude_memory import is_memory_file
from imprint.sources.files.file_text import SNIFFED, head_bytes, head_text
from imprint.sources.json_input.head import JsonHead
from imprint.sources.json_input.lenient import embedded, mapping
from imprint.sources.other_tools.hoofy import is_manifest
from imprint.sources.other_tools.readers import exporter_of
from imprint.sources.other_tools.sqlite import is_database
from imprint.sources.transcripts.parsers import parser_for

NOTE_SUFFIXES = (".md", ".markdown", ".txt")
CONVERSATIONS_FILE = re.compile(r"(?:^|/)conversations(?:[-_ ]\(?\d+\)?)?\.jsonl?$", re.I)
_RULE_FILE = re.compile(
    r"(?:^|/)(?:(?:CLAUDE(?:\.local)?|AGENTS|GEMINI)\.md|\.cursorrules|\.cursor/rules/.+\.mdc?)$"
)
_ONE_VALUE = re.compile(r"\s*(?:\[|\{[ \t\r]*\n)")
_NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x1a]")


def file_format(path: str) -> str:
    """Empty for a transcript and for what is unknown. Otherwise one of:

    note, instructions, memory, export, zip, sqlite, other-tool, engram-manifest, other-json
    """
    raw = head_bytes(path)
    if is_database(raw):
        return "sqlite"
    if raw.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return "zip"
    head, name = head_text(raw), os.path.basename(path).lower()
    if (json_head := JsonHead(head)).is_json:
        return _json_format(json_head) or ("other-json" if _ONE_VALUE.match(head) else "")
    if head.count("\0") > len(head) / 50 + 1 or ".jsonl" in name or not os.path.isfile(path):
        return ""
    if _RULE_FILE.search(path):
        return "instructions"
    if is_memory_file(os.path.realpath(path), head):
        return "memory"
    if name.endswith(".json"):
        return "other-json"
    return "note" if name.endswith(NOTE_SUFFIXES) or _is_unnamed_note(name, head) else ""


def _json_format(head: JsonHead) -> str:
    if exporter_of(head):
        return "other-tool"
    if is_manifest(head):
        return "engram-manifest"
    return "export" if is_chat_export(head) else ""


def may_be_transcript(path: str) -> bool:
    if path.endswith(".zst"):
        return True
    raw = head_bytes(path)
    starts_with_long_line = len(raw) == SNIFFED and b"\n" not in raw
    return not file_format(path) and (starts_with_long_line or _has_records(head_text(raw)))


def _has_records(head: str) -> bool:
    return any(parser_for(mapping(embedded(line))) for line in head.split("\n"))


def _is_unnamed_note(name: str, head: str) -> bool:
    named_as, packing = mimetypes.MimeTypes().guess_type(name)  # Python's table, the same on every system
    is_text = not _NOT_TEXT.search(head) and head.count("\ufffd") < len(head) / 10
    is_transcript = _has_records(head)  # whose first line is damaged
    return named_as in (None, "text/plain") and not packing and is_text and not is_transcript
