"""What happened while capture was off reaches no file, by any route."""

import os
import shutil
import signal
import time
from functools import partial

import pytest

from tests.stages.consent.support import Chat, kept
from tests.support.product import git, make_repo
from tests.support.records import write_lines

OFF = {"pause": ("pause",), "project": ("project", "capture", "off")}
ON = {"pause": ("resume",), "project": ("project", "capture", "on")}


@pytest.fixture
def chat(imprint, home):
    imprint.up()
    return partial(Chat, imprint, home)


@pytest.fixture
def stored(imprint, home):
    return partial(kept, imprint, home)


@pytest.mark.parametrize("switch", OFF)
def test_a_restore_keeps_the_switches_and_the_periods_that_they_covered(imprint, home, chat, stored, switch):
    chat().say("badger")
    imprint.run("backup", "--out", home / "old")
    imprint.run(*OFF[switch])
    chat().say("walrus")
    imprint.run("backup", "restore", home / "old", "--yes")
    chat().say("narwhal")
    imprint.run(*ON[switch])
    imprint.run("backup", "restore", home / "old", "--yes")
    chat().say("otter")
    assert stored("badger", "walrus", "narwhal", "otter") == ["badger", "otter"]


def test_a_backup_brings_its_switches_to_a_new_machine(imprint, home, chat, stored):
    chat().say("badger")
    imprint.run("pause")
    chat().say("walrus")
    imprint.run("resume")
    chat().say("walrus", disabled=True)
    imprint.run("project", "inject", "off")
    imprint.run("backup", "--out", home / "old")
    imprint.run("flow", "down")
    shutil.rmtree(imprint.data)
    imprint.run("backup", "restore", home / "old", "--yes")
    assert stored("badger", "walrus") == ["badger"]
    assert imprint.json("project")["inject"] is False


@pytest.mark.parametrize("erasure", [("purge", "--project", "shop"), ("reset",)])
def test_switches_outlast_the_project_and_its_id(imprint, repo, home, chat, stored, erasure):
    chat().say("badger")
    before = imprint.json("project")["id"]
    git(repo, "remote", "add", "origin", "https://git.example.com/acme/shop.git")
    imprint.run("project", "capture", "off")
    imprint.run("project", "inject", "off")
    chat().say("walrus")
    imprint.run(*erasure, "--yes")
    chat().say("narwhal")
    chat(shutil.copytree(repo, home / "clone")).say("beluga")
    chat(make_repo(home / "blog")).say("otter")
    assert stored("walrus", "narwhal", "beluga", "otter") == ["otter"]
    shown = imprint.json("project")
    assert (shown["capture"], shown["inject"], shown["id"] == before) == (False, False, False)


@pytest.mark.parametrize("service", ["up", "down"])
def test_what_was_said_before_opting_in_stays_out(imprint, chat, stored, service):
    imprint.run("save", "Prices are cents.")
    chat().say("badger")
    if service == "down":
        imprint.run("flow", "down")
    imprint.run("config", "set", "opt_in", "true")
    chat().say("walrus")
    imprint.run("project", "inject", "on")
    assert "Prices are cents." in chat().say("narwhal").start()
    imprint.run("project", "capture", "on")
    chat().say("otter")
    imprint.run("config", "set", "opt_in", "false")
    assert stored("badger", "walrus", "narwhal", "otter") == ["badger", "otter"]


def test_all_that_lies_in_a_folder_is_off_with_it(imprint, repo, home, chat, stored):
    library = make_repo(home / "library")
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", library, "vendor")
    git(repo, "worktree", "add", home / "feature")
    make_repo(home / "feature/nested")
    (drafts := home / "notes/drafts").mkdir(parents=True)
    chat(drafts).say("badger")
    imprint.run("project", "capture", "off")
    imprint.run("project", "capture", "off", cwd=home / "notes")
    for folder in (repo / "vendor", home / "feature", home / "feature/nested", drafts):
        chat(folder).say("walrus")
    assert imprint.json("project", cwd=drafts)["capture"] is False
    imprint.run("project", "capture", "on", cwd=drafts)
    chat(drafts).say("otter")
    chat(home / "notes").say("narwhal")
    assert stored("badger", "walrus", "otter", "narwhal") == ["badger", "otter"]


@pytest.mark.parametrize("started", ["before", "after"])
@pytest.mark.parametrize("folder", [".", "notes"])
def test_a_session_stays_off_in_a_plain_folder_after_a_restart(imprint, home, chat, stored, folder, started):
    for name in ("notes", "docs"):
        (home / name).mkdir()
    session = chat(home / folder)
    if started == "before":
        session.start()
    imprint.run("project", "capture", "off", cwd=home / folder)
    if started == "after":
        session.start()
    imprint.run("flow", "down")
    session.cwd = str(home / "docs")
    session.say("walrus")
    assert b"walrus" not in imprint.stored_bytes()
    imprint.up()
    session.say("narwhal")
    chat().say("otter")  # a home that is off does not claim the repositories below it
    assert stored("walrus", "narwhal", "otter") == ["otter"]


