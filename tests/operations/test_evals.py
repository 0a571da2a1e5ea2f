"""Capturing real queries, and replaying them against another ranking."""

import json

import httpx


def test_queries_are_captured_only_on_request(imprint):
    imprint.run("search", "anything")
    assert imprint.run("eval", "export").stdout == ""
    assert not imprint.client.data.evals.exists()


def test_captured_queries_are_anonymous_and_a_replay_shows_what_moved(imprint, memory, home, monkeypatch):
    monkeypatch.setenv("IMPRINT_EVAL_CAPTURE", "1")
    strong, weak = memory.add_many(
        [{"text": "cache alpha", "strength": 9}, {"text": "cache beta", "files": ["a.py"]}]
    )
    memory.search(
        "cache for dev@example.invalid at 192.0.2.7, +1 202 555 0100, /home/someone/x PASSWORD=hunter22?"
    )
    imprint.hook("UserPromptSubmit", prompt="look at a.py")
    exported = imprint.run("eval", "export").stdout
    search, prompt = map(json.loads, exported.splitlines())
    assert search["queryText"] == "cache for [EMAIL] at [IP], [PHONE], ~/x PASSWORD=[REDACTED]"
    assert (search["returnedIds"], search["resultCount"]) == ([strong.id, weak.id], 2)
    assert (prompt["source"], prompt["sessionId"], prompt["returnedIds"]) == (
        "UserPromptSubmit",
        "s1",
        [weak.id],
    )
    assert str(home) not in exported
    with httpx.Client(transport=httpx.HTTPTransport(uds=imprint.up().socket)) as http:
        assert http.get("http://imprint/imprint/eval/export?limit=1").json() == prompt

    imprint.run("eval", "export", "--out", file := home / "queries.ndjson")
    memory.add("cache gamma, which came later", strength=10)
    assert imprint.json("eval", "replay", file) == {
        "queries": 2,
        "unchanged": 2,
        "same_first": 2,
        "overlap": 1,
        "moved": [],
    }
    imprint.client.data.config.write_text("[weights]\nstrength = -9")
    [moved] = imprint.json("eval", "replay")["moved"]
    assert moved["after"] == [weak.id, strong.id]
    assert f"{weak.id}   2 -> 1" in imprint.run("eval", "replay").stdout
    file.write_text(exported + "oops\n")
    assert "queries.ndjson:3" in imprint.run("eval", "replay", file, code=1).stderr
