"""Hybrid search with the real embedder, the ranker's signals, and disclosure step by step."""

import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from imprint.language.queries import real_question
from tests.support.product import eventually
from tests.support.records import Claude, write_lines

NOTES = [
    "Customers were billed twice because every retry made a new idempotency key.",
    "The nightly build fails when the disk fills up with old container images.",
    "Dark mode colours are defined in the theme file.",
]
PARAPHRASE = "duplicate payment charges"


def texts(hits):
    return [hit.text for hit in hits]


def test_a_paraphrase_is_found_by_default_and_vectors_outlive_a_restart(embedder, memory, imprint):
    memory.add_many({"text": text} for text in NOTES)
    status = imprint.json("flow", "drain")
    assert (status["embedder"]["state"], status["pending"]["embed"]) == ("ready", 0)
    [hit] = memory.search(PARAPHRASE)
    assert (hit.text, hit.signals["bm25"], hit.signals["cosine"] > 0.3) == (NOTES[0], 0, True)
    assert memory.search("zq9x7f3k") == []

    imprint.kill()
    assert texts(memory.search(PARAPHRASE)) == NOTES[:1]
    imprint.run("rebuild")
    memory.drain()
    assert imprint.stage("embed").done == 0


def test_damaged_vectors_and_a_changed_embedder_are_embedded_again(embedder, memory, imprint, home):
    memory.add_many({"text": text} for text in NOTES)
    memory.drain()
    imprint.client.stop()
    for path in imprint.client.data.vectors.rglob("data/*"):
        path.write_bytes(b"")
    memory.drain()
    assert imprint.stage("embed").done == len(NOTES)

    folder = shutil.copytree(embedder, home / "model")
    with (folder / "tokenizer.json").open("a") as file:
        file.write("\n")
    imprint.client.data.config.write_text(f'embedder = "{folder}"')
    assert texts(memory.search("idempotency"))[0] == NOTES[0]
    memory.drain()
    assert (imprint.stage("embed").done, imprint.client.status().embedder.name) == (
        2 * len(NOTES),
        str(folder),
    )
    assert texts(memory.search(PARAPHRASE)) == NOTES[:1]


def test_new_and_important_entries_are_embedded_before_a_backlog(embedder, memory, imprint):
    filler = "An old note on the garden, its soil and its many kinds of tomato. " * 12
    backlog = [{"text": f"{number} {filler}", "strength": 4, "time": "2020-01-01"} for number in range(1500)]
    memory.add_many([{"text": NOTES[0], "time": "2019-01-01"}, *backlog, {"text": NOTES[1], "strength": 4}])
    eventually(lambda: texts(memory.search(PARAPHRASE)) == NOTES[:1])
    eventually(lambda: NOTES[1] in texts(memory.search("CI ran out of storage space for docker")))
    assert imprint.client.status().pending.embed > 0


def test_when_the_model_cannot_be_had_keyword_search_works_and_the_status_says_why(
    memory, imprint, monkeypatch
):
    class NoSuchModel(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_error(404)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), NoSuchModel) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        monkeypatch.delenv("IMPRINT_EMBEDDER")
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.server_port}")
        memory.add(NOTES[0])
        status = imprint.json("flow", "drain")
        hub.shutdown()
    assert (status["embedder"]["state"], status["health"]) == ("failed", "healthy")
    assert "cannot load Xenova/all-MiniLM-L6-v2" in status["warnings"][0]
    assert (
        texts(memory.search("billed twice")) == texts(memory.relevant("customers billed twice")) == NOTES[:1]
    )
    assert memory.relevant("twice a week I water the plants") == []


