"""The user's own `claude` and `codex`, run headless. They sign in by themselves; no token is read here."""

import json
import os
import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

import trio

from imprint.providers.asking import Ask, Reply
from imprint.providers.claude_settings import claude_settings
from imprint.providers.headless import run_headless
from imprint.providers.model import NO_CREDIT, SPENT, refused, token_count

_STATUS = re.compile(r"(?:status|Error):? (\d{3})\b")
_SIGNS = {
    "truncated": "output token maximum|max_output_tokens",
    "refusal": "usage policy|content_filter|unable to respond",
    "no_credit": f"{NO_CREDIT.pattern}|quota exceeded",
    "rate_limited": "usage limit|rate limit|hit your limit",
    "denied": "log ?in|logged in|api key|environment variable",
    "unreachable": "unable to connect|error sending request|connection (?:refused|failed|error)",
    "rejected": "invalid_request_error",
}
_CAUSES = {"denied": "the command is not signed in, and is given no API key", "no_credit": SPENT}
# Codex asks again by itself, beyond what was reserved, so it is ended once a server has failed it.
_CODEX_RETRIES = re.compile(
    rb'(?m)^{"type":"error".*(?:Incomplete response|high demand|status:? [45]\d\d).*\n'
)
_CODEX_OVERHEAD = 8000  # its own instructions, and room for an answer whose length it cannot limit
_CODEX_FEATURES = (
    "hooks plugins apps shell_tool unified_exec view_image goals sleep_tool image_generation tool_suggest "
    "shell_snapshot memories fast_mode"
)
_CODEX_SETTINGS = (
    'model_reasoning_effort="low" web_search="disabled" project_doc_max_bytes=0 agents.enabled=false '
    'notify=[] service_tier="default" developer_instructions="" model_verbosity="low" '
    'model_reasoning_summary="none" '
    "skills.include_instructions=false include_permissions_instructions=false "
    "include_environment_context=false"
)


class _AgentCli:
    def __init__(self, program: str, model: str) -> None:
        self.model = model
        self._program = program

    async def prepare(self) -> None:
        pass


class ClaudeCli(_AgentCli):
    name = "claude-cli"
    overhead = 1500

    async def send(self, ask: Ask) -> Reply:
        command = [self._program, "-p", "--safe-mode", "--model", self.model, "--effort", "low"]
        command += ["--tools", "", "--system-prompt", ask.system, "--no-session-persistence"]
        # Any request costs more than this, so a cut or refused answer is not asked for again.
        command += ["--max-budget-usd", "0.0000001", "--output-format", "stream-json", "--verbose"]
        settings = await trio.to_thread.run_sync(claude_settings, ask.max_output)
        command += ["--settings", json.dumps(settings)]
        events = _events(await run_headless(lambda _: command, ask.text, settings["env"]))
        result = next((event for event in events if event.get("type") == "result"), {})
        said = (event["message"] for event in events if event.get("type") == "assistant")
        text = "".join(block.get("text", "") for message in said for block in message["content"])
        if result.get("stop_reason") in ("max_tokens", "refusal"):
            reply = Reply("refusal" if result["stop_reason"] == "refusal" else "truncated")
        elif result.get("stop_reason") == "end_turn" or not result.get("is_error", True):
            reply = Reply("ok", text)
        else:
            reply = _failure(text or str(result.get("result") or ""), result.get("api_error_status"))
        used = [item for model in (result.get("modelUsage") or {}).values() for item in model.items()]
        read = token_count(*(count for name, count in used if name.lower().endswith("inputtokens")))
        written = token_count(*(count for name, count in used if name == "outputTokens"))
        return reply._replace(input_tokens=read, output_tokens=written)


class CodexCli(_AgentCli):
    name = "codex-cli"
    overhead = _CODEX_OVERHEAD

    async def prepare(self) -> None:
        """No setting keeps the user's own AGENTS.md out of a request."""
        with suppress(OSError):
            self.overhead = _CODEX_OVERHEAD + sum(f.stat().st_size for f in _codex_home().glob("AGENTS*.md"))

    async def send(self, ask: Ask) -> Reply:
        config = _codex_config()
        # The user's settings stay in force, as they may name a gateway, but no MCP server is to start.
        off = ",".join(f"{json.dumps(name)}={{enabled=false}}" for name in config.get("mcp_servers", ()))
        # Unlike a session at a terminal, `exec` would bill this key in place of the subscription.
        variables = {} if "CODEX_API_KEY" in str(config.get("model_providers")) else {"CODEX_API_KEY": ""}

        def command(folder: Path) -> list[str]:
            (system := folder / "system.md").write_text(ask.system, "utf-8")
            (schema := folder / "schema.json").write_text(json.dumps(ask.schema()))
            settings = [*_CODEX_SETTINGS.split(), f"model_instructions_file={json.dumps(str(system))}"]
            return [
                *(self._program, "exec", "--json", "--ephemeral", "--skip-git-repo-check", "-s", "read-only"),
                *("-m", self.model, "--output-schema", str(schema)),
                *(word for feature in _CODEX_FEATURES.split() for word in ("--disable", feature)),
                *(word for setting in [*settings, f"mcp_servers={{{off}}}"] for word in ("-c", setting)),
                "-",
            ]

        reply, text = _failure("", None), ""
        for event in _events(await run_headless(command, ask.text, variables, _CODEX_RETRIES)):
            if event.get("type") == "item.completed" and event["item"].get("type") == "agent_message":
                text = str(event["item"].get("text"))
            elif event.get("type") == "turn.completed":
                used = (token_count(event["usage"].get(name)) for name in ("input_tokens", "output_tokens"))
                reply = Reply("ok", text, next(used), next(used))
            elif event.get("type") in ("error", "turn.failed"):
                reply = _failure(str(event.get("error") or event.get("message")), None)
        return reply


def _codex_home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def _codex_config() -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return tomllib.loads((_codex_home() / "config.toml").read_text("utf-8-sig"))
    return {}


def _events(printed: bytes) -> list[dict[str, Any]]:
    found: list[Any] = []
    for line in printed.splitlines():
        with suppress(ValueError):
            found += value if isinstance(value := json.loads(line), list) else [value]
    return [event for event in found if isinstance(event, dict)]


def _failure(message: str, status: object) -> Reply:
    if not message:
        return Reply("unreachable", cause="the command gave no answer; check that it runs and is up to date")
    if isinstance(status, int) or (status := (_STATUS.findall(message) or [0])[0]):
        return refused(int(status), {}, message)
    outcome = next(
        (name for name, sign in _SIGNS.items() if re.search(sign, message.lower())), "server_error"
    )
    return Reply(outcome, cause=_CAUSES.get(outcome, ""))
