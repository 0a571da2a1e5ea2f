"""The manual: its reference is current, its examples run, and its links lead somewhere.

A block that cannot run here has `<!-- not run: REASON -->` on the line before it.
"""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import textwrap
import tomllib
from typing import NamedTuple

import pytest

from imprint.core.settings import Settings, checked
from tests.conftest import ROOT
from tests.support.product import DATA
from tests.support.records import START, Claude, write_lines

PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
BLOCK = re.compile(r"^(?: *<!-- not run: (\S.*?) -->\n)?( *)```(\w*)\n(.*?)^\2```$", re.M | re.S)
PROGRAMS = ("bash", "sh", "git", "curl", "tail")  # all that an example finds, so never a real agent
DEFAULT_URL = f"http://{Settings().host}:{Settings().port}"


class Block(NamedTuple):
    exemption: str
    language: str
    text: str


def blocks(name):
    found = BLOCK.findall(PAGES[name].read_text("utf-8"))
    return [Block(reason, language, textwrap.dedent(text)) for reason, _, language, text in found]


def examples(name):
    return [block for block in blocks(name) if block.language in ("sh", "python") and not block.exemption]


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def anchors(page):
    """As GitHub makes them, which numbers a heading's repeats."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    slugs = [re.sub(r"[^\w -]", "", re.sub(r"\]\(.*?\)", "", h)).lower().replace(" ", "-") for h in headings]
    return {f"{slug}-{n}" if (n := slugs[:at].count(slug)) else slug for at, slug in enumerate(slugs)}


@pytest.fixture
def shell(imprint, memory, model, home, repo, tmp_path, monkeypatch):
    """A user's terminal in the repository shop, with memories, history and a stand-in's key."""
    programs = tmp_path / "bin"
    programs.mkdir()
    for name in PROGRAMS:
        (programs / name).symlink_to(shutil.which(name) or pytest.skip(f"{name} is not installed"))
    (programs / "imprint").write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m imprint "$@"\n')
    (programs / "imprint").chmod(0o700)
    monkeypatch.setenv("PATH", str(programs))
    monkeypatch.delenv("LLM_PROVIDER_ORDER")  # an example chooses the model

    history = write_lines(
        home / ".claude/projects/shop/session.jsonl", [Claude(repo).prompt("Why is it off?")]
    )
    os.utime(history, (START.timestamp(),) * 2)  # or doctor would miss what was written since
    shutil.copy(DATA / "foreign/memorize.json", repo / "memories.json")
    first, second = memory.add_many([{"text": "Logins expire after a day."}, {"text": "Logins need Redis."}])
    status = memory.status()
    url = status.url

    def run(script):
        script = script.replace(DEFAULT_URL, url)
        script = script.replace("~/.imprint/imprint.sock", shlex.quote(status.socket))
        for address in re.findall(r"\w+://[^/\s]*", re.sub(r"(?:^|\s)#.*", "", script)):
            assert address == url or (address == "http://imprint" and "--unix-socket" in script), address
        done = subprocess.run(
            ["bash", "-euxo", "pipefail", "-c", script],
            env=os.environ | {"ID": first.id, "OTHER": second.id},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stdout

    return run


@pytest.mark.parametrize("name", [name for name in PAGES if examples(name)])
def test_the_examples_run(name, shell):
    for block in examples(name):
        if block.language == "sh":
            shell(block.text)
        else:
            exec(compile(block.text, name, "exec"), {"__name__": "example"})


def test_no_example_hides_under_another_language_and_the_settings_shown_are_valid():
    for name, page in PAGES.items():
        assert "```" not in prose(page), name
        for block in blocks(name):
            assert block.language in ("sh", "python", "toml", "json", "text"), name
            if block.language == "toml":
                assert set(checked(tomllib.loads(block.text), name)) <= set(Settings.__struct_fields__)


def test_the_readme_shows_what_the_demo_prints(imprint):
    def without_ids(text):
        return re.sub(r"(, [\d-]{10})? · id [0-9a-f]{8}\]", "]", text)

    start, briefing = [
        block.text for block in blocks("README.md") if block.text.startswith("<imprint-memory>")
    ]
    printed = without_ids(imprint.run("demo").stdout)
    assert without_ids(start) in printed
    assert briefing in printed


def test_the_reference_is_current():
    generator = runpy.run_path(str(ROOT / "docs/generate.py"))
    texts = {name: page.read_text("utf-8") for name, page in PAGES.items()}
    outdated = [name for name, text in texts.items() if generator["current"](text) != text]
    assert not outdated, "run `make docs`"
    assert sorted(re.findall(r"<!-- generated: (\w+) -->", "".join(texts.values()))) == sorted(
        generator["PARTS"]
    )


def test_every_link_leads_somewhere():
    broken = []
    for name, page in PAGES.items():
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{name}: {link}")
    assert not broken


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[[^]]+\]\(docs/(\S+?)\)", prose(PAGES["README.md"]), re.M)
    assert sorted(listed) == sorted(PAGES.keys() - {"README.md"})
