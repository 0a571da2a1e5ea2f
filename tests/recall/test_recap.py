"""The line that tells a new session what the last one on its branch did."""

import re

import pytest

from tests.recall.support import Past, ask, section, start
from tests.support.product import git

CAUSE = "The totals were off because the voucher was applied twice."


def recap(imprint, session="new"):
    return re.sub(r" · id \w{8}", "", section(start(imprint, session), "Last session")[0])


def test_a_branch_is_told_with_its_committed_files_and_those_of_its_earlier_sessions(imprint, repo):
    git(repo, "checkout", "-b", "vouchers")
    Past(imprint, 9, "vouchers").ask("Sketch the vouchers.").edit("sketch.md").say("Done.").keep()
    Past(imprint, 2, "vouchers").ask("Add vouchers.").edit("voucher.py", "cart.py").say("Done.").keep()
    Past(imprint, 1.5, "logo").ask("Redraw the logo.").edit("logo.svg").say("Done.").keep()
    last = Past(imprint, 1, "vouchers").ask("Let vouchers expire.").edit("expiry.py", "voucher.py")
    last.edit("expiry.py").run(
        'git commit -am "Expire vouchers"', "[vouchers 1a2b3c4] Expire vouchers"
    ).keep()
    assert recap(imprint) == (
        '- [asked] "Let vouchers expire." Committed: Expire vouchers. Changed: expiry.py, voucher.py '
        "(earlier on this branch: cart.py)"
    )


def test_an_open_session_that_only_talked_hides_no_work(imprint):
    Past(imprint).ask("Add vouchers.").edit("voucher.py").say("Done.").keep()
    imprint.hook("UserPromptSubmit", session="talk", prompt="Review the walrus.", prompt_id="1")
    assert "walrus" in recap(imprint, "while it works")
    imprint.hook("Stop", session="talk", last_assistant_message="Shall I go on?", prompt_id="1")
    assert recap(imprint) == '- [asked] "Add vouchers." Changed: voucher.py'


def test_on_a_trunk_earlier_sessions_are_other_work(imprint):
    Past(imprint, 2).ask("Add vouchers.").edit("voucher.py").say("Done.").keep()
    Past(imprint, 1).ask("Redraw the logo.").edit("logo.svg").say("Done.").keep()
    assert recap(imprint) == '- [asked] "Redraw the logo." Changed: logo.svg'


def test_a_session_that_served_several_branches_names_no_other_ones_files(imprint, repo):
    git(repo, "checkout", "-b", "vouchers")
    session = Past(imprint, 1, "logo").ask("Work through the review.").edit("logo.svg")
    for session.branch, path in (("main", "begun.py"), ("vouchers", "voucher.py")):
        session.edit(path)
    session.say("Done.").keep()
    assert recap(imprint).endswith("Changed: voucher.py, begun.py")


@pytest.mark.parametrize("consent", [[], ["yes, do it"]])
def test_the_request_is_the_one_that_led_to_the_work(imprint, consent):
    session = Past(imprint).ask("What does the logo script do?").say("It renders the logo.")
    session.ask("Let vouchers expire after a month.")
    for prompt in consent:
        session.say("Shall I add a limit?").ask(prompt)
    session.edit("cart.py").say("Vouchers expire after a month.").keep()
    assert recap(imprint) == (
        '- [asked] "Let vouchers expire after a month." It ended: Vouchers expire after a month. '
        "Changed: cart.py"
    )


@pytest.mark.parametrize(
    ("ending", "told"), [("Renamed the helper to `settle`.", ""), (CAUSE, f" It also found: {CAUSE}")]
)
def test_a_request_is_not_paired_with_how_another_one_ended(imprint, ending, told):
    session = Past(imprint).ask("Let vouchers expire after a month.").edit("cart.py").say("Done.")
    session.ask("Go through the checkout module.").edit("cart.py", "cart.py").say(ending).keep()
    assert recap(imprint) == f'- [asked] "Let vouchers expire after a month."{told} Changed: cart.py'


def test_long_paths_leave_room_for_what_is_unfinished(imprint):
    folder = "services/billing/src/main/java/com/example/shop/billing/voucher"
    session = Past(imprint).ask("Let vouchers expire.").edit(*(f"{folder}/Expiry{n}.java" for n in range(12)))
    session.run("pytest", error="KeyError: 'sku'").say(
        "It is half done.\n\nNext: refuse the expired ones."
    ).keep()
    told = section(start(imprint), "Last session")
    assert [line[3:].partition(" · ")[0] for line in told] == ["asked", "left failing", "next step"]
    assert told[0].endswith("Expiry9.java and 9 more") and len("".join(told)) < 500


def test_an_erased_edit_leaves_no_name_in_what_was_told(imprint, repo):
    git(repo, "checkout", "-b", "vouchers")
    Past(imprint, 2, "vouchers").ask("Add the list.").edit("zebraclient.py").say("Done.").keep()
    Past(imprint, 1, "vouchers").ask("Let vouchers expire.").edit("expiry.py").say("Done.").keep()
    assert "zebraclient.py" in section(ask(imprint, "The list is empty.", "guessed"), "Files")[0]
    assert "zebraclient.py" in recap(imprint)
    naming = [entry["id"] for entry in imprint.entries() if "zebraclient.py" in entry["files"]]
    imprint.run("erase", *naming, "--yes")
    assert b"zebraclient" not in imprint.stored_bytes()


def test_the_meter_counts_the_line_once(imprint):
    Past(imprint, 5).ask("Generate pages.").edit(*(f"p/{n}.html" for n in range(30))).say("Done.").keep()
    session = (
        Past(imprint).ask("Let vouchers expire.").edit("voucher.py").say("Vouchers expire after a month.")
    )
    session.ask("yes").edit("cart.py").say("Done.").keep()
    assert recap(imprint).endswith("Changed: cart.py, voucher.py")
    for name in ("voucher.py", "cart.py"):
        imprint.tool("Read", {"file_path": str(imprint.cwd / name)}, session="new")
    assert "1 of 1 line" in imprint.run("economy").stdout


def test_a_session_that_carried_out_a_plan_is_known_by_the_plans_title(imprint):
    session = Past(imprint).ask(
        "Implement the following plan:\n\n# Expiring vouchers\n\n## Context\n\nNone do."
    )
    session.edit("voucher.py").say("Done.").ask("too slow with the long list").say("Done.").keep()
    assert recap(imprint) == '- [asked] "Implement the following plan: Expiring vouchers" Changed: voucher.py'


def test_a_guess_does_not_repeat_the_start(imprint):
    Past(imprint, 3).ask("Redraw the logo for dark screens.").edit("logo.css").say("Done.").keep()
    Past(imprint, 1).ask("Let the vouchers expire.").edit("voucher.py").say("Done.").keep()
    task = "Expired vouchers are still accepted."
    assert "voucher.py" in recap(imprint, "same") and "voucher.py" in recap(imprint, "other")
    assert "voucher.py" in section(ask(imprint, task, "not started"), "Files")[0]
    assert section(ask(imprint, task, "same"), "Files") == []
    assert section(ask(imprint, "The logo is too pale on dark screens.", "other"), "Files") == ["- logo.css"]
