import re
from datetime import UTC, datetime, timedelta

import pytest

from imprint.language import prose
from tests.rules.support import say, standing, told
from tests.support.records import Claude, write_lines


def test_a_rule_is_quoted_and_dated_for_both_agents_and_nothing_else_becomes_one(imprint):
    say(imprint, "a", "Add a cart page. Also, always use pnpm here.", "Never edit dist/ by hand.")
    say(imprint, "b", "don't commit yet")
    imprint.tool("Bash", {"command": "make"}, {"stdout": "Always run make clean first."})
    [rule] = imprint.json("rule")["results"]
    assert (rule["text"], rule["state"], rule["sessions"], rule["paths"]) == (
        "always use pnpm here.",
        "standing",
        1,
        [],
    )
    assert imprint.json("show", *rule["sources"])["text"].startswith("Add a cart page.")
    for agent in ("claude-code", "codex"):
        context = told(imprint, agent)
        assert re.search(
            rf'\[said {datetime.now(UTC):%Y-%m-%d} · id \w{{8}}\] "always use pnpm here."', context
        )
        assert context.count("pnpm") == 1
    assert "pnpm" in imprint.hook("SubagentStart", agent_id="helper", agent_type="general")
    assert "pnpm" in imprint.hook("SessionStart", session="a", source="compact")
    say(imprint, "c", "From now on, use pnpm.")
    assert [(rule["sessions"], rule["seen"]) for rule in imprint.json("rule")["results"]] == [(2, 2)]


def test_a_later_opposite_supersedes_and_the_next_start_says_so_once(imprint, memory, home):
    say(imprint, "a", "always use pnpm here", "Noted: I will always use pnpm because you prefer it.")
    say(imprint, "b", "never mock the database in these tests")
    say(imprint, "c", "From now on use yarn.")
    say(imprint, "d", "you can mock the database again")
    say(imprint, "e", "you can delete the old logo now")
    assert standing(imprint) == ["you can mock the database again", "use yarn."]
    helper = imprint.hook("SubagentStart", agent_id="helper", agent_type="general")
    assert ("yarn" in helper, "pnpm" in helper) == (True, False)
    assert re.search(
        r'No longer rules.*\[superseded by \w{8} · id \w{8}\] "always use pnpm here"', told(imprint), re.S
    )
    assert not re.search("pnpm|never mock", told(imprint))
    assert say(imprint, "f", "Install lodash with pnpm or whatever we use") == ""

    memory.ingest(write_lines(home / "old.jsonl", [Claude(imprint.cwd).prompt("Always use bun.")]))
    assert "Always use bun." not in standing(imprint)  # it was said earlier, however late it is imported
    say(imprint, "g", "Always use pnpm here.")
    assert standing(imprint) == ["Always use pnpm here.", "you can mock the database again"]


def test_the_command_that_supersedes_a_rule_says_so(imprint):
    old = imprint.json("rule", "add", "Always lint with flake8.")["id"]
    assert f"imprint forget --undo {old}" in imprint.run("rule", "add", "Use ruff instead of flake8.").stdout
    assert re.findall("Always lint|Use ruff", told(imprint)) == ["Use ruff"]
    assert [rule["state"] for rule in imprint.json("rule", "list", "--all")["results"]] == [
        "standing",
        "superseded",
    ]
    imprint.run("forget", "--undo", old)
    assert (len(standing(imprint)), len(imprint.json("conflict")["conflicts"])) == (2, 1)


def test_a_permission_for_now_ends_no_rule(imprint, memory):
    memory.rules.add("Never push to main.")
    say(imprint, "a", "you can push to main now")
    say(imprint, "b", "we push to staging here", "Remembered: Always push to main.")
    assert standing(imprint) == ["Never push to main."]


def test_words_that_were_edited_away_count_when_they_are_said_again(imprint, memory):
    say(imprint, "a", "Always use npm")
    memory.rules.edit(memory.rules.list()[0].id, "Always use pnpm")
    say(imprint, "b", "Always use npm")
    assert standing(imprint) == ["Always use npm"]


@pytest.mark.parametrize("how", ["said", "added"])
def test_rules_that_can_both_be_obeyed_both_stand(imprint, memory, how):
    rules = [f"Always run the {check} before committing" for check in ("tests", "linter")]
    rules += [
        "Always use ruff for Python",
        "Always use mypy for Python",
        "Always use type hints",
        "Never use the any type",
    ]
    for rule in rules:
        say(imprint, "a", rule) if how == "said" else memory.rules.add(rule)
    assert (standing(imprint), memory.conflicts.list()) == (rules[::-1], [])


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
    assert re.findall("force-push|briefly", told(imprint)) == ["briefly"]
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
