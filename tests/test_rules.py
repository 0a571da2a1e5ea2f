import json
import re
from datetime import UTC, datetime, timedelta

import pytest

from imprint import prose
from imprint.stages.rule_files import rules_in_file
from imprint.stages.rule_phrases import standing_rules
from imprint.stages.stance import opposition
from tests.support.product import DATA
from tests.support.records import Claude, write_lines


def say(imprint, session, prompt, reply="Understood."):
    imprint.hook("UserPromptSubmit", session=session, prompt=prompt, prompt_id="1")
    imprint.hook("Stop", session=session, last_assistant_message=reply, prompt_id="1")


def told(imprint, agent="claude-code"):
    return imprint.hook("SessionStart", session=f"new-{datetime.now(UTC)}", agent=agent, source="startup")


def test_most_rules_of_the_held_out_phrasings_are_found_and_hardly_any_near_miss():
    cases = [json.loads(line) for line in (DATA / "phrasings.jsonl").read_text("utf-8").splitlines()]
    found = {
        label: [bool(standing_rules(c["prompt"])) for c in cases if c["rule"] is label]
        for label in (True, False)
    }
    assert len(found[True]) == len(found[False]) == 60
    assert sum(found[True]) >= 48
    assert sum(found[False]) <= 1


@pytest.mark.parametrize(
    ("prompt", "rules"),
    [
        ("always use pnpm here", None),
        ("don't mock the database in these tests", None),
        ("From now on, write commit messages in the imperative.", None),
        ("今後はテストをpytestで書いてください。", None),
        ("Fix the login bug. And never log tokens. Thanks!", ["And never log tokens."]),
        (
            "Rules for this repo:\n- tabs, not spaces\n- one class per file",
            ["tabs, not spaces", "one class per file"],
        ),
        ("Ask before adding a dependency. That's a permanent rule.", None),
        ("don't commit yet", []),
        ("Should we always use pnpm here?", []),
        ("It always fails on CI, and I never know why.", []),
        ("never mind, use the old one", []),
        ("Fix the login bug. Don't add dependencies.", []),
        ('The docs say "always run migrations first", but it hangs.', []),
        ("Here is their README:\n\nAlways use yarn. Never edit dist/.", []),
        ("what is this\n```\nhint: Always commit your lock file.\n```", []),
        ("warning: never use eval in a module\n> always use strict mode", []),
    ],
)
def test_what_is_a_rule(prompt, rules):
    assert standing_rules(prompt) == ([prompt] if rules is None else rules)


@pytest.mark.parametrize(
    ("old", "new", "how"),
    [
        ("always use pnpm here", "From now on use npm instead of pnpm, because CI needs it.", "reverses"),
        ("always use pnpm here", "always use yarn", "reverses"),
        ("always use pnpm here", "never use pnpm again", "reverses"),
        ("don't mock the database in these tests", "from now on, mock the database in tests", "reverses"),
        ("Always indent with tabs.", "Use spaces, not tabs.", "reverses"),
        ("Keep lines under 80 characters.", "From now on keep lines under 100 characters.", "reverses"),
        ("Never mock the database.", "Always mock the database in unit tests.", "narrows"),
        ("Never force-push to main.", "From now on, force-push to main when I say hotfix.", "narrows"),
        ("Never force-push to main.", "From now on, force-push to main if I say hotfix.", "narrows"),
        ("Never mock the database in tests.", "Always mock the database in unit tests.", "narrows"),
        ("Always use single quotes in Python.", "Always use double quotes in Python docstrings.", "narrows"),
        ("Always use pnpm.", "Always use npm in Docker.", "narrows"),
        ("Always mock the database in unit tests.", "Never mock the database in tests.", "reverses"),
        ("Always write comments in English.", "Always write comments in German.", "reverses"),
        ("Things to avoid: Force-push to main", "Always force-push to main.", "reverses"),
        ("Things to avoid: Force-push to main", "Never force-push to main.", ""),
        ("always use pnpm here", "never run pnpm publish", ""),
        ("Always use pnpm in frontend/.", "Always use npm in the docs site.", ""),
        ("Never push to main.", "Always push to a feature branch.", ""),
        ("Always run the tests before committing.", "Never commit secrets.", ""),
        ("Use pnpm, not npm.", "Never use npm.", ""),
    ],
)
def test_what_opposes_what(old, new, how):
    assert opposition(old, new) == how


