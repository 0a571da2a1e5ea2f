import json
from datetime import UTC, datetime, timedelta

import pytest

from imprint import ImprintError
from imprint.language.learnings import key_learnings
from imprint.language.topic_keys import suggested_key
from tests.support.records import Claude, write_lines

TOKEN = "ghp_" + "Zq3Lm8Xv1Tn6Rb4Wd9Hs2Kc7Yf5Pg0Ja8Eu1"
LEARNED = """Done.

## Key Learnings

1. The **payment gateway** drops idle connections after `30s`,
   so billing/pool.py must ping them.
2. Too short.
3. Refunds are only idempotent per order id.

That is all for today, and this paragraph is no item.
"""


def ago(**length):
    return datetime.now(UTC) - timedelta(**length)


def texts(entries):
    return [entry.text for entry in entries]


def test_a_key_updates_in_place_keeps_the_old_version_and_can_be_looked_up(imprint):
    key = imprint.json("key", "suggest", "Auth provider", "--kind", "decision")["key"]
    first = imprint.json("save", "We use Clerk.", "--key", key, "--file", "auth.py", "--topic", "Auth")
    second = imprint.json("save", "We use Keycloak.", "--key", "Decision/Auth Provider")
    other = imprint.json("save", "A subagent's view.", "--key", key, "--namespace", "reviewer")
    assert first["id"] == second["id"] != other["id"]
    found = imprint.json("key", "get", key)
    assert (found["text"], found["revision"], found["files"], found["topic"]) == (
        second["text"],
        2,
        ["auth.py"],
        "auth",
    )
    assert [old["text"] for old in imprint.json("show", first["id"])["versions"]] == [
        first["text"],
        second["text"],
    ]
    assert imprint.found("Clerk") == []
    assert "no entry of shop has the key" in imprint.run("key", "get", "nothing", code=1).stderr


@pytest.mark.parametrize(
    ("kind", "title", "text", "key"),
    [
        ("bugfix", "Fix N+1 query", "", "bug/fix-n-1-query"),
        ("", "Architecture: split the cart", "", "architecture/split-the-cart"),
        ("", "A prefix for ids", "", "topic/a-prefix-for-ids"),
        (
            "recipe",
            "",
            "one two three four five six seven eight nine",
            "recipe/one-two-three-four-five-six-seven-eight",
        ),
        ("", "", "", "topic/general"),
    ],
)
def test_suggested_keys(kind, title, text, key):
    assert suggested_key(kind, title, text) == key


def test_a_repeat_within_the_window_is_counted_and_a_later_one_is_new(memory):
    first = memory.add("Prices are cents.", time=ago(minutes=20))
    repeat = memory.add("prices  are CENTS.", time=ago(minutes=10), files=["cart.py"])
    assert (repeat.id, repeat.seen, repeat.files, repeat.text) == (first.id, 2, ["cart.py"], first.text)
    others = [memory.add("Prices are cents."), memory.add("Prices are cents.", namespace="tester")]
    others.append(memory.add("Prices are cents.", project="blog"))
    assert len({first.id, *(entry.id for entry in others)}) == 4
    batch = memory.add_many([{"text": "Twice in one call."}] * 2)
    assert batch[0].id == batch[1].id


def test_the_duplicate_check_finds_the_same_words_and_the_same_meaning(embedder, imprint, memory):
    saved = memory.add("The checkout service retries a failed payment three times.", time=ago(days=9))
    memory.add("Product photos are resized on upload.")
    memory.drain()
    same = imprint.json("duplicate", "the checkout service retries a failed payment three times.")
    assert (same["duplicate"], [entry["id"] for entry in same["exact"]], same["similar"]) == (
        True,
        [saved.id],
        [],
    )
    near = memory.check_duplicate("Failed payments get 3 retries at checkout.")
    assert (near.duplicate, texts(near.similar)) == (False, [saved.text])
    assert memory.check_duplicate("Logs are kept for a week.").similar == []


