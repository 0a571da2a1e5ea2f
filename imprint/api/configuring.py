"""Settings, the identity text and signing in."""

from typing import Annotated, Any

from msgspec import Meta, Struct


class Configure(Struct, frozen=True, forbid_unknown_fields=True):
    values: dict[str, Any]  # by name, such as `weights.recency`; null puts the default back


class Configuration(Struct, frozen=True, kw_only=True):
    values: dict[str, Any]
    keys: dict[str, bool]  # whether each is set; a key is never read back
    overridden: dict[str, str]  # settings that a variable decides, with its name
    problem: str = ""  # with `config.toml`; while it is broken, the last sound values hold
    refused: list[str] = []  # settings whose value in the file does not fit


class Identity(Struct, frozen=True, forbid_unknown_fields=True):
    text: Annotated[str, Meta(max_length=100_000)]


class SignInLink(Struct, frozen=True):
    url: str
