import json
import os
import shutil
import subprocess
import sys
from datetime import timedelta

import lancedb
import pytest

from imprint.core import times
from imprint.sinks.journal import SEGMENT_BYTES, segments
from imprint.sinks.journal.packing import packed
from tests.support.bytes_on_disk import has_hidden_rows, holders
from tests.support.product import eventually, make_repo
from tests.support.refining_model import work

MARKER = "quokka7741"


def transcript(path, cwd, *messages, session="s1", ago=0):
    with path.open("w") as file:
        for number, text in enumerate(messages):
            time = times.iso(times.now() - timedelta(days=ago, seconds=60 - number))
            message = {"content": [{"type": "text", "text": text}], "stop_reason": "end_turn"}
            envelope = {
                "sessionId": session,
                "cwd": str(cwd),
                "timestamp": time,
                "uuid": f"{session}-{number}" * 9,
            }
            print(
                json.dumps({"type": ("user", "assistant")[number % 2], "message": message, **envelope}),
                file=file,
            )
    return path


def test_a_text_goes_from_every_file_and_stays_gone(imprint, model, embedder, memory, home, monkeypatch):
    monkeypatch.setenv("IMPRINT_EVAL_CAPTURE", "1")
    prompt = f"Always deploy through the {MARKER} gateway. Why is it slow?"
    imprint.hook("UserPromptSubmit", prompt=prompt)
    command = {"command": f"curl {MARKER}.example"}
    imprint.hook("PermissionRequest", tool_name="Bash", tool_input=command)
    imprint.tool("Bash", command, error=f"Exit code 6\nError: no host {MARKER}")
    work(imprint, "s1", f"the {MARKER} cache is cold.", file=f"{MARKER}.py")
    edited = memory.add(f"The host is {MARKER.upper()}.")
    memory.update(edited.id, "The host has no name now.")
    memory.kg.add("shop", "uses", MARKER)
    memory.tasks.add(f"Retire {MARKER}")
    kept = memory.add("Prices are whole cents.")
    assert MARKER in imprint.hook("SessionStart", session="s2")
    memory.search(MARKER)
    (imprint.data / "set-aside.ndjson").write_text(f'{{"event": "{MARKER}"}}\n{{"event": "other"}}\n')
    imprint.call("drain")
    vectors = lancedb.connect(imprint.data / "vectors").open_table("vectors").count_rows()
    assert holders(imprint.data, MARKER) == {
        "journal",
        "tantivy",
        "evals.ndjson",
        "set-aside.ndjson",
    }

    preview = imprint.json("erase", "--matching", MARKER, "--dry-run")
    assert preview["erased"] > 10
    assert "add --yes" in imprint.run("erase", "--matching", MARKER, code=1).stderr
    assert imprint.found(MARKER)
    done = imprint.json("erase", "--matching", MARKER, "--yes")
    assert (done["erased"], done["remaining"]) == (preview["erased"], [])
    imprint.call("drain")
    assert holders(imprint.data, MARKER) == set()
    assert lancedb.connect(imprint.data / "vectors").open_table("vectors").count_rows() < vectors
    assert not has_hidden_rows(imprint.data / "vectors")
    assert [entry["id"] for entry in imprint.entries()] == [kept.id]
    assert "other" in (imprint.data / "set-aside.ndjson").read_text()

    assert imprint.json("ingest", transcript(home / "s1.jsonl", imprint.cwd, prompt))["new"] == 0
    imprint.run("rebuild")
    imprint.run("consolidate")
    assert holders(imprint.data, MARKER) == set()
    assert imprint.json("backup", "check")["damaged"] == []
    imprint.hook("UserPromptSubmit", prompt=prompt)  # said again, it is new
    assert imprint.found(MARKER)


