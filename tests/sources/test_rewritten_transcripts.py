import gzip
import json
import os
from pathlib import Path

import pytest
from msgspec.structs import replace

from imprint.sources.transcripts.parser import Found
from imprint.sources.transcripts.reader import TranscriptReader
from tests.support.product import DATA, eventually
from tests.support.records import Claude, write_lines


@pytest.fixture
def watched(imprint, home):
    (folder := home / "watched").mkdir()
    imprint.run("flow", "up", "--watch", folder)
    return folder


def rewrite(path, old, new):
    """As a tool does that keeps the file's times."""
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def texts(imprint):
    assert "not JSON" not in imprint.run("flow", "drain").stdout
    return [entry["text"] for entry in imprint.entries()]


@pytest.mark.parametrize("how", ["watch", "restart", "ingest"])
def test_new_words_take_the_place_of_the_old_whatever_their_length(how, imprint, watched, home):
    path, old = (home if how == "ingest" else watched) / "t.jsonl", "yellow"
    path.write_bytes((DATA / "cases/20-rewritten.jsonl").read_bytes())
    for colour in ("yellow", "violet", "dark violet", "red", "yellow"):
        if how == "restart":
            imprint.client.stop()
        rewrite(path, old, old := colour)
        if how == "ingest":
            assert imprint.json("ingest", path)["skipped"] == []
        assert texts(imprint) == ["Restyle the banner.", "Done.", f"Make it {colour}.", "Done."]
    assert imprint.json("ingest", path)["new"] == 0


def test_a_rewrite_reaches_tool_calls_and_rules_and_what_was_erased_stays_so(imprint, watched, repo):
    claude = Claude(repo)
    records = [claude.prompt("The door code is walrus."), claude.prompt("Always indent with tabs.")]
    records += claude.call("Bash", {"command": "make"}, "built the tabs target")
    path = write_lines(watched / "t.jsonl", records)
    texts(imprint)
    imprint.run("erase", "--matching", "walrus", "--yes")
    rewrite(path, "tabs", "four spaces")
    found = "\n".join(texts(imprint))
    assert ("tabs" in found, "walrus" in found, found.count("built the four spaces")) == (False, False, 1)
    assert [rule["text"] for rule in imprint.json("rule", "list")["results"]] == [
        "Always indent with four spaces."
    ]


def test_a_message_that_a_hook_brought_first_is_replaced_too(imprint, watched, repo):
    claude = Claude(repo, "s1")
    imprint.hook("UserPromptSubmit", prompt="Make it yellow.")
    [heard] = imprint.entries()
    path = write_lines(watched / "t.jsonl", [claude.prompt("Make it yellow.", timestamp=heard["time"])])
    assert texts(imprint) == ["Make it yellow."]
    rewrite(path, "yellow", "violet")
    assert texts(imprint) == ["Make it violet."]


def test_messages_of_one_time_do_not_replace_each_other(imprint, watched):
    claude = Claude()
    first, *others = (claude.reply(text) | {"timestamp": "2026-01-05T10:00:00Z"} for text in "ABC")
    path = write_lines(watched / "t.jsonl", others[:1])
    texts(imprint)
    write_lines(path, [first, *others])
    assert sorted(texts(imprint)) == ["A", "B", "C"]


def test_a_compressed_transcript_is_noticed_too(imprint, watched):
    content = (DATA / "cases/20-rewritten.jsonl").read_bytes()
    for colour in ("yellow", "violet"):
        (watched / "t.jsonl.gz").write_bytes(gzip.compress(content.replace(b"yellow", colour.encode()), 0))
        assert texts(imprint)[2:] == [f"Make it {colour}.", "Done."]


def padded(claude, megabytes):
    padding = [{"type": "progress", "data": "x" * (1 << 18)}] * 2 * megabytes
    return [claude.prompt("First."), *padding, claude.prompt("Make it yellow."), *padding]


@pytest.mark.skipif(not Path("/proc/self/io").exists(), reason="only Linux counts a process's reads")
def test_appends_to_a_large_transcript_do_not_read_it_again(imprint, watched):
    def bytes_read():
        return int(Path(f"/proc/{imprint.up().pid}/io").read_text().split()[1])

    path = write_lines(watched / "t.jsonl", padded(claude := Claude(), 64))
    texts(imprint)
    imprint.call("stats")  # LanceDB's code is read once
    before = bytes_read()
    for number in range(5):
        write_lines(path, [claude.prompt(f"Step {number}")], "a")
        assert texts(imprint)[-1] == f"Step {number}"
    assert bytes_read() - before < path.stat().st_size / 2
    rewrite(path, "yellow", "violet")
    assert "Make it violet." in texts(imprint)


def test_a_rewrite_that_an_append_hides_is_found_by_the_next_full_check(imprint, watched):
    path = write_lines(watched / "t.jsonl", padded(claude := Claude(), 1))
    texts(imprint)
    with path.open("r+b") as file:
        changed = (
            file.read().replace(b"yellow", b"violet") + f"{json.dumps(claude.prompt('Next.'))}\n".encode()
        )
        file.seek(0)
        file.write(changed)
    eventually(lambda: texts(imprint) == ["First.", "Make it violet.", "Next."])


def test_a_cursor_without_a_checksum_goes_on_and_gains_one(tmp_path):
    def read(cursor):
        [*_, last] = TranscriptReader(str(path), cursor, Found(), settle=True).portions()
        return [event.text for event in last.events], last.cursor

    claude = Claude()
    path = write_lines(tmp_path / "t.jsonl", [claude.prompt("First."), claude.prompt("Make it yellow.")])
    earlier = replace(read(None)[1], stamp=(), checksum=None, tail=None)
    write_lines(path, [claude.prompt("Next.")], "a")
    found, cursor = read(earlier)
    assert (found, read(cursor)[0]) == (["Next."], [])
    rewrite(path, "yellow", "violet")
    assert read(cursor)[0] == ["First.", "Make it violet.", "Next."]
    rewrite(path, "violet", "dark violet")
    assert read(earlier)[0] == ["First.", "Make it dark violet.", "Next."]
