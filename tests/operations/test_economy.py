import re

import httpx
import pytest

from imprint.core import times
from tests.support.product import make_repo
from tests.support.refining_model import work


def touch(imprint, file, session="s1"):
    """Both hooks of one read. Returns what was injected."""
    call = {"file_path": str(imprint.cwd / file)}
    told = imprint.hook("PreToolUse", tool_name="Read", tool_input=call, session=session)
    return told + imprint.tool("Read", call, {"file": {"content": "x"}}, session=session)


def notes(memory, count):
    texts = [
        f"Page {number} must keep its walrus, which marketing asked for in the spring."
        for number in range(count)
    ]
    memory.add_many({"text": text, "files": [f"{number}.md"]} for number, text in enumerate(texts))


def test_where_use_cannot_be_known_the_cost_is_shown_and_no_saving_is_claimed(imprint, memory):
    notes(memory, 20)
    for _ in range(3):  # the file that brought a line on proves nothing
        touch(imprint, "3.md")
    told = imprint.json("economy")
    assert (told["used_entries"], told["estimated_saved_tokens"], told["measured_lines"]) == (0, 0, 0)
    assert told["saldo_tokens"] == -told["injected_tokens"] < 0
    assert "none is claimed" in imprint.run("economy").stdout


@pytest.mark.parametrize(("opened", "used"), [("those told", 3), ("all", 0), ("others", 0)])
def test_a_line_counts_as_used_only_beyond_chance(imprint, memory, opened, used):
    notes(memory, 40)
    told = re.findall(r"Page (\d+)", imprint.hook("SessionStart", source="startup"))
    others = [number for number in map(str, range(40)) if number not in told]
    imprint.run("config", "set", "inject_on_file", "false")
    imprint.client.status()
    for number in {"those told": told[:4], "all": told + others, "others": others[:4]}[opened]:
        imprint.tool("Read", {"file_path": f"{number}.md"}, {})
    found = imprint.json("economy")
    assert (found["used_entries"], found["estimated_saved_tokens"] > 0) == (used, bool(used))
    imprint.run("rebuild")
    assert imprint.json("economy") == found
    assert (f"4 of {len(told)} lines met later, 3 beyond chance" in imprint.run("economy").stdout) == bool(
        used
    )


def test_spend_is_given_by_project_and_day_in_money_or_as_breathing_room(imprint, model, home, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_MODEL", "cheap-1.5")
    imprint.run("config", "set", "prices.cheap-1.5", "10,100")
    work(imprint, "s1", "totals lose a cent, because int() truncates.")
    work(imprint, "s2", "posts are sorted twice, which is slow.", cwd=make_repo(home / "blog"))
    imprint.call("drain")
    shop, everything = imprint.json("economy"), imprint.json("economy", cwd=home)
    assert 0 < shop["spent_tokens"] < everything["spent_tokens"] == model.reported
    assert everything["by_project"]["shop"]["calls"] == shop["calls"]
    assert everything["by_day"][f"{times.now():%Y-%m-%d}"]["calls"] == len(model.requests)
    assert shop["cost_usd"] == (10 * shop["input_tokens"] + 100 * shop["output_tokens"]) / 1e6
    assert (shop["estimated_saldo_usd"], shop["breathing_room"]) == (-shop["cost_usd"], None)

    with httpx.Client(transport=httpx.HTTPTransport(uds=imprint.up().socket)) as http:
        route = http.get("http://imprint/imprint/economy?project=shop&sinceDays=7").json()
    assert (route["haikuTokens"], route["haikuCostUSD"]) == (shop["spent_tokens"], shop["cost_usd"])
    assert (len(route["daily"]), route["daily"][-1]["saldo"]) == (14, shop["saldo_tokens"])
    assert route["budget"]["daySpent"] == model.reported

    imprint.run("config", "set", "plan", "max")
    imprint.run("project", "merge", "blog", "shop")
    merged = imprint.json("economy")
    assert merged["spent_tokens"] == model.reported
    assert merged["breathing_room"] == round(merged["saldo_tokens"] / 200_000, 4)
