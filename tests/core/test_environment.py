"""The service has the variables of the user's login shell, whoever starts it."""

import os
import shutil

import psutil
import pytest

from imprint.core.environment import gaps
from tests.support.product import eventually
from tests.support.refining_model import RefiningModel


@pytest.fixture
def profile(home, monkeypatch):
    monkeypatch.setenv("SHELL", shutil.which("bash"))
    return home / ".bash_profile"


def check(imprint, id):
    return next(found for found in imprint.doctor()["checks"] if found["id"] == id)


def test_a_service_that_a_bare_hook_starts_has_the_shells_key_and_proxy(imprint, profile):
    with RefiningModel() as proxy:
        profile.write_text(
            "printf 'Welcome'\n"
            f"export http_proxy={proxy.url} LLM_PROVIDER_ORDER=openai IMPRINT_MAX_HAIKU_TOKENS_DAY=54321\n"
            "export OPENAI_BASE_URL=http://model.invalid/v1 OPENAI_API_KEY=made-up-key\n"
        )
        imprint.hook("SessionStart", agent="codex")
        imprint.run("save", "We chose Clerk over Auth0.")
        assert imprint.json("recall", "why Clerk")["answer"]
        assert imprint.call("settings")["values"]["max_tokens_day"] == 54321
        imprint.run("demo")
    [headers] = proxy.headers
    assert (headers["host"], headers["authorization"]) == ("model.invalid", "Bearer made-up-key")
    assert b"made-up-key" not in imprint.stored_bytes()


@pytest.mark.parametrize(
    ("own", "gained"),
    [
        ({}, {"OPENAI_API_KEY", "OPENAI_BASE_URL", "AWS_REGION"}),
        ({"OPENAI_API_KEY": "key", "AWS_ENDPOINT": "other"}, {"OPENAI_BASE_URL"}),
        ({"OPENAI_BASE_URL": "other"}, {"AWS_REGION"}),
        ({"OPENAI_API_KEY": "other"}, {"AWS_REGION"}),
        ({"OPENAI_API_KEY": ""}, {"AWS_REGION"}),
    ],
)
def test_the_starters_key_or_address_is_never_paired_with_another_from_the_shell(own, gained):
    shell = {"OPENAI_API_KEY": "key", "OPENAI_BASE_URL": "url", "AWS_REGION": "eu", "PYTHONHOME": "/x"}
    merged = own | gaps(own | {"PATH": "/a:/b"}, shell | {"PATH": "/c:/a"})
    assert (merged.pop("PATH"), merged.keys() - own.keys()) == ("/a:/b:/c", gained)
    assert own.items() <= merged.items()


def test_doctor_names_a_shell_that_hangs_and_what_the_service_lacks(imprint, profile, home, monkeypatch):
    profile.write_text('echo $$ >"$HOME/pid"; sleep 60\n')
    imprint.run("config", "set", "llm_provider_order", "anthropic")
    imprint.up()
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up-key")
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_KEY", "made-up-key")
    found = check(imprint, "environment")
    assert found["status"] == "warn"
    assert "lacks ANTHROPIC_API_KEY, AZURE_STORAGE_ACCOUNT_KEY" in found["message"]
    assert f"{os.environ['SHELL']} gave no variables" in found["message"]
    eventually(lambda: not psutil.pid_exists(int((home / "pid").read_text())))
