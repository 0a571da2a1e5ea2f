import httpx

from imprint import times
from tests.support.product import make_repo
from tests.support.refining_model import work


def touch(imprint, file, session="s1"):
    """Both hooks of one read. Returns what was injected."""
    call = {"file_path": str(imprint.cwd / file)}
    told = imprint.hook("PreToolUse", tool_name="Read", tool_input=call, session=session)
    return told + imprint.tool("Read", call, {"file": {"content": "x"}}, session=session)


def test_only_later_work_earns_credit_and_junk_lowers_the_saldo(imprint):
    imprint.run("save", "Totals are rounded half up, never truncated.", "--file", "cart.py")
    assert "half up" in touch(imprint, "cart.py")
    told = imprint.json("economy")
    assert (told["estimated_saved_tokens"], told["spent_tokens"], told["paused"]) == (0, 0, False)
    assert told["saldo_tokens"] == -told["injected_tokens"] < 0

    touch(imprint, "cart.py")
    touch(imprint, "cart.py")
    used = imprint.json("economy")
    assert (used["used_entries"], used["estimated_saved_tokens"]) == (1, 11)
    assert told["saldo_tokens"] < used["saldo_tokens"] < 0  # a bare note never earns more than it costs

    imprint.run("save", "The cart was once called basket.", "--file", "cart.py")
    imprint.run("save", "The logo is blue.", "--file", "logo.py")
    assert touch(imprint, "cart.py")
    assert touch(imprint, "logo.py")
    touch(imprint, "cart.py")
    junk = imprint.json("economy")
    assert junk["saldo_tokens"] == used["saldo_tokens"] - (junk["injected_tokens"] - used["injected_tokens"])
    imprint.run("rebuild")
    assert imprint.json("economy") == junk
    assert "an estimate: 1 of 3 injected entries used" in imprint.run("economy").stdout


def test_a_long_finding_that_is_injected_short_and_used_gains(imprint):
    work(imprint, "s1", "the root cause is that int() truncates. " + "Each total was checked by hand. " * 150)
    assert "truncates" in touch(imprint, "cart.py", "s2")
    touch(imprint, "cart.py", "s2")
    assert imprint.json("economy")["saldo_tokens"] > 500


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