def test_a_summary_of_withheld_turns_stays_out(imprint, chat, stored):
    session, other = chat().say("badger"), chat().say("badger")
    imprint.run("pause")
    session.say("walrus")
    imprint.run("resume")
    imprint.run("flow", "down")
    session.hook("PostCompact", compact_summary="We spoke of the walrus.")
    other.hook("PostCompact", compact_summary="We spoke of the otter.")
    assert stored("walrus", "otter") == ["otter"]


def test_a_repository_made_anew_stays_off(imprint, repo, chat, stored):
    imprint.run("project", "capture", "off")
    shutil.rmtree(repo / ".git")
    for command in (["init"], ["add", "."], ["commit", "-m", "again"]):
        git(repo, *command)
    chat().say("walrus")
    shutil.rmtree(repo)
    chat(make_repo(repo)).say("narwhal")
    imprint.run("project", "capture", "on")
    chat().say("otter")
    assert stored("walrus", "narwhal", "otter") == ["otter"]


def test_a_merge_and_a_move_turn_nothing_on(imprint, repo, home, chat, stored):
    blog = make_repo(home / "blog")
    chat().say("badger")
    chat(blog).say("badger")
    imprint.run("project", "capture", "off", cwd=blog)
    imprint.run("project", "capture", "on")
    chat(blog).say("walrus")
    imprint.run("project", "merge", "blog", "shop")
    chat(blog).say("narwhal")
    chat().say("otter")
    imprint.run("project", "capture", "off")
    imprint.run("reset", "--yes")
    chat(repo.rename(home / "moved")).say("beluga")
    imprint.cwd = home
    chat(make_repo(home / "zoo")).say("heron")
    assert stored("walrus", "narwhal", "beluga", "heron") == ["heron"]


def test_a_transcript_is_judged_by_where_it_happened(imprint, home, chat, stored):
    imprint.run("project", "capture", "off")
    session = chat().say("walrus")
    assert imprint.json("ingest", session.path, "--project", "elsewhere")["new"] == 0
    write_lines(session.path, [session.prompt("And the otter?", cwd=str(make_repo(home / "blog")))], "a")
    imprint.run("ingest", session.path, "--project", "elsewhere")  # the service may have read the line first
    assert stored("walrus", "otter") == ["otter"]


def test_a_result_and_a_memory_file_from_a_pause_stay_out(imprint, home, chat, stored):
    session = chat().say("badger")
    call, result = session.call("Bash", {"command": "make zoo"}, "The walrus is fed.")
    imprint.run("pause")
    write_lines(session.path, [call, result | {"timestamp": session.now()}], "a")
    (memories := session.path.parent / "memory").mkdir()
    (memories / "feeding.md").write_text("The narwhal is fed at noon.")
    os.utime(memories / "feeding.md", (time.time(),) * 2)  # a file's clock is coarse
    imprint.run("resume")
    (memories / "washing.md").write_text("The otter washes itself.")
    os.utime(memories / "washing.md", (time.time(),) * 2)
    assert stored("walrus", "narwhal", "otter") == ["otter"]


def test_a_disabled_sessions_transcript_stays_out_and_its_later_turns_do_not(imprint, home, chat, stored):
    session = chat().say("badger")
    imprint.run("flow", "up", "--watch", home / ".claude/projects")
    session.say("walrus", disabled=True)
    chat().say("walrus", disabled=True)
    fork = chat()
    imprint.run("flow", "drain")
    session.start("resume")
    write_lines(session.path, [session.prompt("And the otter?")], "a")  # no hook reports this one
    session.hook("PostCompact", compact_summary="We spoke of the walrus.")
    fork.start("fork")
    fork.path.write_text(session.path.read_text().replace(session.session, fork.session))
    assert stored("badger", "walrus", "otter") == ["badger", "otter"]


@pytest.mark.parametrize("switch", OFF)
@pytest.mark.parametrize("service", ["down", "hung"])
def test_nothing_waits_in_the_spool(imprint, repo, chat, switch, service):
    imprint.run(*OFF[switch])
    (repo / "src").mkdir()
    session, pid = chat(repo / "src"), imprint.client.status().pid
    if service == "down":
        imprint.run("flow", "down")
    else:
        os.kill(pid, signal.SIGSTOP)
    try:
        session.hook("UserPromptSubmit", prompt="Tell me of the walrus.")
        assert b"walrus" not in imprint.stored_bytes()
    finally:
        if service == "hung":
            os.kill(pid, signal.SIGCONT)


