"""The real `claude` and `codex`, against a scripted model: what one learns, the other is told."""

import os
import subprocess

import pytest

from tests.support.scripted_model import ScriptedModel

WHY = "Totals were a cent low because int() truncates after the discount, so total() now rounds half to even."
CHECK = "sh -c 'grep -q round cart.py || { echo AssertionError; exit 1; }'"
PATCH = """*** Begin Patch
*** Update File: cart.py
@@
-    return int(sum(prices) * (1 - discount))
+    return round(sum(prices) * (1 - discount))
*** End Patch
"""
CODEX_CONFIG = """model_provider = "scripted"
approval_policy = "never"
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false
[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "SCRIPTED_KEY"
request_max_retries = 0
stream_max_retries = 0
[analytics]
enabled = false
[features]
plugins = false
apps = false
"""


@pytest.fixture
def model():
    with ScriptedModel() as server:
        yield server
        server.shutdown()


@pytest.fixture
def ask(agent_programs, model, imprint, home, repo):
    """Runs one headless session, with the hooks that `imprint setup` registered."""
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").write_text(CODEX_CONFIG.format(url=model.url))
    imprint.run("setup", "--yes", "--agent", "claude-code", "--agent", "codex")
    environment = os.environ | {
        "ANTHROPIC_BASE_URL": model.url,
        "ANTHROPIC_API_KEY": "dummy-key",
        "SCRIPTED_KEY": "dummy-key",
        "CLAUDE_CODE_TMPDIR": os.environ["TMPDIR"],
        "CLAUDE_CODE_MAX_RETRIES": "0",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_TELEMETRY": "1",
        "DISABLE_ERROR_REPORTING": "1",
        "DISABLE_AUTOUPDATER": "1",
    }
    options = {
        "claude": ["--permission-mode", "manual", "--allowedTools", "Read,Edit,Bash", "-p"],
        # The hooks are this test's own, in its own home, so nobody is there to approve them.
        "codex": ["exec", "--dangerously-bypass-hook-trust"],
    }

    def run(program, prompt, *steps):
        model.play(*steps)
        command = [agent_programs / program, *options[program], prompt]
        done = subprocess.run(
            command,
            cwd=repo,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=180,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        assert not model.script
        return model.requests

    return run


def fixing_steps(program, repo):
    if program == "codex":
        check = ("exec_command", {"cmd": CHECK})
        return [check, ("exec_command", {"cmd": "cat cart.py"}), ("apply_patch", PATCH), check, WHY]
    check, path = ("Bash", {"command": CHECK}), str(repo / "cart.py")
    edit = {"file_path": path, "old_string": "int(sum", "new_string": "round(sum"}
    return [check, ("Read", {"file_path": path}), ("Edit", edit), check, WHY]


@pytest.mark.parametrize(("first", "second"), [("claude", "codex"), ("codex", "claude")])
def test_one_agent_explains_a_fix_and_the_other_is_told(ask, imprint, repo, first, second):
    requests = ask(first, "Totals are a cent too low after a discount. Fix it.", *fixing_steps(first, repo))
    assert "imprint-memory" not in requests[0]
    assert "round(sum" in (repo / "cart.py").read_text()

    imprint.run("flow", "down")  # the next session's first hook has to start it
    requests = ask(second, "What should I work on?", "Nothing is open.")
    assert WHY in requests[0]

    # Each step came by hook and by transcript, and is one entry. The injected context is in none.
    imprint.call("drain")
    entries = imprint.entries()
    assert [(entry["kind"], entry["outcome"]) for entry in entries] == [
        ("prompt", ""),
        ("command", "failed"),
        ("read", "ok"),
        ("edit", "ok"),
        ("command", "ok"),
        ("reply", ""),
        ("prompt", ""),
        ("reply", ""),
    ]
    assert entries[1]["exit_code"] == 1
    assert entries[5]["files"] == ["cart.py"]
    assert imprint.stage("transcripts").done > 0
    assert imprint.stage("hook_socket").failed == 0


def test_a_patch_sent_through_codexs_shell_is_one_entry(ask, imprint):
    ask("codex", "Round the totals.", ("exec_command", {"cmd": f"apply_patch <<'EOF'\n{PATCH}EOF"}), "Done.")
    imprint.call("drain")
    assert [entry["title"] for entry in imprint.entries(kinds=["edit"])] == ["Edit cart.py"]
