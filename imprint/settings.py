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
    except msgspec.ValidationError as error:
        raise ImprintError(f"bad setting in {origin}: {error}; correct or remove it") from None
    return values