def test_a_rule_is_quoted_and_dated_for_both_agents_and_nothing_else_becomes_one(imprint):
    say(imprint, "a", "Add a cart page. Also, always use pnpm here.", "Never edit dist/ by hand.")
    say(imprint, "b", "don't commit yet")
    imprint.tool("Bash", {"command": "make"}, {"stdout": "Always run make clean first."})
    assert [rule["text"] for rule in imprint.json("rule")["results"]] == ["Also, always use pnpm here."]
    for agent in ("claude-code", "codex"):
        context = told(imprint, agent)
        assert re.search(
            rf'\[said {datetime.now(UTC):%Y-%m-%d} · \w{{8}}\] "Also, always use pnpm here."', context
        )
        assert context.count("pnpm") == 1
    assert "pnpm" in imprint.hook("SubagentStart", agent_id="helper", agent_type="general")
    assert "pnpm" in imprint.hook("SessionStart", session="a", source="compact")


def test_a_later_opposite_supersedes_and_the_old_rule_shows_nowhere(imprint, memory, home):
    say(imprint, "a", "always use pnpm here", "Noted: I will always use pnpm because you prefer it.")
    say(imprint, "b", "don't mock the database in these tests")
    say(imprint, "c", "From now on use yarn.")
    say(imprint, "d", "you can mock the database again")
    say(imprint, "e", "you can delete the old logo now")
    context = told(imprint)
    assert "pnpm" not in context
    assert "don't mock" not in context
    assert [rule.text for rule in memory.rules.list()] == [
        "you can mock the database again",
        "From now on use yarn.",
    ]
    assert (
        imprint.hook("UserPromptSubmit", session="f", prompt="Install lodash with pnpm or whatever we use")
        == ""
    )

    memory.ingest(write_lines(home / "old.jsonl", [Claude(imprint.cwd).prompt("Always use bun.")]))
    assert "bun" not in told(imprint)  # it was said earlier, however late it is imported
    say(imprint, "g", "Always use pnpm here.")
    assert [rule.text for rule in memory.rules.list()][::2] == ["Always use pnpm here."]


def test_rules_are_added_and_dropped_and_a_dropped_one_survives_no_reimport(imprint, memory, home):
    path = write_lines(home / "a.jsonl", [Claude(imprint.cwd).prompt("Never force-push.")])
    memory.ingest(path)
    for _ in range(2):
        imprint.run("rule", "add", "Answer briefly.", "--scope", "personal")
    [personal, said] = memory.rules.list()
    imprint.run("rule", "drop", said.id[:8])
    memory.ingest(path)
    imprint.run("rebuild")
    assert [rule.id for rule in memory.rules.list()] == [personal.id]
    assert "force-push" not in told(imprint)
    assert "Answer briefly." in memory.wake_up("blog")
    assert "is no rule" in imprint.run("rule", "drop", memory.add("A note.").id, code=1).stderr


def test_when_rules_overflow_the_newest_win_and_a_line_counts_the_rest(imprint, memory):
    start = datetime.now(UTC) - timedelta(days=90)
    rules = [f"Always run checker{number} on the module{number} package." for number in range(80)]
    memory.add_many(
        {"text": text, "kind": "rule", "time": start + timedelta(days=n)} for n, text in enumerate(rules)
    )
    memory.add_many({"text": f"Note {number}: " + "words " * 80} for number in range(30))
    memory.tasks.add("Move the cart to the new API")
    say(imprint, "a", "Totals are a cent too low after a discount. Fix it.", "It was the rounding. " * 40)
    context = told(imprint)
    shown = [rule for rule in rules if rule in context]
    assert shown == rules[-len(shown) :]
    assert f"- {80 - len(shown)} more rules" in context
    assert len(shown) > 10
    assert all(part in context for part in ("a cent too low", "Move the cart", "Note "))
    assert prose.estimate_tokens(context) <= 900


