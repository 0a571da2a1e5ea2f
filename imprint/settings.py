"""Settings: the environment beats `config.toml` in the data directory, which beats the defaults."""

import os
import tomllib
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from imprint.datadir import DataDir
from imprint.errors import ImprintError
from imprint.weights import SIGNALS

Weights = dict[str, Annotated[float, Meta(ge=-1000, le=1000)]]
Filled = Annotated[str, Meta(pattern=r"\S")]
Count = Annotated[int, Meta(ge=0)]
Dollars = Annotated[float, Meta(ge=0, le=1_000_000)]
PROVIDERS = ("anthropic", "openai", "openrouter", "llamacpp", "claude-cli", "codex-cli")
SECRETS = ("secret", "sync_options", "anthropic_api_key", "openai_api_key", "openrouter_api_key")
LOOPBACK = ("127.0.0.1", "localhost", "::1")


class FilingMaps(Struct, frozen=True, forbid_unknown_fields=True):
    """Names, each with its keywords. A map that is given replaces the built-in one."""

    projects: dict[str, tuple[Filled, ...]] = {}
    topics: dict[str, tuple[Filled, ...]] = {}


class Settings(Struct, frozen=True, kw_only=True):
    watch: tuple[str, ...] = ()
    session_idle_min: Annotated[float, Meta(gt=0, le=525_600)] = 15
    duplicate_window_min: Annotated[float, Meta(ge=0, le=525_600)] = 15
    opt_in: bool = False
    never_capture: tuple[Annotated[str, Meta(pattern=r"^!?[^!\s](?:.*[^\\])?$")], ...] = (
        ".env",
        ".env.*",
        "!.env.example",
    )
    import_rules: bool = True
    check_code: bool = True
    default_project: str = ""
    filing: FilingMaps = FilingMaps()
    lazy_inject_max: Annotated[int, Meta(ge=0, le=100)] = 5
    max_injection_tokens: Annotated[int, Meta(ge=0)] = 0
    blast_radius_depth: Annotated[int, Meta(ge=0, le=5)] = 2
    embedder: Filled = "Xenova/all-MiniLM-L6-v2"
    eval_capture: bool = False
    fusion: Literal["score", "rrf"] = "score"
    weights: Weights = {}
    question_weights: Weights = {}
    task_weights: Weights = {}
    host: Filled = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65_535)] = 3111
    auth_mode: Literal["enforcing", "permissive", "disabled"] = "enforcing"
    secret: str = ""
    update_check: bool = False
    retention_days: Annotated[float, Meta(ge=0, le=36_500)] = 0
    author: str = ""
    sync_interval_min: Annotated[float, Meta(ge=0, le=525_600)] = 5
    sync_options: dict[str, str] = {}  # for the object store: keys, region, endpoint
    llm_provider_order: str = ""
    llm_timeout_s: Annotated[float, Meta(gt=0, le=3600)] = 90
    anthropic_api_key: str = ""
    anthropic_base_url: str = "https://api.anthropic.com"
    anthropic_model: Filled = "claude-haiku-5-5"
    openai_api_key: str = ""
    openai_base_url: str = ""
    openai_model: Filled = "gpt-6-luna"
    openai_reasoning_effort: str = "low"
    openrouter_api_key: str = ""
    openrouter_base_url: str = "https://openrouter.ai/api/v1"
    openrouter_model: Filled = "openai/gpt-6-luna"
    llamacpp_url: str = ""
    llamacpp_model: Filled = "local"
    claude_cli_model: Filled = "haiku"
    codex_cli_model: Filled = "gpt-6-luna"
    prices: dict[str, tuple[Dollars, Dollars]] = {}  # by model, for a million tokens in and out
    plan: Literal["", "api", "pro", "max"] = ""
    max_tokens_session: Count = 500_000
    max_tokens_day: Count = 3_000_000
    extraction_mode: Literal["hybrid", "llm-only"] = "hybrid"
    compress_filter: bool = True
    compress_min_importance: Annotated[int, Meta(ge=0, le=10)] = 4
    intuition_max_active: Annotated[int, Meta(ge=0, le=20)] = 5
    pipeline_interval_min: Annotated[float, Meta(ge=0, le=525_600)] = 5
    decay_min_strength: Annotated[int, Meta(ge=0, le=10)] = 3
    decay_max_age_days: Annotated[float, Meta(ge=0, le=36_500)] = 30

    @property
    def provider_names(self) -> list[str]:
        return [name for name in self.llm_provider_order.lower().replace(",", " ").split() if name != "off"]


