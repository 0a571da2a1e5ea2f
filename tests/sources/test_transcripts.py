"""Parsing, resuming and following transcripts."""

import gzip
import json
import os

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from imprint.sources.transcripts import lines
from imprint.sources.transcripts.parser import Found
from imprint.sources.transcripts.reader import TranscriptReader
from tests.support.product import DATA, eventually
from tests.support.records import Claude, Codex, write_lines

SAMPLES = sorted(DATA.glob("transcripts/**/*.jsonl"))
MAIN = [next(DATA.glob("transcripts/claude-code/1111*.jsonl")), next(DATA.glob("transcripts/codex/*25-21*"))]


def read(path, cursor=None, settle=True):
    reader = TranscriptReader(str(path), cursor, found := Found(), settle=settle)
    portions = list(reader.portions())
    reader.found, reader.cursor = found, portions[-1].cursor if portions else None
    reader.events = [event for portion in portions for event in portion.events]
    return reader


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.stem[-12:])
def test_reading_a_file_as_it_grows_gives_what_reading_it_whole_does(sample, tmp_path):
    content, path = sample.read_bytes(), tmp_path / sample.name
    events, cursor = [], None
    for end in [*range(1, len(content), 1499), len(content)]:  # mostly in the middle of a line
        path.write_bytes(content[:end])
        reader = read(path, cursor, settle=end == len(content))
        events, cursor = events + reader.events, reader.cursor
    assert events == read(sample).events
    assert events or sample.stem.startswith("6c2d0cd3")  # that one holds a /clear alone


@pytest.mark.parametrize("sample", MAIN, ids=["claude-code", "codex"])
@pytest.mark.parametrize(
    "rewrite",
    [
        lambda content: b"\xef\xbb\xbf" + content,
        lambda content: content.replace(b"\n", b"\r\n\r\n"),
        lambda content: content.rstrip(),
        lambda content: content.decode().encode("utf-16"),
        zstandard.compress,
        gzip.compress,
    ],
    ids=["bom", "crlf", "no-newline", "utf-16", "zst", "gz"],
)
def test_other_encodings_give_the_same_events(sample, rewrite, tmp_path):
    (path := tmp_path / "été copy.jsonl").write_bytes(rewrite(sample.read_bytes()))
    reader = read(path)
    assert reader.events
    assert (reader.events, reader.skipped) == (read(sample).events, [])


def test_bad_lines_are_reported_by_number_and_the_rest_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "LONGEST_LINE", 1000)
    good = [json.dumps(Claude().prompt(text)) for text in ("first \ud83d", "x" * 5000, "last")]
    (path := tmp_path / "t.jsonl").write_text("\n".join([good[0], "{oops", good[1], good[2], good[2][:50]]))
    reader = read(path)
    assert [event.text for event in reader.events] == ["first \ufffd", "last"]
    assert [(item.line, item.reason[:16]) for item in reader.skipped] == [
        (2, "the line is not "),
        (3, "the line is over"),
        (5, "the last line is"),
    ]


_JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["type", "text", "id"]), inner)
    ),
    max_leaves=4,
)
_RECORDS = [
    [json.loads(line) for line in sample.read_text().splitlines() if len(line) < 2000] for sample in MAIN
]


@given(st.sampled_from(_RECORDS), st.randoms(use_true_random=False), _JUNK)
def test_a_field_of_another_type_never_breaks_a_parser(tmp_path, records, random, junk):
    def spoiled(value):
        if random.random() < 0.04:
            return junk
        if isinstance(value, list):
            return [spoiled(item) for item in value]
        return {key: spoiled(item) for key, item in value.items()} if isinstance(value, dict) else value

    start = random.randrange(len(records))
    reader = read(write_lines(tmp_path / "t.jsonl", [records[0], *map(spoiled, records[start : start + 6])]))
    assert [item for item in reader.skipped if item.line] == []


