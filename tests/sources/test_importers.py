import io
import json
import re
import sqlite3
import zipfile
from contextlib import closing

import pytest

from imprint.sources.files import chat_zips
from imprint.sources.files.documents import read_documents
from imprint.sources.files.file_text import Problems
from imprint.sources.files.rule_files import read_rule_files
from imprint.sources.json_input.items import JsonItems
from imprint.sources.other_tools.readers import is_foreign, read_foreign
from tests.support.product import DATA, git, make_repo
from tests.support.records import Claude, write_lines

FOREIGN = DATA / "foreign"
EXPORTS = ["go-imprint.json", "hoofy.json", "mnemon.json", "memorize.json", "claude-ai.json"]
SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def sample(name):
    return json.loads((FOREIGN / name).read_text())


def saved(path, value):
    path.write_text(json.dumps(value, indent=1))
    return path


def journal(imprint, type):
    lines = [line for path in sorted(imprint.data.glob("journal/*.ndjson")) for line in path.open()]
    return [record for line in lines for record in json.loads(line)["put"] if record["type"] == type]


def stored(imprint):
    """Every entry as `show` has it, archived or not, by its title."""
    ids = dict.fromkeys(record["id"] for record in journal(imprint, "entry"))
    return {entry["title"]: entry for entry in (imprint.call("show", id=one) for one in ids)}


def has(entry, **fields):
    assert {name: entry[name] for name in fields} == fields


def problems(result):
    return [(item["line"], item["reason"]) for item in result["skipped"]]


def test_go_imprint_keeps_versions_intuitions_and_evidence(imprint):
    result = imprint.json("ingest", FOREIGN / "go-imprint.json")
    has(result, files=1, sessions=1, new=6, skipped=[])
    found = stored(imprint)
    memory, observation = found["Prices are cents"], found["Total test fails"]
    has(memory, layer="refined", kind="architecture", project="till", strength=8, pinned=True, session="g1")
    has(memory, files=["cart.py"], sources=[observation["id"]], source="import", time="2026-01-06T10:00:00Z")
    has(
        found["Prices are floats"],
        archived="superseded",
        reason=f"by {memory['id']}",
        valid_to=memory["time"],
    )
    has(observation, layer="base", category="error", text="The total was 1998.\n\n- Expected 1999")
    has(found["Rounding"], kind="summary", text="The total lost a cent.\n\nDecisions:\n- Use cents")
    listed = imprint.call("intuitions", project="till", all=True)["intuitions"]
    assert [(one["layer"], one["force"], one["archived"], one["sources"]) for one in listed] == [
        ("rooted", 7.5, "", [memory["id"]]),
        ("rooted", 2, "demoted", [memory["id"]]),
    ]
    [session] = journal(imprint, "session")
    assert (session["state"], session.get("live_since")) == ("completed", None)


def test_go_imprints_memories_go_to_the_current_project_and_a_later_version_supersedes(imprint, home):
    old, new = sample("go-imprint.json")["memories"]
    imprint.run("ingest", saved(home / "reply", {"memories": [old | {"isLatest": 1}], "total": 1}))
    assert "floats" in imprint.hook("SessionStart")
    expired = old | {"id": "m3", "title": "Sale", "isLatest": 1, "forgetAfter": "2026-01-09T00:00:00Z"}
    imprint.run("ingest", saved(home / "reply", {"memories": [new, expired], "total": 2}))
    assert imprint.found("prices") == [new["content"]]
    has(stored(imprint)["Sale"], archived="decayed", commit="", branch="")


