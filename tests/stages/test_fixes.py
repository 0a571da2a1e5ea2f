from uuid import uuid4

import pytest
from msgspec.structs import replace

from imprint.core.datadir import DataDir
from imprint.core.records import Entry
from imprint.language.fingerprints import error_keys, fingerprint
from imprint.sinks.journal import Journal, all_lines
from tests.support.product import eventually
from tests.support.records import Claude, Codex, write_lines

WHY = "The importer crashed because old rows have no sku column, so it now falls back to the name."


def traceback(folder="/work/a", line=12, key="sku"):
    return f'Traceback (most recent call last):\n  File "{folder}/load.py", line {line}\nKeyError: {key!r}'


def run(imprint, command, error=None, output="", **fields):
    if error is None:
        return imprint.tool("Bash", {"command": command}, {"stdout": output}, **fields)
    return imprint.tool("Bash", {"command": command}, error=f"Exit code 1\n{error}", **fields)


def edit(imprint, name, old, new, **fields):
    imprint.tool(
        "Edit", {"file_path": f"{imprint.cwd}/{name}", "old_string": old, "new_string": new}, **fields
    )


def fixes(imprint):
    imprint.call("drain")
    return [entry["text"] for entry in imprint.entries(kinds=["fix"])]


def assert_no_fix(imprint):
    """A sound one is added, to show that a fix would have been seen."""
    assert fixes(imprint) == []
    run(imprint, "./sync.sh", "the ledger is locked", session="control")
    run(imprint, "rm ledger.lock", session="control")
    run(imprint, "./sync.sh", session="control")
    assert len(fixes(imprint)) == 1


@pytest.fixture
def fixed(imprint):
    imprint.up()
    run(imprint, "pytest -q", traceback())
    edit(imprint, "load.py", "strict = True", "strict = False")
    edit(imprint, "README.md", "Hello", "Welcome")
    run(imprint, "pytest -q", traceback(line=14))
    run(imprint, "git status", output="modified: config.py")
    edit(imprint, "cart.py", "row['sku']", "row.get('sku', name)")
    imprint.kill()
    imprint.up()
    run(imprint, "pytest", output="3 passed")
    imprint.hook("Stop", last_assistant_message=WHY)
    return imprint


def test_a_fix_has_what_helped_what_did_not_and_why_and_comes_back_with_its_error(fixed):
    assert fixes(fixed) == [
        "`pytest -q` failed: KeyError: 'sku'\n"
        "Fixed by: Edit cart.py (`row['sku']` to `row.get('sku', name)`)\n"
        "Did not help: Edit load.py (`strict = True` to `strict = False`)\n"
        f"The agent said: {WHY}"
    ]
    assert run(fixed, "pytest", traceback(key="price"), session="s2") == ""
    context = run(fixed, "python manage.py import", traceback("/elsewhere", 99), session="s2")
    assert all(part in context for part in ("fixed before", "row.get('sku', name)", "Did not help", WHY))
    assert run(fixed, "pytest", traceback(), session="s2") == ""  # it has been told
    assert "Fixed by" in run(fixed, "pytest", traceback())  # the session that fixed it, too
    assert "Fixed by" in fixed.hook("UserPromptSubmit", session="s3", prompt=f"Again:\n{traceback()}")
    assert "Fixed by" not in fixed.hook("SessionStart", session="s4")


def test_a_forgotten_fix_is_not_offered_and_a_newer_one_replaces_the_old(fixed, memory):
    memory.forget(memory.entries(kind="fix")[0].id)
    assert run(fixed, "pytest", traceback(), session="s2") == ""
    run(fixed, "alembic upgrade head", session="s3")
    run(fixed, "pytest", session="s3")  # another session takes over
    assert fixes(fixed) == ["`pytest` failed: KeyError: 'sku'\nFixed by: `alembic upgrade head`"]


def test_what_is_no_error_or_no_cure_makes_no_fix(imprint):
    imprint.up()
    refused = {"error": "The user doesn't want to proceed with this tool use."}
    for command, failure in (
        ("grep -r walrus .", {"error": "Exit code 1"}),
        ("make test", refused),
        ("test -f a", {"error": "Exit code 1"}),
    ):
        imprint.tool("Bash", {"command": command}, **failure)
        edit(imprint, "cart.py", "a", "walrus")
        run(imprint, command, output="fine")
    run(imprint, "npm test", "Error: socket hang up")
    run(imprint, "npm test")  # it was flaky
    run(imprint, "pytest tests/test_cart.py", traceback())
    edit(imprint, "cart.py", "a", "b")
    run(imprint, "pytest tests/test_tax.py")  # other tests
    run(imprint, "pytest tests/test_cart.py | tail -3", output=traceback())  # still failing, with exit 0
    assert_no_fix(imprint)


