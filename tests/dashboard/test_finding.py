"""Finding an answer in Recall, and a file in the graph."""

from playwright.sync_api import expect


def test_a_subject_that_never_came_up_has_no_good_match(browser, memory):
    memory.add("Chose Clerk over Auth0 because of its price.", kind="decision")
    browser.open("/recall?q=why+not+Auth0")
    browser.shows("#quoted", "Chose Clerk over Auth0")
    browser.open("/recall?q=what+is+the+price+of+the+Kafka+cluster+in+Oslo")
    browser.shows("#quoted", "No good match")
    browser.shows("#source-1", "Chose Clerk")


def test_words_are_a_better_match_than_a_tools_output(browser, imprint):
    imprint.up()
    imprint.hook(
        "Stop", last_assistant_message="A push of over two gigabytes is refused, so we send a batch."
    )
    edit = {"file_path": "push.go", "old_string": "push(all)", "new_string": "push(batch) // batch push"}
    imprint.tool("Edit", edit)
    browser.open("/recall?q=batch+push")
    browser.shows("#source-1", "Edit push.go")
    browser.shows("#quoted", "over two gigabytes")


def test_the_best_match_stands_in_for_a_model_that_fails(browser, model, memory):
    memory.add("Chose Clerk over Auth0 because of its price.", kind="decision")
    model.fault = lambda request: "500"
    page = browser.open("/recall?q=why+not+Auth0")
    expect(page.locator("#quoted").get_by_text("Chose Clerk over Auth0")).to_be_visible()
    browser.shows("#unanswered", "HTTP 500")
    expect(page.locator("#written")).to_be_hidden()


def test_a_file_beyond_the_page_is_found_and_opened_by_keyboard(browser, memory):
    memory.add_many(
        {"text": f"The {name} entry point.", "files": [f"pkg/{name}/Push.go"], "time": "2020-01-01T00:00:00Z"}
        for name in ("git", "hg")
    )
    memory.add_many({"text": f"Note {number}.", "concepts": ["billing"]} for number in range(95))
    page = browser.open("/graph")
    expect(page.locator(".halo-name.named")).to_have_text(["billing"])
    assert page.locator(".file-node").count() == 0
    page.get_by_label("Find a file").fill("push")
    page.keyboard.press("Enter")
    expect(page.locator("#found a")).to_have_text(["pkg/git/Push.go", "pkg/hg/Push.go"])
    for name in ("git/Push.go", "hg/Push.go"):
        expect(page.locator(".label.named", has_text=name)).to_be_visible()
    page.locator("#map").press("n")
    expect(page.locator(".file-node:focus")).to_have_count(1)
    path = page.locator(".file-node:focus title").text_content()
    page.keyboard.press("Enter")
    browser.shows("h1", "Timeline")
    browser.shows("main", f"The {path.split('/')[1]} entry point.")
    browser.open("/graph?q=pull")
    browser.shows("main", "No file has that in its path")
