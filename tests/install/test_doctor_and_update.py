import json
import os
import shutil
import site
import subprocess
import sys
import tomllib
import venv

import pytest

from imprint import __version__
from imprint.core.agents import CODEX
from imprint.install import mcp_files
from imprint.install.agents import mcp_server
from tests.conftest import ROOT
from tests.support.product import DATA, eventually, git
from tests.support.records import Claude, write_lines

CHECKS = {
    "service",
    "store",
    "views",
    "embedder",
    "backlog",
    "last-capture",
    "last-consolidation",
    "model",
    "environment",
    "hooks",
    "mcp",
}


def issues(imprint):
    return {issue["id"]: issue["severity"] for issue in imprint.doctor()["issues"]}


@pytest.fixture
def set_up(imprint, home):
    imprint.run("setup", "--yes", "--agent", "claude-code")
    return home / ".claude/settings.json"


def test_doctor_is_content_after_setup_and_names_what_breaks_afterwards(imprint, home):
    assert issues(imprint) == {"hooks": "warn"}
    imprint.run("setup", "--yes", "--agent", "claude-code")
    report = imprint.doctor()
    assert (report["status"], report["version"]) == ("ok", __version__)
    assert {check["id"] for check in report["checks"] if check["fix"] and check["message"]} == CHECKS

    settings = home / ".claude/settings.json"
    settings.write_text(settings.read_text().replace(sys.executable, "/gone/python"))
    (home / ".claude.json").write_text("{}")
    imprint.run("pause")
    assert issues(imprint) == {"hooks": "error", "mcp": "warn", "last-capture": "warn"}
    imprint.run("resume")
    assert len(imprint.json("update", "--no-upgrade")["changed"]) == 2
    assert issues(imprint) == {}
    assert not (home / ".codex").exists()


def test_doctor_names_a_damaged_journal_a_failed_embedder_and_a_service_that_cannot_start(
    imprint, set_up, monkeypatch
):
    imprint.run("save", "To be damaged.")
    imprint.run("save", "To be kept.")
    imprint.run("flow", "down")
    [segment] = (imprint.data / "journal").iterdir()
    segment.write_bytes(segment.read_bytes().replace(b"be damaged", b"be DAMAGED"))
    shutil.rmtree(imprint.data / "tantivy")
    monkeypatch.setenv("IMPRINT_EMBEDDER", str(imprint.cwd))
    imprint.run("flow", "drain")
    assert issues(imprint) == {"store": "warn", "embedder": "warn"}
    imprint.run("flow", "down")
    imprint.client.data.config.write_text("port = 'high'")
    assert issues(imprint) == {"service": "error", "mcp": "error"}
    assert "config.toml" in imprint.hook("SessionStart")
    imprint.run("config", "unset", "port")
    assert "failing" not in imprint.hook("SessionStart")


def test_doctor_is_content_after_a_setup_that_imported_old_history(imprint, home):
    shutil.copytree(
        DATA / "transcripts/claude-code", home / ".claude/projects/shop", copy_function=shutil.copy
    )
    assert imprint.json("setup", "--yes", "--agent", "claude-code")["imported"]["new"]
    assert issues(imprint) == {}


def test_doctor_notices_an_agent_at_work_with_nothing_captured(imprint, set_up, home):
    imprint.run("pause")
    imprint.run("resume")
    imprint.run("flow", "up", "--unwatch", home / ".claude/projects")
    write_lines(home / ".claude/projects/shop/a.jsonl", [Claude().prompt("Unseen.")])
    assert issues(imprint) == {"last-capture": "warn"}


def test_when_capture_fails_the_next_session_is_told_in_one_line_until_it_recovers(imprint):
    imprint.run("save", "Prices are cents.")
    for _ in range(3):
        imprint.raw_hook(b'{"event": "from a client that changed its format"}')
    warning, *context = imprint.hook("SessionStart").splitlines()
    assert "capture is failing" in warning
    assert "imprint doctor" in warning
    assert context[0] == "<imprint-memory>"
    assert issues(imprint)["service"] == "error"
    imprint.hook("UserPromptSubmit", prompt="This one is stored.")
    assert "failing" not in imprint.hook("SessionStart", session="next")


