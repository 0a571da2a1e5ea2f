"""The maintainers' recipes in the manual, followed to the letter in a copy of the package."""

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

    new, listed = re.findall(r"^\d\. (?:Write|In) `(\S+\.py)`", recipe, re.M)
    source, difference = (block.text for block in blocks(recipe))
    in_the_copy(new).write_text(source)
    text, lines = in_the_copy(listed).read_text(), difference.splitlines()
    assert [line[0] for line in lines if line].count("+") == 2  # an import, and the one line
    [kept] = [line.strip() for line in lines if line.startswith(" ")]
    assert text.count(kept) == 1
    importing, listing = (line[1:].strip() for line in lines if line.startswith("+"))
    text = text.replace(kept, f"{kept} {listing}").replace("\nfrom ", f"\n{importing}\nfrom ", 1)
    in_the_copy(listed).write_text(text)


def test_a_reader_a_stage_and_an_operation_each_take_one_file_and_one_line(imprint, tmp_path, monkeypatch):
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
    imprint.run("ingest", write_lines(tmp_path / "session.jsonl", lines))
    assert [(entry["agent"], entry["text"]) for entry in imprint.entries()] == [("jot", said[0])]
    assert imprint.stage("off_record").feeds == ["extract"]
    imprint.run("rule", "add", "Prices are whole cents.")
    assert imprint.call("count_rules", project="shop") == {"count": 1}
    imprint.run("flow", "down")
    assert service.wait(60) == 0
