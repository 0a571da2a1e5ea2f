"""What every model provider is, and how a failed HTTP request is read."""

import math
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, Protocol

from imprint.core import times
from imprint.core.credentials import address_for
from imprint.core.settings import from_environment
from imprint.providers.asking import Ask, Reply

# A proxy cannot reach this machine's own servers, and must not read what they are sent.
CLIENT_OPTIONS: dict[str, Any] = {
    "follow_redirects": False,
    "mounts": dict.fromkeys(("all://127.0.0.1", "all://localhost", "all://[::1]")),
}
SPENT = "the account has no credit, or has reached its spend limit"
NO_CREDIT = re.compile(
    r"(?i)spend(?:ing)?[ _]limit|API usage limits|usage_limit_exceeded|credit[ _]balance|insufficient[ _]"
    r"(?:quota|credit)|billing_(?:error|hard_limit)|key limit exceeded|budget_exceeded"
)
# Older models and other servers lack some options, and say which in their own words.
_OPTION_WORDS = {
    "effort": "effort",
    "format": r"\bformat\b",
    "reasoning_effort": "reasoning|think",
    "response_format": "response_format|json_schema",
}
_LONGEST_WAIT = 86_400


class Provider(Protocol):
    name: str
    model: str
    overhead: int  # the most tokens that it adds to a question

    async def prepare(self) -> None:
        """Slow work that must not count as the model's time."""

    async def send(self, ask: Ask) -> Reply:
        """One request. It is repeated only if a server refused one of its options, which costs nothing."""


def foreign_headers(sdk: str, url: str) -> list[str]:
    """The SDK adds these from the environment. They can hold a key, which is for the address there."""
    if url.rstrip("/") == address_for((f"{sdk}_api_key",), from_environment()):
        return []
    lines = os.environ.get(f"{sdk.upper()}_CUSTOM_HEADERS", "").split("\n")
    return [line.partition(":")[0].strip() for line in lines if ":" in line]


def refused(status: int, headers: Mapping[str, str], complaint: str) -> Reply:
    if status == 402 or (status in (400, 403, 429) and NO_CREDIT.search(complaint)):
        outcome, hint = "no_credit", SPENT
    elif status == 429:
        outcome, hint = "rate_limited", "a rate limit"
    elif status == 403 and "flagged" in complaint:  # or that one batch would be asked first for ever
        outcome, hint = "rejected", "the provider's moderation flagged the question"
    elif status in (401, 403, 404):
        outcome, hint = "denied", "check the key, the address and the model's name"
    elif status == 407:
        outcome, hint = "unreachable", "the proxy wants a login"
    elif 300 <= status < 400:
        outcome, hint = "denied", "a key follows no redirect; set the address that this one leads to"
    else:
        outcome, hint = ("server_error", "a server error") if status >= 500 else ("rejected", "a bad request")
    return Reply(outcome, cause=f"HTTP {status}: {hint}", retry_after=_retry_after(headers))


def disconnected(error: BaseException | None) -> Reply:
    """A request that was cut off may have been billed, unlike one that never arrived."""
    if type(error).__name__.startswith(("Read", "RemoteProtocol")):
        return Reply("timeout", cause="the connection broke")
    return Reply("unreachable", cause="cannot connect; check the address, the network and the proxy")


def without_refused(options: dict[str, Any], complaint: str) -> dict[str, Any]:
    return {name: value for name, value in options.items() if not re.search(_OPTION_WORDS[name], complaint)}


def token_count(*reported: object) -> int:
    return sum(int(count) for count in reported if isinstance(count, int | float) and 0 < count < 1 << 40)


def _retry_after(headers: Mapping[str, str]) -> float:
    given, seconds = headers.get("retry-after", ""), 0.0
    with suppress(ValueError, TypeError):
        seconds = (parsedate_to_datetime(given) - times.now()).total_seconds()
    with suppress(ValueError):
        seconds = float(given)
    return 0 if math.isnan(seconds) else min(max(seconds, 0), _LONGEST_WAIT)
