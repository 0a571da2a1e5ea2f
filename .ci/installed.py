"""The main job, on an installed package and in an empty home: set up, import, tell the next session."""

import importlib
import json
import shutil
import subprocess
import sys
from importlib.metadata import files
from pathlib import Path
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

checkout = Path(sys.argv[1])
by_meaning = sys.version_info < (3, 15)  # onnxruntime has no later wheel


def imprint(*arguments):
    return json.loads(subprocess.check_output(["imprint", *arguments, "--json"]))


for folder in ("imprint", "sources", "stages", "sinks", "flows"):
    for path in (checkout / folder).rglob("*.py"):
        parts = path.relative_to(checkout / folder).with_suffix("").parts
        name = ".".join(dict.fromkeys(["imprint", folder, *parts[:1]])) + "".join(
            f".{part}" for part in parts[1:]
        )
        if not name.endswith("__main__") and (by_meaning or not name.endswith("onnx_model")):
            module = importlib.import_module(name.removesuffix(".__init__"))
            assert Path(module.__file__).is_relative_to(sys.prefix), module
assert all(file.parts[0].startswith(("imprint", "..")) for file in files("imprint-flow")), (
    "a generic name leaks"
)

shutil.copytree(checkout / "tests/data/transcripts/codex", Path.home() / ".codex/sessions")
assert imprint("setup", "--yes", "--agent", "claude-code", "--agent", "codex")["imported"]["new"]
assert imprint("setup", "--yes", "--agent", "opencode")["changed"]  # its plugin is a file of the package
assert imprint("search", "truncated", "--project", "shop")["total"]
status = imprint("flow", "drain")
assert (status["embedder"]["state"], not status["left_out"]) == ("ready" if by_meaning else "off", by_meaning)
assert imprint("search", "prices are too cheap", "--project", "shop")["semantic"] == by_meaning
doctor = json.loads(subprocess.run(["imprint", "doctor", "--json"], stdout=subprocess.PIPE).stdout)
assert [issue["id"] for issue in doctor["issues"]] == ["codex-approval"], doctor
browser = build_opener(ProxyHandler({}), HTTPCookieProcessor())
browser.open(link := imprint("dashboard", "--project", "shop")["url"])
for path, content in {"graph": b"halo", "static/app.js": b"import"}.items():
    assert content in browser.open(f"{link.partition('sign-in')[0]}{path}").read()
assert imprint("stats", "--project", "shop")["entries"]
imprint("flow", "down")

hook = json.loads((Path.home() / ".claude/settings.json").read_text())["hooks"]["SessionStart"][0]["hooks"][0]
payload = json.dumps({"hook_event_name": "SessionStart", "session_id": "next", "cwd": "/home/dev/shop"})
assert "truncated instead of rounding" in subprocess.check_output(
    hook["command"], shell=True, input=payload, text=True
)
if sys.argv[2].startswith("git+"):
    assert imprint("update")["origin"] == sys.argv[2]
assert imprint("uninstall")["changed"]
assert "idempotency" in imprint("demo")["context"]
print(f"{sys.argv[2]} works on Python {sys.version.split()[0]}.")
