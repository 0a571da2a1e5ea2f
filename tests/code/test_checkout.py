import os
import shutil

import pytest

from imprint.code import git as running
from imprint.code.checkout import find_checkout, head_commit
from imprint.code.sites import Site
from imprint.core import times
from imprint.core.events import Event
from imprint.core.records import digest
from imprint.stages.resolve import Resolver
from tests.support.product import git, make_repo

REMOTE = "example.test/team/shop"


@pytest.fixture
def clone(home):
    return make_repo(home / "clone", f"https://{REMOTE}")


def project_at(folder, *stored):
    event = Event(kind="touch", source="hook", time=times.now(), cwd=str(folder))
    return Resolver({project.id: project for project in stored}, {}).resolve(event).project


def test_a_known_checkout_shows_a_new_branch_and_commit_with_no_process(clone, home, monkeypatch):
    git(clone, "worktree", "add", tree := home / "tree")
    known = project_at(tree)
    git(tree, "switch", "-c", "later")
    git(tree, "commit", "--allow-empty", "-m", "More")
    git(tree, "pack-refs", "--all")
    monkeypatch.setattr(running, "start_git", lambda *arguments: pytest.fail(f"git ran: {arguments}"))
    assert project_at(tree, known) == known
    checkout = find_checkout(str(tree))
    assert (checkout.branch, head_commit(checkout)) == ("later", git(tree, "rev-parse", "HEAD").strip())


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


def test_a_checkout_that_git_does_not_trust_keeps_its_id(clone, home, monkeypatch):
    git(clone, "worktree", "add", home / "tree")
    (wrapper := home / "bin/git").parent.mkdir()
    wrapper.write_text(f'#!/bin/sh\nGIT_TEST_ASSUME_DIFFERENT_OWNER=1 exec {shutil.which("git")} "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", str(wrapper.parent))
    assert running.run_git(str(clone), "status", seconds=30)[0] == 128
    assert project_at(clone).id == project_at(home / "tree").id == digest(REMOTE)
