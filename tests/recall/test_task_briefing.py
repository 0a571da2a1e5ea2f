"""The briefing on a prompt that starts a piece of work, and what a touched file brings."""

import re

import pytest

from imprint.language.conclusions import finding, outcome
from tests.recall.support import Past, ask, section, start
from tests.support.product import git

CAUSE = "Refunds were paid twice because the webhook was not idempotent."
TASK = "Refunds get paid twice when the webhook is retried."


@pytest.fixture
def shop(imprint):
    refunds = Past(imprint, 8.5).ask("Refunds are paid twice when the webhook is retried.")
    refunds.edit("billing/refund.py", "billing/webhook.py")
    refunds.say(
        f'All 12 tests pass. {CAUSE} Committed as 1a2b3c4.\n\nWant me to push?\n::git-stage{{cwd="."}}'
    ).keep()
    for days, name in enumerate(("logo", "footer", "sitemap", "banner"), 2):
        Past(imprint, days).ask(f"Redraw the {name} for dark screens.").edit(f"web/{name}.css").say(
            "Done."
        ).keep()
    return imprint


def files(context):
    return "".join(section(context, "Files")).removeprefix("- ").split(", ")


def test_a_task_gets_its_likely_files_and_the_turn_most_like_it(shop, repo):
    told = ask(shop, TASK)
    assert sorted(files(told)[:2]) == ["billing/refund.py", "billing/webhook.py"]
    [turn] = section(told, "Earlier work")
    assert re.sub(r"id \w{8}", "id", turn) == (
        f'- [asked, 8 days ago · id] "Refunds are paid twice when the webhook is retried." It ended: {CAUSE}'
    )
    both = {"billing/refund.py", "billing/webhook.py"}
    assert both & {*files(ask(shop, f"In refund.py: {TASK}", "named"))} == {"billing/webhook.py"}
    (repo / "billing/webhook.py").unlink()
    assert both & {*files(ask(shop, TASK, "after"))} == {"billing/refund.py"}


@pytest.mark.parametrize(
    "prompt",
    [
        "commit and push",
        "Yes, go ahead!",
        "lgtm, open a draft PR",
        "2",
        "/redraw-logo",
        "Write a haiku about autumn.",
        "undo the last commit",
        "提交并推送",
    ],
)
def test_a_chore_or_a_foreign_prompt_gets_nothing(shop, prompt):
    assert ask(shop, prompt) == ""
    assert CAUSE in ask(shop, TASK, "other")


def test_a_prompt_that_only_states_a_rule_gets_no_guess_and_the_task_after_it_does(shop):
    rule = "From now on, always redraw the footer for dark screens."
    assert ask(shop, rule) == ""
    assert section(ask(shop, "The logo needs a larger font."), "Files")
    assert section(ask(shop, f"{rule} Redraw the logo with a larger font.", "both"), "Files")


def test_a_follow_up_gets_nothing_and_new_work_does(shop):
    assert ask(shop, "git pull", "chores") == ask(shop, "Also redraw that logo.", "chores") == ""
    assert ask(shop, "git pull") == ""
    assert files(ask(shop, "Redraw the logo with a larger font."))[0] == "web/logo.css"
    assert ask(shop, "Do the same for the footer too, on dark screens.") == ""
    assert ask(shop, "The logo font is larger than the footer now.") == ""
    assert CAUSE in ask(shop, TASK)


def test_the_work_on_this_branch_counts_for_more(shop, repo):
    Past(shop, 20, "dev/coupons").ask("Start on it.").edit("shop/voucher.py", "shop/limits.py").say(
        "Done."
    ).keep()
    assert "shop/voucher.py" not in files(ask(shop, "Handle the expired case."))
    git(repo, "checkout", "-b", "dev/coupons")
    assert "shop/voucher.py" in files(ask(shop, "Handle the expired voucher case.", "there"))[:1]


def test_how_one_of_many_alike_requests_ended_is_not_told(imprint):
    for days, cause in enumerate(("the cache was cold", "a runner was full", "the token had expired"), 1):
        session = Past(imprint, days).ask("The nightly pipeline is broken, see its output.")
        session.edit(f"ci/{days}.yml").say(f"It broke. The nightly pipeline failed because {cause}.").keep()
        if days == 1:
            assert cause in ask(imprint, "The nightly pipeline is broken, see its output.", "first")
    assert section(ask(imprint, "The nightly pipeline is broken, see its output."), "Earlier work") == []