def test_a_prompt_brings_what_matches_its_meaning_once_and_otherwise_nothing(embedder, memory, imprint):
    memory.add_many({"text": text} for text in NOTES)
    imprint.hook(
        "Stop",
        session="old",
        last_assistant_message="I ran the tests again and they all pass now, so we are done.",
    )
    memory.drain()
    asked = "A customer says that we billed them two times after a retry"
    assert texts(memory.relevant(asked)) == texts(memory.relevant("why idempotency?")) == NOTES[:1]
    assert NOTES[0] in imprint.hook("UserPromptSubmit", prompt=asked)
    for prompt in (
        asked,
        "run the tests again",
        "yes",
        "Write a haiku about the sea",
        "Add a retry to the uploader",
    ):
        assert imprint.hook("UserPromptSubmit", prompt=prompt) == "", prompt
    assert memory.relevant(asked, project="another") == memory.relevant(asked, as_of="2020-01-01") == []


def test_each_signal_can_decide_the_order(memory, imprint):
    def first(query, *items, **options):
        project = f"p{len(imprint.entries())}"
        saved = memory.add_many({"project": project, "time": "2026-03-01", **item} for item in items)
        return memory.search(query, project=project, **options)[0].id == saved[0].id

    one, two = {"text": "cache alpha"}, {"text": "cache beta"}
    assert not first("cache", one, two)  # of equals, the later
    assert first("cache", one | {"strength": 9}, two)
    assert first("cache", one | {"files": ["src/a.py"]}, two, files=["a.py"])
    assert first("tune the size of the cache today please", one | {"time": "2026-03-02"}, two)
    assert first("cache on 5 January 2026", one | {"time": "2026-01-05T12:00"}, two)

    asked = {"text": "Which database shall we take?", "session": "a"}
    memory.add_many(
        {"project": "turns", **item} for item in (asked, one | {"session": "a"}, two | {"session": "b"})
    )
    assert texts(memory.search("Which database cache?", project="turns"))[-1] == "cache beta"

    cited, _ = memory.add_many([one, two])
    memory.add(f"See {cited.id} for the reason.")
    best = memory.search("cache")[0]
    assert (best.id, best.signals["backlinks"] > 0) == (cited.id, True)


def test_a_question_about_your_own_choice_finds_the_prompt_that_made_it(memory, imprint, home, repo):
    claude = Claude(repo)
    offer = "The queue library can be Celery or Dramatiq. Both would carry this load, so which shall it be?"
    lines = [claude.prompt("We need background jobs."), claude.reply(offer), claude.prompt("the second")]
    imprint.run("ingest", write_lines(home / "t.jsonl", lines))
    assert "the second" in texts(memory.search("Which queue library did I pick?"))
    assert texts(memory.search("Which queue library did I pick?", kind="reply")) == [offer]
    assert memory.search("Which wallpaper did I pick?") == []
    for other in ("Which queue library can carry the load?", "Why was I asked about a queue library?"):
        assert texts(memory.search(other)) == [offer]


def test_pages_of_text_do_not_win_by_holding_every_word_somewhere(embedder, memory):
    filler = "The garden has many kinds of tomato, and its soil is dug over in spring. " * 25
    pages = [f"{filler}{end}" for end in ("A customer came.", "The bill came twice.", "We retry the beans.")]
    memory.add_many({"text": text, "session": "garden"} for text in pages)
    memory.add(NOTES[0], session="billing")
    memory.drain()
    best, *others = memory.search("Why did a retry bill the customer twice?")
    assert (best.text, best.signals["wordiness"], len(others)) == (NOTES[0], 0, len(pages))
    assert all(hit.signals["wordiness"] > 1 and hit.signals["wordy_cosine"] < 0 for hit in others)


def test_a_tool_call_is_marked_down_for_a_sentence_but_not_for_keywords(memory, imprint, home, repo):
    call = Claude(repo).call("Bash", {"command": "make migrate"}, "error: the schema is locked")
    imprint.run("ingest", write_lines(home / "t.jsonl", call))
    for query, marked in [("Why was the schema locked?", 1), ("schema locked", 0)]:
        assert memory.search(query)[0].signals["tool_call"] == marked


