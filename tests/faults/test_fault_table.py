"""The manual's table of faults names tests that exist."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def test_each_of_the_23_faults_names_tests_that_exist():
    rows = re.findall(r"^\| (\d+) \|.*\| (.*) \|$", (DOCS / "troubleshooting.md").read_text(), re.M)
    assert [int(number) for number, _ in rows] == list(range(1, 24))
    for _, tests in rows:
        for link in tests.split(", "):
            name, path = re.fullmatch(r"\[`(\w+)`\]\((.+)\)", link).groups()
            assert (DOCS / path).read_text().count(f"def test_{name}") == 1, link
