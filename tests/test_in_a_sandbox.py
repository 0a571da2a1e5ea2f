"""An agent's sandbox keeps its commands from the socket, and leaves it the MCP tools."""

import re
import shlex

from tests.serve.test_mcp import call, connected

COMMANDS = ("search cents", "status", "doctor", "flow up", "flow down")


def test_in_codexs_sandbox_commands_name_the_cause_and_what_is_recommended_works(agents, imprint, repo):
    imprint.run("setup", "--yes", "--agent", "codex")
    config = agents.codex_config.read_text().replace("danger-full-access", "workspace-write")
    # A real home lies outside /tmp, which the sandbox leaves open.
    agents.codex_config.write_text(f"{config}\n[sandbox_workspace_write]\nexclude_slash_tmp = true\n")
    imprint.run("save", "Prices are cents.")
    imprint.call("save", items=[{"text": "The blog counts whole days.", "project": "blog"}])
    imprint.post("/mcp", {})  # a client does not wait for the SDK's import
    pid = imprint.up().pid
    script = "".join(
        f"{shlex.join(imprint.command(*words.split()))} > '{words}.txt' 2>&1 & " for words in COMMANDS
    )
    requests = agents.ask(
        "codex",
        "Look it up.",
        ("exec_command", {"cmd": f"{script}wait", "yield_time_ms": 30_000}),
        ("mcp__imprint__memory_recall", {"query": "days", "project": "blog"}),
        "Found.",
    )
    told = re.search("<imprint-memory>.*?</imprint-memory>", requests[0])[0]
    assert "memory_recall" in told
    assert "`imprint " not in told
    assert "The blog counts whole days." in requests[2]
    for words in COMMANDS:
        said = " ".join((repo / f"{words}.txt").read_text().split())
        assert said.startswith("imprint: this process may not connect"), said
        assert "use the MCP tools" in said
    assert imprint.client.status().pid == pid


async def test_an_agent_is_pointed_to_tools_and_to_a_command_only_for_its_user(imprint):
    for number in range(40):
        imprint.call("add_rule", text=f"Always polish widget{number} with cloth{number}.", project="shop")
    imprint.run("task", "add", "Move the site")
    told = imprint.hook("SessionStart", session="next")
    assert re.search("more rules?: memory_recall, kind rule", told)
    assert "memory_task" in told
    assert "`imprint " not in told
    gone = imprint.call("save", items=[{"text": "Prices are cents.", "project": "shop"}])["entries"][0]["id"]
    async with connected(imprint) as client:
        assert " of 40," in await call(client, "recall", query="", kind="rule")
        await call(client, "forget", id=gone)
        for advice, tool, arguments in [
            ("memory_recall lists", "get", {"id": "ffffffff"}),
            ("memory_task lists", "task", {"id": "ffffffff", "title": "Other"}),
            ("memory_forget with undo", "save", {"content": "Prices are pence.", "supersedes": gone}),
            ("the user runs that", "context", {"told": "ffffffff"}),
        ]:
            assert advice in await call(client, tool, failing=True, **arguments)
