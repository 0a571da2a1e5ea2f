import json
import os
import re
import subprocess
import sys
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.support.product import make_repo

DEFAULT = {
    "recall": True,
    "get": True,
    "save": False,
    "forget": False,
    "context": True,
    "graph": True,
    "task": False,
}


@asynccontextmanager
async def connected(imprint, transport="stdio", tools="default", **options):
    if transport == "stdio":
        command, *arguments = imprint.command("mcp", "--tools", tools)
        server = StdioServerParameters(command=command, args=arguments, env=dict(os.environ), cwd=imprint.cwd)
        async with Client(server, **options) as client:
            yield client
        return
    url, headers = (
        imprint.up().url,
        {"authorization": f"Bearer {imprint.client.data.generated_secret()}"},
    )
    async with (
        httpx2.AsyncClient(headers=headers, timeout=60) as http,
        Client(
            streamable_http_client(f"{url}/mcp?project=shop&tools={tools}", http_client=http), **options
        ) as client,
    ):
        yield client


async def call(client, tool, failing=False, **arguments):
    result = await client.call_tool(f"memory_{tool}", arguments)
    assert result.is_error is failing, result.content
    return result.content[0].text


def first_id(text):
    return re.search(r"\b[0-9a-f]{16}\b", text)[0]


def exchange(imprint, *messages, cwd=None):
    lines = (m if isinstance(m, str) else json.dumps({"jsonrpc": "2.0", **m}) for m in messages)
    return list(map(json.loads, imprint.run("mcp", stdin="\n".join(lines), cwd=cwd).stdout.splitlines()))


@pytest.mark.parametrize("mode", [pytest.param("auto", marks=pytest.mark.cold), "legacy"])
@pytest.mark.parametrize("transport", ["stdio", "http"])
async def test_the_official_client_uses_every_default_tool(imprint, transport, mode):
    async with connected(imprint, transport, mode=mode) as client:
        tools = (await client.list_tools()).tools
        assert {tool.name[7:]: tool.annotations.read_only_hint for tool in tools} == DEFAULT
        old = first_id(await call(client, "save", content="We use Auth0.", title="Auth"))
        cause = first_id(await call(client, "save", content="Auth0 doubled its price.", type="fact"))
        new = await call(client, "save", content="We use Clerk.", key="auth", supersedes=old, related=[cause])
        found = await call(client, "recall", query="which auth do we use")
        assert first_id(found) == first_id(new)
        assert old not in found
        assert f"supersedes {old}" in await call(client, "get", id="auth")
        assert "doubled its price" in await call(client, "graph", id=first_id(new))
        assert "We use Clerk." in await call(client, "context")
        await call(client, "forget", id=cause)
        task = first_id(await call(client, "task", title="Move the users"))
        await call(client, "task", id=task, status="in_progress", note="Half are moved.")
        assert "Half are moved." in await call(client, "task")
        assert "query" in await call(client, "recall", failing=True)
        assert "no entry" in await call(client, "save", failing=True, content="Lost.", related=["nothing"])
        assert "--tools all" in await call(client, "status", failing=True)
    assert [(entry["text"], entry["project"]) for entry in imprint.entries()] == [("We use Clerk.", "shop")]


async def test_results_follow_the_detail_levels_and_a_long_entry_is_paged(imprint):
    imprint.run("save", "The walrus sleeps. " + "And then it wakes. " * 2000 + "The end.")
    async with connected(imprint) as client:
        levels = ("summary", "standard", "full")
        found = [await call(client, "recall", query="walrus", detail=level, max_tokens=0) for level in levels]
        assert len(found[0]) < len(found[1]) < 1000 < len(found[2])
        assert "Showing 1 of 1" in found[0]
        assert "offset=30000" in await call(client, "get", id=first_id(found[0]))
        assert "The end." in await call(client, "get", id=first_id(found[0]), offset=30_000)


async def test_all_tools_reach_the_other_operations(imprint):
    async with connected(imprint, tools="all") as client:
        saved = first_id(await call(client, "save", content="Prices are cents.", topic="money"))
        await call(client, "add_fact", subject="shop", predicate="uses", object="kafka")
        assert "shop uses kafka" in await call(client, "graph", entity="kafka")
        assert (
            json.loads(await call(client, "check_duplicate", text="prices are cents."))["duplicate"] is True
        )
        assert json.loads(await call(client, "profile"))["memories"] == 1
        assert json.loads(await call(client, "status"))["running"] is True
        assert json.loads(await call(client, "patterns")) == {"patterns": []}
        assert json.loads(await call(client, "backup"))["bytes"] > 0
        assert await call(client, "review_list") == "Nothing found."
        assert saved in await call(client, "list", topic="money")
        assert (
            json.loads(await call(client, "compact", ids=[saved], title="Money", text="Cents."))["archived"]
            == 1
        )
        assert "memory_ingest" not in {tool.name for tool in (await client.list_tools()).tools}


def test_the_default_tools_and_the_instructions_fit_their_budget(imprint):
    opening = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "t", "version": "1"},
    }
    started, listed = exchange(
        imprint, {"id": 1, "method": "initialize", "params": opening}, {"id": 2, "method": "tools/list"}
    )
    spent = json.dumps(listed["result"]) + json.dumps(started["result"]["instructions"])
    assert len(spent) / 4 <= 1100


def test_the_project_follows_the_caller(imprint, home, monkeypatch):
    blog, wiki = make_repo(home / "blog é"), make_repo(home / "wiki")

    def saved_in(**meta):
        params = {"name": "memory_save", "arguments": {"content": "Here."}, "_meta": meta}
        [answer] = exchange(imprint, {"id": 1, "method": "tools/call", "params": params}, cwd=home)
        return re.search(r" in (.*?)(?::| \()", answer["result"]["content"][0]["text"])[1]

    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(blog))
    assert saved_in() == "blog é"
    assert saved_in(**{"x-codex-turn-metadata": {"workspaces": {str(wiki): {}}}}) == "wiki"
    imprint.hook("SessionStart", agent="codex", session="known")
    assert saved_in(**{"x-codex-turn-metadata": {"session_id": "known"}}) == "shop"


def test_the_relay_answers_bad_lines_and_outlives_the_service(imprint):
    answers = exchange(
        imprint, "{", "[]", "", {"method": "notifications/initialized"}, {"id": 7, "method": "nothing"}
    )
    assert [(answer["id"], answer["error"]["code"]) for answer in answers] == [
        (None, -32700),
        (None, -32600),
        (7, -32601),
    ]
    with subprocess.Popen(
        imprint.command("mcp"), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as relay:
        for number in (1, 2):
            print(
                json.dumps({"jsonrpc": "2.0", "id": number, "method": "ping"}), file=relay.stdin, flush=True
            )
            assert json.loads(relay.stdout.readline()) == {"jsonrpc": "2.0", "id": number, "result": {}}
            imprint.kill()


def test_the_relay_imports_neither_the_sdk_nor_other_commands(imprint):
    imprint.up()
    command = [sys.executable, "-X", "importtime", "-m", "imprint", "mcp"]
    ping = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"})
    done = subprocess.run(command, input=ping, capture_output=True, text=True)
    assert "result" in json.loads(done.stdout)
    imported = set(re.findall(r"\| +([\w.]+)$", done.stderr, re.M))
    assert "imprint.client.relay" in imported
    assert imported.isdisjoint({"mcp", "imprint.cli.output", "httpx", "trio"})