def test_an_id_takes_its_versions_and_what_was_derived_but_no_more(imprint, memory):
    imprint.hook(
        "UserPromptSubmit", prompt=f"From now on, always use {MARKER} here. Now fix the cart totals."
    )
    imprint.hook("Stop", last_assistant_message="The totals are rounded now, as the cart needs.")
    imprint.hook("SessionEnd")
    [prompt] = imprint.entries(kinds=["prompt"])
    saved = memory.add("A note.")
    memory.links.add(saved.id, prompt["id"], note=MARKER)
    memory.drain()
    backup = imprint.json("backup")["path"]
    done = memory.erase(prompt["id"][:8])
    assert (done.erased, done.backups) == (3, [backup])  # the prompt, its rule and the summary
    assert holders(imprint.data, MARKER) == {"backups"}
    assert [entry["kind"] for entry in imprint.entries()] == ["reply", "fact"]
    assert memory.erase(matching=MARKER, backups=True).backups == []
    assert holders(imprint.data, MARKER) == set()
    assert "no entry has the id" in imprint.run("erase", prompt["id"], "--yes", code=1).stderr
    assert "(erased)" in imprint.run("audit", "--all").stdout


def test_purge_takes_one_project_and_reset_all(imprint, memory, home):
    blog = make_repo(home / MARKER)
    path = transcript(home / "old.jsonl", blog, f"Rename the {MARKER} feed.", "It is renamed.", session="b1")
    imprint.run("ingest", path)
    imprint.hook("UserPromptSubmit", prompt="Never skip the feed tests.", cwd=blog, session="b2")
    memory.tasks.add("Write a post", project=blog)
    imprint.run("save", "Prices are whole cents.")
    imprint.run("save", "I like short answers.", "--scope", "personal")
    imprint.run("export", "--project", blog, "--out", home / "blog.ndjson")
    assert imprint.json("purge", "--project", MARKER, "--yes")["erased"] == 4
    imprint.call("drain")
    assert holders(imprint.data, MARKER) == holders(imprint.data, "Write a post") == set()
    assert len(imprint.entries()) == 2
    assert imprint.json("ingest", path)["new"] == 0
    assert imprint.json("import", home / "blog.ndjson")["new"] == 4  # only this deliberate act undoes it

    assert imprint.post("/imprint/memory/reset", {"confirm": False}).status_code == 400
    assert imprint.post("/imprint/memory/purge", {"project": "shop"}).json()["deleted"]["entry"] == 1
    assert imprint.json("reset", "--yes")["erased"] == 5
    assert (imprint.entries(), imprint.json("project", "list")["projects"]) == ([], [])
    assert holders(imprint.data, "short answers") == set()
    assert imprint.json("ingest", path)["new"] == 0
    assert (
        imprint.json("ingest", transcript(home / "other.jsonl", blog, "Add a page.", session="b3", ago=3))[
            "new"
        ]
        == 1
    )


CRASH = """
import os, sys
from imprint.core import times
from imprint.core.datadir import DataDir
from imprint.operations import offline
from imprint.operations.erasure_plan import Target
from imprint.sinks.journal import files
from imprint.sinks.tantivy import erasing

step = sys.argv[2]
owner = {"write_atomically": files, "_list": erasing}.get(step, offline)
real = getattr(owner, step)
setattr(owner, step, lambda *given, **named: (real(*given, **named), os._exit(9)))
offline.erase(DataDir(sys.argv[1]), Target(how="erase", time=times.now(), text=sys.argv[3]))
"""


@pytest.mark.parametrize("step", ["drop_views", "write_atomically", "_list", "erase_rows"])
def test_an_erasure_that_a_crash_cut_short_is_finished_at_the_next_start(imprint, home, step):
    path = transcript(home / "s1.jsonl", imprint.cwd, f"Rename the {MARKER} feed.", "It is renamed.")
    imprint.run("ingest", path)
    imprint.run("flow", "down")
    assert subprocess.run([sys.executable, "-c", CRASH, imprint.data, step, MARKER]).returncode == 9
    assert MARKER not in (imprint.data / "erasing.json").read_text()
    assert imprint.json("ingest", path)["new"] == 0
    imprint.call("drain")
    assert holders(imprint.data, MARKER) == set()
    assert [entry["text"] for entry in imprint.entries()] == ["It is renamed."]


