"""Every part of a chat export or of Engram's store is either imported or reported."""

import gzip
import io
import json
import shutil
import sqlite3
import zipfile
from contextlib import closing

import pytest

from imprint.language.citations import without_citations
from imprint.sources.files import chat_zips
from imprint.sources.files.documents import read_documents
from tests.sources.test_importers import has, journal, saved, stored
from tests.support.product import DATA

CASES = DATA / "cases"


def said(imprint):
    return [(entry["kind"], entry["text"]) for entry in imprint.entries()]


def reasons(result):
    return [item["reason"] for item in result["skipped"]]


def zipped(members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, value in members.items():
            archive.writestr(name, value if isinstance(value, bytes) else json.dumps(value))
    return packed.getvalue()


def chatgpt(name, *messages):
    """Each message is a role, its content, and any further fields."""
    nodes = {
        str(at): {
            "parent": str(at - 1),
            "message": {
                "author": {"role": role},
                "create_time": 1.7e9 + at,
                "content": content,
                **dict(more),
            },
        }
        for at, (role, content, *more) in enumerate(messages)
    }
    return {"id": name, "current_node": str(len(nodes) - 1), "mapping": nodes}


def asking(text):
    return chatgpt(text, ("user", {"parts": [text]}))


def test_a_voice_chat_gives_prompts_and_replies(imprint):
    has(imprint.json("ingest", CASES / "17-voice.json"), sessions=2, prompts=2, skipped=[])
    assert {
        ("prompt", "How should we price oversize parcels?"),
        ("reply", "Charge by volumetric weight."),
    } < {*said(imprint)}


def test_a_reply_has_no_citation_marks(imprint):
    imprint.run("ingest", CASES / "17-citations.json")
    assert said(imprint)[1] == ("reply", "The return period is fourteen days. It starts on delivery.")
    assert imprint.json("ingest", CASES / "17-citations.json")["new"] == 0


@pytest.mark.parametrize(
    ("marked", "plain"),
    [
        ('Ask \ue200entity\ue202["company","Acme \\"Ltd\\"",0]\ue201 first.', 'Ask Acme "Ltd" first.'),
        ("See \ue200url\ue202Docs\ue202https://a.example\ue201.", "See Docs (https://a.example)."),
        ("\ue203Yes\ue204 \ue200filecite\ue202turn0file1\ue202L3-L9\ue201.\ue206", "Yes."),
        ("Yes 【4:0†notes.md】:contentReference[oaicite:0]{index=0}. \ue200cite\ue202turn0", "Yes."),
        ("【重要】 stays †", "【重要】 stays †"),
    ],
)
def test_a_mark_leaves_what_the_page_showed(marked, plain):
    assert without_citations(marked) == plain


def test_chatgpts_other_content_is_read_or_counted(imprint, home):
    picture = {"content_type": "image_asset_pointer", "asset_pointer": "file-service://f1"}
    canvas = json.dumps({"name": "Plan", "content": "Ship on Fridays."})
    chat = chatgpt(
        "c",
        ("user", {"parts": [picture, "What is this?"]}, ("metadata", {"attachments": [{"id": "f1"}]})),
        ("assistant", {"content_type": "thoughts", "thoughts": [{"content": "Hm."}]}),
        ("assistant", {"content_type": "code", "text": "print(1)"}, ("recipient", "python")),
        ("tool", {"content_type": "execution_output", "text": "1"}),
        ("assistant", {"content_type": "code", "text": canvas}, ("recipient", "canmore.create_textdoc")),
        ("assistant", {"content_type": "code", "text": "ls -l"}),
        ("assistant", {"content_type": "hologram"}),
    )
    chat["mapping"]["old"] = {"parent": "0", "message": chat["mapping"]["0"]["message"]}
    result = imprint.json("ingest", saved(home / "c.json", [chat | {"current_node": "lost"}]))
    assert [text for _, text in said(imprint)] == ["What is this?", "Plan\n\nShip on Fridays.", "ls -l"]
    assert reasons(result) == [
        "left out: messages of branches that were not on screen (1); pictures, recordings and files (1); "
        "reasoning steps (1); tool calls and results (2); parts of an unknown type (1)"
    ]


def test_claudes_attachments_artifacts_projects_and_memory_are_read(imprint, home):
    attached = [{"file_name": "log.txt", "extracted_content": "Always fail."}]
    artifact = {
        "type": "tool_use",
        "name": "artifacts",
        "input": {"title": "Plan", "content": "Retry twice."},
    }
    messages = [
        {
            "uuid": "a",
            "sender": "human",
            "text": "",
            "attachments": attached,
            "files": [{"file_name": "a.png"}],
        },
        {"uuid": "b", "sender": "assistant", "content": [{"type": "text", "text": "Here."}, artifact]},
    ]
    project = {"uuid": "p", "name": "Shop", "prompt_template": "Be brief."}
    members = {
        "conversations.json": [{"uuid": "c", "chat_messages": messages}],
        "projects/p.json": project
        | {"docs": [{"uuid": "d", "filename": "vat.md", "content": "VAT is 20%."}]},
        "memories.json": [{"account_uuid": "u", "conversations_memory": "Runs a shop."}],
        "users.json": [{"uuid": "u"}],
        "a.png": b"\x89PNG",
    }
    (path := home / "export.zip").write_bytes(zipped(members))
    assert reasons(imprint.json("ingest", path, "--project", "shop")) == [
        "left out: pictures, recordings and files (1)",
        "left out: 1 of its files, which hold no conversations",
    ]
    assert sorted(said(imprint)) == [
        ("pasted", "Shop\n\nBe brief."),
        ("pasted", "log.txt\n\nAlways fail."),
        ("pasted", "vat.md\n\nVAT is 20%."),
        ("reply", "Here."),
        ("reply", "Plan\n\nRetry twice."),
        ("summary", "Runs a shop."),
    ]


def test_an_export_is_read_however_it_is_split_and_packed(imprint, home):
    (folder := home / "downloads").mkdir()
    shutil.copy(CASES / "17-nested.zip", folder)
    shutil.copy(CASES / "20-rewritten.jsonl", folder)
    saved(folder / "conversations-000.json", [asking("A")])
    (folder / "conversations-001.json.gz").write_bytes(gzip.compress(json.dumps([asking("B")]).encode()))
    (folder / "lines.jsonl").write_text(f"{json.dumps(asking('C'))}\n{json.dumps(asking('D'))}\n")
    inner = zipped({"conversations-000.json": [asking("E")], "conversations-001.json": [asking("F")]})
    (folder / "deep.zip").write_bytes(zipped({"a.zip": zipped({"b.zip": inner})}))
    has(imprint.json("ingest", folder), sessions=8, skipped=[])
    assert {text for _, text in said(imprint)} > {*"ABCDEF"}


def test_zips_in_zips_are_bounded_and_a_bad_one_costs_no_other(home, monkeypatch):
    monkeypatch.setattr(chat_zips, "LARGEST_EXPORT", 10_000)
    deep = good = zipped({"conversations.json": [asking("A")]})
    for _ in range(3):
        deep = zipped({"inner.zip": deep})
    members = {"deep.zip": deep, "cut.zip": good[:-9], "big.zip": bytes(20_000), "good.zip": good}
    (path := home / "export.zip").write_bytes(zipped(members))
    found = read_documents(str(path), skipped := [])
    assert [chat.events[0].text for chat in found] == ["A"]
    for item, cause in zip(skipped, ["unpacks to over", "nested over 4 deep", "cut short"], strict=True):
        assert cause in item.reason


def engram():
    return json.loads((CASES / "18-engram-relations.json").read_text())


def test_a_superseded_note_is_archived_once(imprint):
    has(imprint.json("ingest", CASES / "18-engram-relations.json", "--dry-run"), new=2, skipped=[])
    has(imprint.json("ingest", CASES / "18-engram-relations.json"), new=2, skipped=[])
    old, new = stored(imprint).values()
    has(old, archived="superseded", reason=f"by {new['id']}", valid_to="2026-11-02T11:00:00Z")
    assert imprint.found("thumbnails") == ["Thumbnails are made on first view."]
    imprint.run("forget", "--undo", old["id"])
    imprint.run("ingest", CASES / "18-engram-relations.json")
    assert len(imprint.found("thumbnails")) == 2


def test_other_relations_are_links_and_one_without_a_verdict_or_an_end_harms_nothing(imprint, home):
    [base] = (export := engram())["relations"]
    export["relations"] = [
        base | {"sync_id": "1", "source_id": "obs-gone"},
        base | {"sync_id": "2", "judgment_status": "pending"},
        base | {"sync_id": "3", "target_id": base["source_id"]},
        base | {"sync_id": "4", "relation": "conflicts_with", "reason": "Only one can hold."},
    ]
    assert reasons(imprint.json("ingest", saved(home / "e.json", export | {"dreams": [{"id": 1}]}))) == [
        "left out: the list `dreams` (1), which is not known",
        "a relation is left out, as one of its two notes is missing",
    ]
    assert len(imprint.found("thumbnails")) == 2
    links = stored(imprint)["Thumbnails"]["links"]
    assert [(link["type"], link["note"]) for link in links] == [("conflicts_with", "Only one can hold.")]


@pytest.mark.parametrize(
    "named", [".", ".engram", ".engram/manifest.json", ".engram/chunks/a41f09c2.jsonl.gz"]
)
def test_a_repositorys_chunks_are_imported(named, imprint, repo):
    shutil.copytree(CASES / "18-engram-sync", repo / ".engram")
    (repo / "notes.md").write_text("A note.")
    has(imprint.json("ingest", named), new=1 + (named == "."), skipped=[])
    assert imprint.found("vouchers") == ["Vouchers expire after a year."]


def test_chunks_add_up_in_any_order_and_with_an_export(imprint, repo):
    def change(entity, op, row):
        payload = json.dumps({name: value for name, value in row.items() if name != "id"})
        return {"entity": entity, "op": op, "entity_key": row["sync_id"], "payload": payload}

    shutil.copytree(CASES / "18-engram-sync", repo / ".engram")
    export = engram()
    old, new = export["observations"]
    later = new | {"id": 77, "content": "Thumbnails are made lazily.", "updated_at": "2026-11-03 10:00:00"}
    vouchers = {"sync_id": "obs-0000000000000005", "deleted_at": "2026-11-04 10:00:00"}
    for name, chunk in {
        "0": {"mutations": [change("relation", "upsert", export["relations"][0])]},
        "1": {"observations": [later], "mutations": [change("observation", "upsert", later)]},
        "2": {"sessions": export["sessions"], "observations": None, "prompts": None},
        "3": {"mutations": [change("observation", "upsert", row) for row in (old, new)]},
        "4": {"mutations": [change("observation", "delete", vouchers)]},
    }.items():
        (repo / f".engram/chunks/{name}.jsonl.gz").write_bytes(gzip.compress(json.dumps(chunk).encode()))
    has(imprint.json("ingest", ".engram"), new=3, skipped=[])
    written = len(journal(imprint, "entry"))
    has(imprint.json("ingest", ".engram", CASES / "18-engram-relations.json"), new=0, skipped=[])
    assert (said(imprint), len(journal(imprint, "entry"))) == ([("decision", later["content"])], written)
    (repo / ".engram/chunks/a41f09c2.jsonl.gz").unlink()
    assert reasons(imprint.json("ingest", ".engram")) == ["the manifest names it, but it is missing"]


def test_engrams_database_gives_what_its_export_does(imprint, home):
    export = engram()
    tables = {
        "user_prompts": [{"id": 1, "content": "Why thumbnails?"}],
        "memory_relations": export["relations"],
    }
    with closing(sqlite3.connect(home / "engram.db")) as database, database:
        for table, rows in (tables | {name: export[name] for name in ("sessions", "observations")}).items():
            database.execute(f"CREATE TABLE {table} ({', '.join(rows[0])})")
            database.executemany(f"INSERT INTO {table} VALUES (:{', :'.join(rows[0])})", rows)
    has(imprint.json("ingest", home / "engram.db"), new=3, prompts=1, skipped=[])
    assert sorted(imprint.found("thumbnails")) == ["Thumbnails are made on first view.", "Why thumbnails?"]
    assert imprint.json("ingest", CASES / "18-engram-relations.json")["new"] == 0


def test_claude_mems_export_is_read(imprint, home):
    export = {
        "exportedAt": "2026-01-06T10:00:00Z",
        "totalObservations": 1,
        "totalSessions": 1,
        "observations": [{"id": 1, "memory_session_id": "m", "type": "bugfix", "title": "Rounding"}],
        "sessions": [{"id": 1, "memory_session_id": "m", "content_session_id": "c", "project": "till"}],
        "summaries": [],
        "prompts": [],
    }
    has(imprint.json("ingest", saved(home / "memories.json", export)), new=1, skipped=[])
    has(stored(imprint)["Rounding"], project="till", session="c", agent="claude-mem")
