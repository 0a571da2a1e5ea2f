"""What a file is, by its first bytes. A name decides only between kinds of plain text."""

import mimetypes
import os
import re

from imprint.sources.files.claude_memory import is_memory_file
from imprint.sources.files.file_text import Problems, head_bytes, head_text
from imprint.sources.json_input.items import JsonItems

NOTE_SUFFIXES = (".md", ".markdown", ".txt")
CONVERSATIONS_FILE = re.compile(r"(?:^|/)conversations(?:[-_ ]\(?\d+\)?)?\.jsonl?$", re.I)
_CHAT_KEYS = {"chat_messages", "mapping", "messages", "conversations"}
_CLAUDE_MEMORY = {"conversations_memory", "project_memories"}
_RULE_FILE = re.compile(
    r"(?:^|/)(?:(?:CLAUDE(?:\.local)?|AGENTS|GEMINI)\.md|\.cursorrules|\.cursor/rules/.+\.mdc?)$"
)
_KEY = re.compile(r'(?<!\\)"(\w{1,40})"\s*:')
_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"')
_ONE_VALUE = re.compile(r"\s*(?:\[|\{[ \t\r]*\n)")
_JSON_LINE = re.compile(r'^\{"', re.M)
_RECORD_KEYS = {"sessionId", "payload", "message"}
_NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x1a]")
_LISTS = ("memories", "intuitions", "compressed", "observations", "exchanges", "items", "conversations")
_ENGRAM_LISTS = {"sessions", "observations", "prompts", "mutations", "relations"}


def file_format(path: str) -> str:
    """Empty for a transcript and for what is unknown. Otherwise one of:

    note, instructions, memory, export, zip, sqlite, go-imprint, hoofy, engram-manifest, claude-mem,
    mnemon, memorize, other-json
    """
    raw = head_bytes(path)
    if raw.startswith(b"SQLite format 3\0"):
        return "sqlite"
    if raw.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return "zip"
    head, name = head_text(raw), os.path.basename(path).lower()
    if _JSON.match(head):
        return json_format(head) or ("other-json" if _ONE_VALUE.match(head) else "")
    if head.count("\0") > len(head) / 50 + 1 or ".jsonl" in name or not os.path.isfile(path):
        return ""
    if _RULE_FILE.search(path):
        return "instructions"
    if is_memory_file(os.path.realpath(path), head):
        return "memory"
    if name.endswith(".json"):
        return "other-json"
    return "note" if name.endswith(NOTE_SUFFIXES) or _is_unnamed_note(name, head) else ""


def json_format(head: str) -> str:
    if not _JSON.match(head):
        return ""
    is_list = head.lstrip().startswith("[")
    # A transcript's tool calls can hold any key at all, so an object is judged by its own members.
    top = set() if is_list else _members(head)
    if not is_list and not top & {*_LISTS, *_CHAT_KEYS, *_CLAUDE_MEMORY, *_ENGRAM_LISTS, "docs", "chunks"}:
        return ""
    keys = set(_KEY.findall(head))
    if (is_list or top & {"items", "memories"}) and keys >= {"text", "salience"}:
        return "memorize"
    if top & {"intuitions", "compressed"} or (
        "memories" in top and keys & {"isLatest", "schemaVersion", "total"}
    ):
        return "go-imprint"
    is_chunk = top <= _ENGRAM_LISTS and keys & {"directory", "session_id", "sync_id", "entity_key"}
    if top & _ENGRAM_LISTS and ("exported_at" in top or is_chunk):
        return "hoofy"
    if top == {"version", "chunks"} and "created_by" in keys:
        return "engram-manifest"
    if top >= {"exportedAt", "totalObservations", "totalSessions"}:
        return "claude-mem"
    if "exchanges" in top:
        return "mnemon"
    if (is_list or top & _CHAT_KEYS) and keys & {"chat_messages", "mapping", "sender"}:
        return "export"
    own = keys if is_list else top
    if own & _CLAUDE_MEMORY or (own >= {"uuid", "docs"} and own & {"prompt_template", "is_starter_project"}):
        return "export"
    return ""


def may_be_transcript(path: str) -> bool:
    return path.endswith(".zst") or (not file_format(path) and _has_records(head_text(head_bytes(path))))


def _has_records(head: str) -> bool:
    return any(key[1] in _RECORD_KEYS for key in _KEY.finditer(head))


def _members(head: str) -> set[str]:
    reader = JsonItems(head, _LISTS, Problems("", []))
    for _ in reader:
        pass
    return set(reader.keys)


def _is_unnamed_note(name: str, head: str) -> bool:
    named_as, packing = mimetypes.MimeTypes().guess_type(name)  # Python's table, the same on every system
    is_text = not _NOT_TEXT.search(head) and head.count("\ufffd") < len(head) / 10
    is_transcript = _JSON_LINE.search(head) and _has_records(head)  # whose first line is damaged
    return named_as in (None, "text/plain") and not packing and is_text and not is_transcript
