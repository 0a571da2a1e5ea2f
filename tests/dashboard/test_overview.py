"""The first page: a project's brief, rules and what was told, or the projects."""

from playwright.sync_api import expect

from tests.support.product import make_repo


def correct(browser, row, words):
    row = browser.page.locator(row)
    row.get_by_text("Correct", exact=True).click()
    row.get_by_label("The right words").fill(words)
    row.get_by_role("button", name="Save").click()


def test_the_brief_and_the_rules_are_corrected_in_place(browser, imprint, memory):
    memory.add("Prices are `floats`.", kind="decision")
    page = browser.open()
    page.locator("#projects").get_by_role("link", name="shop").click()
    expect(page.locator("#brief code")).to_have_text("floats")
    correct(browser, "#brief .correctable", "Prices are integer cents.")
    browser.shows("#brief .text", "integer cents")

    page.get_by_label("A new rule").fill("Always use npm here.")
    browser.press("Add rule")
    correct(browser, "#rules .correctable", "Always use pnpm here.")
    browser.shows("#rules .text", "use pnpm")
    told = imprint.hook("SessionStart")
    assert ("integer cents" in told, "use pnpm" in told, "floats" in told) == (True, True, False)
    page.get_by_role("button", name="Undo").last.click()
    browser.shows("#rules .text", "use npm")


def test_a_proposal_is_confirmed_after_a_question(browser, imprint):
    for session in ("s1", "s2", "s3"):
        imprint.hook("UserPromptSubmit", prompt="Run the linter before you commit.", session=session)
        imprint.hook("SessionEnd", session=session)
    assert imprint.call("rules", project="shop", proposed=True)["total"] == 1
    browser.open("/?project=shop")
    browser.press("Confirm", "#proposals")
    browser.press("Confirm", "#confirm")
    browser.shows("#rules", "Run the linter")
    assert "Run the linter" in imprint.hook("SessionStart", session="s4")


def test_what_a_session_was_told_keeps_its_words_and_can_be_forgotten(browser, imprint, memory):
    entry = memory.add("Deploys go out on Fridays.", kind="decision")
    imprint.hook("SessionStart")
    imprint.call("update", id=entry.id, text="Deploys go out on Mondays.")
    page = browser.open("/?project=shop")
    browser.shows("#told summary.line", "When the session started")
    browser.shows("#told .text", "on Fridays")
    browser.shows("#brief .text", "on Mondays")
    browser.press("Forget", "#told")
    expect(page.locator("#told .gone")).to_have_count(1)
    assert "Deploys" not in imprint.hook("SessionStart", session="s2")


def test_the_identity_is_told_in_an_empty_project(browser, imprint):
    page = browser.open("/profile")
    page.get_by_label("Identity").fill("I keep walruses.")
    browser.press("Save")
    browser.shows("#toasts", "Identity saved")
    assert "I keep walruses." in imprint.hook("SessionStart")


def test_a_new_repository_opts_in(browser, imprint, home):
    imprint.run("config", "set", "opt_in", "true")
    page = browser.page
    for arguments in ((), ("--project", ".")):
        assert page.goto(imprint.json("dashboard", *arguments)["url"]).status == 200
        browser.shows("#not-captured", "shop has not opted in")
    browser.press("Opt in")
    expect(page.locator("#not-captured")).to_have_count(0)
    imprint.hook("UserPromptSubmit", prompt="The walrus is kept.")
    assert imprint.found("walrus")

    page.goto(imprint.json("dashboard", cwd=home)["url"])
    page.get_by_label("A repository's folder").fill(str(make_repo(home / "blog")))
    browser.press("Opt in", "main")
    browser.press("Opt in", "#confirm")
    expect(page.locator("#projects li:has-text('opted in') b")).to_have_text(["shop", "blog"])


def test_an_export_is_named_after_its_project(browser, memory):
    memory.add("A walrus.", project='Café "zoo"')
    memory.add("A narwhal.")
    for project, name in {"shop": "shop", 'Café "zoo"': "Café-zoo", "": "all-projects"}.items():
        page = browser.open(f"/settings?project={project}")
        with page.expect_download() as download:
            page.get_by_role("link", name="NDJSON").click()
        assert download.value.suggested_filename.startswith(f"imprint-{name}-20")
