import json
import os

import pytest

from tests.support.agents import CODEX_CONFIG


@pytest.fixture
def choose(request, model, monkeypatch, home):
    def choose(name):
        monkeypatch.setenv("LLM_PROVIDER_ORDER", name)
        for variable in ("OPENAI_BASE_URL", "OPENROUTER_BASE_URL", "LLAMACPP_URL"):
            monkeypatch.setenv(variable, model.url)
        for variable in ("OPENAI_API_KEY", "OPENROUTER_API_KEY", "SCRIPTED_KEY"):
            monkeypatch.setenv(variable, f"dummy-{variable}")
        if name.endswith("-cli"):
            # The stand-in is a gateway to `claude`, and the user has approved its keys.
            approved = {"approved": ["dummy-key", "made-up-anthropic_api_key"[-20:]]}
            (home / ".claude.json").write_text(json.dumps({"customApiKeyResponses": approved}))
            monkeypatch.setenv("PATH", f"{request.getfixturevalue('agent_programs')}:{os.environ['PATH']}")
            monkeypatch.setenv("CLAUDE_CODE_TMPDIR", os.environ["TMPDIR"])
            (home / ".codex").mkdir()
            (home / ".codex/config.toml").write_text(CODEX_CONFIG.format(url=model.url, plugins="false"))

    return choose
