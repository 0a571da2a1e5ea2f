"""The README's table of faults names tests that exist."""

import re
from pathlib import Path

HERE = Path(__file__).parent


def test_each_of_the_23_faults_names_tests_that_exist():
    rows = re.findall(r"^\| (\d+) \|.*\| (.*) \|$", (HERE / "README.md").read_text(), re.M)
    assert [int(number) for number, _ in rows] == list(range(1, 24))
    for _, tests in rows:
        for link in tests.split(", "):
            name, path = re.fullmatch(r"\[`(\w+)`\]\((.+)\)", link).groups()
            assert (HERE / path).read_text().count(f"def test_{name}") == 1, link
