"""A command's title is true of the whole command."""

import pytest

from imprint.core.events import Facts, ToolCall
from imprint.stages.importance.titles import call_title

COMMIT = "git add -A && git commit -m \"$(cat <<'EOF'\nRound (at last); once\n\nWhy.\nEOF\n)\" && git push"


def title(command, outcome="ok", kind="command", files=()):
    call = ToolCall(name="Bash", action="command", subject=command, outcome=outcome)
    return call_title(call, kind, Facts(files=files), "/shop")


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ('psql -c "DROP TABLE orders" && npm test', 'Ran psql -c "DROP TABLE orders" && npm test'),
        ("sudo -u postgres dropdb shop", "Ran sudo -u postgres dropdb shop"),
        ("cd /shop && npm run lint 2>&1 && npm test", "npm run lint && npm test passed"),
        ("cd /shop/web && CI=1 npm test", "cd web && CI=1 npm test passed"),
        ("npm test || rm -rf /shop", "Ran npm test || rm -rf ."),
        ("ssh prod cat /etc/hosts && make", "Ran ssh prod cat /etc/hosts && make"),
        ("echo --- && npm test | grep -v ok | tail -5", "Ran npm test"),
        ("echo 'DROP TABLE a' | psql; echo 1 > b", "Ran echo 'DROP TABLE a' | psql; echo 1 > b"),
        ("psql <<SQL\nDROP TABLE orders;\nSQL", "Ran psql << DROP TABLE orders;"),
        ("rm $(ls | head -1) &", "Ran rm $(ls | head -1) &"),
        (COMMIT, 'Ran git add -A && git commit -m "Round (at last); once…" && git push'),
        ("echo hello", "Ran echo hello"),
    ],
)
def test_it_keeps_all_that_acts(command, expected):
    assert title(command) == expected


def test_a_failure_is_put_down_to_no_single_step():
    assert title("npm run migrate && npm test", "failed") == "`npm run migrate && npm test` failed"
    assert title("npm test | grep skipped", "failed") == "`npm test | grep skipped` failed"


def test_a_long_step_hides_none_after_it():
    assert title(f"git add {'src/cart.py ' * 40}&& git push --force").endswith("… && git push --force")
    assert title("; ".join(f"rm -r folder_{number}" for number in range(30))).endswith(" and 26 more")


def test_only_the_files_that_it_reads_or_writes_are_named_so():
    assert title("cat a.py > b.py", kind="edit", files=("b.py", "a.py")) == "Edit b.py"
    assert title("sort a.txt > b.txt", kind="read", files=("b.txt", "a.txt")) == "sort a.txt > b.txt"
    assert title("find . -delete; cat a.py", kind="read", files=("a.py",)) == "find . -delete; cat a.py"
