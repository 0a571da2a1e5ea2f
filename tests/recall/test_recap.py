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


@pytest.mark.parametrize(
    ("later", "ending", "told"),
    [
        ("yes, do it", "Vouchers now expire after a month.", " It ended: Vouchers now expire after a month."),
        ("Rename the checkout helper in the cart module.", "Renamed the helper to `settle`.", ""),
        ("The totals of the monthly report are wrong.", CAUSE, f" Later it found: {CAUSE}"),
    ],
)
def test_the_first_request_is_not_paired_with_how_another_one_ended(imprint, later, ending, told):
    session = Past(imprint).ask("Should vouchers expire?").say("Shall I add a limit?")
    session.ask(later).edit("cart.py").say(ending).keep()
    assert recap(imprint) == f'- [asked] "Should vouchers expire?"{told} Changed: cart.py'


def test_a_session_that_carried_out_a_plan_is_known_by_the_plans_title(imprint):
    session = Past(imprint).ask(
        "Implement the following plan:\n\n# Expiring vouchers\n\n## Context\n\nNone do."
    )
    session.edit("voucher.py").say("Done.").ask("too slow with the long list").say("Done.").keep()
    assert recap(imprint) == '- [asked] "Implement the following plan: Expiring vouchers" Changed: voucher.py'


def test_a_guess_adds_nothing_to_a_start_that_named_the_likeliest_file(imprint):
    Past(imprint, 3).ask("Redraw the logo for dark screens.").edit("logo.css").say("Done.").keep()
    Past(imprint, 1).ask("Let the vouchers expire.").edit("voucher.py").say("Done.").keep()
    task = "Expired vouchers are still accepted."
    assert "voucher.py" in recap(imprint, "same") and "voucher.py" in recap(imprint, "other")
    assert "voucher.py" in section(ask(imprint, task, "not started"), "Files")[0]
    assert section(ask(imprint, task, "same"), "Files") == []
    assert section(ask(imprint, "The logo is too pale on dark screens.", "other"), "Files") == ["- logo.css"]