def test_each_of_a_chain_of_errors_gets_its_own_cure_from_a_transcript(imprint, home):
    claude = Claude(imprint.cwd)

    def bash(command, output="", failed=False):
        return claude.call(
            "Bash", {"command": command}, f"Exit code 1\n{output}" if failed else output, failed
        )

    records = [claude.prompt("Get the build green.")]
    records += bash("npm run build", "Error: Cannot find module 'left-pad'", True)
    records += [claude.reply("The module is missing because it was never installed.", "tool_use")]
    records += bash("npm install left-pad") + bash("npm run build", "the licence server is not running", True)
    records += bash("OFFLINE=1 npm run build", "built")
    for _ in range(2):
        imprint.run("ingest", write_lines(home / "a.jsonl", records))
    assert sorted(text.splitlines()[1:] for text in fixes(imprint)) == [
        [
            "Fixed by: `npm install left-pad`",
            "The agent said: The module is missing because it was never installed.",
        ],
        ["Fixed by: running `OFFLINE=1 npm run build` instead"],
    ]


@pytest.mark.parametrize("exit_code", [0, 3])
def test_in_codex_the_transcript_tells_whether_the_command_failed(imprint, home, exit_code):
    imprint.up()
    run(imprint, "./sync.sh", "the ledger is locked")
    run(imprint, "rm ledger.lock")
    run(imprint, "./sync.sh")
    codex, call_id = Codex(imprint.cwd), f"exec-{uuid4()}"
    item = {
        "type": "CommandExecution",
        "id": call_id,
        "command": ["bash", "-lc", "./sync.sh"],
        "exit_code": exit_code,
    }
    item |= {"aggregated_output": "the ledger is locked", "status": "completed"}
    path = write_lines(home / "rollout.jsonl", [codex.meta(), codex.event("item_completed", item=item)])
    fields = {
        "agent": "codex",
        "session": codex.session,
        "transcript_path": str(path),
        "tool_use_id": call_id,
    }
    context = imprint.tool("Bash", {"command": "./sync.sh"}, "the ledger is locked", **fields)
    assert ("rm ledger.lock" in context) == bool(exit_code)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("src/a.go:11:2: undefined: errors", "lib/b.go:90:14: undefined: errors", True),
        ("src/a.go:11:2: undefined: errors", "src/a.go:11:2: undefined: context", False),
        ("--- FAIL: TestSync (0.07s)", "--- FAIL: TestSync (12.50s)", True),
        (
            "2026-01-05T10:00:00Z ERROR: port 3000 in use (pid 81)",
            "2026-03-09T23:59:01Z ERROR: port 8080 in use (pid 7)",
            True,
        ),
        ("panic at 0x7ffe12 in job 3f9a1c2e77", "panic at 0xc000aa in job 9b1d44f0ab", True),
        ("a.ts(6,33): error TS2307: Cannot find name", "b.ts(1,1): error TS2304: Cannot find name", False),
        ("No such file or directory: '/tmp/x1/app.yml'", "No such file or directory: '/srv/app.yml'", True),
        ("No such file or directory: '/srv/app.yml'", "No such file or directory: '/srv/key.pem'", False),
        (
            "PermissionError: '/var/run/a.sock' is not writable",
            "PermissionError: '/tmp/b' is not writable",
            True,
        ),
    ],
)
def test_a_fingerprint_is_free_of_paths_numbers_and_times(one, other, same):
    assert (fingerprint(one) == fingerprint(other)) is same


def jest(name, error, path="a.test.js"):
    frame = f"    > 3 |   expect(error).toBe(1)\n\n      at Object.<anonymous> ({path}:3:9)"
    return f"FAIL {path}\n  ● {name}\n\n    {error}\n\n{frame}\n\nTests:       1 failed, 1 total\nTime: 1.2 s"


def eslint(problem, path="/x/a.js", line=1):
    return f"{path}\n  {line}:7  error  {problem}\n\n✖ 1 problem (1 error, 0 warnings)"


def pytest_failure(test, got, wanted):
    details = f"E    +  where {got} = <Response [{got}]>.status_code\n" * 2
    return f"E   assert {got} == {wanted}\n{details}FAILED {test} - assert {got}...\n1 failed in 0.{got}s"


