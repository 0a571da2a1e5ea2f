"""What the user repeats is proposed, and only their word makes it stand."""

import os
import pty
import subprocess

import pytest

from tests.rules.support import proposals, proposed, say, standing, told
from tests.support.records import Claude, write_lines

DRAFTS = [
    "Fix the footer, then open a draft PR",
    "push it and open a draft PR",
    "looks good, open the draft PR please",
]


def history(folder, cwd, prompts):
    for number, prompt in enumerate(prompts):
        claude = Claude(cwd)
        write_lines(folder / f"{number}.jsonl", [claude.prompt(prompt), claude.reply("Done.")])
    return folder


@pytest.fixture
def proposal(imprint):
    for number, prompt in enumerate(DRAFTS):
        say(imprint, f"s{number}", prompt)
    [found] = proposals(imprint)
    return found


def test_an_instruction_of_three_sessions_is_proposed_in_whatever_wording(embedder, imprint, memory, home):
    prompts = [
        "Add the search box, and keep the commits small",
        "commit this",
        "commit this and push",
        "commit this",
    ]
    prompts += ["rework the cart, make small separate commits", "use the red logo", "use the red logo"]
    memory.ingest(history(home / "history", imprint.cwd, prompts))
    assert proposed(imprint) == []
    say(imprint, "live", "Port the blog. Please split the work into smaller commits")
    [found] = imprint.json("rule", "list", "--proposed")["results"]
    assert (found["state"], found["sessions"], "commits" in found["text"]) == ("proposed", 3, True)
    assert ["commits" in imprint.json("show", source)["text"] for source in found["sources"]] == [True] * 3
    assert "asked in 3 sessions" in imprint.run("rule", "list", "--proposed").stdout
    assert standing(imprint) == []
    assert found["id"][:8] not in told(imprint)


def test_a_session_that_only_shares_the_subject_is_cited_and_not_counted(embedder, imprint, memory, home):
    prompts = [*["create a new changeset"] * 3, "delete the old changeset folder"]
    memory.ingest(history(home / "history", imprint.cwd, prompts))
    [found] = proposals(imprint)
    assert (len(found["sources"]), found["sessions"]) == (4, 3)
    say(imprint, "live", "From now on, create a new changeset")
    assert "asked in 4 sessions" in told(imprint)


def test_a_fork_and_a_repeat_in_one_session_count_once(imprint, memory, home):
    claude, other = Claude(imprint.cwd), Claude(imprint.cwd)
    records = [claude.prompt(DRAFTS[0]), claude.prompt(DRAFTS[1])]
    write_lines(home / "history/a.jsonl", records)
    write_lines(home / "history/b.jsonl", [record | {"sessionId": "fork"} for record in records])
    write_lines(home / "history/c.jsonl", [other.prompt(DRAFTS[2])])
    memory.ingest(home / "history")
    assert proposed(imprint) == []
    say(imprint, "third", DRAFTS[1])
    assert [found["sessions"] for found in proposals(imprint)] == [3]


def test_a_confirmed_proposal_is_told_and_not_proposed_again(imprint, proposal):
    assert imprint.json("rule", "confirm", proposal["id"][:8])["state"] == "standing"
    say(imprint, "later", DRAFTS[0])
    assert (standing(imprint), proposed(imprint)) == ([proposal["text"]], [])
    assert "[asked in 3 sessions, confirmed " in told(imprint, "codex")


def test_an_edited_proposal_stands_in_its_new_words(imprint, memory, proposal):
    imprint.run("rule", "edit", proposal["id"], "Pull requests start unreviewable.")
    say(imprint, "later", DRAFTS[0])
    assert (standing(imprint), proposed(imprint)) == (["Pull requests start unreviewable."], [])
    assert memory.rules.edit(proposal["id"], "Use token=ghp_" + "a1B2" * 9).text == "Use token=[REDACTED]"


