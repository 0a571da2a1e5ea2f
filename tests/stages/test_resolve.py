import os
import shutil

import pytest

from imprint.code.checkout import root_commits
from imprint.core import times
from imprint.core.events import Event
from imprint.stages.resolve import Resolver
from tests.support.product import git, make_repo
from tests.support.records import Claude, write_lines


@pytest.fixture
def project_of():
    """Resolves as a service does after a restart: from the stored projects, with nothing cached."""
    stored = {}

    def resolve(folder, **fields):
        event = Event(kind="touch", source="hook", time=times.now(), cwd=str(folder), **fields)
        project = Resolver(stored, {}).resolve(event).project
        stored[project.id] = project
        return project.id

    return resolve


def test_subfolders_worktrees_clones_and_moves_share_a_project(project_of, repo, home):
    (repo / "src").mkdir()
    git(repo, "worktree", "add", home / "feature")
    git(home, "clone", repo, "copy")
    (home / "link").symlink_to(repo)
    assert (
        len({project_of(folder) for folder in (home / "copy", repo / "src", home / "feature", home / "link")})
        == 1
    )
    shop = project_of(repo)
    shutil.rmtree(home / "feature")
    assert project_of(home / "feature/src") == shop
    assert project_of(repo.rename(home / "moved")) == shop


def test_one_remote_is_one_project_however_it_is_spelt(project_of, home):
    first = make_repo(home / "a", "git@example.test:Team/shop.git")
    second = make_repo(home / "b", "https://user:pass@example.test/team/shop/")
    assert project_of(first) == project_of(second) == project_of("/gone", remote="example.test/team/shop")


def test_a_first_commit_alone_joins_no_two_repositories(project_of, home):
    template = make_repo(home / "template", "https://example.test/team/starter")
    for name, remote in {
        "app": "https://example.test/team/app",
        "fork": "https://example.test/me/starter",
    }.items():
        git(home, "clone", template, name)
        git(home / name, "remote", "set-url", "origin", remote)
    copies = [shutil.copytree(make_repo(home / "bare/a"), home / "bare/b"), home / "bare/a"]
    folders = [template, home / "fork", home / "app", *copies]
    assert len({project_of(folder) for folder in folders}) == len(folders)


def test_a_template_is_forgotten_once_its_clone_has_a_remote_of_its_own(project_of, home):
    blog = make_repo(home / "blog", "https://example.test/team/starter")
    store, shop = (shutil.copytree(blog, home / name) for name in ("store", "shop"))
    first = project_of(blog)
    git(blog, "remote", "set-url", "origin", "https://example.test/team/blog")
    assert project_of(store) != first == project_of(blog)
    assert project_of(shop) == project_of(store)


def test_a_clone_that_takes_the_remote_of_its_source_stays(project_of, home):
    shop = make_repo(home / "shop", "https://example.test/team/shop")
    git(home, "clone", shop, "copy")
    assert project_of(shop) == project_of(home / "copy")
    git(home / "copy", "remote", "set-url", "origin", "git@example.test:team/shop.git")
    assert project_of(home / "copy") == project_of(shop)


def test_another_clients_clone_at_the_same_path_is_another_project(project_of, home):
    api = make_repo(home / "api", "https://example.test/acme/api")
    spare, first = shutil.copytree(api, home / "spare"), project_of(api)
    shutil.rmtree(api)
    git(shutil.copytree(spare, api), "remote", "set-url", "origin", "https://example.test/client/api")
    assert project_of(api) != first


def test_a_path_keeps_its_project_until_another_repository_takes_its_place(project_of, home):
    folder = home / "new"
    folder.mkdir()
    plain = project_of(folder)
    git(folder, "init")
    assert project_of(folder) == plain
    git(folder, "commit", "--allow-empty", "-m", "first")
    assert project_of(folder) == plain
    git(folder, "commit", "--allow-empty", "--amend", "-m", "reworded")
    assert project_of(folder) == plain
    shutil.rmtree(folder)
    assert project_of(folder) == plain
    other = project_of(make_repo(folder))
    assert plain != other == project_of(folder)


def test_plain_and_vanished_folders_are_stable_and_apart(project_of, home):
    git(home, "init")  # dotfiles
    for name in ("a/notes", "b/notes"):
        (home / name).mkdir(parents=True)
    folders = [home, home / "a/notes", home / "b/notes", "/gone/notes", "C:\\work\\notes", ""]
    first = [project_of(folder) for folder in folders]
    assert len(set(first)) == len(folders)
    assert [project_of(folder) for folder in folders] == first
    assert project_of(home / "a/notes/drafts") == first[1]