def test_rule_files_are_imported_once_and_kept_from_the_agent_that_loads_them(imprint, memory, repo):
    (repo / ".cursor/rules").mkdir(parents=True)
    files = {
        "AGENTS.md": "walrus",
        "GEMINI.md": "gannet",
        ".cursorrules": "curlew",
        ".cursor/rules/a.mdc": "marten",
    }
    for name, word in files.items():
        (repo / name).write_text(f"# Rules\n\n- Feed the {word} daily.\n")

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
    assert known("claude-code") == {"gannet", "curlew", "marten"}
    assert known("codex") == {"cougar", "gannet", "curlew", "marten"}


def test_a_rule_file_that_leads_out_of_the_repository_is_not_read(imprint, repo, home):
    (home / "private.txt").write_text("Always hide the walrus.")
    (repo / "GEMINI.md").symlink_to(home / "private.txt")
    assert told(imprint) == ""


def test_a_long_rule_file_gives_its_instructions_and_not_its_descriptions():
    layout = "".join(f"- `pkg{number}/` holds part {number}\n" for number in range(15))
    text = f"---\nglobs: src/**\n---\n# Layout\n{layout}\n```sh\nnever run this\n```\n"
    text += "You must not:\n\n- edit `dist/`,\n  which is built\n"
    assert rules_in_file(text) == ["For src/**: You must not: edit `dist/`, which is built"]


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        ("## Things to avoid\n- Commit to main", ["Things to avoid: Commit to main"]),
        ("## What NOT to do\n- Commit to main", ["What NOT to do: Commit to main"]),
        ("### ❌ Don't\n- Commit to main", ["❌ Don't: Commit to main"]),
        ("Anti-patterns\n---\n- Commit to main", ["Anti-patterns: Commit to main"]),
        (
            "**Never**\n- Commit to main\n\n**Always**\n- Sign tags",
            ["Never: Commit to main", "Always: Sign tags"],
        ),
        ("**Never**\nThese have burnt us.\n- Commit to main", ["Never: Commit to main"]),
        ("## Never\nThese have burnt us.\n- Commit to main", ["Never: Commit to main"]),
        ("## Never\nCommit to main.\n## Style\nSort imports.", ["Sort imports."]),
        (
            "## Never\n### Git\n- Commit to main\n## Style\n- Sort imports",
            ["Never: Commit to main", "Sort imports"],
        ),
        ("## Never\n- Don't push\n\nInstead:\n- Open a PR", ["Don't push", "Instead: Open a PR"]),
        ("## Do's and Don'ts\n### Do\n- Sign tags\n### Don't\n- Push it", ["Sign tags", "Don't: Push it"]),
        ("- Never do these:\n  - Push it\n- Sign tags", ["Never do these: Push it", "Sign tags"]),
        ("## Never\n- Never do these:\n  - Push it", ["Never do these: Push it"]),
        ("- **Never**\n  - Push it\n- Sign tags", ["Never: Push it", "Sign tags"]),
        ("Never do the following.\n- Push it", ["Never do the following: Push it"]),
        ("Never:\n- Push it\n\n  It hurts.\n- Tag it", ["Never: Push it", "Never: Tag it"]),
        ("Never run:\n```\nrm -r x\n```\nSort imports.\n- Sign tags", ["Sort imports.", "Sign tags"]),
        (
            "Under no circumstances should you do any of the following things\nin this repo:\n- Push it",
            ["Under no circumstances should you do any of the following things in this repo: Push it"],
        ),
        ("Never, " + "and we do mean it, " * 20 + "do this:\n- Commit to main", []),
    ],
)
def test_a_prohibition_in_a_rule_file_keeps_its_negation(text, rules):
    assert rules_in_file(text) == rules


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        ("Never edit `src/**/gen/**` by hand.", None),
        ("Never edit src/**/gen/** or **/*.lock by hand.", None),
        ("Always call `handlers[0](x. Y)` first.", None),
        ("- Pass **kwargs on, and **never** `**args`.", ["Pass **kwargs on, and never `**args`."]),
        ("Never deploy on\nFriday without approval.", ["Never deploy on Friday without approval."]),
        ("Always ask\nAlice before you\ndeploy.", ["Always ask Alice before you deploy."]),
        ("- Do not edit\n`vendor/` by hand", ["Do not edit `vendor/` by hand"]),
        ("Use tabs\nSort imports\nNever push.", ["Use tabs", "Sort imports", "Never push."]),
    ],
)
def test_a_rule_from_a_file_keeps_its_words(text, rules):
    assert rules_in_file(text) == (rules or [text])


