"""Transcripts and session events that are odd, huge or copied."""

import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor, wait
from uuid import uuid4

import psutil

from tests.faults.support import Hooks, scaled, settle, texts
from tests.support.product import eventually, make_repo
from tests.support.records import Claude, Codex, write_lines


def test_unknown_records_pass_appends_arrive_once_and_a_file_without_messages_warns(imprint, home, repo):
    claude, codex, watched = Claude(repo), Codex(repo), home / "watched"
    novel = [claude.record("hologram", message=[1]), claude.prompt([{"type": "smell"}]), {"type": None}]
    path = write_lines(watched / "grows.jsonl", [claude.prompt("first"), *novel])
    line = json.dumps(claude.prompt("second")) + "\n"
    path.write_text(path.read_text() + line[:60])
    assert imprint.call("ingest", paths=[str(path)])["new"] == 1
    path.write_text(path.read_text() + line[60:])
    assert [imprint.call("ingest", paths=[str(path)])["new"] for _ in range(2)] == [1, 0]

    # A client has renamed its messages, so the header is still known and nothing else is.
    renamed = [codex.meta(), *(codex.event("utterance", words=f"said {n}") for n in range(30))]
    changed = write_lines(watched / "changed.jsonl", renamed)
    imprint.client.data.config.write_text(f'watch = ["{watched}"]')
    settle(imprint)
    os.utime(changed, (0, 0))  # it has gone quiet
    settle(imprint)
    assert imprint.client.status().warnings == [f"{changed}: it holds no prompt, reply or tool call"]
    assert len(imprint.call("ingest", paths=[str(changed)])["skipped"]) == 1
    assert sorted(texts(imprint)) == ["first", "second"]


def test_a_late_reply_a_double_start_and_a_missing_end_mislead_nobody(imprint, home, repo):
    hooks, claude, path = Hooks(imprint), Claude(repo, "s1"), home / "s1.jsonl"
    where = {"transcript_path": str(path)}
    for session, source in (("ghost", "startup"), ("s1", "resume"), ("s1", "resume")):
        hooks.fire("SessionStart", session=session, source=source)
    hooks.fire("SessionStart", session="closed at once", source="startup")
    hooks.fire("SessionEnd", session="closed at once")
    replies = ["Totals were low because int() truncates.", "Refunds were low for the same reason."]
    for number, reply in enumerate(replies):
        hooks.ask(asked := f"Find out why report {number} is a cent too low.", **where)
        hooks.reply(reply * number, **where)  # an older client's hook does not carry the reply
        settle(imprint)
        write_lines(path, [claude.prompt(asked), claude.reply(reply)], "a")
    settle(imprint)
    listed = imprint.call("sessions")
    assert ([session["id"] for session in listed["sessions"]], listed["total"]) == (["s1"], 1)
    assert [session["id"] for session in imprint.call("session_activity")["sessions"]] == ["s1"]

    imprint.call("reap_sessions", idle_minutes=0)  # as the service does after 15 quiet minutes
    [summary] = eventually(lambda: texts(imprint, kinds=["summary"]))
    assert "report 0" in summary
    assert sorted(entry["text"] for entry in imprint.entries(kinds=["reply"])) == sorted(replies)


