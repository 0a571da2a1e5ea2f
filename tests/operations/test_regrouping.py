"""Which repositories are one project, and putting that right."""

import shutil

import httpx
import pytest

from tests.stages.consent.support import Chat
from tests.support.product import git, make_repo


def animals(imprint, folder):
    found = imprint.json("search", "animal", "--limit", "50", cwd=folder)["results"]
    return sorted({hit["text"].split()[1] for hit in found if hit["kind"] == "reply"})


@pytest.mark.parametrize("template", ["local", "hosted"])
@pytest.mark.parametrize("first", ["blog", "store"])
def test_clones_of_a_template_part_with_their_sessions(imprint, home, template, first):
    imprint.up()
    make_repo(home / "template")
    for name, word in {"blog": "badger", "store": "otter"}.items():
        git(home, "clone", "template", name)
        if template == "hosted":
            git(home / name, "remote", "set-url", "origin", "https://git.example.com/acme/template")
        Chat(imprint, home, home / name).say(word)
    assert animals(imprint, home / "store") == ["badger", "otter"]
    for name in ("blog", "store"):
        git(home / name, "remote", "set-url", "origin", f"https://git.example.com/acme/{name}")
        git(home / name, "commit", "--allow-empty", "-m", name)
    imprint.run("flow", "down")
    imprint.up()
    Chat(imprint, home, home / first).say("walrus")
    imprint.kill()
    imprint.call("drain")
    expected = {"blog": ["badger"], "store": ["otter"]}
    expected[first].append("walrus")
    assert {name: animals(imprint, home / name) for name in expected} == expected
    assert sorted(one["name"] for one in imprint.json("project", "list")["projects"]) == ["blog", "store"]
    assert imprint.json("project", "--project", first)["remotes"] == [f"git.example.com/acme/{first}"]


@pytest.mark.parametrize(("given", "name"), [("api", "api-"), ("client", "client")])
def test_a_mirror_is_joined_by_merge_and_parted_by_split(imprint, home, given, name):
    imprint.up()
    ours = make_repo(home / "acme/api", "https://git.example.com/acme/api")
    theirs = shutil.copytree(ours, home / "client/api")
    git(theirs, "remote", "set-url", "origin", "https://code.example.org/client/api")
    Chat(imprint, home, ours).say("badger")
    Chat(imprint, home, theirs).say("otter")
    assert animals(imprint, theirs) == ["otter"]
    imprint.run("rule", "add", "Sign every commit.", cwd=theirs)
    imprint.run("project", "merge", theirs, ours)
    imprint.run("flow", "down")
    imprint.up()
    Chat(imprint, home, theirs).say("walrus")
    assert animals(imprint, ours) == ["badger", "otter", "walrus"]

    imprint.run("save", "The quota is nine.", cwd=theirs)
    imprint.run("task", "add", "Raise the quota", cwd=theirs)
    new = imprint.json("project", "split", given, theirs)
    for folder in (ours, theirs):
        told = imprint.json("context", cwd=folder)["context"]
        assert [said in told for said in ("Sign every", "is nine", "Raise the")] == [folder == theirs] * 3
    assert new["name"].startswith(name)
    assert (new["paths"], new["remotes"]) == ([str(theirs)], ["code.example.org/client/api"])
    imprint.run("flow", "down")
    assert [animals(imprint, ours), animals(imprint, theirs)] == [["badger"], ["otter", "walrus"]]
    assert imprint.json("project", cwd=ours)["remotes"] == ["git.example.com/acme/api"]
    assert "all of the project" in imprint.run("project", "split", "api", ours, code=1).stderr


def test_clones_with_one_remote_stay_split_and_have_their_own_switches(imprint, home):
    imprint.up()
    first = make_repo(home / "first", "https://git.example.com/acme/shop")
    second = shutil.copytree(first, home / "second")
    Chat(imprint, home, first).say("badger")
    Chat(imprint, home, second).say("otter")
    (second / "src").mkdir()
    assert "name a whole one" in imprint.run("project", "split", "first", second / "src", code=1).stderr
    imprint.run("project", "split", "first", second)
    imprint.run("project", "capture", "off", cwd=first)
    Chat(imprint, home, second).say("walrus")
    imprint.run("export", "--all-projects", "--out", home / "all.ndjson")
    imprint.run("flow", "down")
    shutil.rmtree(imprint.data)
    imprint.run("import", home / "all.ndjson")
    assert [animals(imprint, first), animals(imprint, second)] == [["badger"], ["otter", "walrus"]]