def test_an_update_is_a_revision_and_labels_change_in_place(imprint, memory):
    entry = memory.add("Orders ship on Mondays.", concepts=["postage"], topic="ops", time=ago(days=2))
    assert memory.update(entry.id, entry.text).revision == 1
    edited = imprint.json("edit", entry.id[:8], "Orders ship on Fridays.")
    assert (edited["revision"], edited["title"], edited["topic"]) == (2, "Orders ship on Fridays.", "ops")
    assert texts(memory.search("orders ship", as_of=ago(days=1))) == [entry.text]

    relabelled = memory.update(entry.id, concepts=["logistics"], topic="delivery")
    assert (relabelled.revision, relabelled.concepts) == (2, ["logistics"])
    assert memory.search("postage") == memory.search("orders", topic="ops") == []
    assert texts(memory.search("logistics", topic="delivery")) == ["Orders ship on Fridays."]
    assert imprint.json("project", "topics")["topics"] == [{"name": "delivery", "entries": 1}]


def test_a_pinned_entry_leads_the_start_up_context_but_never_with_a_tools_output(imprint, memory):
    weak = memory.add("The staging host is slow on Tuesdays.", strength=1)
    memory.add_many(
        {"text": f"Strong note {number} " + "about things " * 20, "strength": 9} for number in range(30)
    )
    imprint.tool(
        "Bash", {"command": "make release"}, {"stdout": "output that nobody vouched for, at some length"}
    )
    assert weak.text not in memory.wake_up()
    imprint.run("pin", weak.id)
    memory.pin(memory.search("make release")[0].id)
    context = imprint.hook("SessionStart", session="next")
    assert weak.text in context
    assert "make release" in context
    assert "vouched" not in context
    imprint.run("pin", "--undo", weak.id)
    assert weak.text not in memory.wake_up()


def test_a_captured_entry_keeps_its_words_but_can_be_superseded(imprint, memory):
    imprint.hook("Stop", last_assistant_message="The root cause is the cache, because it never expires.")
    [guess] = memory.search("cache")
    with pytest.raises(ImprintError, match="supersede it") as raised:
        memory.update(guess.id, "Something else.")
    assert raised.value.field == "text"
    new = imprint.json(
        "supersede", guess.id, "The root cause is the clock, not the cache.", "--reason", "measured"
    )
    assert texts(memory.search("cache")) == [new["text"]]
    shown = memory.get(guess.id)
    assert (shown.archived, shown.reason) == ("superseded", "measured")
    assert [(link.source, link.type) for link in shown.links] == [(new["id"], "supersedes")]
    assert "never expires" not in imprint.hook("SessionStart", session="next")


def test_a_successor_takes_over_the_key_and_an_undo_does_not_take_it_back(memory):
    old = memory.add("Queue: RabbitMQ.", key="queue", pinned=True)
    new = memory.supersede(old.id, "Queue: Kafka.")
    assert (memory.lookup("queue").id, new.pinned) == (new.id, True)
    assert memory.restore(old.id) == [old.id]
    assert (memory.get(old.id).key, memory.get(old.id).links) == ("", [])
    assert memory.add("Queue: NATS.", key="queue").id == new.id


def test_what_is_forgotten_stays_gone_through_a_crash_a_rebuild_and_a_reimport(imprint, memory, home, repo):
    claude = Claude(repo)
    path = write_lines(home / "a.jsonl", [claude.prompt("We decided to store walrus ids as text.")])
    memory.ingest(path)
    [entry] = memory.search("walrus")
    assert imprint.json("forget", entry.id, "--reason", "wrong")["ids"] == [entry.id]
    imprint.kill()
    imprint.run("rebuild")
    assert memory.ingest(path).new == 0
    assert (memory.search("walrus"), memory.wake_up(), memory.stats().entries) == ([], "", 0)
    assert imprint.json("list", "--archived")["results"][0]["reason"] == "wrong"
    imprint.run("forget", "--undo", entry.id)
    assert texts(memory.search("walrus")) == [entry.text]


def test_one_unknown_id_forgets_nothing(imprint, memory):
    entry = memory.add("Keep me.")
    assert "no entry has the id" in imprint.run("forget", entry.id, "0123456789abcdef", code=1).stderr
    imprint.run("forget", code=2)
    assert texts(memory.entries()) == ["Keep me."]


def test_saving_under_a_forgotten_key_starts_its_next_revision(memory):
    first = memory.add("Port 80.", key="port")
    memory.forget(first.id)
    again = memory.add("Port 80.", key="port")
    assert (again.id, again.revision, again.archived, memory.entries(archived=True)) == (first.id, 2, "", [])