def unittest_failure(test, got):
    return f"FAIL: {test} (t.Cart)\nAssertionError: {got} != 200\n\nRan 1 test in 0.1s\n\nFAILED (failures=1)"


TO_BE = "expect(received).toBe(expected) // Object.is equality"
UNUSED = "'x' is assigned a value but never used  no-unused-vars"


@pytest.mark.parametrize(
    ("command", "error", "again", "unrelated"),
    [
        (
            "npx jest",
            jest("cart › sums", "TypeError: x is not a function"),
            jest("tax › rounds", "TypeError: x is not a function", "lib/b.test.js"),
            jest("cart › sums", "ReferenceError: window is not defined"),
        ),
        (
            "npm test",
            jest("GET /users › works", TO_BE) + "\nnpm ERR! Test failed.  See above for more details.",
            jest("GET /users › works", TO_BE, "lib/b.test.js"),
            jest("GET /orders › works", TO_BE) + "\nnpm ERR! Test failed.  See above for more details.",
        ),
        (
            "pytest",
            pytest_failure("tests/test_a.py::test_login", 404, 200),
            pytest_failure("api/test_a.py::test_login", 403, 200),
            pytest_failure("tests/test_b.py::test_upload", 500, 201),
        ),
        (
            "python -m unittest",
            unittest_failure("test_login", 404),
            unittest_failure("test_login", 403),
            unittest_failure("test_upload", 500),
        ),
    ],
    ids=["jest error", "jest assertion", "pytest", "unittest"],
)
def test_a_fix_comes_back_for_its_own_error_and_not_for_its_summary(
    imprint, command, error, again, unrelated
):
    imprint.up()
    run(imprint, command, error)
    run(imprint, "make seed")
    run(imprint, command)
    assert len(fixes(imprint)) == 1
    assert "fixed before" not in run(imprint, command, unrelated, session="s2")
    assert "fixed before" not in imprint.hook("UserPromptSubmit", session="s2", prompt=unrelated)
    assert "fixed before" in run(imprint, command, again, session="s2")
    assert "fixed before" in imprint.hook("UserPromptSubmit", session="s3", prompt=again)


def test_a_failure_that_shows_only_a_summary_makes_no_fix(imprint):
    imprint.up()
    for command, error in (
        ("npx jest", "Tests:       1 failed, 1 total\nSnapshots:   0 total\nRan all test suites."),
        ("black --check .", "1 file would be reformatted, 3 files left unchanged"),
        ("npx eslint .", "✖ 1 problem (1 error, 0 warnings)"),
        ("cargo test", "test result: FAILED. 0 passed; 1 failed\nerror: test failed, to rerun pass `--lib`"),
    ):
        run(imprint, command, error)
        edit(imprint, "cart.py", "a", command)
        run(imprint, command)
    assert_no_fix(imprint)


def test_an_assertion_that_names_no_test_is_known_by_what_was_run(imprint):
    run(imprint, "pytest test_cart.py", "E   assert 404 == 200")
    edit(imprint, "cart.py", "a", "b")
    run(imprint, "pytest test_cart.py")
    assert "fixed before" not in run(imprint, "pytest test_user.py", "E   assert 500 == 201", session="s2")
    assert "fixed before" in run(imprint, "pytest test_cart.py", "E   assert 404 == 200", session="s2")


@pytest.mark.parametrize(
    ("command", "flags"),
    [
        ("pytest", ["--collect-only", "--co -q", "--help", "-h", "--version"]),
        ("cargo test", ["--no-run", "-- --list"]),
        ("make test", ["-n", "--dry-run"]),
        ("./migrate.sh", ["--dry-run"]),
    ],
)
def test_a_run_that_only_lists_or_rehearses_is_no_pass_and_no_cure(imprint, command, flags):
    imprint.up()
    run(imprint, command, traceback())
    edit(imprint, "load.py", "a", "b")
    for flag in flags:
        run(imprint, f"{command} {flag}")
    assert fixes(imprint) == []
    run(imprint, command)
    assert fixes(imprint) == [f"`{command}` failed: KeyError: 'sku'\nFixed by: Edit load.py (`a` to `b`)"]


def test_a_listing_that_failed_is_answered_by_one_that_passes(imprint):
    imprint.up()
    run(imprint, "pytest --collect-only", traceback())
    run(imprint, "createdb -h localhost shop")
    run(imprint, "pytest --collect-only")
    assert [text.splitlines()[1] for text in fixes(imprint)] == ["Fixed by: `createdb -h localhost shop`"]


LOCKED = "fatal: Unable to create '/work/.git/index.lock': File exists."


