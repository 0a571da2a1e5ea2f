"""Which providers the settings choose, and what their tokens cost."""

import os
import re
import shutil

from imprint.core.credentials import USUAL_ADDRESSES
from imprint.core.settings import PROVIDERS, VARIABLES, Settings
from imprint.providers.agent_cli import ClaudeCli, CodexCli
from imprint.providers.anthropic_api import AnthropicApi
from imprint.providers.model import Provider
from imprint.providers.ollama_api import OllamaApi
from imprint.providers.openai_api import OpenAiApi

NEEDS = {
    "anthropic": "ANTHROPIC_API_KEY",
    "openai": "OPENAI_API_KEY or OPENAI_BASE_URL",
    "openrouter": "OPENROUTER_API_KEY",
    "llamacpp": "LLAMACPP_URL",
    "ollama": "OLLAMA_MODEL",
    "claude-cli": "the `claude` command",
    "codex-cli": "the `codex` command",
}
FREE = ("llamacpp", "ollama")
_OLLAMA_AS_OPENAI = re.compile(r"(.*:11434)/v1/?")
_PRICES = {  # dollars for a million tokens, in and out
    "claude-haiku-5-5": (0.1, 0.5),
    "haiku": (0.1, 0.5),
    "gpt-6-luna": (0.1, 0.5),
    "agent": (2.0, 10.0),  # the coding agent's own tokens, which are those saved and injected
    "other": (1.0, 5.0),
}


def chosen(settings: Settings) -> list[str]:
    """In order. A login is no consent to spend a subscription, so `auto` leaves the commands out."""
    names: list[str] = []
    for name in settings.provider_names:
        names += [name] if name != "auto" else (n for n in usable(settings) if not n.endswith("-cli"))
    return list(dict.fromkeys(names))


def usable(settings: Settings) -> list[str]:
    return [name for name in PROVIDERS if provider(name, settings)]


def provider(name: str, s: Settings) -> Provider | None:
    """None if it lacks what it needs."""
    url = getattr(s, f"{name}_base_url", "") or USUAL_ADDRESSES.get(name, "")
    if name == "anthropic" and s.anthropic_api_key:
        return AnthropicApi(s.anthropic_model, s.anthropic_api_key, url)
    if name == "openai" and (ollama := _OLLAMA_AS_OPENAI.fullmatch(url)):
        return OllamaApi(s.openai_model, s.openai_api_key, ollama[1])
    if name == "openai" and (s.openai_api_key or s.openai_base_url):
        return OpenAiApi(name, s.openai_model, s.openai_api_key, url, s.openai_reasoning_effort)
    if name == "openrouter" and s.openrouter_api_key:
        return OpenAiApi(name, s.openrouter_model, s.openrouter_api_key, url, s.openrouter_reasoning_effort)
    if name == "llamacpp" and s.llamacpp_url:
        return OpenAiApi(name, s.llamacpp_model, "", s.llamacpp_url.rstrip("/").removesuffix("/v1") + "/v1")
    if name == "ollama" and s.ollama_model:
        return OllamaApi(s.ollama_model, "", s.ollama_url.rstrip("/").removesuffix("/v1"))
    if name == "claude-cli" and (program := shutil.which("claude")):
        return ClaudeCli(program, s.claude_cli_model)
    if name == "codex-cli" and (program := shutil.which("codex")):
        return CodexCli(program, s.codex_cli_model)
    return None


def lack(name: str) -> str:
    """Why `provider` gave None."""
    if os.environ.get(variable := VARIABLES.get(key := f"{name}_api_key", "")):
        return f"{variable} is not for the address in config.toml; run `imprint config set {key}`"
    return f"{name} needs {NEEDS[name]}"


def provider_settings(settings: Settings) -> list[object]:
    """All that decides what `provider` returns."""
    prefixes = ("llm_provider", *(name.replace("-", "_") for name in PROVIDERS))
    return [getattr(settings, name) for name in Settings.__struct_fields__ if name.startswith(prefixes)]


def dollars(settings: Settings, model: str, input_tokens: int, output_tokens: int = 0) -> float:
    prices = _PRICES | settings.prices
    read, written = prices.get(model) or prices.get(model.rpartition("/")[2]) or prices["other"]
    return (input_tokens * read + output_tokens * written) / 1e6


def plan(settings: Settings) -> str:
    return settings.plan or ("pro" if "".join(chosen(settings)[:1]).endswith("-cli") else "api")
