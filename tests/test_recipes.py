"""The maintainers' recipes in the manual, followed to the letter in a copy of the package."""

import json
import re
import shutil
import subprocess

import pytest

from tests.conftest import ROOT
from tests.support.manual import blocks
from tests.support.product import eventually
from tests.support.records import write_lines

pytestmark = pytest.mark.cold


def follow(recipe, package):
    def in_the_copy(name):
        return package / name.removeprefix("imprint/")

    new, *edited = re.findall(r"^\d\. (?:Write|In) `(\S+\.py)`", recipe, re.M)
    source, *differences = (block.text for block in blocks(recipe))
    in_the_copy(new).write_text(source)
    for name, difference in zip(edited, differences, strict=True):
        text, lines = in_the_copy(name).read_text(), difference.splitlines()
        [kept] = [line.strip() for line in lines if line.startswith(" ")]
        assert text.count(kept) == 1
        added = [line[1:].strip() for line in lines if line.startswith("+")]
        importing = added.pop(0) if added[0].startswith("from ") else ""
        text = text.replace(kept, " ".join([kept, *added])).replace("\nfrom ", f"\n{importing}\nfrom ", 1)
        in_the_copy(name).write_text(text)


def test_an_agent_a_stage_and_an_operation_each_take_one_new_file(imprint, home, tmp_path, monkeypatch):
    package = shutil.copytree(ROOT / "imprint", tmp_path / "copy/imprint")
    recipes = re.findall(
        r"^## Adding .*?(?=^## )", (ROOT / "docs/architecture.md").read_text("utf-8"), re.M | re.S
    )
    for recipe in recipes:
        follow(recipe, package)
    monkeypatch.setenv("PYTHONPATH", str(package.parent))  # which a service in the background would drop
    service = subprocess.Popen(imprint.command("flow", "up", "--foreground"))
    eventually(lambda: imprint.client.status().ready)

    said = ["Why is the total off?", "Off the record, the pay is poor."]
    lines = [
        {"jot": "s1", "id": f"m{n}", "folder": str(imprint.cwd), "user": text} for n, text in enumerate(said)
    ]
    write_lines(home / ".jot/sessions/one.jsonl", lines)
    imprint.run("setup", "--yes", "--agent", "jot")
    assert [(entry["agent"], entry["text"]) for entry in imprint.entries()] == [("jot", said[0])]
    assert imprint.stage("off_record").feeds == ["extract"]
    imprint.run("rule", "add", "Prices are whole cents.")
    assert imprint.call("count_rules", project="shop") == {"count": 1}
    [[handler]] = (
        one["hooks"] for one in json.loads((home / ".jot/settings.json").read_text())["hooks"]["Opened"]
    )
    opened = json.dumps({"hook_event_name": "Opened", "session_id": "s2", "cwd": str(imprint.cwd)})
    assert "whole cents" in subprocess.check_output(handler["command"], shell=True, input=opened, text=True)
    imprint.run("flow", "down")
    assert service.wait(60) == 0
