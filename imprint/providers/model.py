"""What every model provider is, and how a failed HTTP request is read."""

import math
import os
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, Protocol

from imprint.core import times
from imprint.core.credentials import address_for
from imprint.core.settings import from_environment
from imprint.providers.asking import Ask, Reply

_LONGEST_WAIT = 86_400


class Provider(Protocol):
    name: str
    model: str
    overhead: int  # the most tokens that it adds to a question

    async def prepare(self) -> None:
        """Slow work that must not count as the model's time."""

    async def send(self, ask: Ask) -> Reply:
        """One request, never retried."""


def foreign_headers(sdk: str, url: str) -> list[str]:
    """The SDK adds these from the environment. They can hold a key, which is for the address there."""
    if url.rstrip("/") == address_for((f"{sdk}_api_key",), from_environment()):
        return []
    lines = os.environ.get(f"{sdk.upper()}_CUSTOM_HEADERS", "").split("\n")
    return [line.partition(":")[0].strip() for line in lines if ":" in line]


def refused(status: int, headers: Mapping[str, str]) -> Reply:
    if status == 429:
        outcome, hint = "rate_limited", "a rate limit"
    elif status in (401, 402, 403, 404):
        outcome, hint = "denied", "check the key, the credit, the address and the model's name"
    elif 300 <= status < 400:
        outcome, hint = "denied", "a key follows no redirect; set the address that this one leads to"
    else:
        outcome, hint = ("server_error", "a server error") if status >= 500 else ("rejected", "a bad request")
    return Reply(outcome, cause=f"HTTP {status}: {hint}", retry_after=_retry_after(headers))


def disconnected(error: Exception) -> Reply:
    """A request that was cut off may have been billed, unlike one that never arrived."""
    if type(error.__cause__).__name__.startswith(("Read", "RemoteProtocol")):
        return Reply("timeout", cause="the connection broke")
    return Reply("unreachable", cause="cannot connect; check the address and the network")


def without_refused(options: dict[str, Any], complaint: str) -> dict[str, Any]:
    """Older models and other servers lack some options, and name the one that they lack."""
    return {name: value for name, value in options.items() if name not in complaint}


def token_count(*reported: object) -> int:
    return sum(int(count) for count in reported if isinstance(count, int | float) and 0 < count < 1 << 40)


def _retry_after(headers: Mapping[str, str]) -> float:
    given, seconds = headers.get("retry-after", ""), 0.0
    with suppress(ValueError, TypeError):
        seconds = (parsedate_to_datetime(given) - times.now()).total_seconds()
    with suppress(ValueError):
        seconds = float(given)
    return 0 if math.isnan(seconds) else min(max(seconds, 0), _LONGEST_WAIT)