def test_no_query_is_recorded_where_capture_is_off(imprint, chat, stored):
    imprint.run("config", "set", "eval_capture", "true")
    imprint.run("save", "The seals are fed at noon.")
    imprint.run("search", "badger")
    imprint.run("project", "capture", "off")
    chat().say("walrus")
    assert stored("badger", "walrus") == ["badger"]


def test_switches_that_cannot_be_read_count_as_a_pause_and_say_so(imprint, chat, stored):
    chat().say("badger")
    imprint.run("project", "capture", "off")
    imprint.client.data.switches.write_text("[{")
    chat().say("walrus")
    assert stored("badger", "walrus") == ["badger"]
    assert "switches.json cannot be read" in imprint.client.status().problems[0]


def test_the_personal_scope_has_no_switches(imprint):
    for _ in ("empty", "in use"):
        refused = imprint.run("project", "inject", "off", "--project", "@personal", code=1)
        assert "has no switches" in refused.stderr
        imprint.run("save", "I prefer tabs.", "--scope", "personal", "--pin")


def test_a_forks_summary_of_withheld_turns_stays_out(imprint, chat, stored):
    imprint.run("pause")
    session, fork = chat().say("walrus"), chat()
    imprint.run("resume")
    fork.start("fork")
    fork.path.write_text(session.path.read_text().replace(session.session, fork.session))
    fork.hook("PostCompact", compact_summary="We spoke of the walrus.")
    chat().hook("PostCompact", compact_summary="We spoke of the otter.")
    assert stored("walrus", "otter") == ["otter"]


def test_the_end_of_what_began_in_a_pause_stays_out(imprint, chat, stored):
    session, call = chat().say("badger"), {"tool_name": "Bash", "tool_input": {"command": "echo walrus"}}
    imprint.run("pause")
    session.hook("UserPromptSubmit", prompt="Tell me of the walrus.", prompt_id="first")
    session.hook("PreToolUse", tool_use_id="call", **call)
    session.hook("SubagentStart", agent_id="helper", agent_type="Explore")
    imprint.run("resume")
    session.hook("PostToolUse", tool_use_id="call", **call)
    session.hook("SubagentStop", agent_id="helper", agent_type="Explore", last_assistant_message="A walrus.")
    session.hook("Stop", last_assistant_message="The walrus is large.", prompt_id="first")
    session.hook("Stop", last_assistant_message="The otter is small.", prompt_id="second")
    assert stored("walrus", "otter") == ["otter"]


def test_a_memory_file_that_a_withheld_call_wrote_stays_out(imprint, chat, stored):
    session = chat().say("badger")
    (memories := session.path.parent / "memory").mkdir()
    imprint.run("pause")
    written = {"file_path": str(memories / "feeding.md"), "content": "The walrus is fed at noon."}
    session.hook("PostToolUse", tool_name="Write", tool_input=written, tool_use_id="call")
    imprint.run("resume")
    (memories / "feeding.md").write_text("The walrus is fed at noon.\nAnd at six.")
    (memories / "washing.md").write_text("The otter washes itself.")
    os.utime(memories / "washing.md", (time.time(),) * 2)
    assert stored("walrus", "otter") == ["otter"]


def test_off_follows_a_clone_and_a_renamed_folder(imprint, repo, home, chat, stored):
    address = "https://git.example.com/acme/"
    blog, notes = make_repo(home / "blog", f"{address}blog"), home / "notes"
    (notes / "drafts").mkdir(parents=True)
    for folder in (repo, blog, notes):
        imprint.run("project", "capture", "off", cwd=folder)
    left_behind = shutil.copytree(blog, home / "blog2")
    git(blog, "remote", "set-url", "origin", f"{address}journal")
    git(repo, "remote", "add", "origin", f"{address}shop")
    again = shutil.copytree(repo, home / "again")
    shutil.rmtree(repo)
    imprint.cwd = home
    for folder, word in {
        left_behind: "walrus",
        again: "narwhal",
        notes.rename(home / "old") / "drafts": "beluga",
    }.items():
        chat(folder).say(word)
    chat(make_repo(home / "zoo")).say("otter")
    assert stored("walrus", "narwhal", "beluga", "otter") == ["otter"]


def test_opt_in_covers_a_time_in_which_the_service_never_ran(imprint, chat, stored):
    session = chat().say("badger")
    imprint.run("flow", "down")
    imprint.run("config", "set", "opt_in", "true")
    write_lines(session.path, [session.prompt("Tell me of the walrus.")], "a")
    imprint.run("config", "set", "opt_in", "false")
    write_lines(session.path, [session.prompt("And of the otter.")], "a")
    assert stored("walrus", "otter") == ["otter"]
