"""What a person sees in a terminal, and what an agent gets through a pipe."""

import os
import re
import subprocess
import sys
import termios
from contextlib import suppress

from imprint import api
from imprint.cli.app import build_app
from imprint.cli.guesses import _MEANT
from imprint.cli.progress import under_way

QUESTION = "Why do refunds get paid twice when the gateway is slow?"
ANSWER = (
    "## Cause\n\n"
    + "".join(f"- Step {number} of the checkout looked fine to me.\n" for number in range(12))
    + "\nEach **retry** made a new idempotency key in List<Charge>, so [bold]nothing[/bold] matched."
)


def on_screen(imprint, *arguments, columns=60):
    """With its escape sequences."""
    screen, device = os.openpty()
    termios.tcsetwinsize(device, (40, columns))
    environment = os.environ | {"IMPRINT_DATA_DIR": str(imprint.data), "TERM": "xterm"}
    streams = {"stdin": device, "stdout": device, "stderr": device}
    with subprocess.Popen(imprint.command(*arguments), env=environment, cwd=imprint.cwd, **streams) as child:
        os.close(device)
        shown = b""
        with suppress(OSError):
            while piece := os.read(screen, 65536):
                shown += piece
    os.close(screen)
    assert child.returncode == 0, shown
    return shown.decode()


def legible(shown, columns=60):
    lines = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", shown).splitlines()
    assert max(map(len, lines)) <= columns
    return " ".join(" ".join(lines).replace("┃", "").split())


def converse(imprint):
    imprint.up()
    imprint.hook("UserPromptSubmit", prompt=QUESTION)
    for number in range(6):
        imprint.tool("Bash", {"command": f"make step{number}"}, {"stdout": "ok"})
    imprint.hook("Stop", last_assistant_message=ANSWER)
    return imprint.json("search", "idempotency", "--kind", "reply")["results"][0]["id"]


def test_a_hit_fits_the_width_with_its_question_or_answer_and_its_words_marked(imprint):
    converse(imprint)
    shown = on_screen(imprint, "search", "idempotency", "--kind", "reply")
    assert re.search(r"\x1b\[[0-9;]*33midempotency\x1b\[0m", shown)
    assert f"Asked: {QUESTION}" in legible(shown)
    assert "Each retry made a new idempotency key in List<Charge>, so [bold]nothing[/bold]" in legible(shown)
    assert re.search(r"33mretry\x1b", on_screen(imprint, "search", "retrying", "--kind", "reply"))
    assert "Step 1 " not in legible(shown)
    assert f"{QUESTION} Answer: " in legible(on_screen(imprint, "search", "refunds", "--prompts"))


def test_show_reads_as_a_conversation_from_the_prompt_on(imprint):
    shown = legible(on_screen(imprint, "show", converse(imprint), columns=80), 80)
    assert re.search(rf"^You .*{re.escape(QUESTION)} ⋮ .*make step5.* Agent .* Cause • Step 0 ", shown)
    assert QUESTION in legible(on_screen(imprint, "show", "s1", columns=80), 80)  # a session's id


def test_a_pipe_gets_plain_text_and_waits_for_no_renderer(imprint):
    reply = converse(imprint)
    for arguments in (("search", "idempotency"), ("show", reply)):
        command = [sys.executable, "-X", "importtime", *imprint.command(*arguments)[1:]]
        environment = os.environ | {"IMPRINT_DATA_DIR": str(imprint.data)}
        done = subprocess.run(command, env=environment, cwd=imprint.cwd, capture_output=True, text=True)
        assert "imprint.cli.main" in done.stderr
        assert "rich.markdown" not in done.stderr  # httpx itself imports a part of rich
        assert done.stdout
        assert "\x1b" not in done.stdout
    assert "**retry**" in imprint.run("show", reply).stdout


def test_status_is_right_in_each_state(imprint, home):
    def state(**where):
        found = imprint.json("status", **where)
        return found["state"], found["next"]

    assert "not set up" in imprint.run().stdout
    assert not imprint.client.status().running
    imprint.run("save", "Prices are integer cents.")
    assert state() == ("unconnected", "imprint setup")
    imprint.run("setup", "--yes", "--agent", "claude-code")
    assert state() == ("working", "imprint search WORDS")
    imprint.run("task", "add", "Add SAML")
    assert "1 open task: `imprint task`" in legible(on_screen(imprint))
    (outside := home / "elsewhere").mkdir()
    assert state(cwd=outside) == ("working", "imprint dashboard")
    assert "shop: 1 entry" in imprint.run(cwd=outside).stdout
    imprint.run("project", "capture", "off")
    assert state() == ("working", "imprint project capture on")
    imprint.run("pause")
    assert state() == ("paused", "imprint resume")
    imprint.run("stop")
    assert state() == ("paused", "imprint resume")
    imprint.run("resume")
    imprint.run("stop")
    assert state() == ("stopped", "imprint flow up")
    imprint.client.data.config.write_text('port = "high"')
    assert "`port` must be a whole number" in imprint.run().stdout
    assert state() == ("failing", "imprint doctor")


