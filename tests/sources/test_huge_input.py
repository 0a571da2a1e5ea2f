"""What is too large to hold is cut or streamed, and neither the event nor the scrubbing is lost."""

import json
import tracemalloc

import pytest

from bench import peaks
from imprint.core import times
from imprint.sources.files.documents import read_documents
from imprint.sources.files.file_text import Problems
from imprint.sources.hooks.payload import parse_hook
from imprint.sources.json_input import long_strings
from imprint.sources.other_tools.readers import is_foreign, read_foreign
from imprint.stages.scrub import scrub
from tests.support.product import eventually
from tests.support.records import Claude, write_lines

KEY = "sk-ant-api03-" + "a1B2c3D4" * 8
FILLER = "a line of the log\n" * 4000


@pytest.fixture
def small(monkeypatch):
    monkeypatch.setattr(long_strings, "LONGEST_STRING", 100_000)
    monkeypatch.setattr(long_strings, "_KEPT_AT_EACH_END", 40_000)
    monkeypatch.setattr("imprint.stages.scrub._BESIDE_A_CUT", 1000)


def stored(prompt):
    payload = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": prompt}
    return scrub(parse_hook(json.dumps(payload).encode(), "claude-code", times.now()).events[0]).text


def test_a_huge_prompt_is_stored_once_and_scrubbed_from_its_hook_and_its_transcript(imprint, home):
    prompt = f"Why does {KEY} fail? 🚀\n{FILLER * 120}The end is {KEY}"
    imprint.hook("UserPromptSubmit", prompt=prompt, session=(claude := Claude(imprint.cwd)).session)
    eventually(imprint.entries)
    imprint.call("ingest", paths=[write_lines(home / "t.jsonl", [claude.prompt(prompt)])])
    text = "".join(entry["text"] for entry in imprint.entries())
    marks = ("Why does [REDACTED] fail?", "a very long text is left out", "The end is [REDACTED]")
    assert [text.count(mark) for mark in marks] == [1, 1, 1]


def test_a_huge_prompt_that_release_0_1_read_whole_is_not_stored_again(old, imprint, home):
    transcript = write_lines(home / "t.jsonl", [Claude(old.cwd).prompt(f"Why does it fail?\n{FILLER * 120}")])
    old.run("ingest", transcript)
    old.run("flow", "down")
    assert imprint.json("ingest", transcript)["new"] == 0


@pytest.mark.parametrize("shift", range(0, 90, 30))
def test_no_part_of_a_secret_at_a_cut_is_kept(small, shift):
    text = stored("Start. " + " " * shift + f"{KEY} é\n" * 2000 + " " * shift + "End.")
    assert (text[:6], text[-4:], "a1B2" in text, "left out" in text) == ("Start.", "End.", False, True)


@pytest.mark.parametrize(
    ("text", "is_kept"),
    [
        (f"{FILLER}<private>{FILLER}walrus</private>", False),
        (f"<private>{FILLER}<private>{FILLER}</private>walrus</private>", False),
        (f"<private>{FILLER}</private>{FILLER}walrus", True),
        (f"{FILLER}`<private>`{FILLER}walrus", True),
        (f"A walrus: data:image/png;base64,{'QUJD' * 50_000} Why?", True),
    ],
    ids=["opened", "nested", "closed", "mentioned", "picture"],
)
def test_what_is_cut_out_still_decides_what_is_private(small, text, is_kept):
    assert ("walrus" in stored(text)) == is_kept


@pytest.mark.parametrize("ascii_only", [True, False])
def test_a_cut_leaves_valid_json_in_a_string_valid(small, ascii_only):
    for shift in range(12):
        inner = json.dumps({"output": "x" * shift + '語"\\\n🚀' * 20_000}, ensure_ascii=ascii_only)
        cut = long_strings.without_long_middles(json.dumps([inner], ensure_ascii=ascii_only).encode())
        assert 0 < len(json.loads(json.loads(cut)[0])["output"]) < 60_000


def test_a_call_is_kept_whatever_its_response_holds():
    given = {"file_path": "/shop/a.csv", "content": "new"}
    payload = {"hook_event_name": "PostToolUse", "session_id": "s", "tool_name": "Write", "tool_input": given}
    raw = json.dumps(payload | {"tool_response": {"lines": ["-an old line \ud83d"] * 1_100_000}}).encode()
    [event] = parse_hook(raw, "claude-code", times.now()).events
    assert (event.files, event.call.detail) == (("/shop/a.csv",), "new")


@pytest.mark.parametrize("name", ["Claude.ai, zipped", "claude-mem"])
def test_an_export_is_never_held_whole(tmp_path, monkeypatch, name):
    monkeypatch.setattr("imprint.sources.files.file_text._BLOCK", 1 << 16)
    peaks.EXPORTS[name](path := tmp_path / "export", size := 8 << 20)
    problems = Problems(str(path), skipped := [])
    items = read_foreign(str(path), problems) if is_foreign(str(path)) else read_documents(str(path), skipped)
    tracemalloc.start()
    try:
        assert sum(1 for _ in items) > 50
        assert (skipped, tracemalloc.get_traced_memory()[1] < size) == ([], True)
    finally:
        tracemalloc.stop()
