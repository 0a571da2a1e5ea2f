from datetime import UTC, datetime

import pytest

from imprint.core.events import Event, ToolCall
from imprint.core.settings import Settings
from imprint.stages.consent.private_paths import is_private
from tests.support.product import make_repo
from tests.support.records import Claude, write_lines


def said(imprint):
    imprint.call("drain")
    return [entry["text"] for entry in imprint.entries()]


def now():
    return datetime.now(UTC).isoformat()


def test_capture_and_injection_are_switched_apart_and_for_one_project(imprint, home):
    blog = make_repo(home / "blog")
    imprint.run("save", "Prices are cents.")
    assert imprint.json("project", "capture", "off")["capture"] is False
    imprint.kill()
    assert "Prices are cents." in imprint.hook("SessionStart")
    imprint.hook("UserPromptSubmit", prompt="Not for the record.")
    imprint.hook("UserPromptSubmit", prompt="In the blog.", cwd=blog, session="b")
    old = write_lines(home / "old.jsonl", [Claude(imprint.cwd).prompt("Old history.")])
    assert "capture is off" in imprint.json("ingest", old)["skipped"][0]["reason"]

    imprint.run("project", "capture", "on")
    imprint.run("project", "inject", "off")
    assert imprint.hook("SessionStart", session="s2") == ""
    imprint.hook("UserPromptSubmit", prompt="For the record.")
    assert said(imprint) == ["Prices are cents.", "In the blog.", "For the record."]
    assert b"Not for the" not in imprint.stored_bytes()


def test_what_happens_in_a_pause_is_not_captured_even_from_its_transcript_later(imprint, home):
    claude = Claude(imprint.cwd)
    imprint.run("save", "Prices are cents.")
    records = [claude.prompt("Before.", timestamp=now())]
    imprint.run("pause")
    assert imprint.json("flow", "status")["paused"] is True
    assert imprint.hook("SessionStart") == imprint.hook("UserPromptSubmit", prompt="During.") == ""
    records.append(claude.prompt("During.", timestamp=now()))
    imprint.run("save", "Saved on purpose.")
    imprint.run("resume")
    records.append(claude.prompt("After.", timestamp=now()))
    imprint.run("ingest", write_lines(home / "a.jsonl", records))
    assert said(imprint) == ["Prices are cents.", "Before.", "Saved on purpose.", "After."]


def test_in_opt_in_mode_only_chosen_projects_are_captured_or_told(imprint, home):
    secret = make_repo(home / "secret-client")
    imprint.run("save", "I prefer tabs.", "--scope", "personal")
    imprint.run("config", "set", "opt_in", "true")
    imprint.run("project", "capture", "on")
    assert imprint.hook("SessionStart", cwd=secret, session="x") == ""
    assert "tabs" in imprint.hook("SessionStart")
    imprint.hook("UserPromptSubmit", prompt="Elsewhere.", cwd=secret, session="x")
    imprint.hook("UserPromptSubmit", prompt="Here.")
    assert said(imprint) == ["I prefer tabs.", "Here."]
    assert b"secret-client" not in imprint.stored_bytes()


@pytest.mark.parametrize("service", ["up", "down"])
def test_a_call_on_a_path_that_is_never_captured_leaves_nothing(imprint, repo, service):
    if service == "up":
        imprint.up()
    imprint.tool("Write", {"file_path": str(repo / ".env"), "content": "COLOUR=walrus"})
    imprint.tool("Grep", {"pattern": "=", "path": ".env"}, {"filenames": [], "content": "COLOUR=walrus"})
    assert b".env" not in imprint.stored_bytes()
    assert b"walrus" not in imprint.stored_bytes()
    imprint.tool("Bash", {"command": "python show.py .env.local"}, {"stdout": "walrus"})
    imprint.call("drain")  # or a service that is starting may see the new patterns first
    imprint.run("config", "set", "never_capture", "customers/")
    imprint.tool("Bash", {"command": "python show.py data/customers/a.csv"}, {"stdout": "walrus"})
    imprint.tool("Grep", {"pattern": "walrus", "path": "data/customers"}, {"filenames": []})
    imprint.tool("Bash", {"command": "make"}, {"stdout": "built"})
    assert said(imprint) == ["$ make\nbuilt"]
    assert b"walrus" not in imprint.stored_bytes()


@pytest.mark.parametrize(
    ("command", "private"),
    [
        ("cat api/.env", True),
        ("echo A=b >> .env.production", True),
        ("grep A '.env' | head", True),
        ("cd private && ls", True),
        ("ls /srv/keys/a", True),
        ("python -c \"print(open('.env').read())\"", True),
        ("dotenv --file=.env list", True),
        ("node -e 'console.log(process.env)'", False),
        ("git commit -m 'Ignore .env'", False),
        ("cat .env.example", False),
        ("source .env && pytest", False),
        ("docker run --env-file .env app", False),
        ("cat src/environment.py", False),
    ],
)
def test_which_commands_touch_a_private_path(command, private):
    root = "/home/private/shop"  # a folder above the project matches no relative pattern
    call = ToolCall(name="Bash", action="command", subject=command)
    event = Event(kind="tool", source="hook", time=datetime.now(UTC), cwd=root, call=call)
    assert is_private(event, root, (*Settings().never_capture, "private/", "/srv/keys")) is private


def test_a_misspelt_setting_is_named(imprint):
    imprint.up()
    imprint.client.data.config.write_text("opt-in = true")
    assert "no setting opt-in" in imprint.run("flow", "status").stdout