def test_config_keeps_comments_refuses_bad_values_and_applies_at_once(imprint):
    imprint.run("save", "Prices are cents.", "--file", "cart.py")
    pid, config = imprint.client.status().pid, imprint.client.data.config
    config.write_text("# mine\n")
    imprint.run("config", "set", "lazy_inject_max", "0")
    imprint.run("config", "set", "weights.recency", "-0.5")
    assert imprint.call("relevant", project="shop", files=["cart.py"])["total"] == 0
    assert imprint.json("config", "get", "weights.recency")["value"] == -0.5
    before = config.read_text()
    for name, value, cause in (
        ("prot", "1", "mean port"),
        ("port", "high", "`port` must be a whole number from 0 to 65,535"),
        ("weights.luck", "1", "luck"),
    ):
        assert cause in imprint.run("config", "set", name, value, code=1).stderr
    assert config.read_text() == before
    assert before.startswith("# mine\n")
    assert "IMPRINT_EMBEDDER is set" in imprint.run("config", "set", "embedder", "other").stderr
    imprint.run("config", "unset", "lazy_inject_max")
    assert imprint.call("relevant", project="shop", files=["cart.py"])["total"] == 1
    assert imprint.client.status().pid == pid
    assert "secret" not in imprint.json("config")


def test_bash_completes_commands_and_options(imprint):
    script = imprint.run("completion", "bash").stdout

    def completed(*words):
        ask = f"COMP_WORDS=(imprint {' '.join(words)}); COMP_CWORD={len(words)}; _imprint"
        ask += '; echo "${COMPREPLY[@]}"'
        return subprocess.check_output(["bash", "-c", f"{script}\n{ask}"], text=True).split()

    assert completed("doc") == ["doctor"]
    assert completed("project", "ren") == ["rename"]
    assert completed("search", "--all") == ["--all-projects"]


@pytest.mark.parametrize(
    "mine",
    [
        "",
        'model = "x" # mine',
        '[mcp_servers.other]\r\ncommand = "x"\r\n\r\n[features]\r\n',
        '[mcp_servers.imprint]\ncommand = "imprint"\nargs = ["mcp"]\n',
    ],
)
def test_the_mcp_server_is_added_to_toml_and_removed_to_the_byte(imprint, mine):
    server = mcp_server(CODEX, imprint.client.data)
    added = mcp_files.with_server(mine, True, server)
    assert (tomllib.loads(added)["mcp_servers"]["imprint"] == server) == ("imprint" not in mine)
    assert mcp_files.with_server(added, True, server) == added
    assert mcp_files.without_server(added, True, []) == mine


@pytest.mark.parametrize("mine", ["", 'mcp_servers = { other = { command = "x" } }\n'])
def test_what_the_user_adds_to_the_mcp_server_survives_a_refresh(imprint, mine):
    server = mcp_server(CODEX, imprint.client.data)
    edited = server | {
        "args": [*server["args"], "--tools", "all"],
        "tools": {"memory_save": {"approval_mode": "approve"}},
    }
    text = mcp_files.with_server(mine, True, edited | {"command": "/gone/python"})
    refreshed = mcp_files.with_server(text, True, server)
    assert tomllib.loads(refreshed)["mcp_servers"]["imprint"] == edited
    assert "imprint" not in mcp_files.without_server(refreshed, True, [])


def test_a_server_that_was_reformatted_is_removed_whole_and_the_comments_after_it_stay(imprint):
    mine, after = 'model = "x"\n', '\n# my profile\n[profiles.work]\nmodel = "y"\n'
    added = mcp_files.with_server(mine, True, mcp_server(CODEX, imprint.client.data))
    edited = (
        added.replace("env_vars = [", "env_vars = [\n  ")
        + "\n[mcp_servers.imprint.tools.a]\nenabled = true\n"
    )
    assert mcp_files.without_server(edited + after, True, []) == mine + after


