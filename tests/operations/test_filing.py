import json
import shutil

import pytest

from imprint import ImprintError
from imprint.core.settings import FilingMaps
from imprint.sources.files.filing import file_text
from tests.support.product import git, make_repo

MAPS = FilingMaps({"web": ("react", "css grid"), "mobile": ("swift", "xcode")}, {"ui": ("button",)})


def claude_chat(*texts, uuid="chat-1"):
    messages = [
        {
            "uuid": f"m{n}",
            "sender": ("human", "assistant")[n % 2],
            "text": text,
            "created_at": "2026-01-05T10:00:00Z",
        }
        for n, text in enumerate(texts)
    ]
    return {"uuid": uuid, "name": "", "chat_messages": messages}


def counts(imprint):
    return {known["name"]: known["entries"] for known in imprint.json("project", "list")["projects"]}


@pytest.mark.parametrize(
    ("text", "path", "maps", "filed"),
    [
        ("Deploy the Kubernetes cluster with Helm.", "", FilingMaps(), ("infrastructure", "infra", 1)),
        ("Docker or the SQL schema?", "", FilingMaps(), ("data", "data", 0.5)),
        ("The function of a leaf.", "", FilingMaps(), ("engineering", "", 0.5)),
        ("A prefix, and nothing else.", "", FilingMaps(), ("unfiled", "", 0)),
        ("The shop needs a logo.", "", FilingMaps(), ("shop", "", 1)),
        ("A React button in a CSS  grid, on Kubernetes.", "", MAPS, ("web", "ui", 1)),
        ("React or Swift?", "", MAPS, ("web", "", 0)),
        ("All about React.", "/notes/Mobile/ui/today.md", MAPS, ("mobile", "ui", 1)),
    ],
)
def test_the_heuristic(text, path, maps, filed):
    found = file_text(text, path, maps, ["shop"])
    assert (found.project, found.topic, found.confidence) == filed


def test_a_write_with_no_project_and_no_directory_says_how_to_name_one(imprint):
    answer = imprint.post("/imprint/op/save", {"items": [{"text": "Where?"}]})
    assert (answer.status_code, answer.json()["field"]) == (400, "project")
    assert "default_project" in answer.json()["error"]
    imprint.run("config", "set", "default_project", "inbox")
    assert imprint.call("save", items=[{"text": "Here."}])["entries"][0]["project"] == "inbox"


def test_notes_are_filed_by_the_users_map_and_a_doubtful_one_is_refiled_from_the_queue(
    imprint, memory, home, repo
):
    (notes := home / "notes").mkdir()
    (notes / "sure.md").write_text("# Layout\nReact does the layout.")
    (doubtful := notes / "doubtful.txt").write_bytes("Walrus or penguin as the mascot?\r\n".encode("utf-16"))
    (repo / "ideas.md").write_text("Nothing here names a project.")
    imprint.run("config", "set", "filing.projects.web", "react,css")
    assert memory.ingest(notes, dry_run=True).new == 2
    assert counts(imprint) == {}
    assert memory.ingest(notes, repo / "ideas.md").new == 3
    assert counts(imprint) == {"shop": 1, "unfiled": 1, "web": 1}

    [queued] = memory.review.list()
    assert (queued.text, queued.confidence) == ("Walrus or penguin as the mascot?", 0)
    assert memory.search("walrus", project="unfiled")
    imprint.run("review", "resolve", queued.id, "--project", "shop", "--topic", "brand")
    assert memory.review.list() == memory.search("walrus", project="unfiled") == []
    assert [hit.id for hit in memory.search("walrus", topic="brand")] == [queued.id]

    assert memory.ingest(notes).new == 0
    doubtful.write_text("The penguin won.")
    assert memory.ingest(notes).new == 1
    assert [(hit.id, hit.revision, hit.topic) for hit in memory.search("penguin")] == [
        (queued.id, 2, "brand")
    ]
    assert memory.review.list() == []


def test_a_chat_is_filed_and_refiled_whole(imprint, memory, home):
    chats = [claude_chat("Why is the walrus late?", "It missed the boat."), claude_chat("", uuid="empty")]
    chats.append(claude_chat("Which Postgres index?", "Read the SQL schema.", uuid="chat-2"))
    (export := home / "conversations.json").write_text(json.dumps(chats, indent=2))
    result = memory.ingest(export)
    assert (result.sessions, result.prompts, result.new) == (2, 2, 4)
    [queued] = imprint.json("review")["results"]
    memory.review.resolve(queued["id"], project="zoo")
    assert memory.ingest(export).new == 0
    assert counts(imprint) == {"data": 2, "zoo": 2, "unfiled": 0}
    assert [entry.text for entry in memory.timeline(queued["id"]).after] == ["It missed the boat."]


def test_the_published_exports_give_their_messages_and_no_custom_instructions(memory, public_transcripts):
    result = memory.ingest(public_transcripts / "exports", project="biology")
    assert (result.sessions, result.prompts, result.new, result.skipped) == (2, 10, 20, [])
    assert {hit.agent for hit in memory.search("sentient ponds", project="biology")} == {
        "chatgpt",
        "claude-ai",
    }
    assert memory.review.list() == []


def test_a_broken_export_and_an_empty_note_are_reported_and_the_rest_is_read(memory, home):
    (home / "cut.json").write_text(json.dumps([claude_chat("Hello there.")])[:-9])
    (home / "empty.md").write_text("\n")
    (home / "good.md").write_text("A note.")
    result = memory.ingest(home / "cut.json", home / "empty.md", home / "good.md")
    assert result.new == 1
    assert ["not valid JSON" in result.skipped[0].reason, result.skipped[1].reason] == [
        True,
        "it holds no text",
    ]


