"""One session that works in two projects."""

import pytest
from msgspec.structs import replace

from imprint.core import times
from imprint.core.records import Entry
from imprint.sinks.journal import Journal, all_lines
from tests.support.bytes_on_disk import holders
from tests.support.product import make_repo
from tests.support.records import Claude, write_lines
from tests.support.refining_model import work

WORDS = {"api": "quokka7741", "web": "wombat2218"}
either_goes = pytest.mark.parametrize(("goes", "stays"), [("api", "web"), ("web", "api")])


@pytest.fixture
def repos(home):
    return {name: make_repo(home / name) for name in WORDS}


def work_in_both(imprint, repos):
    for name, words in WORDS.items():
        said = f"the {words} cache is cold because the key has no version."
        work(imprint, "s1", said, file=repos[name] / f"{words}.py", cwd=repos[name], end=name == "web")


def held(imprint, project, *kinds):
    found = imprint.call("search", query="", project=project, kinds=kinds, limit=1000)["results"]
    return {entry["id"]: entry for entry in found}


def about(imprint, project, *kinds):
    found = held(imprint, project, *kinds).values()
    return {name for name, words in WORDS.items() for entry in found if words in entry["text"]}


@either_goes
def test_each_has_its_own_summary_and_a_purge_takes_nothing_from_the_other(imprint, repos, goes, stays):
    work_in_both(imprint, repos)
    imprint.run("consolidate", "--all-projects")
    assert [about(imprint, name, "summary") for name in WORDS] == [{"api"}, {"web"}]
    start = imprint.hook("SessionStart", session="s2", cwd=repos["api"])
    assert [name for name, words in WORDS.items() if words in start] == ["api"]
    assert [
        WORDS["web"] in one["asked"] for one in imprint.json("digest", "--project", "web")["sessions"]
    ] == [True]
    before = held(imprint, stays)
    imprint.hook(
        "PostCompact", compact_summary=f"Looked into {' and '.join(WORDS.values())}.", cwd=repos[stays]
    )
    assert about(imprint, stays, "summary") == set(WORDS)

    imprint.run("purge", "--project", goes, "--yes")
    assert held(imprint, stays) == before
    imprint.run("consolidate", "--all-projects")
    assert held(imprint, stays) == before
    assert [(one["id"], one["project"]) for one in imprint.call("sessions")["sessions"]] == [("s1", stays)]
    imprint.call("drain")
    assert holders(imprint.data, WORDS[goes]) == holders(imprint.data, str(repos[goes])) == set()


@either_goes
def test_a_later_import_brings_the_rest_of_one_and_nothing_of_the_purged(imprint, repos, home, goes, stays):
    claude, lines = Claude(session="s1"), []
    (home / "notes").mkdir()
    for folder, words in [
        (repos["api"], WORDS["api"]),
        (home / "notes", WORDS["api"]),
        (repos["web"], WORDS["web"]),
    ]:
        claude.cwd = str(folder)
        lines += [
            claude.prompt(f"Rename the {words} feed in {folder.name}."),
            claude.reply(f"{words} is renamed now."),
        ]
    imprint.run("ingest", write_lines(home / "s1.jsonl", lines))
    assert [about(imprint, name) for name in WORDS] == [{"api"}, {"web"}]
    for name, words in WORDS.items():  # said before the purge, and read only after it
        claude.cwd = str(repos[name])
        lines.append(claude.prompt(f"Now delete the old {words} table."))
    imprint.run("purge", "--project", goes, "--yes")
    assert imprint.json("ingest", write_lines(home / "s1.jsonl", lines))["new"] == 1
    imprint.run("consolidate", "--project", stays)
    assert about(imprint, stays, "prompt", "reply") == {stays}
    imprint.call("drain")
    assert holders(imprint.data, WORDS[goes]) == set()
    later = claude.prompt("Add a page.", cwd=str(repos[goes]), timestamp=times.iso(times.now()))
    assert imprint.json("ingest", write_lines(home / "s1.jsonl", [later], "a"))["new"] == 1


@either_goes
def test_no_model_call_is_shown_both_so_the_others_memories_stay(imprint, model, repos, goes, stays):
    work_in_both(imprint, repos)
    imprint.run("consolidate", "--all-projects")
    shown = [[words in str(request.body) for words in WORDS.values()] for request in model.requests]
    assert [True, True] not in shown
    assert [len(model.asked(stage)) for stage in ("compress", "reflect")] == [2, 2]
    before = held(imprint, stays)
    assert {"observation", "summary"} <= {
        entry["kind"] for entry in before.values() if entry["source"] == "model"
    }
    imprint.run("purge", "--project", goes, "--yes")
    imprint.run("consolidate", "--all-projects")
    assert held(imprint, stays) == before
    assert (len(model.requests), holders(imprint.data, WORDS[goes])) == (len(shown), set())


def test_a_summary_of_both_from_an_earlier_release_goes_and_comes_back_without_the_purged(imprint, repos):
    work_in_both(imprint, repos)
    imprint.run("consolidate", "--all-projects")
    imprint.run("flow", "down")
    entries = {
        r.id: r for line in all_lines(imprint.data / "journal") for r in line.put if isinstance(r, Entry)
    }
    api, web = (entry for entry in entries.values() if entry.kind == "summary")
    journal = Journal(imprint.data / "journal", imprint.client.data.claim())
    journal.append(
        [(replace(web, text=api.text + web.text, sources=api.sources + web.sources),)], times.now()
    )
    journal.close()
    imprint.run("purge", "--project", "api", "--yes")
    imprint.run("consolidate", "--all-projects")
    assert (about(imprint, "web", "summary"), holders(imprint.data, WORDS["api"])) == ({"web"}, set())
