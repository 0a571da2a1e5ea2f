"""The manual: its reference is current, its examples run, and its links lead somewhere.

A block that cannot run here has `<!-- not run: REASON -->` on the line before it.
"""

import re
import runpy
import tomllib

import pytest

from imprint.core.settings import Settings, checked
from tests.conftest import ROOT
from tests.support.manual import BLOCK, blocks, examples

PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
TEXTS = {name: page.read_text("utf-8") for name, page in PAGES.items()}


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def anchors(page):
    """As GitHub makes them, which numbers a heading's repeats."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    slugs = [re.sub(r"[^\w -]", "", re.sub(r"\]\(.*?\)", "", h)).lower().replace(" ", "-") for h in headings]
    return {f"{slug}-{n}" if (n := slugs[:at].count(slug)) else slug for at, slug in enumerate(slugs)}


@pytest.mark.parametrize("name", [name for name in PAGES if examples(TEXTS[name])])
def test_the_examples_run(name, run_example):
    for block in examples(TEXTS[name]):
        run_example(block)


def test_no_example_hides_under_another_language_and_the_settings_shown_are_valid():
    for name, page in PAGES.items():
        assert "```" not in prose(page), name
        for block in blocks(TEXTS[name]):
            assert block.language in ("sh", "python", "toml", "json", "text", "diff"), name
            if block.language == "toml":
                assert set(checked(tomllib.loads(block.text), name)) <= set(Settings.__struct_fields__)


def test_the_manual_shows_what_the_demo_prints(imprint):
    def without_ids(text):
        return re.sub(r"(, [\d-]{10})? · id [0-9a-f]{8}\]", "]", text)

    start, briefing = [
        block.text
        for name in ("README.md", "briefing.md")
        for block in blocks(TEXTS[name])
        if block.text.startswith("<imprint-memory>")
    ]
    printed = without_ids(imprint.run("demo").stdout)
    assert without_ids(start) in printed
    assert without_ids(briefing) in printed


def test_the_reference_is_current():
    generator = runpy.run_path(str(ROOT / "docs/generate.py"))
    outdated = [name for name, text in TEXTS.items() if generator["current"](text) != text]
    assert not outdated, "run `make docs`"
    assert sorted(re.findall(r"<!-- generated: (\w+) -->", "".join(TEXTS.values()))) == sorted(
        generator["PARTS"]
    )


def test_every_link_leads_somewhere():
    broken = []
    beside = {name: ROOT / name for name in ("CHANGELOG.md", "tests/faults/README.md")}
    for name, page in (PAGES | beside).items():
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{name}: {link}")
    assert not broken


def test_the_readme_lists_every_page():
    listed = re.findall(r"\(docs/(\S+?)\)", TEXTS["README.md"].partition("## Manual")[2])
    assert sorted(listed) == sorted(PAGES.keys() - {"README.md"})
