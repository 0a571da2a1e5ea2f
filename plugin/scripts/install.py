"""install.py hook|start|mcp DATA_DIR: find Imprint, or install it from the marketplace that has this plugin.

It runs on whatever `python3` the machine has, and writes nothing inside the plugin's folder.
"""

from __future__ import annotations

import fcntl
import json
import os
import re
import select
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

PLUGIN = Path(__file__).resolve().parent.parent
MARKETPLACE = "imprint-tools"
RETRY_SECONDS = 3600


def main(mode: str, data: Path) -> None:
    data.mkdir(mode=0o700, parents=True, exist_ok=True)
    (data / "logs").mkdir(mode=0o700, exist_ok=True)
    log, failed = data / "logs/install.log", data / "logs/install-failed"
    if mode == "background":
        install_once(data, failed)
        return
    on_path = (Path(folder, "imprint") for folder in os.get_exec_path() if os.path.isabs(folder))
    if any(is_imprint(program, data) for program in on_path if PLUGIN not in program.resolve().parents):
        return
    gave_up = is_recent(failed)
    installer = None
    if not gave_up and (mode == "mcp" or not is_installing(data)):
        with log.open("ab") as output:
            command = [sys.executable, "-I", "-B", __file__, "background", str(data)]
            installer = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd="/",
                start_new_session=True,
            )
    if mode == "mcp":
        serve_meanwhile(installer)
    if mode == "start":
        state = (
            f"could not be installed; see {log}"
            if gave_up
            else "is being installed, and starts in a few minutes"
        )
        context = {"hookEventName": "SessionStart", "additionalContext": f"Imprint {state}."}
        print(json.dumps({"hookSpecificOutput": context}))


def serve_meanwhile(installer: subprocess.Popen[bytes] | None) -> None:
    """An MCP server with no tools, until Imprint's own can take over. Hooks would each wait for one."""
    unread, is_listed = b"", False  # it ends only between lines, as the rest is for its successor
    while unread or not installer or installer.poll() != 0:
        if not select.select([0], [], [], 1)[0]:
            continue
        if not (part := os.read(0, 1 << 20)):
            if installer:
                installer.wait()
            return
        *lines, unread = (unread + part).split(b"\n")
        for request in map(json.loads, filter(bytes.strip, lines)):
            is_listed = is_listed or request.get("method") == "tools/list"
            if "id" in request and "method" in request:
                send({"id": request["id"], **answer_meanwhile(request)})
    if is_listed:
        send({"method": "notifications/tools/list_changed"})


def answer_meanwhile(request: dict[str, Any]) -> dict[str, Any]:
    opened = {
        "protocolVersion": request.get("params", {}).get("protocolVersion"),
        "capabilities": {"tools": {"listChanged": True}},
        "serverInfo": {"name": "imprint", "version": "0"},
    }
    results = {"initialize": opened, "ping": {}, "tools/list": {"tools": []}, "tools/call": {"content": []}}
    if request["method"] in results:
        return {"result": results[request["method"]]}
    return {"error": {"code": -32601, "message": "Imprint is not installed yet"}}


def send(message: dict[str, Any]) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def is_recent(failure: Path) -> bool:
    return failure.exists() and time.time() - failure.stat().st_mtime < RETRY_SECONDS


def is_imprint(program: Path, data: Path) -> bool:
    """If it is, it has also written down where it is."""
    with suppress(OSError, subprocess.TimeoutExpired):
        command = [str(program), "--plugin", "found", str(data)]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=10)
        return done.returncode == 0 and (data / "program").exists()
    return False


def is_installing(data: Path) -> bool:
    with (data / "install.lock").open("w") as lock, suppress(BlockingIOError):
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return False
    return True


def install_once(data: Path, failed: Path) -> None:
    with (data / "install.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        program = data / "venv/bin/imprint"
        if is_imprint(program, data) or is_recent(failed):
            return
        try:
            source = checkout()
            subprocess.run([best_python(), "-m", "venv", "--clear", str(data / "venv")], check=True)
            pip = [str(data / "venv/bin/python"), "-m", "pip"]
            subprocess.run([*pip, "install", "--quiet", "--prefer-binary", source], check=True)
            if not is_imprint(program, data):
                raise SystemExit(f"{program} does not run")
        except BaseException:
            failed.touch()
            raise


def best_python() -> str:
    command = [sys.executable, "-I", "-B", str(PLUGIN / "scripts/best_python.py")]
    return os.fsdecode(subprocess.check_output(command).rstrip(b"\n"))


def checkout() -> str:
    """The agents run a copy of the plugin's folder, and keep a record of where the whole repository is."""
    claude = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    codex = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    places = [PLUGIN.parent]
    with suppress(OSError, ValueError, LookupError):
        known = json.loads((claude / "plugins/known_marketplaces.json").read_bytes())
        places.append(Path(known[MARKETPLACE]["installLocation"]))
    with suppress(OSError, ValueError):
        table = (codex / "config.toml").read_text("utf-8").partition(f"[marketplaces.{MARKETPLACE}]")[2]
        places += map(Path, re.findall(r"""(?m)^source = ["'](/.*)["']""", table.partition("\n[")[0]))
    places += codex.glob(f"*/marketplaces/{MARKETPLACE}")
    for place in places:
        with suppress(OSError):
            if b'name = "imprint-flow"' in (place / "pyproject.toml").read_bytes():
                return str(place)
    raise SystemExit(
        "the marketplace's checkout was not found; install Imprint with pip, and put it on the PATH"
    )


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]).absolute())
