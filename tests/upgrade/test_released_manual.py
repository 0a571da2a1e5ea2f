"""The examples of release 0.1's manual run on today's code.

One may fail only where CHANGELOG.md gives its upgrade step, and today none does.
"""

import tomllib

import pytest

from imprint.core.settings import Settings, checked
from tests.conftest import ROOT
from tests.support import released
from tests.support.manual import blocks, examples

RELEASED = released.manual(released.FORMAT_1)
del RELEASED["architecture.md"]  # its recipes are for maintainers, and name internal modules
TODAY = [block for page in ROOT.glob("docs/*.md") for block in examples(page.read_text("utf-8"))]


def up_to_the_last_changed(name):
    """An example may need those before it. tests/test_manual.py runs those that are still in the manual."""
    then = examples(RELEASED[name])
    while then and then[-1] in TODAY:
        then.pop()
    return then


@pytest.mark.parametrize("name", [name for name in RELEASED if up_to_the_last_changed(name)])
def test_the_examples_that_have_changed_since_still_run(name, run_example):
    for block in up_to_the_last_changed(name):
        run_example(block)


def test_the_settings_shown_are_still_valid():
    shown = [block.text for page in RELEASED.values() for block in blocks(page) if block.language == "toml"]
    assert shown
    for text in shown:
        assert set(checked(tomllib.loads(text), "the manual")) <= set(Settings.__struct_fields__)