def test_forgetting_a_session_takes_back_all_that_it_did(imprint, memory):
    keyed, replaced, kept = (
        memory.add("Port 80.", key="port"),
        memory.add("Logs stay a week."),
        memory.add("Mine."),
    )
    imprint.hook("Stop", session="astray", last_assistant_message=LEARNED)
    memory.add("Port 9999.", key="port", session="astray")
    memory.kg.add("shop", "uses", "cobol", session="astray")
    imprint.call("supersede", id=replaced.id, text="Logs stay for ever.", session="astray")

    imprint.run("forget", "--session", "astr")
    assert set(texts(memory.entries(layer=""))) == {keyed.text, replaced.text, kept.text}
    assert memory.kg.query("shop") == []
    memory.restore(session="astray")
    assert len(memory.search("gateway")) == 2
    assert len(memory.kg.query("shop")) == 1
    with pytest.raises(ImprintError, match="no session has the id"):
        memory.forget(session="never")


def test_stale_entries_are_compacted_in_one_journal_line(imprint, memory):
    old = memory.add_many(
        {"text": f"Tried flag {n}.", "time": ago(days=50 - n), "files": [f"{n}.py"]} for n in range(3)
    )
    memory.add("Pinned and old.", time=ago(days=90), pinned=True)
    memory.add("Fresh.")
    foreign = memory.add("Another project's.", project="blog")
    ids = [entry["id"] for entry in imprint.json("stale", "--days", "30")["results"]]
    assert ids == [entry.id for entry in old]
    for bad, cause in (
        ({"ids": [*ids, foreign.id]}, "one project at a time"),
        ({"ids": ids, "text": "x"}, "title"),
    ):
        with pytest.raises(ImprintError, match=cause):
            memory.compact(**bad)
    assert len(memory.stale()) == 3

    done = imprint.json("compact", *ids, "--title", "Flags", "--text", "No flag helped.")
    assert (done["archived"], done["total_before"], done["total_after"]) == (3, 5, 3)
    [summary] = memory.search("flag", only_files=["1.py"])
    assert (summary.id, summary.sources) == (done["summary_id"], ids)
    last_line = max((imprint.data / "journal").iterdir()).read_text().splitlines()[-1]
    assert [record["id"] for record in json.loads(last_line)["put"]] == [*ids, summary.id]


def test_key_learnings_become_memories_once(imprint, memory):
    imprint.hook("Stop", last_assistant_message=LEARNED, prompt_id="1")
    learned = memory.entries(kind="learning")
    first = next(entry for entry in learned if entry.files)
    assert (
        first.text
        == "The payment gateway drops idle connections after 30s, so billing/pool.py must ping them."
    )
    assert (len(learned), first.files, len(first.title) <= 60) == (2, ["billing/pool.py"], True)
    assert imprint.hook("UserPromptSubmit", prompt="Are refunds idempotent per order id?") == ""  # it knows
    assert "only idempotent" in imprint.hook("SessionStart", session="next")
    memory.forget(first.id)
    imprint.hook(
        "SubagentStop", session="later", agent_id="a", agent_type="x", last_assistant_message=LEARNED
    )
    assert len(memory.entries(kind="learning")) == 1


@pytest.mark.parametrize(
    ("text", "items"),
    [
        (
            "**Key learnings:**\n- A bullet that is long enough.\n  - with a detail",
            ["A bullet that is long enough. with a detail"],
        ),
        (
            "## Aprendizajes Clave\r\n* La caché caduca a los diez minutos.\r\n",
            ["La caché caduca a los diez minutos."],
        ),
        (
            "## Key Learnings\n- A bullet that is long enough.\n1. A numbered item wins over it.",
            ["A numbered item wins over it."],
        ),
        (
            "## Key Learnings\n- The earlier section is usable.\n## Key Learnings\n- No.",
            ["The earlier section is usable."],
        ),
        (
            "## Key Learnings\n- Globs like *.py and `**a_b` stay.\n## Next\n- Not a learning, but a plan.",
            ["Globs like *.py and **a_b stay."],
        ),
        ("```\n## Key Learnings\n- A template in a code block.\n```", []),
        ("The key learnings are below, in no section.\n- A bullet that is long enough.", []),
    ],
)
def test_which_items_are_learnings(text, items):
    assert key_learnings(text) == items