def test_a_huge_rollout_and_five_forks_are_stored_once_without_images(imprint, home, repo):
    codex, picture = Codex(repo), "QUJD" * (15 << 18)
    image = {"type": "input_image", "image_url": f"data:image/png;base64,{picture}"}

    def turn(writer, said, *calls):
        return [
            writer.event("task_started", turn_id=str(uuid4())),
            writer.event("user_message", message=said),
            *(record for call in calls for record in call),
            writer.event("agent_message", message=f"Done: {said}"),
            writer.event("task_complete"),
        ]

    def call(name, output):
        return codex.call(f"call_{uuid4().hex}", name, '{"cmd": "make"}', output)

    path, turns = write_lines(home / "t/huge.jsonl", [codex.meta()]), scaled(1, 46)
    for number in range(turns):
        compacted = [codex.record("compacted", replacement_history=[{"content": [image]}])]
        shots = call("view_image", [image]), call("mcp__browser__screenshot", f"Took {image['image_url']}")
        write_lines(path, turn(codex, f"step {number}", *shots, compacted), "a")
    with path.open("a") as file:
        file.write("{damaged\n")
    service = psutil.Process(imprint.up().pid)
    before = peak = service.memory_info().rss
    with ThreadPoolExecutor(1) as pool:
        importing = pool.submit(imprint.call, "ingest", paths=[str(path)])
        while not wait([importing], 0.01).done:
            peak = max(peak, service.memory_info().rss)
    path.unlink()
    assert peak - before < 400 << 20
    assert importing.result()["new"] == 4 * turns
    assert [skip["reason"] for skip in importing.result()["skipped"]] == ["the line is not JSON"]
    assert b"QUJDQUJD" not in imprint.stored_bytes()

    parent = Codex(repo)
    inherited = [parent.meta(), *turn(parent, "plan the move", call("exec_command", "built"))]
    write_lines(home / "forks/parent.jsonl", inherited)
    for number in range(5):
        fork = Codex(repo)
        copied = [record | {"timestamp": f"2026-02-0{number + 1}T10:00:00Z"} for record in inherited]
        own = turn(fork, f"option {number}")
        write_lines(home / f"forks/{number}.jsonl", [fork.meta(forked_from_id=parent.session), *copied, *own])
    assert imprint.call("ingest", paths=[str(home / "forks")])["new"] == 3 + 5 * 2


def test_a_legacy_code_page_accents_and_half_a_surrogate_lose_nothing(imprint, home, monkeypatch):
    folder = make_repo(home / "mes projets/café été")
    for name, value in {"LANG": "C", "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONIOENCODING": "cp1252"}.items():
        monkeypatch.setenv(name, value)
    claude, why = Claude(folder), "Le menu 菜单 failed because of half \ud83d an emoji."
    records = [claude.prompt("avant"), claude.prompt(why), *claude.call("Read", {"file_path": "é \udc00.py"})]
    path = write_lines(folder / "séance 1.jsonl", records)
    legacy = json.dumps(claude.prompt("après"), ensure_ascii=False).encode("cp1252")
    path.write_bytes(path.read_bytes() + legacy + b"\r\n")

    def run(*arguments):
        return subprocess.run(imprint.command(*arguments), cwd=folder, capture_output=True, check=True).stdout

    imported = json.loads(run("ingest", path, "--json").decode())
    assert (imported["new"], imported["skipped"]) == (4, [])
    assert "half ? an emoji" in run("search", "menu").decode("cp1252")
    assert "avant" in imprint.hook("SessionStart", cwd=folder)
    assert why.replace("\ud83d", "\ufffd") in [entry["text"] for entry in imprint.entries()]
    assert [project["name"] for project in imprint.call("projects")["projects"]] == ["café été"]


def test_what_was_forgotten_takes_no_slot_and_no_copy_brings_it_back(imprint, home, repo):
    hooks, claude = Hooks(imprint), Claude(repo, "s1")
    asked, gone = (
        "Where do the ids of a walrus go?",
        "We decided to store walrus ids as text, because of zeros.",
    )
    hooks.ask(asked)
    hooks.reply(gone)
    hooks.fire("SessionEnd")
    imprint.call("consolidate")
    [entry] = imprint.entries(kinds=["reply"])
    imprint.call("forget", ids=[entry["id"]])
    imprint.kill()
    for view in ("tantivy", "lancedb"):
        shutil.rmtree(imprint.data / view, ignore_errors=True)
    records = [claude.prompt(asked), claude.reply(gone)]
    write_lines(home / "t/1.jsonl", records)
    write_lines(home / "t/2.jsonl", [record | {"sessionId": "fork"} for record in records])
    assert imprint.call("ingest", paths=[str(home / "t")])["new"] == 0
    imprint.call("consolidate")
    assert texts(imprint, "store walrus ids as text", limit=1) == [asked]
    assert "as text" not in str(texts(imprint, "walrus")) + Hooks(imprint).start()