def test_an_ending_that_explains_nothing_needs_a_request_on_the_same_subject(imprint):
    session = Past(imprint).ask("Sort the imports.").edit("cart.py")
    session.say("Sorted the voucher imports by name.\n\nThe module has duplicate expiry rules.").keep()
    assert section(ask(imprint, "Sort the imports.", "same"), "Earlier work")
    assert section(ask(imprint, "Duplicate expiry rules in the voucher module imports"), "Earlier work") == []


def test_a_touched_file_brings_only_its_own_lasting_finding_once(shop, memory):
    def touch(name, session="new"):
        return shop.hook("PreToolUse", session=session, tool_name="Read", tool_input={"file_path": name})

    memory.relevant("warm catalog")
    assert touch("web/logo.css") == ""
    assert section(touch("billing/refund.py"), "Known about")[0].endswith(CAUSE)
    assert touch("billing/refund.py") == touch("billing/webhook.py") == ""
    for days in (1.5, 1):
        Past(shop, days).ask("Rewrite the refunds.").edit("billing/refund.py").say("Done.").keep()
    assert touch("billing/refund.py", "later") == ""


@pytest.mark.parametrize(
    ("prompts", "is_told"),
    [
        (["Redraw the logo.", "And why were refunds paid twice by the webhook?"], True),
        (
            ["Redraw the logo.", "And why were refunds paid twice by the webhook?", "Now sort the imports."],
            False,
        ),
        (["Implement the following plan:\n\n# Sorted imports"], False),
    ],
)
def test_a_files_finding_must_be_on_the_subject_at_hand(shop, prompts, is_told):
    assert CAUSE not in "".join(ask(shop, prompt) for prompt in prompts)
    read = {"tool_name": "Read", "tool_input": {"file_path": "billing/refund.py"}}
    assert (CAUSE in shop.hook("PreToolUse", session="new", **read)) == is_told


def test_one_clear_match_is_enough_among_many_files_and_beside_a_busy_one(imprint):
    Past(imprint, 30).ask("Generate the pages.").edit(*(f"p/{n}.html" for n in range(40))).say("Done.").keep()
    Past(imprint, 20).ask("Thumbnails come out rotated.").edit("media/resize.py", "app.py").say(
        "Done."
    ).keep()
    for days in range(1, 7):
        Past(imprint, days).ask(f"Tweak banner {days}.").edit(f"ui/{days}.css", "app.py").say("Done.").keep()
    assert "media/resize.py" in files(ask(imprint, "Thumbnails from phones are rotated."))


def test_a_busy_file_is_no_guess_for_a_task_that_has_little_to_do_with_it(imprint):
    pages = [f"pages/{number}.html" for number in range(30)]
    Past(imprint, 9).ask("Generate the pages.").edit(*pages).say("Done.").keep()
    for days, what in enumerate(("totals", "taxes", "vouchers", "refunds", "receipts", "stock"), 1):
        Past(imprint, days).ask(f"Update the {what}.").edit("core.py").say("Done.").keep()
    assert section(ask(imprint, "Update the compiler version in the release workflow."), "Files") == []
    assert section(ask(imprint, "Photograph the stock room for the annual brochure.", "b"), "Files") == []
    assert files(ask(imprint, "Taxes on refunds", "other"))[0] == "core.py"


@pytest.mark.parametrize(
    "said",
    [
        "Committed as 1a2b3c4, because the hook was happy.",
        "All 14 tests pass now because the fixture is fixed.",
        "I'll fix the lock next, because it leaks.",
        "If you want, I can cache it because it is slow.",
        "It is probably slow because the cache is cold.",
        "This failed because of that.",
        "The bug is that sessions are marked as orphaned.",
        "The files are still unstaged because the hook failed.",
        "The upload hung because:",
        "| Cause | It hung because the pool was closed. |",
    ],
)
def test_status_offers_guesses_and_fragments_are_no_finding(said):
    assert finding(said) == ""