VARIABLES = {
    "session_idle_min": "IMPRINT_SESSION_IDLE_MIN",
    "opt_in": "IMPRINT_OPT_IN",
    "lazy_inject_max": "LAZY_INJECT_MAX",
    "max_injection_tokens": "IMPRINT_MAX_INJECTION_TOKENS",
    "blast_radius_depth": "BLAST_RADIUS_DEPTH",
    "embedder": "IMPRINT_EMBEDDER",
    "eval_capture": "IMPRINT_EVAL_CAPTURE",
    "fusion": "IMPRINT_FUSION",
    "host": "IMPRINT_HOST",
    "port": "IMPRINT_PORT",
    "auth_mode": "IMPRINT_AUTH_MODE",
    "secret": "IMPRINT_SECRET",
    "llm_timeout_s": "IMPRINT_LLM_TIMEOUT_S",
    "retention_days": "IMPRINT_RETENTION_DAYS",
    "author": "IMPRINT_AUTHOR",
    "sync_interval_min": "IMPRINT_SYNC_INTERVAL_MIN",
    "plan": "IMPRINT_PLAN",
    "max_tokens_session": "IMPRINT_MAX_HAIKU_TOKENS_SESSION",
    "max_tokens_day": "IMPRINT_MAX_HAIKU_TOKENS_DAY",
    "extraction_mode": "IMPRINT_EXTRACTION_MODE",
} | {
    name: name.upper()
    for name in Settings.__struct_fields__
    if name.startswith(
        ("llm_provider", "anthropic", "open", "llamacpp", "compress", "intuition", "pipeline", "decay")
    )
}


def load_settings(data: DataDir) -> Settings:
    values = checked(read_config(data), str(data.config))
    for name in overridden():
        values |= checked({name: os.environ[VARIABLES[name]]}, VARIABLES[name])
    return msgspec.convert(values, Settings, strict=False)


def unknown_settings(data: DataDir) -> str:
    """A misspelt name would leave a default in force unnoticed."""
    names = sorted(read_config(data).keys() - set(Settings.__struct_fields__))
    return f"{data.config} has no setting {', '.join(names)}; `imprint config` lists them" if names else ""


def overridden() -> list[str]:
    """The settings that this process's environment decides."""
    return [name for name, variable in VARIABLES.items() if os.environ.get(variable)]


def exposure(settings: Settings) -> str:
    """Why the TCP port must stay closed, if it must."""
    if settings.host in LOOPBACK or settings.auth_mode == "enforcing":
        return ""
    return f"the host {settings.host} needs the auth mode `enforcing`; change one of the two"


def config_text(data: DataDir) -> str:
    try:
        return data.config.read_text("utf-8-sig")
    except (FileNotFoundError, NotADirectoryError):
        return ""


def read_config(data: DataDir) -> dict[str, Any]:
    try:
        return tomllib.loads(config_text(data))
    except (OSError, ValueError) as error:
        raise ImprintError(f"cannot read {data.config}: {error}; correct it (UTF-8 TOML)") from None


def checked(values: dict[str, Any], origin: str) -> dict[str, Any]:
    try:
        found = msgspec.convert(values, Settings, strict=False)
        for name in {*found.weights, *found.question_weights, *found.task_weights} - set(SIGNALS):
            raise msgspec.ValidationError(
                f"the weight `{name}` names none of the signals ({', '.join(SIGNALS)})"
            )
        for name in set(found.provider_names) - {*PROVIDERS, "auto"}:
            raise msgspec.ValidationError(f"`{name[:40]}` is none of off, auto, {', '.join(PROVIDERS)}")
    except msgspec.ValidationError as error:
        raise ImprintError(f"bad setting in {origin}: {error}; correct or remove it") from None
    return values