def test_input_typed_mid_turn_is_read_once_in_each_clients_way(tmp_path):
    claude = Claude()

    def queued(text):
        return [
            claude.record("queue-operation", operation="enqueue", content=text),
            claude.record("queue-operation", operation="remove"),
        ]

    attachment = claude.record(
        "attachment", attachment={"type": "queued_command", "prompt": "new way", "commandMode": "prompt"}
    )
    refusal = "The user doesn't want to proceed. To tell you how to proceed, the user said:\nno commits yet"
    records = [
        claude.prompt("<ide_opened_file>a.py</ide_opened_file>start"),
        *queued("old way"),
        *queued("new way"),
        claude.reply("Working.", "tool_use"),
        attachment,
        *claude.call("Bash", {"command": "git commit"}, refusal, failed=True),
        *claude.call("AskUserQuestion", {}, toolUseResult={"answers": {"Which store?": "Postgres"}}),
        claude.prompt("<bash-input>ls</bash-input>"),
        claude.prompt(
            "<command-message>x</command-message><command-name>/fix</command-name><command-args>it</command-args>"
        ),
    ]
    reader = read(write_lines(tmp_path / "t.jsonl", records))
    said = sorted(event.text for event in reader.events if event.kind == "prompt")
    assert said == [
        "! ls",
        "/fix it",
        "Postgres",
        "new way",
        "no commits yet",
        "old way",
        "start",
    ]
    assert reader.found.prompts == 5


def test_a_long_codex_command_and_its_polls_are_one_event(tmp_path):
    codex, poll = Codex(), json.dumps({"session_id": 7, "chars": ""})
    records = [
        codex.meta(git={"repository_url": "https://me:pw@example.test/team/shop.git"}),
        *codex.call(
            "a",
            "exec_command",
            '{"cmd": "make"}',
            "Chunk ID: 1\nProcess running with session ID 7\nOutput:\none\n",
        ),
        *codex.call(
            "b", "write_stdin", poll, "Chunk ID: 2\nProcess running with session ID 7\nOutput:\ntwo\n"
        ),
        *codex.call("c", "write_stdin", poll, "Chunk ID: 3\nProcess exited with code 2\nOutput:\nthree"),
    ]
    reader = read(write_lines(tmp_path / "t.jsonl", records))
    [event] = reader.events
    assert (event.call.subject, event.call.output, event.call.exit_code) == ("make", "one\ntwo\nthree", 2)
    assert event.remote == "example.test/team/shop"
    assert (reader.found.tool_calls, reader.found.failed_tool_calls) == (3, 1)


def test_ingest_reports_what_yields_nothing_and_a_dry_run_stores_nothing(imprint, home):
    folder = home / "old sessions"
    write_lines(folder / "good.jsonl", [Claude().prompt("hello there")])
    write_lines(folder / "other.jsonl", [{"level": "info"}])
    (folder / "cut.jsonl.zst").write_bytes(zstandard.compress(b"x" * 100)[:8] + b"garbage" * 9)
    (folder / "empty.jsonl").touch()
    dry = imprint.json("ingest", folder, "--dry-run")
    assert imprint.entries() == []
    assert imprint.json("ingest", folder, "--project", "archive") == dry
    assert (dry["files"], dry["sessions"], dry["prompts"], dry["new"]) == (4, 1, 1, 1)
    assert {os.path.basename(item["path"]) for item in dry["skipped"]} == {"other.jsonl", "cut.jsonl.zst"}
    assert [entry["project"] for entry in imprint.entries()] == ["archive"]
    assert "absent does not exist" in imprint.run("ingest", "absent", code=1).stderr


def test_forks_store_inherited_turns_once(imprint, home):
    claude = Claude()
    records = [
        claude.prompt("plan the move", promptId="a"),
        *claude.call("Bash", {"command": "ls"}),
        claude.reply("Planned.", None),
    ]
    write_lines(home / "t/0.jsonl", records)
    for fork in range(1, 4):
        copied = [record | {"sessionId": f"fork-{fork}", "promptId": str(fork)} for record in records]
        write_lines(
            home / f"t/{fork}.jsonl", [*copied, Claude(session=f"fork-{fork}").prompt(f"option {fork}")]
        )
    assert imprint.json("ingest", home / "t")["new"] == 3 + 3