def test_a_plain_subfolder_splits_off(imprint, home):
    imprint.up()
    (drafts := home / "notes/drafts").mkdir(parents=True)
    Chat(imprint, home, drafts.parent).say("badger")
    Chat(imprint, home, drafts).say("otter")
    assert imprint.json("project", "split", "notes", drafts)["name"] == "drafts"
    assert [animals(imprint, drafts.parent), animals(imprint, drafts)] == [["badger"], ["otter"]]


@pytest.mark.parametrize("how", ["orphan", "anew"])
def test_a_rewritten_history_keeps_its_project(imprint, repo, home, how):
    imprint.up()
    Chat(imprint, home).say("badger")
    if how == "orphan":
        git(repo, "checkout", "--orphan", "fresh")
    else:
        shutil.rmtree(repo / ".git")
        git(repo, "init")
    for command in ("add .", "commit -m one", "branch -M main", "reflog expire --expire=now --all"):
        git(repo, *command.split())
    git(repo, "gc", "--prune=now")
    imprint.run("flow", "down")
    assert animals(imprint, repo) == ["badger"]


def test_a_typed_name_means_any_case_and_a_near_miss_creates_nothing(imprint, memory, home):
    imprint.run("save", "Prices are cents.")
    assert imprint.found("cents", "--project", "Shop") == ["Prices are cents."]
    assert memory.add("Totals round up.", project="SHOP").project == "shop"
    (note := home / "note.md").write_text("A note.")
    for command in (["save", "Lost."], ["search", "cents"], ["ingest", note], ["task", "list"]):
        for name in ("shpo", "shops", "sho", "shap"):
            assert "did you mean shop?" in imprint.run(*command, "--project", name, code=1).stderr
    assert imprint.json("save", "Another.", "--project", "shop2")["project"] == "shop2"
    assert imprint.json("save", "Another.", "--project", "shop3")["project"] == "shop3"
    assert memory.add("Meant.", project="shpo").project == "shpo"
    assert len(imprint.json("project", "list")["projects"]) == 4


def test_a_clone_that_moved_with_a_remote_of_its_own_takes_its_sessions_back(imprint, home):
    imprint.up()
    blog = make_repo(home / "blog", "https://git.example.com/acme/template")
    store = shutil.copytree(blog, home / "store")
    Chat(imprint, home, blog).say("badger")
    git(blog, "remote", "set-url", "origin", "https://git.example.com/acme/blog")
    moved = blog.rename(home / "moved")
    imprint.run("flow", "down")
    imprint.up()
    Chat(imprint, home, store).say("otter")
    Chat(imprint, home, moved).say("walrus")
    imprint.call("drain")
    assert [animals(imprint, moved), animals(imprint, store)] == [["badger", "walrus"], ["otter"]]


def test_the_dashboard_names_the_likely_project_too(imprint):
    imprint.run("save", "Prices are cents.")
    link = imprint.run("dashboard", "--print-url").stdout.strip()
    with httpx.Client(base_url=(base := link.partition("/sign-in")[0]), trust_env=False) as browser:
        browser.get(link)
        assert "Prices are cents." in browser.get("/memories?project=Shop").text
        assert "did you mean shop?" in browser.get("/memories?project=shpo").text
        items = [{"text": "Lost.", "project": "shpo"}]
        assert (
            browser.post("/imprint/op/save", json={"items": items}, headers={"origin": base}).status_code
            == 404
        )
    assert [one["name"] for one in imprint.json("project", "list")["projects"]] == ["shop"]


@pytest.mark.parametrize("given", ["shop", "blog"])
def test_a_split_gives_a_merged_project_its_name_back(imprint, home, given):
    blog = make_repo(home / "blog")
    imprint.run("save", "Prices are cents.")
    imprint.run("save", "Posts are drafts.", cwd=blog)
    imprint.run("project", "merge", "blog", "shop")
    assert imprint.json("project", "split", given, blog)["name"] == "blog"
    assert imprint.found("", "--project", "blog") == ["Posts are drafts."]