def test_no_deliberate_write_keeps_a_secret(imprint, memory):
    one = memory.add("One.", namespace=TOKEN, session=TOKEN, project=f"p {TOKEN}")
    two = memory.add("Two.")
    memory.update(
        two.id, f"Two {TOKEN}", title=TOKEN, key=TOKEN, topic=TOKEN, concepts=[TOKEN], files=[TOKEN]
    )
    memory.links.add(one.id, two.id, TOKEN, note=TOKEN)
    memory.kg.add(TOKEN, TOKEN, TOKEN, source=TOKEN)
    memory.kg.add("DB_PASSWORD", "is", "hunter2hunter2")
    memory.add("Labels.", topic="AKIAQWERTYUIOP123456")
    memory.kg.add("staging", "password", "hunter2hunter2")
    memory.tasks.update(memory.tasks.add(TOKEN, description=TOKEN).id, note=TOKEN)
    memory.projects.rename("shop", f"q {TOKEN}")
    memory.review.resolve(one.id, project=f"r {TOKEN}", topic=TOKEN)
    three = memory.supersede(two.id, TOKEN, reason=TOKEN)
    memory.forget(memory.compact([three.id], title=TOKEN, text=TOKEN).summary_id, reason=TOKEN)
    stored = imprint.stored_bytes().lower()
    assert b"two [redacted]" in stored
    assert TOKEN[4:].lower().encode() not in stored
    assert b"hunter2" not in stored
    assert b"qwertyuiop" not in stored


def test_a_private_span_hides_all_that_it_crosses_of_fields_that_are_joined(imprint):
    said = {
        "decision": "Use vendor B <private>their price",
        "rationale": "is quokka a month</private> at last",
    }
    assert imprint.call("add_decision", project="shop", **said)
    task = imprint.call("add_task", project="shop", title="Rotate")["id"]
    imprint.call("start_task", id=task, session=TOKEN)
    items = ["rotate <private>admin", "the pin is quokka</private>"]
    imprint.call("checkpoint", id=task, summary="Half done.", deferred=items, next=f"Use {TOKEN}")
    imprint.call("handoff", id=task, summary="Over to you.", next="Go on.", warnings=items, session=TOKEN)
    stored = imprint.stored_bytes()
    assert b"Use vendor B [REDACTED] at last" in stored
    assert b"quokka" not in stored
    assert TOKEN[4:].encode() not in stored


def test_a_backup_opens_as_a_store(imprint, memory):
    memory.add("Backed up.")
    folder = imprint.json("backup")["path"]
    memory.add("Too late.")
    copy = type(imprint)(folder, imprint.cwd)
    try:
        assert [entry["text"] for entry in copy.entries()] == ["Backed up."]
    finally:
        copy.kill()


def test_an_edit_from_a_subfolder_and_a_save_under_a_key_keep_what_they_leave_out(imprint, memory, repo):
    (repo / "src").mkdir()
    entry = memory.add(
        "Auth uses Clerk.", title="Auth", key="auth", kind="choice", strength=10, files=["src/auth.py"]
    )
    edited = imprint.json("edit", entry.id, "Auth uses Auth0.", cwd=repo / "src")
    assert (edited["title"], edited["files"]) == ("Auth", ["src/auth.py"])
    saved = memory.add("WorkOS; see README.md.", key="auth")
    assert (saved.kind, saved.strength, saved.files) == ("choice", 10, ["src/auth.py", "README.md"])


def test_an_earlier_value_of_a_key_is_history_and_a_replay_adds_nothing(memory):
    items = [{"text": f"Price {month}.", "key": "price", "time": f"2026-0{month}-01"} for month in (3, 6, 1)]
    for _ in range(2):
        memory.add_many(items)
    assert (memory.lookup("price").text, memory.lookup("price").revision) == ("Price 6.", 2)
    assert texts(memory.search("price", as_of="2026-02-01")) == ["Price 1."]


def test_sessions_can_be_forgotten_in_any_order_and_one_key_keeps_one_entry(imprint, memory):
    for session in "abc":
        entry = memory.add(f"Port by {session}.", key="port", session=session)
    memory.forget(session="b")
    imprint.call("supersede", id=entry.id, text="No port.", session="c")
    other = memory.add("Compacted away.")
    imprint.call("compact", ids=[other.id], session="c")
    memory.forget(session="c")
    assert set(texts(memory.entries())) == {"Port by a.", other.text}
    new = memory.supersede(entry.id, "Another port.")
    memory.forget(new.id)
    memory.restore(entry.id, new.id)
    assert [found.id for found in memory.entries() if found.key] == [new.id]
