"""The blast radius, from imports and from history, and commits as entries."""

import pytest

from imprint.code.blast_radius import blast_radius
from imprint.code.dependencies import Dependencies
from tests.support.product import git, make_repo


def write(repo, files):
    for name, text in files.items():
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        (repo / name).write_text(text)


def commit(repo, message, files):
    write(repo, files)
    git(repo, "add", ".")
    git(repo, "commit", "-m", message)
    return git(repo, "rev-parse", "HEAD").strip()


@pytest.mark.parametrize(
    ("importer", "source", "imported"),
    [
        (
            "app/main.py",
            "import json, app.db as d\nfrom lib import (\n a,  # x\n name,\n)",
            "app/db.py lib/a.py lib/__init__.py",
        ),
        (
            "src/p/x/main.py",
            "from . import a\nfrom ..b import c\nfrom p.d import e",
            "src/p/x/a.py src/p/b.py src/p/d.py",
        ),
        (
            "src/app.tsx",
            "import {a} from './a.js'\nconst b = require('../b')\nimport 'react'\nexport * from \"@/ui\"",
            "src/a.ts b.js src/ui/index.ts",
        ),
        ("cmd/main.go", 'import (\n\t"fmt"\n\tdb "example.test/shop/internal/db"\n)', "internal/db/db.go"),
        (
            "src/lib.rs",
            "pub mod a;\nuse crate::b::{c::Thing, d};\nuse std::io;",
            "src/a/mod.rs src/b/c.rs src/b/d.rs",
        ),
        ("crates/x/src/a/b.rs", "use super::c::f;\nuse crate::d;", "crates/x/src/a/c.rs crates/x/src/d.rs"),
        (
            "lib/http.c",
            '#include <stdio.h>\n#include "url.h"\n# include <shop/api.h>',
            "lib/url.h include/shop/api.h",
        ),
    ],
    ids=["python", "python-relative", "typescript", "go", "rust", "rust-workspace", "c"],
)
def test_imports_tie_files_together(repo, importer, source, imported):
    git(repo, "status")
    decoys = [
        "other/json.py",
        "other/url.h",
        "other/stdio.h",
        "internal/db/db_test.go",
        "react.js",
        "src/io.rs",
    ]
    write(
        repo,
        {importer: source, "go.mod": "module example.test/shop\n"}
        | dict.fromkeys([*imported.split(), *decoys], ""),
    )
    neighbours = Dependencies(str(repo))
    neighbours.refresh()
    assert set(neighbours.ties[importer]) == set(imported.split())


def test_the_radius_fades_with_distance_and_stops_at_a_hub():
    neighbours = {
        "a": {"b": 1, "hub": 1},
        "b": {"a": 1, "c": 1},
        "c": {"b": 1, "d": 1},
        "hub": {str(n): 1 for n in range(48)},
    }
    assert dict(blast_radius(neighbours, ["a"], 2)) == {"b": 1, "c": 0.5, "hub": 0.25}


def test_touching_a_file_brings_what_is_known_about_its_neighbours(imprint, repo):
    write(repo, {"checkout.py": "from cart import total\n", "alone.py": ""})
    for number in range(2):
        commit(repo, "Change both", {"schema.sql": str(number), "docs/tables.md": str(number)})
    imprint.run("save", "Totals are integer cents.", "--file", "cart.py")
    imprint.run("save", "Columns are never dropped.", "--file", "schema.sql")

    def about(path):
        return imprint.post("/imprint/inject/lazy", {"project": "shop", "files": [path]}).json()["context"]

    assert "never dropped" in about("docs/tables.md")
    assert about("alone.py") == ""
    touched = imprint.hook("PreToolUse", tool_name="Edit", tool_input={"file_path": f"{repo}/checkout.py"})
    assert "(on cart.py) Totals are integer cents." in touched
    write(repo, {"alone.py": "import checkout\n"})
    imprint.call("drain")
    assert "integer cents" in about("alone.py")
    imprint.client.data.config.write_text("blast_radius_depth = 1")
    imprint.client.status()
    assert about("alone.py") == ""


def test_commits_become_entries_incrementally(imprint, repo, home):
    why = "Round totals\n\nThey were a cent low because int() truncates. API_KEY=q8Zr2LmX9vTk4Wb7"
    why += "\n\nSigned-off-by: Test <t@example.invalid>"
    rounding = commit(repo, why, {"cart.py": "round", "docs/été notes.md": ""})
    git(repo, "commit", "--allow-empty", "--allow-empty-message", "-m", "")
    assert imprint.json("ingest", "--git", "--dry-run")["new"] == imprint.json("ingest", "--git")["new"] == 3
    assert imprint.json("ingest", "--git")["commits"] == 0
    commit(repo, f"Tidy up after {rounding[:9]}", {"cart.py": "tidy"})
    assert "Read 1 commit." in imprint.run("ingest", "--git", repo, cwd=home).stdout

    hit = imprint.json("search", "why were totals low")["results"][0]
    assert (hit["kind"], hit["title"], hit["files"], hit["refs"][0]) == (
        "commit",
        "Round totals",
        ["cart.py", "docs/été notes.md"],
        rounding,
    )
    assert hit["text"].endswith("API_KEY=[REDACTED]")
    assert hit["signals"]["backlinks"] > 0
    assert imprint.hook("SessionStart", source="startup") == ""  # the agent can read the log itself
    touched = imprint.hook("PreToolUse", session="s2", tool_name="Read", tool_input={"file_path": "cart.py"})
    assert "int() truncates" in touched
    assert "Tidy up" not in touched

    git(home, "clone", repo, "copy")
    assert imprint.json("ingest", "--git", home / "copy")["new"] == 0
    assert "not a git repository" in imprint.run("ingest", "--git", home, code=1).stderr
    imprint.run("ingest", code=2)


def test_commits_of_one_second_keep_their_order_from_one_import_to_the_next(imprint, repo, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2020-01-01T10:00:00Z")
    for titles in (["one", "two", "three"], ["four"], ["five"]):
        for title in titles:
            commit(repo, title, {"cart.py": title})
        imprint.run("ingest", "--git")
    assert [entry["title"] for entry in imprint.entries()][:5] == ["one", "two", "three", "four", "five"]


def test_setup_imports_commits_only_when_told_to(imprint, home):
    other = make_repo(home / "other")
    git(other, "status")
    imprint.hook("SessionStart", cwd=other)
    assert imprint.json("setup", "--yes", "--agent", "codex")["commits"] == 0
    assert imprint.json("setup", "--yes", "--agent", "codex", "--git")["commits"] == 2


def test_a_busy_files_commits_never_crowd_out_what_was_saved_about_it(imprint, memory, repo):
    rule = (
        "In {} the nightly migration job must always run with the lock timeout set, or it blocks all writers."
    )
    saved = memory.add_many(
        {"text": rule.format(stage), "files": ["cart.py"], "time": "2020-01-01"}
        for stage in ("staging", "production")
    )
    for number in range(40):
        commit(repo, f"Support group-by {number}", {"cart.py": str(number)})
    memory.ingest(git=True)
    assert {hit.id for hit in memory.relevant(files=["cart.py"])} == {entry.id for entry in saved}
    assert [hit.text for hit in memory.search("", limit=2)] == ["Support group-by 39", "Support group-by 38"]
