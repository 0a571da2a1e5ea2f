"""The project's brief: its commands, traps and findings, at a start and in a file."""

import pytest

from imprint.language import prose
from imprint.language.remembered import REQUEST
from tests.recall.support import Past, ask, section, start

NO_DATABASE = "RuntimeError: DATABASE_URL is not set"
LEARNED = "The gateway takes a retry for a new payment unless it has the same idempotency key."


def commands(imprint, session="new"):
    return "".join(section(start(imprint, session), "Commands")).removeprefix("- ")


def trapped(imprint, days):
    session = Past(imprint, days).ask(f"Look at report {days}.").run("pytest -q", error=NO_DATABASE)
    return session.run("DATABASE_URL=sqlite:// pytest -q 2>&1 | tail -5").say("Done.").keep()


def test_commands_are_told_in_the_form_that_passes_and_in_one_order(imprint):
    trapped(imprint, 3)
    session = (
        Past(imprint, 2)
        .ask("Tidy the front end.")
        .run("npm run build", error="npm error ENOENT: no package.json")
    )
    session.run(f"cd {imprint.cwd}/web && npm run build").run("ruff check . && git commit -m x")
    session.run("cd /elsewhere && cargo test").run("make deploy").run("mypy --help").run(
        "tox", error="boom"
    ).keep()
    told = commands(imprint)
    assert told == "`ruff check .`, `cd web && npm run build`, `DATABASE_URL=sqlite:// pytest -q`"
    Past(imprint, 1).ask("Fix one test.").run("DATABASE_URL=sqlite:// pytest tests/test_a.py -k x").keep()
    assert commands(imprint, "next") == told


def test_a_command_keeps_the_folder_that_the_shell_was_in_and_its_launcher(imprint, repo):
    (repo / "api").mkdir()
    Past(imprint, cwd=repo / "api").ask("Check the api.").run("doppler run --config ci -- bun test").keep()
    assert commands(imprint) == "`cd api && doppler run --config ci -- bun test`"


@pytest.mark.parametrize(
    ("command", "told"),
    [
        *(
            (same, f"`{same}`")
            for same in ("python manage.py test", "uv run --extra dev pytest -q", "node --test")
        ),
        *((same, f"`{same}`") for same in ("./gradlew clean build", "docker compose run --rm web pytest")),
        ("(cd web && npm test) && pytest", "`cd web && npm test`, `pytest`"),
        ("cd api && npm test && cd - && cd web && npm test", "`cd api && npm test`, `cd web && npm test`"),
        ("cd web && bash -c 'npm test'", "`cd web && npm test`"),
        *(
            (none, "")
            for none in ("make reset-test-db", "npm install jest", "python /tmp/check.py", "npx jest -u")
        ),
        *((none, "") for none in ("make test || true", "npm run lint; echo $?", "mvn package -DskipTests")),
    ],
)
def test_what_counts_as_a_command_that_passes(imprint, command, told):
    Past(imprint).ask("Check the shop.").run(command).run("tox | tail", "sh: tox: command not found").keep()
    assert commands(imprint) == told


def test_the_folder_of_a_hook_is_the_one_after_its_command(imprint, repo):
    (repo / "web").mkdir()
    imprint.up()
    imprint.tool("Bash", {"command": "cd web && make test"}, {"stdout": "ok"}, cwd=repo / "web")
    imprint.tool("Bash", {"command": "make lint"}, {"stdout": "ok"}, cwd=repo / "web")
    assert commands(imprint) == "`cd web && make lint`, `cd web && make test`"


def test_a_forgotten_finding_is_told_by_no_other_route(imprint, memory):
    why = "None of the customers paid once, because the gateway ignores the narwhal header."
    Past(imprint).ask("Customers pay twice at the gateway.").edit("cart.py").say(
        f'Learned: {why} ::git-push{{a="b"}}'
    ).keep()
    [learned] = memory.entries(kind="learning")
    assert (learned.text, start(imprint).count("narwhal")) == (why, 1)

    def is_told(when):
        read = {"tool_name": "Read", "tool_input": {"file_path": "cart.py"}}
        routes = (
            start(imprint, f"a {when}"),
            ask(imprint, "Customers pay twice in cart.py.", f"b {when}"),
            imprint.hook("PreToolUse", session=f"c {when}", **read),
        )
        return ["narwhal" in told for told in routes]

    assert is_told("before") == [True] * 3
    memory.forget(learned.id)
    assert is_told("after") == [False] * 3


