"""The settings that `claude` is run with. They beat the user's own, which beat the environment."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from imprint.core.credentials import USUAL_ADDRESSES

_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_PROFILE", "ANTHROPIC_FEDERATION_RULE_ID")


def claude_settings(max_output: int) -> dict[str, Any]:
    """Any key would be billed in place of the subscription. Only a gateway keeps its own."""
    variables = {
        "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(max_output),
        "CLAUDE_CODE_EFFORT_LEVEL": "low",
        "CLAUDE_CODE_EXTRA_BODY": "",
        "CLAUDE_CODE_MAX_RETRIES": "0",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    folder = os.environ.get("CLAUDE_CONFIG_DIR")
    own = {**os.environ, **_table(Path(folder or Path.home() / ".claude", "settings.json"), "env")}
    if str(own.get("ANTHROPIC_BASE_URL", "")).rstrip("/") in ("", USUAL_ADDRESSES["anthropic"]):
        variables["ANTHROPIC_BASE_URL"] = USUAL_ADDRESSES["anthropic"]  # the login is for no other
        return {"fastMode": False, "apiKeyHelper": "", "env": variables | dict.fromkeys(_KEYS, "")}
    # At a terminal it asks before it uses this one, and notes the key's end. Headless, it does not ask.
    answers = _table(Path(folder or Path.home(), ".claude.json"), "customApiKeyResponses")
    if str(own.get("ANTHROPIC_API_KEY", "")).strip()[-20:] not in (answers.get("approved") or ()):
        variables["ANTHROPIC_API_KEY"] = ""
    return {"fastMode": False, "env": variables}


def _table(file: Path, name: str) -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError, KeyError):
        return dict(json.loads(file.read_bytes())[name])
    return {}
