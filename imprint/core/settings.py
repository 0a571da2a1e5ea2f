"""Settings: the environment beats `config.toml` in the data directory, which beats the defaults."""

import os
import re
import tomllib
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from imprint.core import key_bindings
from imprint.core.credentials import PROVIDER_KEYS, SYNC, USUAL_ADDRESSES, address_setting, endpoints
from imprint.core.datadir import DataDir
from imprint.core.errors import ImprintError
from imprint.core.refusals import refusal
from imprint.core.weights import SIGNALS

Weights = dict[str, Annotated[float, Meta(ge=-1000, le=1000)]]
Filled = Annotated[str, Meta(pattern=r"\S")]
Count = Annotated[int, Meta(ge=0)]
Dollars = Annotated[float, Meta(ge=0, le=1_000_000)]
PROVIDERS = ("anthropic", "openai", "openrouter", "llamacpp", "ollama", "claude-cli", "codex-cli")
LOOPBACK = ("127.0.0.1", "localhost", "::1")
# Claude Code reads ANTHROPIC_MODEL too. Such a choice is for coding, at many times the price of Haiku.
_FOR_CLAUDE_CODE = re.compile(r"(?i)opus|sonnet|fable|mythos|^(?:default|best|haiku)$")


class FilingMaps(Struct, frozen=True, forbid_unknown_fields=True):
    """Names, each with its keywords. A map that is given replaces the built-in one."""

    projects: dict[str, tuple[Filled, ...]] = {}
    topics: dict[str, tuple[Filled, ...]] = {}