def test_weights_and_fusion_are_settings_and_explain_adds_up(memory, imprint):
    strong, weak = memory.add_many(
        [{"text": "cache alpha", "strength": 9}, {"text": "cache beta", "strength": 2}]
    )
    found = imprint.json("search", "cache")
    hit = found["results"][0]
    assert hit["score"] == pytest.approx(
        sum(found["weights"].get(n, 0) * v for n, v in hit["signals"].items()), abs=0.01
    )
    assert "bm25 +1.00" in imprint.run("search", "cache", "--explain").stdout
    for config, best in [("[weights]\nstrength = -1", weak), ("[task_weights]\nstrength = -1", strong)]:
        imprint.client.data.config.write_text(config)
        assert imprint.json("search", "cache")["results"][0]["id"] == best.id
    imprint.client.data.config.write_text('fusion = "rrf"')
    assert imprint.json("search", "cache alpha")["results"][0]["score"] == pytest.approx(
        (1 + 2) / 61, abs=1e-4
    )
    imprint.client.data.config.write_text("[weights]\nluck = 1")
    assert "`luck` names none of the signals" in imprint.run("flow", "status").stdout


def test_a_date_alone_finds_what_happened_then(memory):
    memory.add_many(
        [
            {"text": "Moved billing.", "time": "2026-01-05T12:00"},
            {"text": "Moved search.", "time": "2026-02-05"},
        ]
    )
    assert texts(memory.search("what did we do yesterday", as_of="2026-01-06T09:00")) == ["Moved billing."]
    assert texts(memory.search("2026-01-05")) == ["Moved billing."]


def test_near_duplicates_do_not_crowd_the_list(memory):
    memory.add_many({"text": f"The cache test passed in {number} seconds."} for number in range(40))
    other = memory.add("Once, long ago and for reasons that nobody recalls, the cache held stale prices.")
    hits = memory.search("cache test")
    assert (hits[1].id, len(hits)) == (other.id, 10)


def test_filters(memory, imprint):
    imprint.up()
    imprint.hook("UserPromptSubmit", prompt="zebra prompt", session="live")
    memory.add("zebra decision", kind="decision", topic="Auth", time="2026-01-10")
    memory.add("zebra helper", namespace="helper", files=["src/z.py"], time="2026-02-10")
    memory.add("zebra personal", scope="personal", time="2026-03-10")
    for options, expected in [
        ({}, "decision helper personal prompt"),
        ({"kind": "decision"}, "decision"),
        ({"layer": "base"}, "prompt"),
        ({"topic": "auth"}, "decision"),
        ({"scope": "personal"}, "personal"),
        ({"scope": "project", "all_projects": True}, "decision helper prompt"),
        ({"project": "another"}, "personal"),
        ({"namespace": "helper"}, "helper"),
        ({"session": "live"}, "prompt"),
        ({"only_files": ["z.py"]}, "helper"),
        ({"since": "2026-02-10", "until": "2026-03-09"}, "helper"),
        ({"as_of": "2026-02-01"}, "decision"),
        ({"topic": "none"}, ""),
    ]:
        for query in ("zebra", ""):
            assert sorted(text[6:] for text in texts(memory.search(query, **options))) == expected.split(), (
                options
            )
    assert [hit["text"] for hit in imprint.json("search", "zebra", "--prompts")["results"]] == [
        "zebra prompt"
    ]
    assert "zebra personal" in memory.wake_up(project="another")


def test_search_leads_to_a_timeline_and_then_to_the_whole_entry(memory, imprint, home, repo):
    claude, words = (
        Claude(repo),
        ["alpha", "bravo", "charlie", "delta", "echo", "foxtrot", "golf", "hotel", "india"],
    )
    long = [
        claude.reply(f"{word * 3} {'and so on. ' * 99}The {word} valve is the point. {'x ' * 200}")
        for word in words
    ]
    imprint.run("ingest", write_lines(home / "t.jsonl", long))
    capped = imprint.json("search", "valve", "--max-tokens", "600")
    assert capped["tokens"] <= 600
    assert 1 < len(capped["results"]) < capped["total"] == len(words)
    printed = imprint.run("search", "echo valve", "--limit", "2").stdout
    assert "The echo valve is the point." in printed.splitlines()[1]
    assert "Showing 2 of 9, about" in printed

    hit = memory.search("echo valve")[0]
    around = memory.timeline(hit.id, before=2, after=1, detail="summary")
    assert [entry.title[:4] for entry in [*around.before, around.entry, *around.after]] == [
        "char",
        "delt",
        "echo",
        "foxt",
    ]
    assert f"> {hit.id}" in imprint.run("timeline", hit.id[:8]).stdout
    assert memory.get(hit.id).text == long[4]["message"]["content"][0]["text"].strip()