def test_hooks_that_the_agent_switched_off_are_named_and_a_broken_config_does_not_stop_uninstall(
    imprint, set_up
):
    set_up.write_text(set_up.read_text().replace("{", '{"disableAllHooks": true,', 1))
    assert issues(imprint) == {"hooks": "error"}
    imprint.client.data.config.write_text('port = "x')
    assert "config.toml" in imprint.run("uninstall", code=1).stderr
    assert (json.loads(set_up.read_text()), imprint.client.status().running) == (
        {"disableAllHooks": True},
        False,
    )


@pytest.fixture
def upstream(imprint, home):
    """A repository of Imprint. `imprint` then runs from a clone of it, installed as `make up` does."""
    source, clone, environment = home / "upstream", home / "clone", home / "venv"
    for name in ("imprint", "sources", "stages", "sinks", "flows"):
        shutil.copytree(
            ROOT / name, source / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__")
        )
    shutil.copy(ROOT / "pyproject.toml", source)
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Release"], ["clone", ".", clone]):
        git(source, *arguments)
    venv.create(environment, symlinks=True)
    [packages] = environment.glob("lib/python*/site-packages")
    (packages / "imprint.pth").write_text("\n".join([str(clone), *site.getsitepackages()]))
    (record := packages / "imprint_flow-0.dist-info").mkdir()
    (record / "direct_url.json").write_text(
        json.dumps({"url": clone.as_uri(), "dir_info": {"editable": True}})
    )
    imprint.command = lambda *arguments: [environment / "bin/python", "-m", "imprint", *map(str, arguments)]
    return source


@pytest.mark.cold
def test_update_upgrades_restarts_and_refreshes_and_the_daily_check_is_opt_in(imprint, upstream, repo, home):
    (rules := repo / "AGENTS.md").write_text("Always use npm.")
    imprint.run("setup", "--yes", "--agent", "claude-code")
    imprint.run("ingest", rules)
    (file := upstream / "imprint/__init__.py").write_text(file.read_text().replace(__version__, "9.9.9"))
    git(upstream, "commit", "-am", "Release 9.9.9")
    assert not imprint.client.data.update_check.exists()
    imprint.run("config", "set", "update_check", "on")
    eventually(lambda: "imprint update" in imprint.hook("SessionStart"))

    rules.write_text("Always use pnpm.")
    result = imprint.json("update")
    assert (result["previous"], result["version"], result["reimported"]) == (__version__, "9.9.9", 1)
    assert (imprint.client.status().version, set(imprint.found("use"))) == (
        "9.9.9",
        {"Always use pnpm."},
    )
    assert imprint.hook("SessionStart", session="next") == ""  # an agent loads its rule files itself

    os.remove(home / ".claude.json")
    shutil.rmtree(upstream)
    failed = imprint.run("update", code=1)
    assert "not upgraded: git failed" in failed.stderr
    assert (home / ".claude.json").exists()


@pytest.mark.cold
def test_a_service_hands_over_to_a_sound_upgrade_and_ends_with_its_environment(imprint, upstream, home):
    first, said = imprint.json("flow", "up")["pid"], []

    def say():
        said.append(f"Prompt number {len(said)}.")
        imprint.hook("UserPromptSubmit", prompt=said[-1])

    whole = (file := home / "clone/imprint/__init__.py").read_text()
    file.write_text(f"open({str(home / 'tried')!r}, 'w'); raise ImportError")
    eventually((home / "tried").exists)
    say()
    assert imprint.client.status().pid == first

    file.write_text(whole.replace(__version__, "9.9.9"))
    eventually(lambda: "installation has changed" in imprint.client.data.log.read_text())
    eventually(lambda: imprint.client.status().version == "9.9.9")  # with no hook or command to start it
    say()

    shutil.rmtree(home / "clone")
    shutil.rmtree(home / "venv")
    say()
    eventually(lambda: "installation is gone" in imprint.client.data.log.read_text())
    eventually(lambda: imprint.client.data.log.read_text().count("service stopped") == 2)
    assert [entry["text"] for entry in imprint.entries()] == said
