"""From a tool call or a message to an entry: extraction, titles, strength and what is kept."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from imprint.core import times
from imprint.core.events import Seen
from imprint.core.records import Project
from imprint.language import prose
from imprint.sources.hooks.payload import hook_events
from imprint.stages.extract import extract
from imprint.stages.importance import importance
from imprint.stages.scrub import scrub

PROJECT = Project(id="p", name="shop", paths=("/work-tree/shop",))


def entry(event, cwd="/work-tree/shop", **fields):
    payload = {"hook_event_name": event, "session_id": "s", "cwd": cwd, **fields}
    first = hook_events(payload, "claude-code", times.now()).events[0]
    return importance(extract(Seen(event=scrub(first), project=PROJECT, root=PROJECT.paths[0]))).entry


def tool(name, tool_input, response=None, **fields):
    event = "PostToolUseFailure" if "error" in fields else "PostToolUse"
    return entry(
        event, tool_name=name, tool_input=tool_input, tool_response=response, tool_use_id="t", **fields
    )


def bash(command, output="", **fields):
    return tool("Bash", {"command": command}, {"stdout": output}, **fields)


@pytest.mark.parametrize(
    ("command", "output", "title"),
    [
        (
            "pytest test_cart.py",
            "F\nE   AssertionError\n1 failed",
            "pytest test_cart.py failed: AssertionError",
        ),
        (
            "cd api && CI=1 cargo build 2>&1",
            "error[E0308]: mismatched types\n -->",
            "`cd api && CI=1 cargo build` failed: error[E0308]: mismatched types",
        ),
        (
            "gofmt -w . && go test ./...",
            "--- FAIL: TestSync (0.00s)\nFAIL",
            "`gofmt -w . && go test ./...` failed: --- FAIL: TestSync (0.00s)",
        ),
        ("npm run build", "> shop\n> next build", "npm run build failed: exit code 1"),
        (
            "python x.py",
            "Traceback (most recent call last):\nKeyError: 1\n\nValueError: bad",
            "python x.py failed: ValueError: bad",
        ),
    ],
)
def test_a_failure_is_titled_by_its_command_and_cause(command, output, title):
    failed = bash(command, error=f"Exit code 1\n{output}")
    assert (failed.title, failed.outcome, failed.exit_code) == (title, "failed", 1)


def test_other_titles_say_what_happened():
    edit = {"file_path": "/work-tree/shop/src/cart.py", "old_string": "pass", "new_string": "def total():"}
    assert tool("Edit", edit).title == "Edit src/cart.py: total"
    assert bash("pytest -q", "3 passed").title == "pytest -q passed"
    assert bash("pytest -q | tail -1", "2 failed, 1 passed").title == "pytest -q printed: 2 failed, 1 passed"
    assert bash("pytest -q; grep -c TODO a.py").title == "Ran pytest -q; grep -c TODO a.py"
    assert tool("Bash", {"command": "pytest"}, {"stdout": "", "backgroundTaskId": "b"}).title == "Ran pytest"
    assert "42 ms" in bash("./bench > out.txt; tail out.txt", "42 ms").text
    assert bash("git push", error="The user doesn't want to proceed").title == "git push was refused"
    assert tool("mcp__tracker__find", {"query": "open bugs"}, []).title == "tracker find: open bugs"
    assert (
        entry("Stop", last_assistant_message="Done!\n\nThe **cache** is now per user.").title
        == "The cache is now per user."
    )


def test_files_symbols_urls_errors_and_refs_are_extracted():
    text = (
        "Since 3f78685 (see https://example.test/a.html and #482), OrderService.apply_discount() in "
        "/work-tree/shop/src/cart.py:12 raises KeyError, e.g. on Node.js 1.2.3. "
        "Compare OrderService with README.md."
    )
    found = entry("UserPromptSubmit", prompt=text)
    assert found.files == ("src/cart.py", "README.md")
    assert set(found.symbols) == {"apply_discount", "KeyError", "OrderService"}
    assert {"cart", "OrderService"} <= set(found.concepts)
    assert (found.urls, found.errors, found.refs) == (
        ("https://example.test/a.html",),
        ("KeyError",),
        ("3f78685", "#482"),
    )


def test_a_commands_files_are_relative_to_the_repository_and_not_to_its_folder():
    assert bash("cat ../setup.py util.py", cwd="/work-tree/shop/src").files == ("setup.py", "src/util.py")


@pytest.mark.parametrize(
    "command",
    [
        "cat a.py",
        "sed -n '1,80p' a.py",
        "nl -ba a.py | sed -n 1,9p",
        "cd src && head -50 a.py; echo ---",
        "git show HEAD:a.py",
        "rg -n body .",
        "find . -name a.py | xargs cat",
        "make && cat a.py",
        "bash -lc 'cat a.py'",
        "docker exec web cat /app/a.py",
        "git -c color.ui=false grep body",
    ],
)
def test_file_contents_that_were_merely_read_are_not_kept(command):
    output = "a.py:1:the file's body"
    assert output in bash("make", output).text
    assert "the file's body" not in repr(bash(command, output))


def test_reading_tools_keep_the_name_alone_and_an_edit_keeps_its_change_alone():
    read = tool("Read", {"file_path": "a.py"}, {"file": {"content": "body"}})
    assert (read.files, "body" in repr(read)) == (("a.py",), False)
    assert "body" not in repr(
        tool("mcp__fs__read_text_file", {"path": "a.py"}, [{"type": "text", "text": "body"}])
    )
    edit = {"file_path": "a.py", "old_string": "same\nold", "new_string": "same\nnew"}
    assert tool("Edit", edit, {"originalFile": "body"}).text == "-old\n+new"


def test_long_output_keeps_its_head_its_tail_and_its_error_lines():
    lines = [f"step {number} of the build" for number in range(5000)]
    lines[2500] = "error: linker cc not found"
    text = bash("make", "\n".join(lines)).text
    assert all(line in text for line in (lines[0], lines[2500], lines[-1]))
    assert len(text) < 2000


def test_a_search_with_no_match_is_no_failure():
    assert bash("grep -rn needle .", error="Exit code 1").outcome == "ok"


def test_strength_puts_explanations_over_work_over_looking_around():
    explained = entry("Stop", last_assistant_message="The root cause was a stale lock in queue.py.")
    edited = tool("Write", {"file_path": "a.py", "content": "x = 1"})
    trivial = entry("UserPromptSubmit", prompt="run the tests again")
    read = tool("Read", {"file_path": "a.py"})
    assert explained.strength > edited.strength > 4 > trivial.strength > read.strength
    assert prose.cue("add a prefix") == ""


@pytest.mark.parametrize(
    ("event", "fields"),
    [
        ("UserPromptSubmit", {"prompt": "<task-notification><result>done</result></task-notification>"}),
        ("UserPromptSubmit", {"prompt": "<imprint-memory>\nold news\n</imprint-memory>"}),
        ("UserPromptSubmit", {"prompt": "/compact"}),
        ("SubagentStop", {"agent_type": "", "last_assistant_message": "<summary>x</summary>"}),
        ("PostToolUse", {"tool_name": "mcp__imprint__memory_recall", "tool_response": "old news"}),
        (
            "PostToolUse",
            {"tool_name": "mcp__plugin_imprint_imprint__memory_get", "tool_response": "old news"},
        ),
        (
            "PostToolUse",
            {"tool_name": "Bash", "tool_input": {"command": "cd x && ~/bin/imprint search y | head"}},
        ),
        ("PostToolUse", {"tool_name": "Bash", "tool_input": {"command": "python -m imprint context"}}),
    ],
)
def test_imprints_own_traffic_and_client_boilerplate_make_no_entry(event, fields):
    assert entry(event, **fields) is None


@given(st.text(alphabet="ab \n.語", max_size=4000, min_size=0).map(lambda text: text * 9))
def test_chunks_cover_the_whole_text(text):
    numbered = "".join(f"{at}{character}" if at % 7 == 0 else character for at, character in enumerate(text))
    covered = 0
    for chunk in prose.chunks(numbered):
        assert len(chunk) <= prose.CHUNK_LENGTH
        start = numbered.find(chunk, max(covered - 100, 0))
        assert 0 <= start <= covered
        covered = start + len(chunk)
    assert covered == len(numbered)


@given(st.text(alphabet="ab/.-=|&;<>()'\"\\$ \n#{}*", max_size=60), st.text(max_size=80), st.booleans())
def test_any_command_and_output_make_an_entry_with_a_title(command, output, failed):
    made = bash(f"x{command}", output, **({"error": output} if failed else {}))
    assert made.title
    assert 1 <= made.strength <= 10


def test_a_change_inside_a_private_span_or_under_a_secrets_name_stays_hidden():
    for first, last, shown in (("<PRIVATE>", "</PRIVATE>", 0), ("password:", "", 0), ("colour:", "", 2)):
        edit = {
            "file_path": "a.md",
            "old_string": f'{first}\n"gone"\n{last}',
            "new_string": f'{first}\n"hidden1"\n{last}',
        }
        patch = f'*** Update File: a.md\n@@\n {first}\n+"hidden1"\n {last}'
        assert (tool("Edit", edit).text + tool("apply_patch", {"command": patch}).text).count(
            "hidden1"
        ) == shown