def test_a_watched_folder_is_followed_across_a_kill_and_an_archive_move(imprint, home):
    codex, folder = Codex(), home / "watched"
    call, result = codex.call(
        "call_" + "a" * 20, "shell_command", '{"command": "make"}', "Exit code: 2\nOutput:\nboom"
    )
    path = write_lines(
        folder / "rollout.jsonl", [codex.meta(), codex.event("user_message", message="build it"), call]
    )
    write_lines(home / ".codex/sessions/unasked.jsonl", [Claude().prompt("never read")])
    write_lines(folder / "noise.jsonl", [{"level": "info"}])
    assert imprint.json("flow", "up", "--watch", folder)["watch"] == [str(folder)]
    eventually(imprint.entries)
    assert "noise.jsonl: not a transcript of any agent" in imprint.run("flow", "drain").stdout
    imprint.kill()

    write_lines(path, [result], "a")
    imprint.call("drain")
    assert imprint.stage("transcripts").done == 1  # the new line alone, though its call came before the kill
    path.rename(folder / "archived.jsonl")
    imprint.call("drain")
    assert sorted(entry["title"] for entry in imprint.entries()) == ["build it", "make failed: boom"]
    assert imprint.json("flow", "up", "--unwatch", folder)["watch"] == []


def test_a_call_without_a_result_is_recorded_and_amended_when_the_result_comes(imprint, home):
    call, result = Claude().call("Bash", {"command": "make"}, "built")
    imprint.run("ingest", path := write_lines(home / "t.jsonl", [call]))
    assert [entry["title"] for entry in imprint.entries()] == ["make did not finish"]
    assert imprint.json("ingest", write_lines(path, [result], "a"))["new"] == 0
    assert [entry["title"] for entry in imprint.entries()] == ["make passed"]


def test_the_published_transcripts_match_their_manifest_and_can_be_searched(imprint, public_transcripts):
    folders = [public_transcripts / "claude-code", public_transcripts / "codex"]
    listed = json.loads((public_transcripts / "MANIFEST.json").read_text())["files"]
    listed = [item for item in listed if item["file"].startswith(("claude-code/", "codex/"))]
    typed = sum(
        item["human_prompts"]
        + sum(count for kind, count in item["other_input"].items() if kind != "agent_prompts")
        for item in listed
    )
    first = imprint.json("ingest", *folders)
    assert (first["files"], first["prompts"], first["skipped"]) == (len(listed), typed, [])
    for count in ("tool_calls", "failed_tool_calls"):
        assert first[count] == sum(item[count] for item in listed)

    journal = [path.read_bytes() for path in sorted(imprint.client.data.journal.iterdir())]
    assert imprint.json("ingest", *folders) == first | {"new": 0}
    assert [path.read_bytes() for path in sorted(imprint.client.data.journal.iterdir())] == journal
    for line in (public_transcripts / "questions.jsonl").read_text().splitlines():
        said = json.loads(line)["expect_substring"]
        assert any(said in hit["text"] for hit in imprint.call("search", query=said)["results"]), said
    for shapes in (public_transcripts / "shapes").iterdir():
        reader = read(shapes)
        assert reader.events
        assert reader.skipped == []


def test_a_half_written_line_in_utf_16_is_reported_like_any_other(tmp_path):
    (path := tmp_path / "t.jsonl").write_text(json.dumps(Claude().prompt("whole")) + '\n{"type":', "utf-16")
    reader = read(path)
    assert ([event.text for event in reader.events], [item.line for item in reader.skipped]) == (
        ["whole"],
        [2],
    )


def test_a_time_in_the_future_counts_as_now(tmp_path):
    [event] = read(
        write_lines(tmp_path / "t.jsonl", [Claude().prompt("x", timestamp="2999-01-01T00:00:00Z")])
    ).events
    assert event.time.year < 2999


def test_a_file_that_is_both_named_by_a_hook_and_watched_is_read_once_after_a_restart(imprint, home):
    claude = Claude(session="s1")
    path = write_lines(home / "watched/t.jsonl", [claude.prompt("first")])
    imprint.run("flow", "up", "--watch", path.parent)
    imprint.hook("PreToolUse", transcript_path=str(path))
    imprint.client.stop()
    write_lines(path, [claude.prompt(f"later {number}") for number in range(500)], "a")
    assert imprint.json("flow", "drain")["problems"] == []
    assert (len(imprint.entries()), imprint.stage("transcripts").done) == (501, 500)


def test_ingest_finds_a_compressed_rollout_and_its_plain_copy_adds_nothing(imprint, home):
    (folder := home / "archived_sessions").mkdir()
    (folder / "rollout.jsonl.zst").write_bytes(zstandard.compress(MAIN[1].read_bytes()))
    assert imprint.json("ingest", folder)["new"] > 0
    assert imprint.json("search", "truncated", "--all-projects")["total"] > 0
    assert imprint.json("ingest", MAIN[1])["new"] == 0