class Settings(Struct, frozen=True, kw_only=True):
    """The text under each field is its meaning in docs/settings.md, which `make docs` writes."""

    watch: tuple[str, ...] = ()
    """Folders whose transcripts are followed."""
    session_idle_min: Annotated[float, Meta(gt=0, le=525_600)] = 15
    """Minutes until a quiet session finishes."""
    duplicate_window_min: Annotated[float, Meta(ge=0, le=525_600)] = 15
    """Minutes in which a repeated save is only counted; 0 turns that off."""
    opt_in: bool = False
    """Capture and inject only in projects that were switched on."""
    never_capture: tuple[Annotated[str, Meta(pattern=r"^!?[^!\s](?:.*[^\\])?$")], ...] = (
        ".env",
        ".env.*",
        "!.env.example",
    )
    """Paths that are never captured, as `.gitignore` patterns."""
    import_rules: bool = True
    """Read a repository's rule files at a session's start."""
    ask_agent: bool = True
    """Ask the agent, in an interactive session, for its `Remembered:` and `Learned:` lines."""
    notify_user: bool = True
    """Show you, in the agent's terminal, what a start was told and each rule that comes or goes."""
    inject_on_start: bool = True
    """Tell a new session the rules, the brief, the open work and the last session."""
    inject_on_prompt: bool = True
    """Answer a prompt with a task's briefing and with what was saved or learned."""
    inject_on_file: bool = True
    """Answer a touched file with its rules and findings, and with word of another session's edit."""
    inject_on_error: bool = True
    """Answer an error with its earlier fix."""
    inject_on_subagent: bool = True
    """Tell a subagent the rules and the commands."""
    check_code: bool = True
    """Check entries against the checkout, and mark the stale ones."""
    default_project: str = ""
    """Where a write goes that names neither project nor directory."""
    filing: FilingMaps = FilingMaps()
    """Keywords that file notes and chats, in `filing.projects` and `filing.topics`."""
    lazy_inject_max: Annotated[int, Meta(ge=0, le=100)] = 5
    """The most entries in one lazy injection."""
    max_injection_tokens: Annotated[int, Meta(ge=0)] = 0
    """A lower cap for each injection; 0 leaves the usual ones."""
    blast_radius_depth: Annotated[int, Meta(ge=0, le=5)] = 2
    """Steps through the code graph; 0 leaves the blast radius out."""
    embedder: Filled = "Xenova/all-MiniLM-L6-v2"
    """The model for search by meaning: a hub name, a folder, or `off`."""
    eval_capture: bool = False
    """Record queries and their results, for `imprint eval`."""
    fusion: Literal["score", "rrf"] = "score"
    """How signals are joined: a weighted sum, or reciprocal rank fusion."""
    weights: Weights = {}
    """The ranker's weights for every query, by signal."""
    question_weights: Weights = {}
    """The same, for questions alone."""
    task_weights: Weights = {}
    """The same, for tasks alone."""
    host: Filled = "127.0.0.1"
    """The address of the TCP port."""
    port: Annotated[int, Meta(ge=0, le=65_535)] = 3111
    """The TCP port; 0 picks a free one."""
    auth_mode: Literal["enforcing", "permissive", "disabled"] = "enforcing"
    """What happens to a request without the secret."""
    secret: str = ""
    """The TCP port's bearer secret. If empty, a generated one is used."""
    update_check: bool = False
    """Look for a newer version once a day."""
    command_hooks: bool = False
    """Have `setup` register every hook as a command, for agents that run without Imprint's MCP server."""
    retention_days: Annotated[float, Meta(ge=0, le=36_500)] = 0
    """Erase captured entries that are older; 0 keeps all."""
    author: str = ""
    """Your name in a shared store; else git's or the login name. Machines with the same one share rules."""
    sync_interval_min: Annotated[float, Meta(ge=0, le=525_600)] = 5
    """Minutes between exchanges with a shared store; 0 turns the timer off."""
    sync_options: dict[str, str] = {}
    """LanceDB's storage options for the shared store: keys, region, endpoint."""
    llm_provider_order: str = ""
    """The providers to try, in order, or `auto`. If empty or `off`, no model is called."""
    llm_timeout_s: Annotated[float, Meta(gt=0, le=3600)] = 90
    """Seconds to wait for a model's answer."""
    anthropic_api_key: str = ""
    """The key for `anthropic`."""
    anthropic_base_url: str = USUAL_ADDRESSES["anthropic"]
    """The address for `anthropic`."""
    anthropic_model: Filled = "claude-haiku-5-5"
    """The model for `anthropic`. The variable is ignored if it names one of Claude Code's large models."""
    openai_api_key: str = ""
    """The key for `openai`."""
    openai_base_url: str = ""
    """Any server with chat completions. If empty, OpenAI's."""
    openai_model: Filled = "gpt-6-luna"
    """The model for `openai`."""
    openai_reasoning_effort: str = "low"
    """The reasoning effort that `openai` is asked for."""
    openrouter_api_key: str = ""
    """The key for `openrouter`."""
    openrouter_base_url: str = USUAL_ADDRESSES["openrouter"]
    """The address for `openrouter`."""
    openrouter_model: Filled = "openai/gpt-6-luna"
    """The model for `openrouter`."""
    openrouter_reasoning_effort: str = "low"
    """The reasoning effort that `openrouter` is asked for."""
    llamacpp_url: str = ""
    """The address of a `llama-server`."""
    llamacpp_model: Filled = "local"
    """The model for `llamacpp`."""
    ollama_url: Filled = "http://127.0.0.1:11434"
    """The address for `ollama`."""
    ollama_model: str = ""
    """The model for `ollama`, as `ollama list` names it."""
    claude_cli_model: Filled = "haiku"
    """The model for `claude-cli`."""
    codex_cli_model: Filled = "gpt-6-luna"
    """The model for `codex-cli`."""
    prices: dict[str, tuple[Dollars, Dollars]] = {}
    """Dollars for a million tokens in and out, by model."""
    plan: Literal["", "api", "pro", "max"] = ""
    """How you pay for the agent. If empty, `pro` when the first provider is its command, else `api`."""
    max_tokens_session: Count = 500_000
    """The ceiling on model tokens for one session's whole life; 0 is unlimited."""
    max_tokens_day: Count = 3_000_000
    """The ceiling on model tokens for a UTC day; 0 is unlimited."""
    extraction_mode: Literal["hybrid", "llm-only"] = "hybrid"
    """Who names an observation's files and concepts: the regex pass, or the model."""
    compress_filter: bool = True
    """If false, the model is sent every entry, however weak."""
    compress_min_importance: Annotated[int, Meta(ge=0, le=10)] = 4
    """The strength that an entry needs to be sent to the model."""
    intuition_max_active: Annotated[int, Meta(ge=0, le=20)] = 5
    """The most intuitions that are active in a project."""
    pipeline_interval_min: Annotated[float, Meta(ge=0, le=525_600)] = 5
    """Minutes between boundaries in a live session; 0 turns the timer off."""
    decay_min_strength: Annotated[int, Meta(ge=0, le=10)] = 3
    """A refined entry of this strength or less can decay."""
    decay_max_age_days: Annotated[float, Meta(ge=0, le=36_500)] = 30
    """Days without use after which it does, counted back from its project's newest entry."""

    @property
    def provider_names(self) -> list[str]:
        return [name for name in self.llm_provider_order.lower().replace(",", " ").split() if name != "off"]


