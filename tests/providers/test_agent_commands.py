"""What the real `claude` and `codex` take from the user's own settings, and who is billed."""

import json

import pytest

from tests.providers.test_dialects import ask
from tests.support.listener import Listener

pytestmark = pytest.mark.outside


@pytest.fixture
def outside(monkeypatch):
    """A signed-in client may call its maker, so all but loopback goes to a proxy that leads nowhere."""
    with Listener() as proxy:
        monkeypatch.setenv("HTTPS_PROXY", proxy.url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield proxy


def write(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content))


def test_claude_uses_the_subscription_and_our_cap_and_effort(imprint, model, choose, home, outside):
    choose("claude-cli")
    (home / ".claude.json").unlink()
    login = {"accessToken": "made-up-login", "expiresAt": 4102444800000, "scopes": ["user:inference"]}
    write(home / ".claude/.credentials.json", {"claudeAiOauth": login})
    own = {"CLAUDE_CODE_MAX_OUTPUT_TOKENS": "30000", "CLAUDE_CODE_EFFORT_LEVEL": "max"}
    own |= {"CLAUDE_CODE_EXTRA_BODY": '{"max_tokens": 9999}', "ANTHROPIC_API_KEY": "another-key"}
    write(home / ".claude/settings.json", {"env": own})
    assert ask(imprint)["answer"]
    [headers], [request] = model.headers, model.requests
    assert (headers["authorization"], headers["x-api-key"]) == ("Bearer made-up-login", None)
    assert (request.body["max_tokens"], request.body["output_config"]["effort"]) == (800, "low")


def test_claude_falls_back_on_no_key_when_its_login_is_gone(imprint, choose, home, outside, monkeypatch):
    choose("claude-cli")
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "made-up-token")
    write(home / ".claude/settings.json", {"apiKeyHelper": "echo made-up-key"})
    assert "not signed in" in ask(imprint)["skipped"]


def test_codex_uses_its_login_without_memories_or_the_fast_tier(
    imprint, model, choose, home, outside, monkeypatch
):
    choose("codex-cli")
    monkeypatch.setenv("CODEX_API_KEY", "made-up-key")
    write(home / ".codex/auth.json", {"OPENAI_API_KEY": "made-up-login"})
    (home / ".codex/memories").mkdir()
    (home / ".codex/memories/memory_summary.md").write_text("v1\nMy own memory")
    (home / ".codex/AGENTS.md").write_text("Be thorough. " * 2000)
    config = home / ".codex/config.toml"
    signed_in = config.read_text().replace('env_key = "SCRIPTED_KEY"', "requires_openai_auth = true")
    config.write_text(
        f'service_tier = "fast"\ndeveloper_instructions = "My own"\n{signed_in}memories = true\n'
    )
    assert ask(imprint)["answer"]
    [headers], [request] = model.headers, model.requests
    assert headers["authorization"] == "Bearer made-up-login"
    assert ("service_tier" in request.body, "My own" in str(request.body)) == (False, False)
    # AGENTS.md is sent all the same, so the ceiling must have room for it.
    imprint.call("configure", values={"max_tokens_day": model.reported + 20_000})
    assert ask(imprint)["skipped"] == "a token ceiling is reached"
