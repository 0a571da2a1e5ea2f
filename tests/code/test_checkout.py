import os
import shutil
import threading

import pytest

from imprint.code import git as running
from imprint.code.checkout import find_checkout
from imprint.code.head import head_of
from imprint.code.sites import Site
from imprint.core import times
from imprint.core.events import Event, ToolCall
from imprint.core.records import digest
from imprint.stages.resolve import Resolver
from tests.conftest import ROOT
from tests.support.product import eventually, git, make_repo

REMOTE = "example.test/team/shop"


@pytest.fixture
def clone(home):
    return make_repo(home / "clone", f"https://{REMOTE}")


def project_at(folder, *stored):
    event = Event(kind="touch", source="hook", time=times.now(), cwd=str(folder))
    return Resolver({project.id: project for project in stored}, {}).resolve(event).project


def head_at(folder):
    watch = head_of(find_checkout(str(folder)))
    eventually(lambda: watch.last_told() and watch.is_current())
    return watch.current()


def commit_at(folder):
    return git(folder, "rev-parse", "HEAD").strip()


@pytest.fixture(params=["files", "reftable"])
def storage(request, home, monkeypatch):
    if request.param == "reftable":
        if not (programs := ROOT / ".newgit/bin").exists():
            pytest.skip("no git with reftable is installed; run `make newgit`, which needs micromamba")
        monkeypatch.setenv("PATH", f"{programs}:{os.environ['PATH']}")
        git(home, "config", "--global", "init.defaultRefFormat", "reftable")
    return request.param


def test_each_kind_of_working_tree_shows_its_branch_and_commit_as_they_change(storage, clone, home):
    assert (clone / ".git/reftable").exists() == (storage == "reftable")
    git(clone, "worktree", "add", home / "tree")
    git(clone, "-c", "protocol.file.allow=always", "submodule", "add", make_repo(home / "lib"), "lib")
    assert find_checkout(str(home / "tree")).main_root == str(clone)
    for folder in (clone, home / "tree", clone / "lib"):
        branch = f"fix/{folder.name}"
        for step, expected in [
            (f"switch -c {branch}", branch),
            ("commit --allow-empty -m More", branch),
            ("pack-refs --all", branch),
            ("reset --soft HEAD^", branch),
            ("switch --detach", ""),
        ]:
            git(folder, *step.split())
            assert head_at(folder) == (expected, commit_at(folder)), step
    git(home, "init", "new")
    assert head_at(home / "new") == ("main", "")


def test_a_hooks_entry_has_the_branch_and_commit_of_the_moment(storage, imprint, repo):
    imprint.hook("SessionStart")
    git(repo, "switch", "-c", "later")
    git(repo, "commit", "--allow-empty", "-m", "More")
    imprint.hook("UserPromptSubmit", prompt="Why is cart.py a cent low?")
    imprint.tool("Write", {"file_path": str(repo / "cart.py"), "content": "round"})
    imprint.run("save", "cart.py rounds half to even.")
    assert [entry["branch"] for entry in imprint.entries()] == ["later"] * 3
    assert f'"commit":"{commit_at(repo)}"'.encode() in imprint.stored_bytes()


def test_a_branch_is_found_behind_megabytes_of_packed_refs(clone):
    commit = commit_at(clone)
    (clone / ".git/refs/heads/main").unlink()
    names = [*(f"a{number:05}" for number in range(30_000)), "main"]
    (clone / ".git/packed-refs").write_text("".join(f"{commit} refs/heads/{name}\n" for name in names))
    assert head_at(clone) == ("main", commit)


def test_a_known_checkout_starts_no_process_and_a_tool_call_waits_for_none(clone, home, monkeypatch):
    git(clone, "worktree", "add", tree := home / "tree")
    known, start_git, may_answer, askers = project_at(tree), running.start_git, threading.Event(), []
    head_at(tree)

    def slow_git(*arguments):
        askers.append(threading.current_thread())
        assert may_answer.wait(60)
        return start_git(*arguments)

    def branch(**fields):
        event = Event(kind="touch", source="hook", time=times.now(), cwd=str(tree), **fields)
        return Resolver({known.id: known}, {}).resolve(event).branch

    monkeypatch.setattr(running, "start_git", slow_git)
    assert (branch(), askers) == ("tree", [])
    git(tree, "switch", "-c", "later")
    call = ToolCall(name="Bash", action="command")
    assert (branch(call=call), branch()) == ("tree", "")
    may_answer.set()
    eventually(lambda: branch(call=call) == "later")
    assert threading.current_thread() not in askers


def test_the_remote_is_origins_first_address_as_written(clone):
    git(clone, "remote", "rename", "origin", "upstream")
    assert project_at(clone).id == digest(REMOTE)
    git(clone, "remote", "add", "origin", "short:me/shop")
    git(clone, "remote", "set-url", "--add", "origin", "https://example.test/mirror/shop")
    git(clone, "config", "url.https://example.test/.insteadOf", "short:")
    assert Site(str(clone)).remote == "short/me/shop"


def test_a_submodule_is_a_checkout_of_its_own(clone, home):
    git(clone, "-c", "protocol.file.allow=always", "submodule", "add", make_repo(home / "lib"), "lib")
    assert Site(str(clone / "lib")).origin == str(home / "lib")


def test_without_git_a_stored_project_stays_and_a_new_one_is_known_by_its_path(clone, home, monkeypatch):
    copy, other = shutil.copytree(clone, home / "copy"), make_repo(home / "other")
    stored = project_at(copy, project_at(clone))
    os.utime(copy / ".git/config")  # so that no answer is cached
    monkeypatch.setenv("PATH", "")
    assert project_at(copy / "src", stored) == stored
    assert project_at(other / "src", stored).paths == (str(other),)
    assert head_of(find_checkout(str(other))).current() == ("", None)


def test_a_checkout_that_git_does_not_trust_keeps_its_id_and_its_branch(storage, clone, home, monkeypatch):
    commit = commit_at(clone)
    git(clone, "worktree", "add", home / "tree")
    (wrapper := home / "bin/git").parent.mkdir()
    wrapper.write_text(f'#!/bin/sh\nGIT_TEST_ASSUME_DIFFERENT_OWNER=1 exec {shutil.which("git")} "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", str(wrapper.parent))
    assert running.run_git(str(clone), "status", seconds=30)[0] == 128
    assert project_at(clone).id == project_at(home / "tree").id == digest(REMOTE)
    assert head_at(home / "tree") == ("tree", commit)
