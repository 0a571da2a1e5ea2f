import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from imprint import __version__
from imprint.core.agents import AGENTS
from imprint.install.agents import PASSED_ON, handlers
from tests.conftest import ROOT
from tests.support.product import eventually
from tests.test_real_agents import WHY

PLUGIN = ROOT / "plugin"


@pytest.fixture
def marketplace(home):
    """The repository without its virtual environment and models, which an agent would copy."""
    folder = home / "marketplace"
    for name in (".claude-plugin", ".agents", "plugin"):
        shutil.copytree(ROOT / name, folder / name)
    return folder


@pytest.fixture
def install(agents, marketplace, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    agents.allow_plugins()

    def run(program):
        agents.run(program, "plugin", "marketplace", "add", marketplace)
        agents.run(program, "plugin", "install" if program == "claude" else "add", "imprint@imprint-tools")

    return run


def recall_steps(program):
    if program == "codex":
        return [("mcp__imprint__memory_recall", {"query": "truncates"}), "Found it."]
    tool = "mcp__plugin_imprint_imprint__memory_recall"
    return [("ToolSearch", {"query": f"select:{tool}"}), (tool, {"query": "truncates"}), "Found it."]


def test_claude_validates_the_marketplace_and_the_plugin(agents):
    for folder in (ROOT, PLUGIN):
        assert "passed" in agents.run("claude", "plugin", "validate", "--strict", folder)


@pytest.mark.parametrize("program", ["claude", "codex"])
def test_the_plugin_alone_finds_the_package_and_captures_injects_and_serves_mcp(
    install, agents, imprint, program
):
    install(program)
    requests = agents.ask(program, "Why were the totals too low?", WHY)
    assert "imprint:memory" in requests[0]  # the skill
    imprint.call("save", items=[{"text": "The blog truncates its titles.", "project": "blog"}])

    requests = agents.ask(program, "What should I work on?", *recall_steps(program))
    assert WHY in requests[0]
    assert "memory_get reads one whole" in requests[-1]
    assert "its titles" not in requests[-1]
    checks = {check["id"]: check["status"] for check in imprint.doctor()["checks"]}
    assert (checks["hooks"], checks["mcp"]) == ("ok", "ok")


@pytest.mark.parametrize("program", ["claude", "codex"])
def test_with_the_plugin_and_setup_nothing_is_captured_or_injected_twice(install, agents, imprint, program):
    install(program)
    imprint.run("setup", "--yes", "--agent", "claude-code" if program == "claude" else "codex")
    imprint.run("save", WHY)
    [request] = agents.ask(program, "What should I work on?", "Nothing is open.")
    assert request.count(WHY) == 1
    assert request.count("Imprint is this user's memory") < 2  # a busy client may not have waited for it
    assert imprint.stage("hook_socket").done >= 6  # both routes did fire
    imprint.call("drain")
    stats = imprint.json("stats")
    assert (
        stats["entries"] - stats["kinds"].get("summary", 0),
        stats["activity"]["session_start"],
        stats["injections"],
    ) == (3, 1, 1)


def test_both_routes_spooled_while_the_service_is_down_are_one_event(imprint):
    for agent in ("claude-code+plugin", "claude-code"):
        imprint.hook("UserPromptSubmit", agent=agent, prompt="With no turn id, only the route tells.")
    imprint.call("drain")
    assert [entry["agent"] for entry in imprint.entries()] == ["claude-code"]


def test_a_plugin_that_cannot_install_the_package_says_so_and_blocks_nothing(imprint, marketplace):
    (tools := marketplace / "tools").mkdir()
    (tools / "python3").symlink_to(os.path.realpath(sys.executable))
    (tools / "sh").symlink_to(shutil.which("sh"))
    environment = os.environ | {"PATH": str(tools), "CLAUDE_PLUGIN_ROOT": str(marketplace / "plugin")}
    [group] = json.loads((PLUGIN / "hooks/hooks.json").read_text())["hooks"]["SessionStart"]

    def start():
        command = group["hooks"][0]["command"]
        printed = subprocess.check_output(command, shell=True, env=environment, input=b"{}")
        return json.loads(printed)["hookSpecificOutput"]["additionalContext"]

    assert "being installed" in start()
    eventually(lambda: "could not be installed" in start())
    eventually(lambda: "checkout was not found" in (imprint.data / "logs/install.log").read_text())
    call = json.dumps({"id": 1, "method": "tools/call", "params": {"name": "hook"}}) + "\n"
    serving = ["sh", marketplace / "plugin/scripts/run.sh", "mcp", "codex"]
    served = subprocess.run(serving, env=environment, input=call, capture_output=True, text=True)
    assert json.loads(served.stdout)["result"] == {"content": []}
    assert not list(marketplace.rglob("__pycache__"))


@pytest.mark.parametrize(
    ("agent", "file", "server"),
    [("claude-code", "hooks.json", "plugin:imprint:imprint"), ("codex", "codex.json", "imprint")],
)
def test_the_plugin_has_the_hooks_that_setup_registers(agent, file, server):
    hooks = json.loads((PLUGIN / "hooks" / file).read_text())["hooks"]
    found = {event: groups[0]["hooks"][0] for event, groups in hooks.items()}
    found |= {event: handler | {"command": ""} for event, handler in found.items() if "command" in handler}
    assert found == handlers(AGENTS[agent], "", server, f"{agent}+plugin")


def test_the_plugin_has_the_packages_version_and_passes_its_settings_on():
    for manifest in (".claude-plugin", ".codex-plugin"):
        assert json.loads((PLUGIN / manifest / "plugin.json").read_text())["version"] == __version__
    server = json.loads((PLUGIN / ".mcp.codex.json").read_text())["mcpServers"]["imprint"]
    assert set(PASSED_ON) < set(server["env_vars"])
