"""The service has the variables of the user's login shell, whoever starts it."""

import os
import shutil
import sys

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
            f"IMPRINT_DATA_DIR={imprint.data} {sys.executable} -m imprint flow up; printf 'Welcome'\n"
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


def test_a_projects_key_that_gemini_gives_its_hooks_is_not_the_services(imprint, profile, monkeypatch):
    profile.write_text("export OPENAI_API_KEY=the-users-key\n")
    for name in ("GEMINI_PROJECT_DIR", "OPENAI_BASE_URL", "ANTHROPIC_API_KEY", "AWS_ENDPOINT"):
        monkeypatch.setenv(name, "http://app.invalid")
    imprint.hook("SessionStart", agent="gemini")
    taken = [
        name for name in imprint.call("checkup")["variables"] if not name.startswith(("IMPRINT_", "HF_"))
    ]
    assert taken == ["OPENAI_API_KEY"]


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


def test_a_proxy_comes_with_its_exceptions_and_its_ca_file_whatever_else_an_agent_sets():
    shell = {"HTTPS_PROXY": "proxy", "no_proxy": "bucket", "NODE_EXTRA_CA_CERTS": "ca"}
    assert gaps({"NO_COLOR": "1", "NODE_NO_WARNINGS": "1"}, shell).items() >= shell.items()
    assert "no_proxy" not in gaps({"HTTPS_PROXY": "other"}, shell)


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