def test_hoofy_keeps_keys_namespaces_scopes_and_deletions(imprint, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    has(imprint.json("ingest", FOREIGN / "hoofy.json"), sessions=1, prompts=1, new=6, skipped=[])
    found = stored(imprint)
    has(found["Receipt queue"], kind="decision", key="architecture/receipts", namespace="planner", seen=3)
    has(found["Receipt queue"], project="till", time="2026-01-05T10:00:00Z", last_seen="2026-01-06T10:00:00Z")
    has(found["Short commits"], scope="personal")
    has(found["Printer"], archived="forgotten", valid_to="2026-01-08T10:00:00Z")
    has(found["make"], layer="base", tool="bash")
    has(found["Why are receipts slow?"], layer="base", kind="prompt", session="h1")
    has(journal(imprint, "session")[-1], started="2026-01-04T10:00:00Z", last_seen="2026-01-07T10:00:00Z")


def test_a_later_export_revises_and_neither_an_earlier_one_nor_a_repeat_undoes_anything(
    imprint, memory, home
):
    export = sample("hoofy.json")
    imprint.run("ingest", FOREIGN / "hoofy.json")
    export["observations"][0] |= {
        "content": "Receipts go through Kafka.",
        "updated_at": "2026-02-01 10:00:00",
    }
    export["observations"][3] |= {"deleted_at": "2026-02-01 10:00:00"}
    assert imprint.json("ingest", later := saved(home / "later.json", export))["new"] == 1
    found = stored(imprint)
    has(found["Receipt queue"], text="Receipts go through Kafka.", revision=2, time="2026-02-01T10:00:00Z")
    has(found["make"], archived="forgotten")

    memory.forget(found["Short commits"]["id"])
    imprint.run("forget", "--undo", found["Printer"]["id"])
    memory.projects.rename("till", "register")
    before = journal(imprint, "entry"), journal(imprint, "project")
    assert imprint.json("ingest", FOREIGN / "hoofy.json", later)["new"] == 0
    assert (journal(imprint, "entry"), journal(imprint, "project")) == before


def test_two_machines_rows_of_one_number_are_both_kept_and_the_later_holds_the_key(imprint, memory, home):
    export = sample("hoofy.json")
    other = export["observations"][0] | {"title": "Laptop", "created_at": "2026-03-01 10:00:00"}
    laptop = saved(home / "laptop.json", export | {"observations": [other]})
    assert imprint.json("ingest", laptop, FOREIGN / "hoofy.json")["new"] == 7
    assert memory.lookup("architecture/receipts", project="till", namespace="planner").title == "Laptop"
    has(stored(imprint)["Receipt queue"], archived="superseded")


def test_a_project_is_found_by_its_folder_or_overridden_and_obeys_its_switch(imprint, memory, home, repo):
    export = sample("hoofy.json")
    export["sessions"][0]["directory"] = str(repo)
    path = saved(home / "export", export)
    assert imprint.json("ingest", path, "--dry-run")["new"] == 6
    assert journal(imprint, "entry") == journal(imprint, "project") == []
    imprint.run("ingest", path)
    assert "Redis" in imprint.found("receipts redis")[0]

    imprint.run("ingest", FOREIGN / "go-imprint.json", "--project", "archive")
    has(stored(imprint)["Prices are cents"], project="archive")
    memory.projects.switch("shop", capture=False)
    result = imprint.json("ingest", FOREIGN / "memorize.json")
    assert (result["new"], problems(result)) == (
        0,
        [(None, "2 withheld: capture is off for the project, or they were erased")],
    )


def test_memorize_and_mnemon_are_found_in_a_folder(imprint, home):
    (folder := home / "Téléchargements d'été").mkdir()
    for name in ("memorize.json", "mnemon.json"):
        saved(folder / name, sample(name))
    saved(folder / "package.json", {"name": "other"})
    has(imprint.json("ingest", folder, cwd=folder), files=2, prompts=2, new=6, skipped=[])
    assert [entry["text"] for entry in imprint.entries(project="till")] == [
        "Which tax rate has the café?",
        "Seven per cent.",
        "And for wine?",
        "Nineteen per cent.",
    ]
    decision, progress = sorted(imprint.entries(project="unfiled"), key=lambda entry: entry["kind"])
    has(decision, kind="decision", layer="refined", strength=9, concepts=["refunds"])
    assert progress["text"].endswith("Obsolete when: the driver ships")
    assert imprint.json("ingest", folder)["new"] == 0


def test_every_string_is_scrubbed(imprint, home):
    def tainted(value, name=""):
        if isinstance(value, dict):
            return {key: tainted(item, key) for key, item in value.items()}
        if isinstance(value, list):
            return [tainted(item) for item in value]
        is_time = isinstance(value, str) and value.startswith("2026")
        return f"{value} {SECRET}" if isinstance(value, str) and not is_time else value

    paths = [saved(home / name, tainted(sample(name))) for name in EXPORTS[:4]]
    has(imprint.json("ingest", *paths), new=18, skipped=[])
    assert b"cents" in imprint.stored_bytes()
    assert SECRET.lower().encode() not in imprint.stored_bytes().lower()


def test_a_large_export_is_written_in_chunks(imprint, home):
    items = [{"kind": "progress", "text": f"Step {number}.", "salience": 5} for number in range(450)]
    assert imprint.json("ingest", saved(home / "many", {"source": "notes", "items": items}))["new"] == 450
    lines = [line for path in imprint.data.glob("journal/*.ndjson") for line in path.open()]
    assert [count for line in lines if (count := line.count('"type":"entry"'))] == [200, 200, 50]


def claude_mem(path, script):
    database = sqlite3.connect(path)
    database.executescript(script)
    return closing(database)


def test_claude_mem_is_read_while_it_runs_and_its_prompts_give_way_to_a_transcripts(imprint, home):
    script = """
    PRAGMA journal_mode = WAL;
    CREATE TABLE sdk_sessions (id, content_session_id, memory_session_id, project, user_prompt);
    INSERT INTO sdk_sessions VALUES (1, 'c1', 'm1', 'shop', 'Why a cent?');
    CREATE TABLE user_prompts (id, content_session_id, prompt_text, created_at_epoch);
    INSERT INTO user_prompts VALUES
        (1, 'c1', 'Why a cent?', 1767607200000), (2, 'c1', 'Go on.', 1767607201000);
    CREATE TABLE observations (id, memory_session_id, project, type, title, narrative, facts, files_modified,
        created_at_epoch);
    INSERT INTO observations VALUES
        (1, 'm1', 'shop/hotfix', 'bugfix', 'Rounding', 'It was cut.', '["Use cents"]', '["cart.py"]',
            1767607202000),
        (2, 'm1', 'shop', 'change', NULL, NULL, '[]', NULL, 1767607203000);
    CREATE TABLE session_summaries (id, memory_session_id, project, request, next_steps, created_at_epoch);
    INSERT INTO session_summaries VALUES (1, 'm1', 'shop', 'Find the cent', 'Refunds', 1767607204000);
    """
    transcript = write_lines(home / "c1.jsonl", [Claude(imprint.cwd, "c1").prompt("Why a cent?")])
    with claude_mem(path := home / "mémoire #1?.bin", script):
        before = path.read_bytes()
        result = imprint.json("ingest", path, transcript)
        assert path.read_bytes() == before
    assert (result["new"], problems(result)) == (4, [(None, "item 2 of observations has no text")])
    found = stored(imprint)
    has(found["Why a cent?"], source="transcript")
    has(found["Rounding"], project="shop", session="c1", category="bugfix", files=["cart.py"])
    has(found["Rounding"], text="It was cut.\n\n- Use cents", time="2026-01-05T10:00:02Z")
    has(found["Find the cent"], layer="refined", text="Request: Find the cent\nNext steps: Refunds")
    assert imprint.json("ingest", path)["new"] == 0
    assert list(home.glob("*.bin-*")) == []
    imprint.run("ingest", write_lines(transcript, [Claude(imprint.cwd, "c1").prompt("Go on.")], "a"))
    assert imprint.json("ingest", path)["new"] == 0
    assert [entry["source"] for entry in imprint.entries(kinds=["prompt"])] == ["transcript"] * 2


def test_an_old_claude_mem_schema_is_read_and_other_databases_are_named(imprint, home):
    script = """
    CREATE TABLE sdk_sessions (id, claude_session_id, sdk_session_id, project, user_prompt, started_at);
    INSERT INTO sdk_sessions VALUES (1, 'c1', 'm1', 'shop', 'Why a cent?', '2025-10-01T10:00:00Z');
    CREATE TABLE observations (id, sdk_session_id, project, type, text, created_at);
    INSERT INTO observations VALUES (1, 'm1', 'shop', 'decision', 'Use cents.', '2025-10-01T10:01:00Z');
    """
    with claude_mem(old := home / "old.db", script), claude_mem(home / "other.db", "CREATE TABLE t (a)"):
        (home / "cut.db").write_bytes(old.read_bytes()[:200])
    other, cut = problems(imprint.json("ingest", old, home / "other.db", home / "cut.db"))
    assert "of no memory tool" in other[1]
    assert "cannot be read" in cut[1]
    assert [(e["session"], e["text"]) for e in imprint.entries()] == [
        ("c1", "Why a cent?"),
        ("c1", "Use cents."),
    ]


def read(path):
    skipped = []
    if is_foreign(str(path)):
        return list(read_foreign(str(path), Problems(str(path), skipped))), skipped
    return [
        (e.text, e.note, e.time) for found in read_documents(str(path), skipped) for e in found.events
    ], skipped


@pytest.mark.parametrize("name", [*EXPORTS, "memory.md"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_a_file_as_windows_saves_it_reads_like_a_clean_one(name, encoding, home):
    text = (FOREIGN / name).read_text().replace("\n", "\r\n")
    (path := home / "mon été (1)").write_bytes(f"\r\n{text}\r\n\r\n".encode(encoding))
    clean, skipped = read(FOREIGN / name)
    assert clean
    assert read(path) == (clean, skipped) == (clean, [])


@pytest.mark.parametrize("indent", [None, 1])
def test_a_cut_anywhere_gives_the_whole_items_and_one_message(indent):
    items = [{"id": n, "text": 'a "b" {"c": [é]}', "parts": [{"ok": True, "n": -1.5}]} for n in range(3)]
    text = json.dumps({"version": "1", "first": items[:2], "none": None, "second": items[2:]}, indent=indent)
    ends = [found.end() for found in re.finditer(r"\}\s*\]\s*\}", text)][:3]
    for cut in range(1, len(text)):
        skipped = []
        reader = JsonItems(
            [text[:cut]], ("first", "second"), Problems("f", skipped), lambda item: "id" in item
        )
        assert [item.fields for item in reader] == items[: sum(end <= cut for end in ends)]
        assert ["cut short" in item.reason for item in skipped] == [True]


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("shape", ["list", "groups", "lines"])
@pytest.mark.parametrize(
    "damage", ['"a" b"', '"open', "NaN", '"\t"', "1}", "{", "9" * 5000, "[" * 5000], ids=lambda text: text[:5]
)
def test_a_bad_item_anywhere_costs_no_other_and_is_not_quoted(damage, shape, indent):
    for bad in range(3):
        items = [{"id": n, "text": "x" if n == bad else "hush", "parts": [{"n": 1.5}]} for n in range(3)]
        values = {"list": [items], "groups": [{"first": items[:2], "second": items[2:]}], "lines": items}
        text = "\n".join(json.dumps(value, indent=indent) for value in values[shape]).replace('"x"', damage)
        reader = JsonItems([text], ("first", "second"), Problems("f", skipped := []), lambda one: "id" in one)
        assert [item.fields for item in reader if item.fields["id"] != bad] == items[:bad] + items[bad + 1 :]
        assert "not valid JSON" in skipped[-1].reason
        assert "parts" not in str(skipped)


def test_items_come_before_the_rest_is_read_wherever_a_block_ends():
    texts = ["🙂, \\ud83d", "half \ud83d\n", "\ude00"]
    blocks = iter(json.dumps([{"text": text, "big": 2**62} for text in texts]))
    items = iter(JsonItems(blocks, ("first",), Problems("f", skipped := [])))
    assert next(items).fields == {"text": texts[0], "big": 2**62}
    assert blocks.__length_hint__() > 20
    assert ([item.fields["text"] for item in items], skipped) == (["half \ufffd\n", "\ufffd"], [])


def test_an_export_that_is_mostly_bad_is_given_up():
    text = "[" + '{"id": ?},\n' * 300 + '{"id": 1}]'
    assert list(JsonItems([text], ("first",), Problems("f", skipped := []))) == []
    assert (skipped[-1].line, skipped[-1].reason[:26]) == (200, "too much is not valid JSON")


def test_an_export_in_a_code_page_is_read_and_its_first_lost_character_is_named(home):
    text = (FOREIGN / "mnemon.json").read_text()
    (path := home / "export.json").write_bytes(text.encode("cp1252"))
    found, [skipped] = read(path)
    assert (len(found), skipped.line) == (4, text[: text.index("é")].count("\n") + 1)
    assert "save the file as UTF-8" in skipped.reason


def test_bad_items_are_named_by_line_and_the_rest_is_imported(imprint, home):
    text = (FOREIGN / "hoofy.json").read_text()
    text = text.replace('"Short commits"', '"Short "commits"').replace('"make passed"', '""')
    text = text.replace('"title": "make"', '"title": null').replace('"2026-01-06 10:00:00"', '"06/01/2026"')
    (path := home / "bad.json").write_text(text)
    result = imprint.json("ingest", path)

    def line_of(words):
        return text[: text.index(words)].count("\n") + 1

    reasons = dict(problems(result))
    assert (result["new"], len(reasons)) == (3, 3)
    assert "not valid JSON" in reasons[line_of('"Short ')]
    assert "`last_seen_at` that is no ISO 8601 time" in reasons[line_of('"id": 1,') - 1]
    assert reasons[line_of('"id": 4') - 1] == "item 4 of observations has no text"


def test_a_bad_or_cut_conversation_costs_no_other(imprint, home):
    text = (FOREIGN / "claude-ai.json").read_text().replace('"chat-0",', '"chat-0"')
    (path := home / "conversations.json").write_text(text[:-60])
    result = imprint.json("ingest", path)
    assert [entry["text"] for entry in imprint.entries()] == [
        "Where is the penguin?",
        "The penguin is at the café.",
    ]
    assert [(line, "cut short" in reason) for line, reason in problems(result)] == [
        (4, False),
        (text[:-60].count("\n") + 1, True),
    ]


def test_a_message_of_an_unknown_sender_is_reported(home):
    [chat, *_] = sample("claude-ai.json")
    chat["chat_messages"][0]["sender"], chat["chat_messages"][1]["sender"] = "Human ", None
    found, [skipped] = read(saved(home / "chat.json", [chat]))
    assert (found[0][0], skipped.line, "no known sender" in skipped.reason) == (
        "Where is the walrus?",
        2,
        True,
    )


def zipped(members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, value in members.items():
            archive.writestr(name, json.dumps(value))
    return packed.getvalue()


def test_zipped_exports_give_what_plain_ones_do(imprint, home):
    message = {"author": {"role": "user"}, "content": {"parts": ["Where is the seal?"]}}
    chatgpt = [{"id": "gpt", "current_node": "a", "mapping": {"a": {"message": message}}}]
    members = {"users.json": [{"uuid": "u"}], "../data/conversations.json": sample("claude-ai.json")}
    (home / "download").write_bytes(whole := zipped(members | {"conversations-001.json": chatgpt}))
    (home / "cut.zip").write_bytes(whole[:-40])
    (home / "photos.zip").write_bytes(zipped({"a.json": {}}))
    result = imprint.json("ingest", home / "download", home / "cut.zip", home / "photos.zip")
    assert [reason for _, reason in problems(result)] == [
        "the zip file is damaged or cut short; download it again",
        "the zip file holds no Claude.ai or ChatGPT conversations",
    ]
    assert (result["sessions"], result["new"]) == (4, 7)
    assert imprint.json("ingest", FOREIGN / "claude-ai.json")["new"] == 0
    assert list(home.parent.rglob("conversations*")) == []


def test_a_zip_is_read_up_to_a_total_size(home, monkeypatch):
    export = sample("claude-ai.json")
    monkeypatch.setattr(chat_zips, "LARGEST_EXPORT", len(json.dumps(export)) + 10)
    (path := home / "big.zip").write_bytes(zipped({"a.json": export, "b.json": export}))
    found, [skipped] = read(path)
    assert (len(found), skipped.path, "unpacks to over" in skipped.reason) == (6, f"{path}/b.json", True)


def memory_folder(home, project):
    (folder := home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(project)) / "memory").mkdir(
        parents=True
    )
    (folder / "testing.md").write_text((FOREIGN / "memory.md").read_text())
    (folder / "MEMORY.md").write_text("# Index\n\n- [Testing](testing.md) — no mocks\n")
    return folder


def test_claude_codes_memory_is_refined_under_its_project_and_follows_its_files(imprint, home):
    git(home, "init")  # as with dotfiles, which must not claim it
    folder = memory_folder(home, project := make_repo(home / "my café.v2"))
    has(imprint.json("ingest", folder), files=2, new=1, skipped=[])
    [entry] = imprint.entries()
    has(entry, project="my café.v2", layer="refined", kind="preference", title="Tests: use the real database")
    has(entry, time="2026-01-05T10:00:00Z", confidence=1)
    assert "real database" in imprint.hook("SessionStart", cwd=project)

    (folder / "testing.md").write_text("---\nname: Tests\ntype: feedback\n---\nMocks are fine now.")
    imprint.call("reimport")
    has(imprint.call("show", id=entry["id"]), revision=2, text="Mocks are fine now.", layer="refined")


def test_memory_beside_transcripts_follows_them_and_tool_output_stays_out(imprint, home):
    folder = memory_folder(home, "/gone/big_shop")
    (folder / "MEMORY.md").write_text("- [Testing](testing.md)\n- Deploys run on Fridays.\n")
    write_lines(folder.parent / "s.jsonl", [Claude("/gone/big_shop").prompt("Hello there.")])
    (folder.parent / "output.txt").write_text("Tool output.")
    memory_folder(home, "/home/dev/lost")
    has(imprint.json("ingest", home / ".claude/projects"), new=4, skipped=[])
    assert sorted((entry["project"], entry["kind"]) for entry in imprint.entries()) == [
        ("big_shop", "memory"),
        ("big_shop", "preference"),
        ("big_shop", "prompt"),
        ("lost", "preference"),
    ]
    assert imprint.found("fridays", "--project", "big_shop") == ["- Deploys run on Fridays."]
    assert [entry["project"] for entry in imprint.json("review")["results"]] == ["lost"]


def test_a_note_is_known_by_its_content_and_what_is_no_note_is_named(imprint, home):
    files = {
        "TODO": b"# Plans\nFeed the walrus.",
        "old.txt": "First line.\nAt the café.".encode("cp1252"),
        "padded.md": b"Feed the otter.\0",
        "failed.json": b"",
        "fenced.json": b"```json\n[]\n```",
        "photo": bytes(range(256)),
        "settings": b'{\n "theme": "dark",\n "size": 2\n}',
    }
    for name, content in files.items():
        (home / name).write_bytes(content)
    result = imprint.json("ingest", *(home / name for name in files), "--project", "shop")
    assert imprint.found("walrus") == ["# Plans\nFeed the walrus."]
    reasons = {item["path"].rpartition("/")[2]: (item["line"], item["reason"]) for item in result["skipped"]}
    assert (result["new"], set(reasons)) == (3, set(files) - {"TODO", "padded.md"})
    assert reasons["failed.json"][1] == "it is empty"
    assert "around the JSON" in reasons["fenced.json"][1]
    assert imprint.found("first line") == ["First line.\nAt the café."]
    assert "read as cp1252" in reasons["old.txt"][1]
    assert "no transcript, chat export" in reasons["settings"][1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["Don’t push.", "Größe – “5 €”", "é ou è", "Plain +AGE- ~{text~}"])
def test_a_rule_file_reads_the_same_however_it_was_saved(text, encoding, home):
    (home / "CLAUDE.md").write_bytes(text.encode(encoding))
    assert [file.text for file in read_rule_files(str(home), ["CLAUDE.md"])] == [text]


def test_a_huge_prompt_keeps_its_ends_and_the_lines_after_it_are_read(imprint, home):
    claude = Claude(imprint.cwd)
    pasted = "Look at this.\n" + "a line of the log\n" * 250_000 + "Why does it fail?"
    path = write_lines(home / "big.jsonl", [claude.prompt(pasted), claude.reply("The disk is full.")])
    has(imprint.json("ingest", path), new=2, skipped=[])
    prompt, reply = (entry["text"] for entry in imprint.entries())
    assert (prompt[:13], prompt[-17:], reply) == ("Look at this.", "Why does it fail?", "The disk is full.")
    assert len(prompt) < 4_001_000
    assert "characters left out]" in prompt
