"""The totals say what happened, and the diagram can be read."""

from itertools import combinations

from playwright.sync_api import expect

from tests.support.refining_model import work

WORDS = "the totals are rounded too early in the checkout."


def test_a_session_that_has_ended_shows_its_share(browser, imprint, model):
    work(imprint, "s1", WORDS)
    imprint.call("drain")
    imprint.call("configure", values={"max_tokens_session": 4 * model.reported})
    browser.open("/economy")
    browser.shows(".ceiling:has(a)", f"{model.reported:,} of {4 * model.reported:,}, 25%")
    browser.shows(".stats", "Net saving")
    browser.lacks("main", "aldo")


def test_time_outs_are_explained_and_so_is_each_ceiling(browser, imprint, model, memory):
    memory.add("We chose Clerk over Auth0.")
    imprint.call("answer", question="why Clerk")
    reported = model.reported
    imprint.run("config", "set", "llm_timeout_s", 1)
    model.fail_next("hang")
    imprint.call("answer", question="why Clerk")
    estimate = imprint.call("economy")["unconfirmed_tokens"]
    imprint.call("configure", values={"max_tokens_day": reported + estimate + 100})
    page = browser.open("/economy")
    browser.shows(".stats", f"perhaps {estimate:,} more")
    browser.shows("#ceilings", f"{reported:,} reported, and an estimate of {estimate:,}")
    browser.shows("#ceilings", "the 100 that are left are too few")
    browser.shows("main", "day's ceiling is reached, so the model's work waits until 00:00")

    imprint.call("configure", values={"max_tokens_day": 0, "max_tokens_session": 10})
    work(imprint, "s1", WORDS)
    imprint.call("drain")
    page.reload()
    browser.shows("main", "The ceiling for a session is reached by")
    browser.lacks("main", "day's ceiling")


def test_every_stage_has_its_own_place_and_words_that_fit(browser, imprint):
    page = browser.open("/flow")
    stages = imprint.client.status().stages
    expect(page.locator(".wire")).to_have_count(sum(len(stage.feeds) for stage in stages))
    boxes = [page.locator(f"#stage-{stage.name}").bounding_box() for stage in stages]
    assert {round(box["width"]) for box in boxes} == {round(boxes[0]["width"])}  # no text sticks out
    assert boxes[0]["width"] > 110
    for a, b in combinations(boxes, 2):
        assert abs(a["x"] - b["x"]) > a["width"] or abs(a["y"] - b["y"]) > a["height"]