def test_an_erasure_whose_plan_a_crash_damaged_leaves_nothing_in_the_index(imprint, memory):
    memory.add(f"The host is {MARKER}.")
    memory.drain()
    imprint.run("flow", "down")
    crash = [sys.executable, "-c", CRASH, imprint.data, "write_atomically", MARKER]
    assert subprocess.run(crash).returncode == 9
    (imprint.data / "erasing.json").write_text('{"": {"dr')
    assert "delete it and erase again" in imprint.run("search", "host", code=1).stderr
    (imprint.data / "erasing.json").unlink()
    imprint.run("erase", "--matching", MARKER, "--yes")
    assert (imprint.entries(), holders(imprint.data, MARKER)) == ([], set())


def test_hooks_lose_nothing_while_the_store_is_closed_for_an_erasure(imprint):
    imprint.run("save", f"The host is {MARKER}.")
    with subprocess.Popen(
        imprint.command("erase", "--matching", MARKER, "--yes"), stdout=subprocess.DEVNULL
    ) as erasing:
        sent = 0
        while erasing.poll() is None:
            imprint.hook("UserPromptSubmit", prompt=f"Prompt number {(sent := sent + 1)}.")
    imprint.call("drain")
    assert (erasing.returncode, len(imprint.entries())) == (0, sent)


def test_the_terminal_is_asked(imprint):
    imprint.run("save", f"The host is {MARKER}.")
    for answer, code, left in ((b"n\n", 1, 1), (b"y\n", 0, 0)):
        terminal, keyboard = os.openpty()
        os.write(terminal, answer)
        done = subprocess.run(
            imprint.command("erase", "--matching", MARKER), stdin=keyboard, capture_output=True, text=True
        )
        assert f"The host is {MARKER}" in done.stderr
        assert (done.returncode, len(imprint.entries())) == (code, left)


def test_retention_erases_old_captured_entries_and_keeps_what_was_refined(imprint, home):
    old = transcript(
        home / "old.jsonl",
        imprint.cwd,
        f"Look at {MARKER} in the cart.",
        "It is fine.",
        "Always use pnpm here.",
        ago=40,
    )
    imprint.run(
        "ingest", old, transcript(home / "new.jsonl", imprint.cwd, "Add a page.", session="s2", ago=5)
    )
    imprint.run("consolidate")
    imprint.run("config", "set", "retention_days", 30)
    eventually(lambda: len(imprint.entries()) == 2)
    assert imprint.json("ingest", old)["new"] == 0
    imprint.call("drain")
    assert [entry["kind"] for entry in imprint.entries()] == ["rule", "prompt"]
    assert holders(imprint.data, MARKER) == set()


def test_a_pin_and_a_move_count_as_they_are_now(imprint, memory, home):
    moved = memory.add("Posts are sorted by date.")
    memory.review.resolve(moved.id, project="blog")
    memory.add("Prices are cents.")
    assert memory.purge("shop").erased == 1
    imprint.run("ingest", transcript(home / "old.jsonl", home, "Keep this one.", "Not this one.", ago=40))
    memory.pin(imprint.entries(kinds=["prompt"])[0]["id"])
    imprint.run("config", "set", "retention_days", 30)
    eventually(lambda: not imprint.entries(kinds=["reply"]))
    assert [entry["text"] for entry in imprint.entries()] == ["Keep this one.", "Posts are sorted by date."]


