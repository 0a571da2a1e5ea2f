"""Settings: the environment beats `config.toml` in the data directory, which beats the defaults."""

import os
import tomllib
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from imprint.datadir import DataDir, write_atomically
from imprint.errors import ImprintError
from imprint.weights import SIGNALS

Weights = dict[str, Annotated[float, Meta(ge=-1000, le=1000)]]


class Settings(Struct, frozen=True, kw_only=True):
    watch: tuple[str, ...] = ()
    session_idle_min: Annotated[float, Meta(gt=0, le=525_600)] = 15
    lazy_inject_max: Annotated[int, Meta(ge=0, le=100)] = 5
    max_injection_tokens: Annotated[int, Meta(ge=0)] = 0
    blast_radius_depth: Annotated[int, Meta(ge=0, le=5)] = 2
    embedder: Annotated[str, Meta(min_length=1)] = "Xenova/all-MiniLM-L6-v2"
    eval_capture: bool = False
    fusion: Literal["score", "rrf"] = "score"
    weights: Weights = {}
    question_weights: Weights = {}
    task_weights: Weights = {}


VARIABLES = {
    "session_idle_min": "IMPRINT_SESSION_IDLE_MIN",
    "lazy_inject_max": "LAZY_INJECT_MAX",
    "max_injection_tokens": "IMPRINT_MAX_INJECTION_TOKENS",
    "blast_radius_depth": "BLAST_RADIUS_DEPTH",
    "embedder": "IMPRINT_EMBEDDER",
    "eval_capture": "IMPRINT_EVAL_CAPTURE",
    "fusion": "IMPRINT_FUSION",
}


def load_settings(data: DataDir) -> Settings:
    values = _checked(_read_config(data), str(data.config))
    for name, variable in VARIABLES.items():
        if value := os.environ.get(variable):
            values |= _checked({name: value}, variable)
    return msgspec.convert(values, Settings, strict=False)


def change_watch(data: DataDir, add: list[str], remove: list[str]) -> None:
    """Change the watched folders in `config.toml`, keeping the user's comments and other settings."""
    import tomlkit

    before = list(load_settings(data).watch)
    after = [folder for folder in dict.fromkeys(before + add) if folder not in remove]
    if after == before:
        return
    data.prepare()
    document = tomlkit.parse(_config_text(data))
    if after:
        document["watch"] = after
    else:
        del document["watch"]
    write_atomically(data.config, tomlkit.dumps(document).encode())


def _config_text(data: DataDir) -> str:
    try:
        return data.config.read_text("utf-8-sig")
    except (FileNotFoundError, NotADirectoryError):
        return ""


def _read_config(data: DataDir) -> dict[str, Any]:
    try:
        return tomllib.loads(_config_text(data))
    except (OSError, ValueError) as error:
        raise ImprintError(f"cannot read {data.config}: {error}; correct it (UTF-8 TOML)") from None


def _checked(values: dict[str, Any], origin: str) -> dict[str, Any]:
    try:
        found = msgspec.convert(values, Settings, strict=False)
        for name in {*found.weights, *found.question_weights, *found.task_weights} - set(SIGNALS):
            raise msgspec.ValidationError(
                f"the weight `{name}` names none of the signals ({', '.join(SIGNALS)})"
            )
    except msgspec.ValidationError as error:
        raise ImprintError(f"bad setting in {origin}: {error}; correct or remove it") from None
    return values