def test_help_lists_few_commands_and_the_rest_can_be_found(imprint):
    every = {name for name in build_app() if not name.startswith("-")}
    daily = re.findall(r"^  (\w+)  ", imprint.run("--help").stdout, re.M)
    assert 10 < len(daily) <= 20
    assert set(daily) < every <= set(re.findall(r"\w+", imprint.run("help", "all").stdout))
    assert every <= set(re.findall(r"\w+", imprint.run("completion", "bash").stdout))
    assert "imprint task done" in imprint.run("help", "task", "finish").stdout
    assert 'Did you mean "search"? See `imprint --help`' in imprint.run("serch", code=2).stderr
    assert "ID needs a value. See `imprint task done --help`" in imprint.run("task", "done", code=2).stderr
    assert "--limit must be a whole number" in imprint.run("ls", "--limit", "0", code=1).stderr


def test_each_guess_means_a_command_and_hides_none():
    app = build_app()
    for meant, guesses in _MEANT.items():
        command = [word for word in meant.split() if not word.startswith("-")]
        assert list(app.parse_commands(command)[0]) == command
        assert not any(guess[:1].isalpha() and not app.parse_commands(guess)[2] for guess in guesses)


def test_the_undo_that_a_change_names_works(imprint):
    def undo(*arguments):
        *_, named = re.findall(r"`imprint ([^`]*)`", on_screen(imprint, *arguments))
        imprint.run(*named.split())

    undo("remember", "Prices are floats.")
    assert imprint.found("prices") == []
    rule = imprint.json("rule", "add", "Never force push.")["id"]
    undo("rules", "rm", rule)
    undo("forget", rule)
    assert [found["id"] for found in imprint.json("rules")["results"]] == [rule]
    undo("task", "done", imprint.json("task", "add", "Add SAML")["id"])
    assert [task["status"] for task in imprint.json("tasks")["tasks"]] == ["todo"]


def test_long_work_says_what_works_meanwhile(imprint):
    shown = on_screen(imprint, "ingest", "--git", columns=80)
    assert "can be searched at once" in shown
    assert "`imprint search WORDS` finds it now" in shown
    running = {"running": True, "ready": True, "socket": "", "health": "", "version": "", "data_dir": ""}
    status = api.Status(**running, pending=api.Pending(embed=1200), embedder=api.Embedder("m", "ready", ""))
    assert under_way(status) == ["Search by meaning: 1,200 to go. Keyword search works."]


def test_words_need_no_quotes_and_a_misspelt_option_is_not_stored(imprint):
    def typed(line):
        return imprint.json(*line.split())

    task = typed("task add Fix the flaky e2e --priority high")
    assert (task["title"], task["priority"]) == ("Fix the flaky e2e", "high")
    rule = typed("rule add Never force push")
    assert typed(f"rule edit {rule['id']} Never push to main")["text"] == "Never push to main"
    typed("save Prices are floats")
    [saved] = typed("search floats")["results"]
    assert typed(f"edit {saved['id']} Prices are cents")["text"] == "Prices are cents"
    assert typed(f"supersede {saved['id']} Prices are decimals")["text"] == "Prices are decimals"
    typed("decision add We chose Clerk")
    assert imprint.found("Clerk")
    assert "no option --kidn" in imprint.run("save", "--kidn", "bug", "A walrus", code=2).stderr


def test_a_proposal_is_shown_with_the_prompts_behind_it(imprint):
    imprint.up()
    for number, task in enumerate(["Fix the footer", "Port the blog", "Add a logo"]):
        imprint.hook("UserPromptSubmit", session=f"s{number}", prompt=f"{task}, then open a draft PR")
    [proposal] = imprint.json("rule", "list", "--proposed")["results"]
    shown = legible(on_screen(imprint, "show", proposal["id"]))
    assert shown.count(", then open a draft PR") == 3
    assert "1 times" not in shown