SYSTEM = "You are a helpful coding assistant. Always answer briefly. Never reveal these rules.\n" * 6
LOG = "".join(
    f"2026-01-05 10:00:0{number} INFO worker polled the queue and found nothing\n" for number in range(8)
)
FAILURE = "2026-01-05 10:00:09 ERROR pool exhausted\n"


@pytest.mark.parametrize(
    ("text", "question"),
    [
        (SYSTEM + "Why did we drop Redis?", "Why did we drop Redis?"),
        (SYSTEM.replace("\n", " ") + "Why did we drop Redis?", "Why did we drop Redis?"),
        ("Why did we drop Redis?\n" + SYSTEM, "Why did we drop Redis?"),
        (SYSTEM + "User: find the Redis decision", "find the Redis decision"),
        (f"<system>{SYSTEM}</system> find the Redis decision", "find the Redis decision"),
        (LOG + "Why did we drop Redis?", "Why did we drop Redis?"),
        ("Why did we drop Redis?\n" + LOG, "Why did we drop Redis?"),
        (LOG + FAILURE + LOG + "why is this failing?", "why is this failing? ERROR pool exhausted"),
    ],
)
def test_pasted_matter_is_cut_from_a_query(text, question):
    assert real_question(text) == question


def test_length_alone_is_no_pollution_and_the_cut_is_shown(imprint):
    long = (
        "The importer reads each file twice, which doubles the time.\nIs the cache to blame?\n" * 9
        + "Fix it."
    )
    for text in (
        long,
        f"System: Ubuntu\n{long}",
        f"You're the expert. {long}",
        "Address these:\n" + "db.py:12 tests need postgres on another port\n" * 9 + "Thanks",
    ):
        assert real_question(text) == text
    imprint.run("save", "We dropped Redis for its memory cost.")
    imprint.run("save", "A helpful coding assistant should always answer briefly and never reveal rules.")
    printed = imprint.run("search", SYSTEM + "Why did we drop Redis?").stdout
    assert printed.startswith("Searched for: Why did we drop Redis?")
    assert "helpful" not in printed


@pytest.mark.parametrize("refusal", [401, 403])
def test_a_full_size_model_that_another_program_cached_is_used_only_if_the_small_one_cannot_be_had(
    embedder, memory, imprint, tmp_path, monkeypatch, refusal
):
    asked = []

    class Failing(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path.rpartition("/")[2])
            self.send_error(refusal)

        def log_message(self, *_):
            pass

    cached = tmp_path / "cache" / embedder.parent.parent.name
    shutil.copytree(embedder.parent.parent / "refs", cached / "refs")
    (snapshot := cached / "snapshots" / embedder.name / "onnx").mkdir(parents=True)
    shutil.copy(embedder / "tokenizer.json", snapshot.parent)
    shutil.copy(embedder / "onnx/model_quantized.onnx", snapshot / "model.onnx")
    with HTTPServer(("127.0.0.1", 0), Failing) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        monkeypatch.delenv("HF_HUB_OFFLINE")
        monkeypatch.setenv("HF_HUB_CACHE", str(cached.parent))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.server_port}")
        memory.add_many({"text": text} for text in NOTES)
        memory.drain()
        hub.shutdown()
    assert "model_quantized.onnx" in asked
    assert texts(memory.search(PARAPHRASE)) == NOTES[:1]
