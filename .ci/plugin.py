"""A plugin installs the package from its marketplace, and `imprint update` then follows that marketplace."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

checkout, scratch = map(Path, sys.argv[1:])
marketplace, programs = scratch / "marketplace", checkout / ".agents-bin/node_modules/.bin"
# pip's settings come along, as the install downloads the dependencies.
kept = {
    name: value
    for name, value in os.environ.items()
    if re.fullmatch(r"PATH|PIP_\w+|SSL_CERT_\w+|\w+_CA_BUNDLE", name)
}
kept |= {
    "IMPRINT_PORT": "0",
    "IMPRINT_EMBEDDER": "off",
}
kept |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"}
PING = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})

for agent, program, verb in (("claude-code", "claude", "install"), ("codex", "codex", "add")):
    home = scratch / f"home-{program}"
    (home / ".codex").mkdir(parents=True)

    def run(*command, stdin="", home=home):
        return subprocess.check_output(
            command, input=stdin, text=True, cwd=home, env=kept | {"HOME": str(home)}
        )

    run(programs / program, "plugin", "marketplace", "add", marketplace)
    run(programs / program, "plugin", verb, "imprint@imprint-tools")
    [script] = home.glob(f".{program}/plugins/cache/**/run.sh")
    try:
        run("sh", script, "mcp", agent)  # it ends once the package is there
        assert "memory_recall" in run("sh", script, "mcp", agent, stdin=PING)
    finally:
        print((home / ".imprint/logs/install.log").read_text()[-1000:])
    imprint = home / ".imprint/venv/bin/imprint"
    prompt = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": str(home), "prompt": "walrus"}
    run("sh", script, "hook", agent, stdin=json.dumps(prompt))
    assert json.loads(run(imprint, "search", "walrus", "--json"))["total"] == 1
    assert not json.loads(run(imprint, "flow", "status", "--json"))["left_out"], "a lesser Python was chosen"
    if program == "codex":
        version = marketplace / "imprint/__init__.py"
        version.write_text(re.sub(r'__version__ = ".*"', '__version__ = "9.9.9"', version.read_text()))
        subprocess.run(["git", "-C", marketplace, "checkout", "--quiet", "--detach"], check=True)
        assert json.loads(run(imprint, "update", "--json"))["version"] == "9.9.9"
    run(imprint, "flow", "down")
    print(f"The plugin installs the package under {program}.")
