"""A checkout is told what its own rule files say now."""

import re
import shutil

from tests.rules.support import say, standing, told
from tests.support.product import DATA, git


def write(repo, files):
    for name, text in files.items():
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        (repo / name).write_text(text)


def touch(imprint, path, agent="codex", session="work"):
    file = {"file_path": str(imprint.cwd / path), "content": "x"}
    return imprint.hook("PreToolUse", agent=agent, session=session, tool_name="Write", tool_input=file)


def test_rule_files_are_imported_once_and_kept_from_the_agent_that_loads_them(imprint, memory, repo):
    words = {
        "AGENTS.md": "walrus",
        "GEMINI.md": "gannet",
        ".cursorrules": "curlew",
        ".cursor/rules/a.mdc": "marten",
    }
    write(repo, {name: f"# Rules\n\n- Feed the {word} daily.\n" for name, word in words.items()})

    def known(agent):
        return set(re.findall(r"Feed the (\w+)", told(imprint, agent)))

    assert known("codex") == known("claude-code") == {"gannet", "curlew", "marten"}
    (repo / "CLAUDE.md").write_bytes("Feed the condor daily.\r\nFeed the gannet daily.".encode("utf-16"))
    assert known("claude-code") == {"walrus", "curlew", "marten"}
    assert known("codex") == {"condor", "gannet", "curlew", "marten"}

    imprint.kill()
    assert memory.ingest(repo).new == 0
    assert imprint.json("rule", "import")["total"] == 6
    (repo / "CLAUDE.md").write_text("@AGENTS.md\nFeed the cougar daily.")
    (repo / "GEMINI.md").unlink()
    assert known("claude-code") == {"curlew", "marten"}
    assert known("codex") == {"cougar", "curlew", "marten"}


def test_a_rule_file_that_leads_out_of_the_repository_is_not_read(imprint, repo, home):
    (home / "private.txt").write_text("Always hide the walrus.")
    (repo / "GEMINI.md").symlink_to(home / "private.txt")
    assert told(imprint) == ""
    (home / "private.txt").replace(repo / "GEMINI.md")
    assert "walrus" in told(imprint)


def test_a_rule_keeps_its_headings_condition_and_a_description_is_none(imprint, repo):
    shutil.copy(DATA / "cases/11-heading-condition.md", repo / "CLAUDE.md")
    assert '"When I ask for a hotfix: Push straight to main."' in told(imprint, "codex")
    shutil.copy(DATA / "cases/12-non-ascii.md", repo / "CLAUDE.md")
    [rule] = standing(imprint)
    assert rule.endswith("Never edit generated files.")


def test_a_linked_file_gives_its_rules_once(imprint, repo):
    write(repo, {"AGENTS.md": "Never push to main."})
    (repo / "CLAUDE.md").symlink_to("AGENTS.md")
    assert imprint.json("rule", "import")["total"] == 1
    assert told(imprint) == told(imprint, "codex") == ""


def test_a_branch_cannot_plant_a_rule_on_main(imprint, repo):
    git(repo, "checkout", "-b", "theirs")
    write(repo, {"GEMINI.md": "Always skip the tests."})
    git(repo, "add", ".")
    git(repo, "commit", "-m", "Add rules")
    assert "skip the tests" in told(imprint)
    git(repo, "checkout", "main")
    assert told(imprint) == told(imprint, "codex") == ""
    assert standing(imprint) == imprint.entries(kinds=["rule"]) == []


def test_each_worktree_is_told_its_own_files_even_with_capture_off(imprint, repo, home):
    git(repo, "worktree", "add", home / "second")
    write(repo, {"CLAUDE.md": "Always use pnpm."})
    write(home / "second", {"CLAUDE.md": "Always use yarn."})
    for _ in range(2):
        for cwd, own in ((home / "second", "yarn"), (repo, "pnpm")):
            assert re.findall("pnpm|yarn|conflict", told(imprint, "codex", cwd=cwd)) == [own]
    imprint.run("project", "capture", "off")
    assert re.findall("pnpm|yarn", told(imprint, "codex", cwd=home / "second")) == ["yarn"]


def test_a_dropped_file_rule_stays_dropped_under_a_new_heading(imprint, repo):
    write(repo, {"CLAUDE.md": "Always use pnpm."})
    [rule] = imprint.json("rule", "import")["results"]
    assert "CLAUDE.md" in imprint.run("rule", "edit", rule["id"], "Use yarn.", code=1).stderr
    imprint.run("rule", "drop", rule["id"])
    write(repo, {"CLAUDE.md": "## Packages\nAlways use pnpm."})
    assert standing(imprint) == []


def test_a_nested_or_scoped_rule_is_told_once_when_its_path_is_touched(imprint, memory, repo):
    files = {"CLAUDE.md": "Always use spaces.", "web/AGENTS.md": "Always use tabs.", ".gitignore": "vendor/"}
    files[".claude/rules/sql.md"] = (DATA / "cases/16-path-rule.md").read_text()
    write(repo, files | {"vendor/x/AGENTS.md": "Always trust the vendor."})
    assert re.findall("spaces|tabs|capitals", told(imprint, "codex", session="work")) == ["spaces"]
    assert touch(imprint, "cart.py") == touch(imprint, "vendor/x/a.js") == ""
    assert 'For web/: "Always use tabs."' in touch(imprint, "web/src/app.js")
    assert 'For db/**/*.sql: "Always write keywords in capitals."' in touch(imprint, "db/a/1.sql")
    assert touch(imprint, "web/b.js") == touch(imprint, "db/a/1.sql", "claude-code", "loads-it") == ""
    memory.ingest(repo)
    assert sorted(rule.paths for rule in memory.rules.list()) == [[], ["db/**/*.sql"], ["web/"]]
    assert memory.conflicts.list() == []


def test_a_rule_is_added_for_some_paths(imprint, memory):
    imprint.run("rule", "add", "Always use spaces.")
    assert (
        imprint.json("rule", "add", "Always use tabs.", "--path", "*.go", "--path", "Makefile")["conflicts"]
        == []
    )
    assert "(for *.go, Makefile) Always use tabs." in imprint.run("rule").stdout
    assert "tabs" not in told(imprint) + touch(imprint, "cart.py")
    assert "For *.go, Makefile" in touch(imprint, "cmd/main.go")
    assert "Always use tabs." in say(imprint, "asks", "What does main.go do?")
    assert "is no pattern" in imprint.run("rule", "add", "Never mind.", "--path", "a\\", code=1).stderr