@pytest.mark.parametrize(
    ("command", "error", "name"),
    [
        ("git commit -m x", LOCKED, "cart.py"),
        ("pytest", traceback(), "README.md"),
        ("go test", "cart.go line 3\nError: context deadline exceeded", "cart.go"),
        ("npx eslint .", eslint(UNUSED), "a.js"),
        ("ruff check .", "a.py:1:8: F401 [*] `os` imported but unused\nFound 1 error.", "a.py"),
        ("go build ./...", "cart.go:11:2: undefined: errors", "cart.go"),
        ("pytest", traceback().replace("KeyError: 'sku'", "NameError: name 'os' is not defined"), "load.py"),
        ("pytest", pytest_failure("tests/test_cart.py::test_total", 1, 2), "tests/test_cart.py"),
    ],
    ids=["a lock", "another file", "vague", "eslint", "ruff", "go import", "python import", "only the test"],
)
def test_an_edit_is_no_fix_unless_it_bears_on_an_error_that_does_not_explain_itself(
    imprint, command, error, name
):
    imprint.up()
    run(imprint, command, error)
    edit(imprint, name, "a", "b")
    run(imprint, command)
    assert_no_fix(imprint)


def test_nor_is_the_remedy_that_the_error_gives_or_the_mending_of_half_written_code(imprint):
    imprint.up()
    run(imprint, "go test ./...", "go: updates to go.mod needed, failed; to update it:\n\tgo mod tidy")
    run(imprint, "go mod tidy")
    run(imprint, "go test ./...")
    edit(imprint, "load.py", "a", "b")
    run(imprint, "pytest", traceback())
    edit(imprint, "load.py", "b", "c")
    run(imprint, "pytest")
    assert_no_fix(imprint)


def test_an_error_that_is_seen_to_go_by_itself_loses_its_fix_and_gets_no_other(imprint):
    imprint.up()
    for session, remedy in (
        ("s1", "rm -f .git/index.lock"),
        ("s2", "git status"),
        ("s3", "rm .git/index.lock"),
    ):
        for command, error in (("git commit -m x", LOCKED), (remedy, None), ("git commit -m x", None)):
            run(imprint, command, error, session=session)
        assert len(fixes(imprint)) == (session == "s1")


@pytest.mark.parametrize(
    ("error", "between", "rerun", "cure"),
    [
        ("FAILED tests/test_pay.py::test_card", "", "pytest --ignore=tests/test_pay.py", None),
        ("Error: getaddrinfo EAI_AGAIN registry", "mkdir -p docs", "pytest", None),
        (traceback(), "", "NO_COLOR=1 pytest", None),
        ("Error: Cannot find module 'dayjs'", "npm i", "pytest", "`npm i`"),
        ("OperationalError: could not connect to server", "make db", "pytest", "`make db`"),
        (
            "thread 'main' panicked at src/db.rs:10:5:\nDATABASE_URL must be set",
            "",
            "URL=x pytest",
            "`URL=x pytest`",
        ),
    ],
)
def test_a_command_is_a_cure_if_it_changes_what_the_run_needs(imprint, error, between, rerun, cure):
    imprint.up()
    run(imprint, "pytest", error)
    run(imprint, between or "ls")
    run(imprint, rerun)
    assert [cure in text.splitlines()[1] for text in fixes(imprint)] == [True] * bool(cure)


def test_the_fixes_of_an_earlier_release_are_judged_again(imprint):
    imprint.up()
    for command, error, name in (("git commit -m x", LOCKED, "cart.py"), ("pytest", traceback(), "load.py")):
        run(imprint, command, error, session=name)
        edit(imprint, name, "a", "b", session=name)
        run(imprint, command, session=name)
    imprint.run("flow", "down")
    data = DataDir(imprint.data)
    stored = [record for line in all_lines(data.journal) for record in line.put if isinstance(record, Entry)]
    good = replace(next(entry for entry in stored if entry.kind == "fix"), basis="")
    evidence = [entry for entry in stored if entry.session == "cart.py"]
    sources, key = tuple(entry.id for entry in evidence), error_keys(evidence[0])[0]
    bad = replace(good, id="b" * 16, key=key, sources=sources, text="It failed.\nFixed by: Edit cart.py")
    journal = Journal(data.journal, data.claim())
    journal.append([(good,), (bad,)], good.valid_from)
    journal.close()
    imprint.up()
    eventually(lambda: fixes(imprint) == [good.text])
    assert imprint.json("show", bad.id)["archived"] == "demoted"
    assert run(imprint, "git commit -m x", LOCKED, session="s3") == ""
