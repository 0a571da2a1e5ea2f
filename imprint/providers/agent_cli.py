"""The user's own `claude` and `codex`, run headless. They sign in by themselves; no token is read here."""

import json
import os
import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from imprint.providers.asking import Ask, Reply
from imprint.providers.headless import run_headless
from imprint.providers.model import refused, token_count

_STATUS = re.compile(r"(?:status|Error):? (\d{3})\b")
_SIGNS = {
    "truncated": "output token maximum|max_output_tokens",
    "refusal": "usage policy|content_filter|unable to respond",
    "rate_limited": "usage limit|rate limit|hit your limit",
    "denied": "log ?in|logged in|api key|environment variable",
    "unreachable": "unable to connect|error sending request|connection (?:refused|failed|error)",
}
# Codex asks again by itself, beyond what was reserved, so it is ended once a server has failed it.
_CODEX_RETRIES = re.compile(
    rb'(?m)^{"type":"error".*(?:Incomplete response|high demand|status:? [45]\d\d).*\n'
)
_CODEX_FEATURES = (
    "hooks plugins apps shell_tool unified_exec view_image goals sleep_tool image_generation tool_suggest "
    "shell_snapshot"
)
_CODEX_SETTINGS = (
    'model_reasoning_effort="low" web_search="disabled" project_doc_max_bytes=0 agents.enabled=false '
    "notify=[] "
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
        variables = {"CLAUDE_CODE_MAX_RETRIES": "0", "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(ask.max_output)}
        variables |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        events = _events(await run_headless(lambda _: command, ask.text, variables))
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
    overhead = 8000  # its own instructions, and room for an answer whose length it cannot limit

    async def send(self, ask: Ask) -> Reply:
        def command(folder: Path) -> list[str]:
            (system := folder / "system.md").write_text(ask.system, "utf-8")
            (schema := folder / "schema.json").write_text(json.dumps(ask.schema()))
            settings = [*_CODEX_SETTINGS.split(), f"model_instructions_file={json.dumps(str(system))}"]
            return [
                *(self._program, "exec", "--json", "--ephemeral", "--skip-git-repo-check", "-s", "read-only"),
                *("-m", self.model, "--output-schema", str(schema)),
                *(word for feature in _CODEX_FEATURES.split() for word in ("--disable", feature)),
                *(word for setting in [*settings, *_codex_servers_off()] for word in ("-c", setting)),
                "-",
            ]

        reply, text = _failure("", None), ""
        for event in _events(await run_headless(command, ask.text, {}, _CODEX_RETRIES)):
            if event.get("type") == "item.completed" and event["item"].get("type") == "agent_message":
                text = str(event["item"].get("text"))
            elif event.get("type") == "turn.completed":
                used = (token_count(event["usage"].get(name)) for name in ("input_tokens", "output_tokens"))
                reply = Reply("ok", text, next(used), next(used))
            elif event.get("type") in ("error", "turn.failed"):
                reply = _failure(str(event.get("error") or event.get("message")), None)
        return reply


def _codex_servers_off() -> list[str]:
    """The user's settings stay in force, as they may name a gateway, but no MCP server is to start."""
    home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    with suppress(OSError, ValueError):
        names = tomllib.loads((home / "config.toml").read_text("utf-8-sig")).get("mcp_servers", ())
        return ["mcp_servers={" + ",".join(f"{json.dumps(name)}={{enabled=false}}" for name in names) + "}"]
    return []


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
        return refused(int(status), {})
    outcome = next(
        (name for name, sign in _SIGNS.items() if re.search(sign, message.lower())), "server_error"
    )
    return Reply(outcome, cause="the command is not signed in" if outcome == "denied" else "")
