"""Gemini CLI's transcripts, and hooks that must find their ids in them."""

import json
import shutil
from uuid import uuid4

import pytest

from imprint.core.times import now
from tests.support.product import DATA

FAILED = "<untrusted_context>\nOutput: no\nExit Code: 3\nProcess Group PGID: 7\n</untrusted_context>"


@pytest.fixture
def folder(home, repo):
    folder = shutil.copytree(DATA / "gemini", home / ".gemini/tmp/shop")
    (folder / ".project_root").write_text(str(repo))
    return folder


class Chat:
    def __init__(self, imprint, folder, name="session-live", kind="main"):
        self.imprint, self.log, self.path = imprint, folder / "logs.json", folder / f"chats/{name}.jsonl"
        self.path.parent.mkdir(exist_ok=True)
        self.write(sessionId=self.path.stem, projectHash="0", startTime=now().isoformat(), kind=kind)

    def write(self, **record):
        with self.path.open("a") as file:
            file.write(json.dumps(record, separators=(",", ":")) + "\n")

    def message(self, kind, content, **fields):
        record = {"id": str(uuid4()), "timestamp": now().isoformat(), "type": kind, "content": content}
        self.write(**record, **fields)
        return record | fields

    def ask(self, prompt, typed=None):
        if typed:
            logged = [*json.loads(self.log.read_text()), {"message": typed, "timestamp": now().isoformat()}]
            self.log.write_text(json.dumps(logged))
        told = self.hook("BeforeAgent", prompt=prompt)
        shown = {"displayContent": [{"text": typed}]} if typed not in (None, prompt) else {}
        return self.message("user", [{"text": prompt}], **shown)["id"], told

    def run(self, command, output, hooks=None):
        call = {"id": f"call_{uuid4().hex}", "name": "run_shell_command", "args": {"command": command}}
        record = self.message("gemini", "", model="m", toolCalls=[call | {"status": "scheduled"}])
        given = {"tool_name": call["name"], "tool_input": call["args"]}
        (hooks or self).hook("AfterTool", **given, tool_response={"llmContent": output})
        result = [{"functionResponse": {"id": call["id"], "response": {"output": output}}}]
        self.write(**record | {"toolCalls": [call | {"status": "success", "result": result}]})

    def hook(self, name, **fields):
        fields |= {"session_id": self.path.stem, "transcript_path": str(self.path), "hook_event_name": name}
        return self.imprint.raw_hook(
            json.dumps(fields | {"cwd": str(self.imprint.cwd)}).encode(), "gemini"
        ).decode()


def test_setup_imports_what_was_typed_and_none_of_the_other_files(imprint, folder):
    (folder / "plan.md").write_text("A plan is no history.")
    imprint.run("setup", "--yes", "--agent", "gemini")
    assert [(entry["kind"], entry["text"]) for entry in imprint.entries(layer="base")] == [
        ("prompt", "Look at @cart.py and always use pnpm here, never npm."),
        ("reply", "Looked."),
        ("prompt", "/imprint:remember Refunds go back to the first card."),
        ("reply", "Kept it."),
        ("summary", "So far."),
        ("prompt", "Go on."),
        ("reply", "Went on."),
    ]
    assert {entry["project"] for entry in imprint.entries()} == {"shop"}


def test_hooks_and_transcripts_agree_through_a_subagent_a_copy_and_a_rewind(imprint, folder):
    imprint.run("rule", "add", "Prices are whole cents.")
    chat = Chat(imprint, folder)
    assert chat.hook("SessionStart", source="startup") == ""
    assert "whole cents" in chat.ask("Always answer in French. Review cart.py.", typed="/review cart.py")[1]
    chat.run("make check", FAILED)
    chat.run("make check", FAILED)
    chat.message("gemini", "", model="m", toolCalls=[{"id": "a" * 20, "name": "invoke_agent"}])
    Chat(imprint, folder, "session-live/helper", "subagent").run("make lint", "Output: fine", hooks=chat)
    turn, told = chat.ask(ruling := "From now on, always use pnpm.", typed=ruling)
    assert "new rule" in told
    assert "whole cents" not in told
    chat.message("user", [{"text": ruling}])  # as compression copies it
    chat.write(**{"$rewindTo": turn})
    assert "Imprint: " not in chat.ask("From now on, always use tabs.")[1]  # a headless run resumes it

    imprint.call("ingest", paths=[str(chat.path), str(folder / "chats/session-live")])
    commands = imprint.entries(kinds=["command"])
    assert [(one["source"], one["exit_code"], one["namespace"]) for one in commands] == [
        ("hook", 3, ""),
        ("hook", 3, ""),
        ("transcript", None, "helper"),
    ]
    assert [entry["text"] for entry in imprint.entries(kinds=["prompt"])][:1] == ["/review cart.py"]
    assert len(imprint.entries(kinds=["automated"])) == 1
    assert [entry["text"] for entry in imprint.entries(kinds=["rule"])] == ["Prices are whole cents."]


def test_a_disabled_session_stays_out(imprint, folder, monkeypatch):
    imprint.up()
    monkeypatch.setenv("IMPRINT_DISABLE", "1")
    chat = Chat(imprint, folder)
    chat.ask("A private question.", typed="A private question.")
    assert imprint.call("ingest", paths=[str(chat.path)])["prompts"] == 1
    assert not imprint.entries()


def test_a_session_that_runs_no_hook_may_be_disabled_and_stays_out_until_it_is_asked_for(imprint, folder):
    imprint.run("setup", "--yes", "--agent", "gemini")
    untrusted, trusted = Chat(imprint, folder, "session-untrusted"), Chat(imprint, folder)
    untrusted.message("user", [{"text": "A private walrus."}])
    trusted.ask("An open question.")
    Chat(imprint, folder, "session-live/helper", "subagent").message("gemini", "A helpful walrus.", model="m")
    imprint.call("drain")
    imprint.run("setup", "--yes", "--agent", "gemini")
    assert imprint.found("walrus", "--kind", "reply") == ["A helpful walrus."]
    assert b"private walrus" not in imprint.stored_bytes()
    imprint.run("ingest", untrusted.path)
    assert "A private walrus." in imprint.found("walrus")