VARIABLES = {
    "session_idle_min": "IMPRINT_SESSION_IDLE_MIN",
    "opt_in": "IMPRINT_OPT_IN",
    "ask_agent": "IMPRINT_ASK_AGENT",
    **{
        f"inject_on_{trigger}": f"IMPRINT_INJECT_ON_{trigger.upper()}"
        for trigger in ("start", "prompt", "file", "error", "subagent")
    },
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
        (
            "llm_provider",
            "anthropic",
            "open",
            "llamacpp",
            "ollama",
            "compress",
            "intuition",
            "pipeline",
            "decay",
        )
    )
}


def load_settings(data: DataDir) -> Settings:
    file, environment = checked(read_config(data), str(data.config)), from_environment()
    for name in (name for name in VARIABLES if name in environment):
        checked({name: environment[name]}, VARIABLES[name])
    return msgspec.convert(key_bindings.in_force(data, file, environment), Settings, strict=False)


def from_environment() -> dict[str, Any]:
    """With the cloud's endpoints, which LanceDB reads by itself."""
    values = {name: value for name, variable in VARIABLES.items() if (value := os.environ.get(variable))}
    if _FOR_CLAUDE_CODE.search(values.get("anthropic_model", "")):
        del values["anthropic_model"]
    return values | {SYNC: endpoints(os.environ)}


def unknown_settings(data: DataDir) -> str:
    """A misspelt name would leave a default in force unnoticed."""
    names = sorted(read_config(data).keys() - set(Settings.__struct_fields__))
    return f"{data.config} has no setting {', '.join(names)}; `imprint config` lists them" if names else ""


def withheld_keys(data: DataDir) -> list[str]:
    """A warning for each key in the file that is not sent, unless a variable takes its place."""
    try:
        keys = key_bindings.misdirected(data, read_config(data), environment := from_environment())
    except ImprintError:  # a broken file has its own warning
        return []
    return [
        f"{'.'.join(key)} is not sent, since it was set for another address than the service uses; "
        f"give `imprint config set` {address_setting(key)} and then the key, or unset the key"
        for key in keys
        if key[0] == SYNC or key[0] not in environment
    ]


def overridden(settings: Settings) -> list[str]:
    """The settings that this process's environment decides. A key for another address decides nothing."""
    return [
        name
        for name, value in from_environment().items()
        if name in VARIABLES and (name not in PROVIDER_KEYS or value == getattr(settings, name))
    ]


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


def checked(values: dict[str, Any], origin: str = "") -> dict[str, Any]:
    try:
        found = msgspec.convert(values, Settings, strict=False)
    except msgspec.ValidationError as error:
        raise _bad_setting(refusal(error, Settings), origin) from None
    for name in {*found.weights, *found.question_weights, *found.task_weights} - set(SIGNALS):
        cause = f"the weight `{name}` names none of the signals ({', '.join(SIGNALS)})"
        raise _bad_setting(ImprintError(cause, "weights"), origin)
    for name in set(found.provider_names) - {*PROVIDERS, "auto"}:
        cause = f"`{name[:40]}` is none of off, auto, {', '.join(PROVIDERS)}"
        raise _bad_setting(ImprintError(cause, "llm_provider_order"), origin)
    return values


def _bad_setting(cause: ImprintError, origin: str) -> ImprintError:
    """Without an `origin`, the value was typed just now."""
    if not origin:
        return cause
    return ImprintError(f"bad setting in {origin}: {cause}; correct or remove it", cause.field)