def test_neither_an_import_nor_a_touched_file_brings_an_erased_text_back(imprint, memory, home):
    (rules := imprint.cwd / "AGENTS.md").write_text(
        f"- Always deploy through {MARKER}.\n- Never skip the tests.\n"
    )
    imprint.hook("SessionStart")
    imprint.hook("UserPromptSubmit", prompt=f"Why is {MARKER} slow?")
    imprint.hook("PermissionRequest", tool_name="Bash", tool_input={"command": f"ping {MARKER}"})
    memory.kg.add("shop", "uses", MARKER)
    task = memory.tasks.add(f"Retire {MARKER}")
    memory.export(home / "export")
    assert "[task] Retire" in imprint.run("erase", task.id[:8], "--dry-run").stdout
    assert memory.erase(matching=MARKER).remaining == [rules.name]
    memory.import_file(home / "export")
    rules.touch()
    imprint.hook("SessionStart", session="s2")
    memory.drain()
    assert holders(imprint.data, MARKER) == set()
    rules.write_text("- Never skip the tests.\n")
    imprint.hook("SessionStart", session="s3")
    assert [rule.text for rule in memory.rules.list()] == ["Never skip the tests."]


@pytest.mark.parametrize("how", ["text", "id", "project"])
def test_the_check_covers_every_file_in_the_data_directory(imprint, how):
    saved = imprint.json("save", f"The host is {MARKER}.")["id"]
    imprint.run("flow", "down")
    [segment] = (imprint.data / "journal").iterdir()
    drafts = [
        "restoring.partial/journal/1.ndjson",
        "backups/1.partial/journal/1.ndjson",
        "journal/.1.ndjson.1.tmp",
    ]
    drafts.append(f"spool/.1.json.{2**22 + 1}.tmp")  # no process has that id
    for path in (imprint.data / name for name in [*drafts, "mine/deep/journal.bak"]):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(segment.read_bytes())
    assert imprint.json("backup", "list")["backups"] == []
    command = {
        "text": ["erase", "--matching", f"IS  {MARKER}"],
        "id": ["erase", saved],
        "project": ["purge", "--project", "."],
    }
    said = imprint.run(*command[how], "--yes").stdout
    assert f"It is also in {imprint.data}/mine/deep/journal.bak" in said
    assert ("checked that they are gone" in said, holders(imprint.data, MARKER)) == (False, {"mine"})


def test_an_erasure_and_its_check_look_inside_compressed_segments(imprint, memory, home):
    memory.add(f"The host is {MARKER}.")
    kept = memory.add("Prices are whole cents.")
    imprint.run(
        "ingest", transcript(home / "s1.jsonl", imprint.cwd, "Print it.", "Done. " + "." * SEGMENT_BYTES)
    )
    memory.add("This begins the next segment.")
    first, _ = segments(imprint.data / "journal")
    assert first.stat().st_size < SEGMENT_BYTES / 100
    assert "journal" in holders(imprint.data, MARKER)
    assert "Prices are whole cents" in imprint.run("audit", kept.id).stdout
    copy = shutil.copy(first, imprint.data / "mine.bak")
    assert imprint.json("erase", "--matching", MARKER, "--yes")["remaining"] == [str(copy)]
    assert holders(imprint.data, MARKER) == {"mine.bak"}
    assert first.stat().st_size < SEGMENT_BYTES / 100
    imprint.run("backup", "check")
    assert imprint.found("whole cents")


@pytest.mark.parametrize(("how", "line"), [("erase", "damaged"), ("erase", "missing"), ("reset", "missing")])
def test_the_vector_of_an_entry_that_the_journal_has_lost_goes_too(embedder, imprint, memory, how, line):
    memory.add(f"The host is {MARKER}.")
    memory.drain()
    imprint.client.stop()
    [segment] = segments(imprint.data / "journal")
    frame = packed(segment.read_bytes())
    segment.write_bytes(frame[:-4] + bytes(4) + b"\n" if line == "damaged" else b"")
    memory.add("Prices are whole cents.")
    imprint.run(how, *(["--matching", MARKER] if how == "erase" else []), "--yes")
    memory.add("Carts expire after a day.")
    memory.drain()
    rows = lancedb.connect(imprint.data / "vectors").open_table("vectors").count_rows()
    assert rows == len(imprint.entries())
