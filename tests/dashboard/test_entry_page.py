"""Finding an entry, reading it in its conversation and its past, and correcting it."""

from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from tests.support.refining_model import work

REPLY = """The root cause is **the cache** in `CartStore`, because it never expires.

```python
ttl = None
```

![a chart](https://example.invalid/chart.png) [run it](javascript:alert(1))
"""


def test_a_reply_reads_in_its_conversation_and_is_corrected(browser, imprint, memory):
    question = "Why is the cart stale? " + "It was fine until the last deploy went out. " * 3 + "Any idea?"
    imprint.hook("UserPromptSubmit", prompt=question)
    imprint.hook("Stop", last_assistant_message=REPLY)
    imprint.hook("UserPromptSubmit", prompt="Then give it an hour to live.")
    [reply] = imprint.call("list", layer="base", kinds=["reply"])["results"]
    page = browser.open(f"/memories?id={reply['id']}")
    browser.shows("#before", question)
    browser.shows("#after", "an hour to live")
    assert page.locator("#entry :is(strong, pre)").all_inner_texts() == ["the cache", "ttl = None\n"]
    assert page.locator("main img, a[href^=javascript]").count() == 0
    assert f"session=s1&at={reply['id']}" in page.get_by_text("Read it in its session").get_attribute("href")

    page.locator("#entry").get_by_role("link", name="CartStore").click()
    expect(page.locator(f"#entry-{reply['id']}")).to_be_visible()
    page.get_by_role("link", name="Correct").click()
    page.get_by_label("What is true").fill("The cart is stale because the clock is wrong.")
    browser.press("Save")
    browser.press("Save", "#confirm")
    browser.shows("#entry h2", "the clock is wrong")
    told = imprint.call("context", project="shop")["context"]
    assert "the clock is wrong" in told
    assert "never expires" not in told


def test_forgetting_names_what_goes_with_it(browser, imprint, model):
    work(imprint, "s1", "the totals are rounded too early in the checkout.")
    imprint.call("consolidate")
    made = next(entry for entry in imprint.call("list", layer="")["results"] if entry["source"] == "model")
    browser.open(f"/memories?id={made['sources'][0]}")
    browser.press("Forget")
    browser.shows("#toasts", "So is what rests on it")
    browser.shows("#toasts", made["title"])
    browser.press("Undo")
    browser.shows("#toasts", "Undone")
    assert not imprint.call("show", id=made["id"])["archived"]


def test_versions_show_what_changed_and_time_travel_opens_the_past(browser, memory):
    opening = "The queue holds the orders. " * 200
    entry = memory.add(f"{opening}It is RabbitMQ.", title="Our queue", time=datetime.now(UTC) - timedelta(9))
    memory.update(entry.id, f"{opening}It is Kafka.", title="The queue")
    page = browser.open(f"/memories?id={entry.id}")
    assert page.locator("#versions del").all_inner_texts() == ["Our", "RabbitMQ"]
    assert page.locator("#versions ins").all_inner_texts() == ["The", "Kafka"]
    browser.open("/memories?days=3").get_by_role("link", name="Our queue").click()
    browser.shows("#past", "how it stood")
    browser.shows("#entry", "It is RabbitMQ.")
    assert page.locator("main [data-op]").count() == 0


def test_filters_take_part_of_a_path_a_fact_and_a_concept_with_a_search(browser, memory):
    memory.add("It retries twice.", kind="fact", files=["internal/remote/push.go"], concepts=["git"])
    memory.add("It retries never.", kind="bug", files=["cart.py"])
    page = browser.open("/timeline")
    page.get_by_label("Any kind").select_option("fact")
    expect(page.locator("#list .title")).to_have_text(["It retries twice."])
    paths = [f"/timeline?file={part}" for part in ("push", "Push.go", "internal/", "internal/remote/push.go")]
    for path in (*paths, "/memories?tags=git&q=retries"):
        assert browser.open(path).locator("#list .title").all_inner_texts() == ["It retries twice."], path
    browser.open("/timeline?file=pull")
    browser.shows("#list", "Nothing matches")


def test_a_proposal_is_confirmed_beside_its_evidence(browser, imprint):
    for number, task in enumerate(["Fix the footer", "Port the blog", "Add a logo"]):
        imprint.hook("UserPromptSubmit", session=f"s{number}", prompt=f"{task}, then open a draft PR")
    [proposal] = imprint.json("rule", "list", "--proposed")["results"]
    page = browser.open(f"/memories?id={proposal['id']}")
    browser.shows("main", "Port the blog")
    assert page.locator("#entry").inner_text().count("draft PR") == 1
    browser.press("Confirm")
    expect(page.locator("#confirm-yes")).to_have_class("primary")
    browser.press("Confirm", "#confirm")
    browser.shows("#toasts", "It is a rule now.")
    assert [rule["text"] for rule in imprint.json("rule", "list")["results"]] == [proposal["text"]]
