import os
import re

import pytest

from imprint.language.rule_text import folder_of
from imprint.sources.files import rule_files
from imprint.sources.files.rule_files import (
    loaded_by,
    nested_rule_files,
    not_ignored,
    read_rule_files,
    root_rule_files,
    rule_files_above,
)
from tests.support.product import git

AT_ROOT = [
    "CLAUDE.md",
    "CLAUDE.local.md",
    ".claude/CLAUDE.md",
    ".claude/rules/deep/style.md",
    "AGENTS.md",
    "AGENTS.override.md",
    "GEMINI.md",
    ".cursorrules",
    ".cursor/rules/style.mdc",
]
NESTED = ["web/CLAUDE.md", "web/.claude/CLAUDE.md", "web/AGENTS.md", "web/GEMINI.md", "db/AGENTS.md"]
EVERY_NAME = dict.fromkeys([*AT_ROOT, *NESTED], "") | {
    ".claude/rules/sql.md": "---\npaths: db/*.txt\n---",
    ".claude/rules/web.md": "---\npaths: web/**\n---",
}
LAYOUTS = {
    "every name": ("", EVERY_NAME),
    "a start in a subfolder": (
        "web",
        EVERY_NAME | {"CLAUDE.md": "@AGENTS.md @web/GEMINI.md", "db/CLAUDE.md": ""},
    ),
    "no CLAUDE.md at the root": ("", dict.fromkeys(["AGENTS.md", ".claude/rules/style.md", *NESTED], "")),
    "only a local file": ("", dict.fromkeys(["AGENTS.md", "CLAUDE.local.md", "db/AGENTS.md"], "")),
    "a CLAUDE.md above the checkout": ("", {"AGENTS.md": "", "../CLAUDE.md": ""}),
    "the user's own CLAUDE.md": ("", {"AGENTS.md": "", "../.claude/CLAUDE.md": ""}),
    "links": (
        "",
        {"AGENTS.md": "", "CLAUDE.md": "-> AGENTS.md", "web/AGENTS.md": "", "web/CLAUDE.md": "-> AGENTS.md"}
        | {"db/AGENTS.md": "", "docs/db.md": "", "db/CLAUDE.md": "-> ../docs/db.md"},
    ),
    "includes": (
        "",
        EVERY_NAME
        | {
            "CLAUDE.md": "See @docs/more.md, not `cat @GEMINI.md`.\n```\n@.cursorrules\n```",
            "docs/more.md": "@../AGENTS.md @../.cursor/rules/style.mdc",
            "web/CLAUDE.md": "@AGENTS.md",
        },
    ),
    "more than Codex reads": ("web", {"AGENTS.md": "word " * 4000, "web/AGENTS.md": "word " * 4000}),
}


def write(repo, files):
    for number, (name, text) in enumerate(files.items()):
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        if text.startswith("-> "):
            (repo / name).symlink_to(text.removeprefix("-> "))
        else:
            (repo / name).write_text(f"{text}\n\nMARK-{number}-END\n")


def markers(text):
    return set(re.findall(r"MARK-\d+-END", text))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("program", "agent"), [("claude", "claude-code"), ("codex", "codex")])
def test_what_counts_as_loaded_is_what_the_model_got(agents, repo, layout, program, agent):
    start, contents = LAYOUTS[layout]
    touched = ["web/page.txt", "db/table.txt"]
    write(repo, contents | dict.fromkeys(touched, ""))
    agents.cwd = repo / start
    steps = [
        ("Read", {"file_path": f"{repo}/{name}"})
        if program == "claude"
        else ("exec_command", {"cmd": f"cat {repo}/{name}"})
        for name in touched
    ]
    got = markers(agents.ask(program, "Look around.", *steps, "Done.")[-1])

    files = read_rule_files(str(repo), root_rule_files(str(repo)) + nested_rule_files(str(repo)))
    assert files
    really_loaded = {file.name for file in files if markers(file.text) <= got}
    assert loaded_by(agent, str(repo), str(agents.cwd), files) == really_loaded
    assert not loaded_by("cursor", str(repo), str(agents.cwd), files)


def test_files_are_found_with_their_folders_and_ignored_ones_are_not(repo):
    root, foreign = str(repo), "node_modules/x/AGENTS.md"
    write(repo, dict.fromkeys([*AT_ROOT, *NESTED, foreign], ""))
    (repo / ".gitignore").write_text("node_modules\nCLAUDE.local.md\n")
    assert sorted(root_rule_files(root)) == sorted(AT_ROOT)
    assert sorted(nested_rule_files(root)) == sorted(NESTED)
    assert not_ignored(root, [*AT_ROOT, *NESTED, foreign]) == [*AT_ROOT, *NESTED]
    assert [folder_of(name) for name in [*AT_ROOT, *NESTED]] == [""] * len(AT_ROOT) + ["web"] * 4 + ["db"]
    assert rule_files_above(root, ["web/a/b.ts", "web/c.ts", "cart.py", ".claude/x.json"]) == NESTED[:4]
    assert rule_files_above(root, [f"{repo}/web/c.ts", "../shop/web/c.ts", "", "a\0/b"]) == []


def test_outside_a_repository_no_file_is_nested(home):
    write(home, {"web/AGENTS.md": ""})
    assert nested_rule_files(str(home)) == not_ignored(str(home), ["web/AGENTS.md"]) == []
    git(home, "init")
    assert nested_rule_files(str(home)) == ["web/AGENTS.md"]


def test_a_file_is_read_once_and_only_if_it_is_small_regular_and_inside(repo):
    write(
        repo, {"AGENTS.md": "", "CLAUDE.md": "-> AGENTS.md", "../mine.md": "", "GEMINI.md": "-> ../mine.md"}
    )
    write(repo, {"CLAUDE.local.md": "x" * 2**20, ".claude/rules/again": "-> ."})
    os.mkfifo(repo / ".cursorrules")
    names = [*root_rule_files(str(repo)), ".cursorrules", "gone.md"]
    assert [file.name for file in read_rule_files(str(repo), names)] == ["AGENTS.md"]


def test_the_stamps_change_when_a_file_comes_changes_or_goes(repo):
    def stamps():
        return rule_files.stamps(str(repo), ["AGENTS.md"])

    absent = stamps()
    (repo / "AGENTS.md").write_text("Use tabs.")
    first = stamps()
    (repo / "AGENTS.md").write_text("Use spaces.")
    assert len({absent, first, stamps(), stamps()}) == 3
    (repo / "AGENTS.md").unlink()
    assert stamps() == absent