def test_a_dropped_proposal_does_not_come_back(imprint, memory, proposal):
    other = memory.rules.add("Answer briefly.")
    assert "no entry has the id" in imprint.run("rule", "drop", proposal["id"], "feedbeef", code=1).stderr
    assert len(imprint.json("rule", "drop", proposal["id"], other.id)["results"]) == 2
    for number in range(3):
        assert say(imprint, f"later{number}", "rename it and make a draft PR") == ""
    say(imprint, "agent", DRAFTS[1], "Remembered: Open a draft PR.")
    imprint.run("rebuild")
    assert standing(imprint) == proposed(imprint) == []


def test_a_proposal_goes_with_its_evidence_and_returns_with_it(imprint, memory, proposal):
    memory.forget(proposal["sources"][0])
    assert proposed(imprint) == []
    say(imprint, "later", DRAFTS[1])
    assert [found["sessions"] for found in proposals(imprint)] == [3]


def test_review_asks_about_each_proposal(imprint, memory):
    for word in ("patch", "minor", "major", "nightly"):
        say(imprint, word, f"we only ship {word} releases")
    done = imprint.run("rule", "review", stdin="y\nn\ne\nShip Minor releases rarely.\n")
    assert "[prompt] we only ship nightly releases" in done.stderr
    assert standing(imprint) == ["Ship Minor releases rarely.", "we only ship nightly releases"]
    [left] = memory.rules.review()
    assert imprint.post("/imprint/op/confirm_rule", {"id": left.id}).json()["state"] == "standing"
    assert "no proposal" in imprint.run("rule", "review").stdout


def test_setup_ends_by_showing_the_rules_and_asking_about_proposals(imprint, home):
    history(home / ".claude/projects/shop", imprint.cwd, [*DRAFTS, "Always use pnpm."])
    controller, terminal = pty.openpty()
    os.write(controller, b"y\nn\ny\n")
    subprocess.run(imprint.command("setup"), stdin=terminal, stderr=terminal, check=True, timeout=120)
    shown = b""
    while b"imprint rule review" not in shown:
        shown += os.read(controller, 1 << 16)
    assert b"Always use pnpm." in shown
    assert b"Asked in 3 sessions" in shown
    assert "draft PR" in told(imprint)


def test_a_model_rewords_and_dismisses_proposals_and_makes_none_stand(model, imprint, proposal):
    say(imprint, "a", "keep in mind the logo is red")

    def judge(request):
        verdicts = [
            ("reword", "Open PRs as drafts.") if "draft" in line else ("dismiss", "")
            for line in request.lines
        ]
        return {
            "proposals": [{"sources": [n], "action": a, "rule": r} for n, (a, r) in enumerate(verdicts, 1)]
        }

    answer = model.answer
    model.answer = lambda request: judge(request) if request.stage == "reword" else answer(request)
    for _ in range(2):
        imprint.run("consolidate")
    say(imprint, "later", DRAFTS[0])
    assert [(found["text"], found["sessions"]) for found in proposals(imprint)] == [
        ("Open PRs as drafts.", 4)
    ]
    assert (standing(imprint), len(model.asked("reword"))) == ([], 1)
    assert imprint.stage("reword").done == 2


def test_proposals_are_settled_on_the_dashboard(browser, imprint, proposal):
    say(imprint, "a", "keep in mind the <b>logo is red")
    page = browser.open("/memories?tab=rules&project=shop")
    browser.shows("#proposals", "3 sessions")
    browser.shows("#proposals", DRAFTS[2])
    browser.press("Drop", "#proposals li:has-text('<b>logo')")
    browser.lacks("#proposals", "logo")
    page.get_by_label("The rule's words").fill("Open PRs as drafts.")
    browser.press("Confirm", "#proposals")
    browser.press("Confirm", "#confirm")
    browser.shows("#list", "Open PRs as drafts.")
    assert (standing(imprint), proposed(imprint)) == (["Open PRs as drafts."], [])