def test_a_finding_is_whole_with_the_sentence_that_it_leans_on():
    lean = "The pool closed before the last chunk. That is why uploads hung, because nobody waited."
    assert finding(f"Done! {lean} Want me to commit?") == lean
    named = "It was odd. The parser crashed because `Error::Missing{path}` came before `Error::Empty{path}`."
    assert finding(named) == named.removeprefix("It was odd. ")
    assert finding("We went with SQLite over Postgres for the cache.").startswith("We went")
    assert outcome("Done — added a limit of five tries to the login.\n\n12 tests pass.") == (
        "Added a limit of five tries to the login."
    )


def test_the_last_session_is_of_this_branch_and_checkout_and_recent_or_unfinished(imprint, repo, home):
    Past(imprint, 9).ask("Move the importer to the new format.").edit("load.py").say("Done.").keep()
    Past(imprint, 8.9).ask("Take your time with the walrus.").keep()  # it came to nothing
    assert "importer" in start(imprint, "one")
    Past(imprint, 2, "logo").ask("Redraw the logo.").edit("logo.svg").say("Done.").keep()
    assert "Last session" not in start(imprint, "two")
    Past(imprint, 8).ask("Speed up the exporter.").edit("dump.py").run(
        "pytest", error="KeyError: 'sku'"
    ).keep()
    assert "pytest failed: KeyError" in start(imprint, "three")
    git(repo, "worktree", "add", "-b", "other", home / "other")
    git(repo, "worktree", "add", "--force", home / "twin", "main")
    assert "Last session" not in start(imprint, "four", cwd=home / "other") + start(
        imprint, "five", cwd=home / "twin"
    )


def test_a_session_on_no_branch_is_the_last_one_only_until_other_work_follows(imprint, repo):
    Past(imprint, 1, "").ask("Rebase the importer onto the new format.").edit("load.py").keep()
    assert "importer" in start(imprint, "one")
    Past(imprint, 0.5, "logo").ask("Redraw the logo.").edit("logo.svg").say("Done.").keep()
    assert "Last session" not in start(imprint, "two")


def test_on_a_trunk_beside_many_branches_only_unfinished_work_is_told(imprint):
    for number in range(20):
        branch = "main" if number % 2 else f"dev/{number}"
        Past(imprint, 1 - number / 100, branch).ask(f"Redraw the page {number}.").edit("a.css").say(
            "Done."
        ).keep()
    assert "Last session" not in start(imprint)
    Past(imprint, 0.5).ask("Redraw the sitemap.").edit("a.css").keep()
    assert "Last session" not in start(imprint, "given up")
    Past(imprint, 0.12).ask("Redraw the footer.").edit("a.css").keep()
    assert "footer" in start(imprint, "cut off")
    Past(imprint, 0.1).ask("Redraw the logo.").edit("a.css").say(
        "It is half done.\n\nNext: the dark variant."
    ).keep()
    assert "Next: the dark variant." in start(imprint, "later")


def test_an_edit_in_another_checkout_is_no_overlap(imprint, repo, home):
    git(repo, "worktree", "add", "--force", home / "twin", "main")
    imprint.up()
    imprint.tool("Edit", {"file_path": f"{repo}/cart.py", "old_string": "a", "new_string": "b"})

    def about_to_edit(folder):
        given = {"file_path": f"{folder}/cart.py"}
        return imprint.hook("PreToolUse", session=folder.name, cwd=folder, tool_name="Edit", tool_input=given)

    assert about_to_edit(home / "twin") == ""
    assert "Another live session" in about_to_edit(repo)


@pytest.mark.parametrize("off", ["start", "prompt", "file", "error", "subagent"])
def test_each_trigger_has_its_own_switch(shop, off):
    error = "RuntimeError: DATABASE_URL is not set"
    Past(shop).ask("Check the reports.").run("pytest", error=error).run("DATABASE_URL=x pytest").keep()
    shop.run("config", "set", f"inject_on_{off}", "false")
    shop.client.status()
    told = {
        "start": shop.whole_hook("SessionStart", session="a", source="startup"),
        "prompt": ask(shop, TASK, "b"),
        "file": shop.hook(
            "PreToolUse", session="c", tool_name="Read", tool_input={"file_path": "billing/refund.py"}
        ),
        "error": shop.tool("Bash", {"command": "pytest"}, error=f"Exit code 1\n{error}", session="d"),
        "subagent": shop.hook("SubagentStart", session="e", agent_id="a1"),
    }
    assert [trigger for trigger, context in told.items() if not context] == [off]
    assert not re.search(r"★|\bi\d\b", "".join(told.values()))