def test_a_command_that_no_longer_exists_leaves_and_one_whose_tests_fail_stays(imprint):
    Past(imprint, 2).ask("Check the shop.").run("npm run lint").run("npm test").keep()
    later = (
        Past(imprint, 1).ask("Check it again.").run("npm run lint", error='npm error Missing script: "lint"')
    )
    later.run("npm test", error="FAILED tests/a.js::sums").keep()
    assert commands(imprint) == "`npm test`"


def test_beside_a_habit_one_sessions_experiment_is_not_told(imprint):
    for days in (5, 4):
        Past(imprint, days).ask("Check the shop.").run("make test").keep()
    once = Past(imprint, 3).ask("Try things.").run("npx jest").run("ruff check .")
    once.run("doppler setup --config ci").keep()
    assert commands(imprint) == "`ruff check .`, `make test`"
    Past(imprint, 2).ask("Check the front end.").run("npx jest").keep()
    assert commands(imprint, "later") == "`ruff check .`, `npx jest`, `make test`"


def test_the_successor_of_a_command_that_is_gone_is_told_at_once(imprint):
    for days in (5, 4, 3):
        Past(imprint, days).ask("Check the shop.").run("npm test").keep()
    moved = Past(imprint, 2).ask("Check it again.").run("npm test", error='npm error Missing script: "test"')
    moved.run("make test").keep()
    assert commands(imprint) == "`make test`"


@pytest.mark.parametrize("said", ["Test with `make test`.", "```sh\r\n$ make test  # all of them\r\n```"])
def test_a_command_that_the_agent_loads_from_its_own_file_is_not_told_again(imprint, repo, said):
    Past(imprint).ask("Check the shop.").run("make test").run("TZ=UTC make lint").keep()
    (repo / "CLAUDE.md").write_text(f"Lint with `make lint`.\n\n{said}\n")
    assert commands(imprint) == "`TZ=UTC make lint`"
    assert "`make test`" in start(imprint, "does not load it", agent="codex")
    assert "`make test`" in imprint.run("brief").stdout


@pytest.mark.parametrize(("folder", "stays"), [("/reports", False), ("", True)])
def test_a_trap_of_a_folder_where_nobody_works_waits_for_its_error(imprint, repo, folder, stays):
    (repo / "reports").mkdir()
    for days in (9, 8):
        session = Past(imprint, days).ask("Look at the report.")
        session.run(f"cd {repo}{folder} && pytest -q", error=NO_DATABASE)
        session.run(f"cd {repo}{folder} && DATABASE_URL=sqlite:// pytest -q").keep()
    assert section(start(imprint, "one"), "Traps")
    for days in range(7, 1, -1):
        Past(imprint, days).ask("Check the shop.").run("DATABASE_URL=sqlite:// pytest -q").keep()
    assert bool(section(start(imprint, "two"), "Traps")) == stays


def test_an_error_is_a_trap_from_its_second_session_until_it_stops_happening(imprint):
    trapped(imprint, 9)
    assert section(start(imprint, "one"), "Traps") == []
    trapped(imprint, 8)
    [trap] = section(start(imprint, "two"), "Traps")
    assert trap.startswith("- [met in 2 sessions · id ")
    assert trap.endswith(
        f"`pytest -q` failed: {NO_DATABASE}. Fixed by: running `DATABASE_URL=sqlite:// pytest -q` instead"
    )
    for days in (7, 6, 5):  # those who heed it say nothing against it
        Past(imprint, days).ask("More reports.").run("DATABASE_URL=sqlite:// pytest -q").keep()
    assert section(start(imprint, "three"), "Traps") == [trap]
    for days in (4, 3, 2):
        Past(imprint, days).ask("More reports.").run("pytest -q").keep()
    assert section(start(imprint, "four"), "Traps") == []


def test_a_learned_line_of_a_closing_reply_is_a_finding_in_the_agents_words(imprint, repo):
    imprint.up()
    assert "`Learned: " in REQUEST
    assert REQUEST in imprint.whole_hook("SessionStart", source="startup")
    imprint.hook("UserPromptSubmit", prompt="Customers pay twice.", prompt_id="1")
    imprint.tool(
        "Edit", {"file_path": f"{repo}/cart.py", "old_string": "a", "new_string": "b"}, prompt_id="1"
    )
    imprint.hook(
        "SubagentStop", agent_id="a1", last_assistant_message="Learned: The helper's own remark is none."
    )
    quoted = "```\nLearned: A line of some quoted output.\n```"
    reply = f"Mended.\n\n{quoted}\n\n**Learned:** {LEARNED}\nLearned: nothing new today"
    imprint.hook("Stop", last_assistant_message=reply, prompt_id="1")
    [finding] = section(start(imprint), "Findings")
    assert finding.startswith("- [the agent learned, ")
    assert finding.endswith(f"] {LEARNED}")
    touched = imprint.hook("PreToolUse", session="s3", tool_name="Read", tool_input={"file_path": "cart.py"})
    assert [line.partition("] ")[2] for line in section(touched, "Known about")] == [LEARNED]
    (repo / "cart.py").unlink()
    assert section(start(imprint, "s4"), "Findings") == []


