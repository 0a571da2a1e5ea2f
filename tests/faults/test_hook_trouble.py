"""Hooks that block the agent, slow it down, or change what it does."""

import json
import os
import resource
import shlex
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from uuid import uuid4

import imprint as package
from imprint.client.launch import take_lock
from imprint.core.agents import AGENTS
from imprint.install.agents import hook_command
from imprint.sinks.journal.packing import content_of
from tests.faults.support import Hooks, scaled, texts
from tests.support.product import eventually
from tests.support.records import Claude, write_lines

ROOT = Path(__file__).parents[2]
EVENTS = sorted({event for agent in AGENTS.values() for event in agent.events.values()})


def payload(event, cwd):
    fields = {"prompt": "Fix cart.py", "last_assistant_message": "Fixed.", "stop_hook_active": True}
    call = {"tool_name": "Edit", "tool_input": {"file_path": f"{cwd}/cart.py"}, "tool_use_id": "toolu_1"}
    return json.dumps(
        {"hook_event_name": event, "session_id": str(uuid4()), "cwd": str(cwd), **fields, **call}
    ).encode()


def fire_all(command, cwd, events=EVENTS, **options):
    """Each exits 0, and prints at most context. The time limit is a hang's, and no speed target."""

    def fire(event):
        done = subprocess.run(
            command, shell=True, input=payload(event, cwd), capture_output=True, timeout=60, **options
        )
        assert (done.returncode, done.stderr) == (0, b""), event
        if not done.stdout:
            return ""
        answer = json.loads(done.stdout)
        context = answer["hookSpecificOutput"]["additionalContext"]
        assert answer == {"hookSpecificOutput": {"hookEventName": event, "additionalContext": context}}
        return context

    with ThreadPoolExecutor(len(events)) as pool:
        return dict(zip(events, pool.map(fire, events), strict=True))


def test_no_hook_blocks_in_mid_upgrade_on_a_full_disk_or_with_wrong_arguments(imprint, repo, home):
    command, script = (
        hook_command("claude-code", imprint.client.data),
        Path(package.__file__).with_name("hook.py"),
    )
    telling = ["SessionStart"]
    (half := home / "site/imprint").mkdir(parents=True)
    for content in (
        script.read_text()[:200],
        script.read_text(),  # without the client beside it
        "import sys; sys.exit(2)",
        "import os; os.kill(os.getpid(), 9)",
    ):
        (half / "hook.py").write_text(content)
        assert not any(fire_all(command.replace(str(script), f"{half}/hook.py"), repo, telling).values())
    for arguments in ("", "--help"):
        wrong = command.replace(shlex.join(["claude-code", str(imprint.data)]), arguments)
        assert not any(fire_all(wrong, repo, telling).values())
        bare = [sys.executable, "-I", "-S", script, *arguments.split()]
        assert subprocess.run(bare, input=b"{}").returncode == 0
    fire_all(f"ulimit -f 0; {command}", repo, scaled(["SessionStart", "Stop"], EVENTS))
    imprint.kill()

    imprint.up()
    assert all(fire_all(command, repo, telling).values())
    [[handler]] = [
        group["hooks"]
        for group in json.loads((ROOT / "plugin/hooks/hooks.json").read_text())["hooks"]["Stop"]
    ]
    plugin = os.environ | {"CLAUDE_PLUGIN_ROOT": str(ROOT / "plugin")}
    fire_all(handler["command"].replace(" hook ", " no-such-subcommand "), repo, env=plugin)
    fire_all(command.replace("claude-code", "no-such-agent"), repo)
    if hasattr(resource, "prlimit"):
        pid = imprint.up().pid
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (1, resource.prlimit(pid, resource.RLIMIT_FSIZE)[1]))
        told = fire_all(f"ulimit -f 0; {command}", repo, scaled(["SessionStart", "Stop"], EVENTS))
        assert "capture is failing" in told["SessionStart"]


def test_no_hook_waits_for_a_service_that_accepts_and_never_answers(imprint, repo):
    imprint.client.data.prepare()
    # A start waits ten seconds for its context, and it alone warns.
    events = scaled(["SessionStart", "UserPromptSubmit", "PreToolUse", "Stop"], EVENTS)
    with socket.socket(socket.AF_UNIX) as hung, open(take_lock(imprint.client.data)):
        hung.bind(str(imprint.client.data.socket()))
        hung.listen(64)
        told = fire_all(hook_command("claude-code", imprint.client.data), repo, events)
    assert "capture is failing (the service does not answer)" in told.pop("SessionStart")
    assert set(told.values()) == {""}


def test_hooks_are_stored_during_an_import_and_load_nothing_heavy(imprint, repo, home):
    claude, hooks, events = Claude("/gone/old"), Hooks(imprint), scaled(50, 500)
    old = (
        claude.call("Bash", {"command": f"make {n}"}, "built\n" * 40) for n in range(scaled(2500, 100_000))
    )
    path = write_lines(home / "old.jsonl", (record for pair in old for record in pair))
    with ThreadPoolExecutor(1) as pool:
        importing = pool.submit(imprint.post, "/imprint/op/ingest", {"paths": [str(path)]})
        eventually(lambda: imprint.stage("transcripts").done)
        for number in range(events):
            hooks.command(f"make live{number}", "built")
        imported = importing.result().json()["new"]
    journal = b"".join(content_of(path) for path in sorted(imprint.client.data.journal.iterdir()))
    assert journal.index(b"make live0") < journal.index(f"make {imported - 1}".encode())
    assert len(texts(imprint, limit=1000)) == events

    traced = (
        hook_command("claude-code", imprint.client.data)
        .partition(" 2>")[0]
        .replace(" -I ", " -X importtime -I ")
    )

    def loaded(fired=""):
        done = subprocess.run(
            f"{traced} {fired}", shell=True, input=payload("Stop", repo), capture_output=True
        )
        return {
            line.rpartition("|")[2].strip().partition(".")[0]
            for line in done.stderr.decode().splitlines()[1:]
        }

    assert {"_socket"} < loaded() <= sys.stdlib_module_names
    imprint.kill()
    heavy = {
        "lancedb",
        "pyarrow",
        "tantivy",
        "numpy",
        "onnxruntime",
        "tokenizers",
        "trio",
        "httpx",
        "anthropic",
    }
    assert "imprint" in (spooling := loaded(time.time_ns() // 1000))  # as the child that spools is run
    assert not spooling & heavy