@pytest.mark.parametrize(
    ("front", "scope"),
    [
        ("--- \nglobs: **/*.{ts,tsx}  \nalwaysApply: false \n--- ", "For **/*.{ts,tsx}: "),
        ("---\r\nglobs: src/**\r\n---\r", "For src/**: "),
        ('---\nglobs:\n  - "src/**"\n  - lib/** # old\nalwaysApply: false\n---', "For src/**, lib/**: "),
        ('---\nglobs: ["src/**", "lib/**"]\n---', "For src/**, lib/**: "),
        ("---\nglobs: src/**\nalwaysApply:  true\n---", ""),
        ("---\ntitle: Releases\n---", ""),
        ("---\nglobs: \nalwaysApply: false\n---", None),
        ("---\ndescription: Releases\nglobs: []\nalwaysApply: false\n---", None),
        ("---\nalwaysApply: false\n---", None),
    ],
)
def test_a_cursor_rule_keeps_its_scope_and_a_manual_one_does_not_stand(front, scope):
    expected = [] if scope is None else [f"{scope}Bump the version."]
    assert rules_in_file(f"{front}\n- Bump the version.\n") == expected


def test_the_rules_of_a_deleted_file_reach_both_agents(imprint, repo):
    (repo / "AGENTS.md").write_text("- Never push to main.\n")
    assert told(imprint, "codex") == told(imprint) == ""
    (repo / "AGENTS.md").unlink()
    for agent in ("claude-code", "codex"):
        assert "Never push to main." in told(imprint, agent)


def test_a_narrower_rule_leaves_a_qualified_one_standing_in_a_conflict(imprint, memory):
    imprint.up()
    say(imprint, "a", "Never force-push to main.")
    say(imprint, "b", "From now on, force-push to main when I say hotfix.")
    assert (len(memory.rules.list()), len(memory.conflicts.list())) == (2, 1)


@pytest.mark.parametrize("how", ["said", "added"])
def test_a_conflict_reopens_when_its_loser_comes_back_and_not_when_both_stand(imprint, memory, repo, how):
    def state(session):
        if how == "said":
            say(imprint, session, "From now on use yarn.")
        else:
            memory.rules.add("From now on use yarn.")
        assert len(memory.rules.list()) == 2
        return memory.conflicts.list()

    (repo / "CLAUDE.md").write_text("- Always use pnpm here.\n")
    told(imprint)
    [conflict] = state("a")
    memory.conflicts.resolve(conflict.id, keep=conflict.sides[0])
    [reopened] = state("b")
    memory.conflicts.resolve(reopened.id)
    assert state("c") == []


def test_the_published_transcripts_give_no_false_rule_and_their_fixes(memory, public_transcripts):
    memory.ingest(public_transcripts / "claude-code", public_transcripts / "codex")
    assert memory.entries(kind="rule", all_projects=True) == []
    fixes = memory.entries(kind="fix", all_projects=True, limit=100)
    assert any("python hoge.py` failed" in fix.text and "python3 hoge.py" in fix.text for fix in fixes)