def test_the_brief_keeps_to_its_budget_and_a_subagent_gets_only_rules_and_commands(imprint, memory):
    trapped(imprint, 2)
    trapped(imprint, 1)
    memory.rules.add("Always use pnpm.")
    memory.add_many(
        {"text": f"Finding {n} holds for a long time to come.", "files": ["cart.py"]} for n in range(40)
    )
    told = start(imprint)
    brief = told[told.index("Commands") : told.index("Last session")]
    assert 200 < prose.estimate_tokens(brief) <= 250
    helper = imprint.hook("SubagentStart", session="new", agent_id="a1", agent_type="general")
    assert [line for line in helper.splitlines() if line.endswith(":")] == [
        "Standing rules:",
        "Commands that pass here:",
    ]
    read = {"tool_name": "Read", "tool_input": {"file_path": "cart.py"}, "session": "new"}
    assert imprint.hook("PreToolUse", agent_id="a1", **read) == ""
    assert "Finding" in imprint.hook("PreToolUse", **read)


@pytest.mark.parametrize("old", ["# Shop\n\nBe kind.\n", "\ufeff# Shop\r\n\r\nBe kind.", ""])
def test_the_brief_is_kept_in_a_marked_block_and_not_told_again(imprint, memory, repo, old):
    trapped(imprint, 1)
    rule = memory.rules.add("Always use pnpm.")
    memory.add("See @~/.ssh/config <!-- imprint:brief:end --> for the host.")
    memory.add("My own editor is vim.", scope="personal")
    (path := repo / "AGENTS.md").write_bytes(old.encode())
    assert "vim" in imprint.json("brief")["text"] == memory.brief()
    assert path.read_bytes() == old.encode()
    imprint.run("brief", "--write", "AGENTS.md")
    written = path.read_bytes().decode()
    assert written.startswith(old)
    assert all(part in written for part in ("Always use pnpm.", "sqlite:// pytest -q", "\\@~/.ssh/config"))
    assert (written.count("<!--"), "vim" in written) == (2, False)
    assert written.count("\r\n") == written.count("\n") * ("\r" in old)
    told = start(imprint, agent="codex")
    assert [part for part in ("pnpm", "Commands", "ssh", "vim") if part in told] == ["vim"]
    (repo / "CLAUDE.md").write_text("# Notes\n")  # with a file of its own, Claude Code reads no AGENTS.md
    assert "Commands" in start(imprint, "claude")

    path.write_bytes(path.read_bytes() + b"The end.\n")
    memory.rules.drop(rule.id)
    assert "pnpm" not in imprint.run("rule", "list").stdout  # the block is no source of rules
    imprint.run("brief", "--write", "AGENTS.md")
    again = path.read_bytes().decode()
    assert (again.startswith(old), again.endswith("The end.\n"), again.count("<!--")) == (True, True, 2)
    assert "pnpm" not in again


def test_a_file_that_cannot_safely_take_the_block_is_left_as_it_is(imprint, memory, repo):
    memory.add("Prices are integer cents.")
    for content, cause in (
        ("é".encode("utf-16"), "not UTF-8"),
        (b"<!-- imprint:brief:start -->\nMine.\n", "marks"),
    ):
        (repo / "AGENTS.md").write_bytes(content)
        assert cause in imprint.run("brief", "--write", "AGENTS.md", code=1).stderr
        assert (repo / "AGENTS.md").read_bytes() == content
    assert "No such file" in imprint.run("brief", "--write", "none/AGENTS.md", code=1).stderr
    (repo / "AGENTS.md").write_text("")
    (repo / "CLAUDE.md").symlink_to("AGENTS.md")
    imprint.run("brief", "--write", "CLAUDE.md")
    assert (repo / "CLAUDE.md").is_symlink()
    assert "integer cents" in (repo / "AGENTS.md").read_text()


def test_a_holiday_forgets_nothing(imprint, memory):
    Past(imprint, 200).ask("Move the importer to the new format.").edit("load.py").run("pytest").say(
        "Done."
    ).keep()
    weak = memory.add("The banner is green.", strength=2, time=Past(imprint, 205).now())
    assert memory.consolidate().decayed == 0
    told = start(imprint)
    assert all(part in told for part in ("`pytest`", weak.text, "Move the importer"))
