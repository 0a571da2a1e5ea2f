"""Search, save and show, through `Memory` and the command line."""

import re
from datetime import UTC, datetime

import lancedb
import pytest

from imprint import ImprintError
from tests.support.records import Claude, write_lines

NOTES = {
    "camel": "parseHTTPResponse drops the trailer.",
    "snake": "max_retry_count is read at start.",
    "path": "The limits live in src/billing/limits.py today.",
    "chinese": "我们决定使用缓存来加速查询",
    "japanese": "ビルドが失敗した原因は依存関係です",
    "russian": "Сборка падает из-за кэша",
    "cpp": "The bindings are written in C++ now.",
    "c": "The bindings were written in C once.",
    "flags": "Never run rm -rf or push --force here.",
    "accent": "The café module handles menus.",
}


def test_any_text_is_a_query_and_finds_its_note(memory):
    saved = memory.add_many({"text": text} for text in NOTES.values())
    assert [entry.text for entry in saved] == list(NOTES.values())
    for query, name in {
        "http response": "camel",
        "parse_http_response": "camel",
        "maxRetryCount": "snake",
        "retries": "snake",
        "billing/limits.py": "path",
        "缓存": "chinese",
        "依存関係": "japanese",
        "КЭША": "russian",
        "C++ bindings": "cpp",
        "rm -rf": "flags",
        "--force": "flags",
        "cafe": "accent",
        "Why does the zeppelin drop its trailer?": "camel",
    }.items():
        assert memory.search(query)[0].text == NOTES[name], query
    for query in ['"', "AND OR NOT (", "tag:* body:[a TO", "\\", "\0", "\ud83d", "zz " * 50_000]:
        assert len(memory.search(query)) <= 1


def test_a_long_text_is_kept_whole_and_is_one_hit_that_shows_the_matching_part(memory):
    filler = " ".join(f"Sentence {number} says little." for number in range(3000))
    entry = memory.add(text := f"{filler} The zebra crossing is the point. {filler}")
    memory.add("Another sentence.")
    [hit] = memory.search("zebra")
    assert (hit.id, hit.text) == (entry.id, text)
    assert "zebra crossing" in memory.search("zebra", detail="standard")[0].text
    assert memory.search("zebra", detail="summary")[0].text == ""
    assert len(memory.search("sentence")) == 2


def test_a_key_makes_revisions_and_as_of_sees_the_one_of_its_time(memory, imprint):
    first = memory.add("The queue is RabbitMQ.", key="Queue Choice", time="2026-01-01T00:00:00Z")
    second = memory.add("The queue is Kafka.", key="queue-choice", time=datetime(2026, 4, 1, tzinfo=UTC))
    assert (second.id, second.revision, second.time) == (first.id, 2, "2026-04-01T00:00:00Z")
    assert [hit.text for hit in memory.search("queue")] == [second.text]
    assert [hit.text for hit in memory.search("queue", as_of="2026-02-01")] == [first.text]
    assert memory.search("queue", as_of="2025-02-01") == []
    assert [version["text"] for version in imprint.json("show", first.id)["versions"]] == [
        first.text,
        second.text,
    ]


def test_files_favour_entries_and_an_empty_query_lists_the_newest(memory):
    about = memory.add("Retries are capped.", files=["src/net/client.py"])
    other = memory.add("Retries, retries and more retries.")
    assert memory.search("retries")[0].id == other.id
    assert memory.search("retries", files=["client.py"])[0].id == about.id
    assert [hit.id for hit in memory.search("")] == [other.id, about.id]


def test_a_bad_item_is_named_and_nothing_of_its_batch_is_saved(memory):
    for bad, cause in [
        ({"text": " "}, "item 1: the text is empty"),
        ({"text": "x", "time": "soon"}, "item 1: time"),
        ({"txt": "x"}, "txt"),
    ]:
        with pytest.raises(ImprintError, match=cause):
            memory.add_many([{"text": "good"}, bad])
    assert memory.search("") == []


def test_ingest_drain_and_wake_up(memory, home, repo):
    claude = Claude(repo)
    assert memory.wake_up() == ""
    path = write_lines(
        home / "t.jsonl", [claude.prompt("Why is login slow?"), claude.reply("Because bcrypt runs twice.")]
    )
    assert memory.ingest(path).new == 2
    memory.drain()
    assert "bcrypt runs twice" in memory.wake_up(project="shop")
    assert memory.search("bcrypt", project="other") == []


@pytest.mark.cold
def test_the_commands_print_stored_text_as_text(imprint):
    text = "Chose [bold]Clerk[/bold] over Auth0: price. $(touch x)"
    saved = imprint.json(
        "save", text, "--title", "Login provider", "--kind", "decision", "--file", "auth.py", "--pin"
    )
    [hit] = imprint.json("search", "why not Auth0")["results"]
    assert {name: hit[name] for name in ("id", "layer", "kind", "title", "text", "project", "files")} == {
        "id": saved["id"],
        "layer": "refined",
        "kind": "decision",
        "title": "Login provider",
        "text": text,
        "project": "shop",
        "files": ["auth.py"],
    }
    assert hit["score"] > 0
    assert hit["signals"]["bm25"] == 1
    assert text in imprint.run("search", "-auth0").stdout
    assert "1 entry" in imprint.run("stats").stdout
    short_id = re.search(r"· id (\w{8})\]", imprint.run("context").stdout)[1]
    assert text in imprint.run("show", short_id).stdout
    assert "no entry has the id" in imprint.run("show", "nothing", code=1).stderr
    assert imprint.run("search", "x", "--limit", "0", code=2).stdout == ""


def test_show_gives_the_neighbours_in_the_session(imprint, home):
    claude = Claude()
    imprint.run(
        "ingest", write_lines(home / "t.jsonl", [claude.prompt(f"step {number}") for number in range(3)])
    )
    shown = imprint.json("show", imprint.entries()[1]["id"])
    assert [[entry["title"] for entry in shown[side]] for side in ("before", "after")] == [
        ["step 0"],
        ["step 2"],
    ]


def test_a_backdated_revision_never_disturbs_the_history(memory, imprint):
    for number in range(12):
        entry = memory.add(f"Value {number}.", key="k", time="2020-01-01" if number == 10 else None)
    assert [version["revision"] for version in imprint.json("show", entry.id)["versions"]] == list(
        range(1, 12)
    )
    assert [hit.text for hit in memory.search("value", as_of="2021-01-01")] == ["Value 10."]
    assert [hit.text for hit in memory.search("value")] == ["Value 11."]
    imprint.run("show", "state", code=1)


def test_a_command_gets_no_vector_and_its_words_still_find_it_first(imprint, embedder):
    imprint.hook("UserPromptSubmit", prompt="Please run the database migrations for the staging shop.")
    imprint.tool(
        "Bash", {"command": "alembic upgrade staging"}, {"stdout": "Running upgrade 41 -> 42, orders"}
    )
    imprint.hook("Stop", last_assistant_message="The staging database has had its upgrade.")
    imprint.call("drain")
    assert lancedb.connect(imprint.data / "vectors").open_table("vectors").count_rows() == 2
    assert "alembic" in imprint.found("alembic upgrade staging")[0]