def test_a_renamed_project_keeps_its_folder_and_frees_its_name(imprint, memory):
    memory.add("Kept.")
    memory.add("Other.", project="blog")
    assert "project merge" in imprint.run("project", "rename", "shop", "blog", code=1).stderr
    assert "no project is named" in imprint.run("project", "rename", "shpo", "x", code=1).stderr
    imprint.run("project", "rename", "shop", "store")
    imprint.run("project", "rename", "blog", "journal")
    imprint.hook("UserPromptSubmit", prompt="Captured after the rename.")
    memory.add("A new start.", project="blog")
    assert counts(imprint) == {"store": 2, "journal": 1, "blog": 1}
    assert imprint.json("project")["name"] == "store"


def test_a_merge_moves_everything_and_the_old_folder_and_name_lead_to_the_new_project(imprint, memory, home):
    old = make_repo(home / "legacy")
    imprint.hook("UserPromptSubmit", prompt="Asked in the old folder.", cwd=old, session="old")
    memory.add_many({"text": f"Old note {number}.", "project": "legacy"} for number in range(450))
    memory.add("Port 80.", key="port", project="legacy")
    forgotten = memory.add("Forgotten.", project="legacy")
    memory.forget(forgotten.id)
    memory.kg.add("api", "uses", "soap", project="legacy")
    memory.tasks.add("Drop SOAP", project="legacy")
    newer = memory.add("Port 443.", key="port")
    memory.ingest(old, git=True)
    assert memory.search("old note") == []

    assert imprint.json("project", "merge", "legacy", "shop")["entries"] == 453
    for _ in ("at once", "after a crash"):
        assert counts(imprint) == {"shop": 453}
        assert imprint.json("search", "old note", "--layer", "refined")["total"] == 450
        assert (memory.lookup("port").id, memory.get(forgotten.id).project) == (newer.id, "shop")
        assert len(memory.kg.query("api")) == len(memory.tasks.list()) == 1
        imprint.kill()
    imprint.hook("UserPromptSubmit", prompt="Asked there again.", cwd=old, session="old")
    assert memory.add("By the old name.", project="legacy").project == "shop"
    assert memory.ingest(old, git=True, project="shop").new == 0
    assert counts(imprint) == {"shop": 455}


def test_a_plain_folder_that_moved_is_relocated(imprint, memory, home):
    (before := home / "essays").mkdir()
    memory.add("Drafts are in Markdown.", project=before)
    after = shutil.move(before, home / "writing")
    assert memory.search("drafts", project=after) == []
    for _ in range(2):
        assert imprint.json("project", "relocate", "essays", cwd=after)["paths"] == [str(after)]
    assert "Drafts" in imprint.hook("SessionStart", cwd=after)
    memory.add("The shop's.")
    with pytest.raises(ImprintError, match="project merge essays shop"):
        memory.projects.relocate("essays", imprint.cwd)


def test_the_profile_and_the_patterns_say_what_recurs(imprint, memory, repo):
    for number in range(3):
        imprint.tool("Bash", {"command": "pytest"}, error="Exit code 1\nKeyError: 'sku'")
        for name in ("cart.py", "test_cart.py"):
            (repo / name).write_text(str(number))
        git(repo, "add", ".")
        git(repo, "commit", "-m", f"Change {number}")
    memory.ingest(git=True)
    found = {
        seen["kind"]: (seen["text"], seen["count"])
        for seen in imprint.json("project", "patterns")["patterns"]
    }
    assert found == {
        "repeated_failure": ("pytest failed: KeyError: 'sku'", 3),
        "changed_together": ("cart.py and test_cart.py", 3),
    }
    profile = memory.projects.profile()
    assert (profile.sessions, profile.entries, profile.files) == (1, 7, {"cart.py": 4, "test_cart.py": 3})


def test_a_note_obeys_its_project_and_stays_forgotten_when_its_file_changes(imprint, memory, home):
    (docs := home / "plain/docs").mkdir(parents=True)
    (docs / "train.jsonl").write_text('{"label": 1}\n')
    memory.add("A plain folder.", project=docs.parent)
    memory.projects.rename("plain", "renamed")
    for name in ("kept", "forgotten"):
        (docs / f"{name}.md").write_text(f"Docker and Kubernetes, {name}.")
    memory.ingest(docs)
    memory.forget(memory.search("forgotten", project="renamed")[0].id)
    (docs / "forgotten.md").write_text("Changed.")
    assert imprint.call("reimport")["new"] == 0
    memory.projects.switch("renamed", capture=False)
    (docs / "kept.md").write_text("Changed.")
    assert "withheld" in imprint.call("reimport")["skipped"][0]["reason"]
    assert counts(imprint) == {"renamed": 2}


def test_the_rest_of_a_refiled_chat_follows_it(imprint, memory, home):
    (export := home / "chat.json").write_text(json.dumps(claude_chat("One?", "Two.")))
    memory.ingest(export)
    memory.review.resolve(memory.review.list()[0].id, project="zoo", topic="count")
    export.write_text(json.dumps(claude_chat("One?", "Two.", "Three?")).replace("chat_messages", "messages"))
    memory.ingest(export)
    assert [(topic.name, topic.entries) for topic in memory.projects.topics("zoo")] == [("count", 3)]