def test_a_namesake_never_leaks_in_or_crowds_out(imprint, repo, home):
    namesake = make_repo(home / "other/shop")
    git(repo, "worktree", "add", home / "feature")
    imprint.up()
    imprint.hook(
        "Stop",
        cwd=home / "feature",
        last_assistant_message="Rounding in cart.py is half-even because of tax.",
    )
    foreign = [
        {"text": f"rounding rounding foreign {n}", "files": ["cart.py"], "cwd": str(namesake)}
        for n in range(200)
    ]
    name = imprint.call("save", items=foreign)["entries"][0]["project"]
    assert name.startswith("shop-")

    assert [hit["project"] for hit in imprint.json("search", "rounding")["results"]] == ["shop"]
    assert imprint.json("search", "rounding", "--project", name)["total"] == 200
    assert imprint.json("search", "rounding", "--project", "../other/shop")["total"] == 200
    assert imprint.json("search", "rounding", "--all-projects")["total"] == 201
    assert imprint.json("stats")["entries"] == 1
    start = imprint.hook("SessionStart", session="s2", source="startup")
    touch = imprint.hook(
        "PreToolUse", session="s3", tool_name="Read", tool_input={"file_path": f"{repo}/cart.py"}
    )
    assert "half-even" in touch
    assert "foreign" not in start + touch


def test_a_name_saved_under_is_taken_up_by_the_folder_of_that_name(imprint, home):
    imprint.run("save", "Prices are integer cents.", "--project", "shop", cwd=home)
    assert "integer cents" in imprint.hook("SessionStart", source="startup")
    assert imprint.json("search", "cents", "--project", "nowhere")["results"] == []
    assert imprint.json("stats", "--all-projects")["projects"] == {"shop": 1}


def test_an_event_without_a_folder_claims_no_later_repository(project_of, home):
    assert len({project_of(""), project_of(make_repo(home / "a")), project_of(make_repo(home / "b"))}) == 3


def test_a_vanished_folder_that_held_two_repositories_is_two_projects(project_of):
    first, moved, other = (
        project_of("/gone", remote=f"example.test/{name}") for name in ("a/shop", "b/shop", "a/blog")
    )
    assert first == moved != other


def test_a_dry_run_reserves_no_name(imprint, home):
    imprint.run("ingest", write_lines(home / "t.jsonl", [Claude("/gone/shop").prompt("hello")]), "--dry-run")
    assert imprint.json("save", "A note.")["project"] == "shop"


def test_names_that_are_not_utf_8_stop_nothing(imprint, home):
    folder = home / os.fsdecode(b"caf\xe9")
    write_lines(folder / os.fsdecode(b"\xe9.jsonl"), [Claude().prompt("from the file")])
    (home / "link").symlink_to(folder)
    imprint.run("flow", "up", "--watch", home)
    imprint.hook("UserPromptSubmit", cwd=home / "link", prompt="from the hook about a.py")
    assert imprint.json("flow", "drain")["health"] == "healthy"
    assert [entry["text"][:13] for entry in imprint.entries()] == ["from the file", "from the hook"]


def test_a_copy_of_a_template_does_not_inherit_from_one_that_is_gone(project_of, home):
    second = shutil.copytree(first := make_repo(home / "first"), home / "second")
    known = project_of(first)
    archived = first.rename(home / "archived")
    assert project_of(second) != known == project_of(archived)


def test_another_history_with_another_remote_is_another_project_in_the_same_folder(project_of, home):
    known = project_of(work := make_repo(home / "work", "https://example.test/acme/one"))
    shutil.rmtree(work / ".git")
    for command in (
        "init",
        "commit --allow-empty -m other",
        "remote add origin https://example.test/client/two",
    ):
        git(work, *command.split())
    assert project_of(work) != known


def test_two_lanes_that_first_meet_a_repository_at_once_make_one_project(repo, monkeypatch):
    resolver, places = Resolver({}, {}), []

    def while_the_other_lane_resolves(checkout):
        monkeypatch.setattr("imprint.code.sites.root_commits", root_commits)
        places.append(resolver.named("", str(repo), remember=True))
        return root_commits(checkout)

    monkeypatch.setattr("imprint.code.sites.root_commits", while_the_other_lane_resolves)
    places.append(resolver.named("", str(repo), remember=True))
    assert [place.project.name for place in places] == ["shop", "shop"]
