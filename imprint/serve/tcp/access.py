"""What lets a client in: the secret, a ticket that works once, and the sign-in that a ticket buys."""

import hmac
import secrets
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

import msgspec

from imprint.core.datadir import DataDir, write_atomically
from imprint.core.settings import Settings

SIGN_IN, SIGN_OUT = "/sign-in", "/sign-out"
SIGN_IN_SECONDS = 14 * 86_400
_TICKET_SECONDS = 300


class Tickets:
    def __init__(self) -> None:
        self._ends: dict[str, float] = {}

    def issue(self) -> str:
        ticket = secrets.token_urlsafe(24)
        self._ends = _not_ended(self._ends) | {ticket: time.time() + _TICKET_SECONDS}
        return ticket

    def redeem(self, ticket: str) -> bool:
        return _is_running(self._ends.pop(ticket, 0), _TICKET_SECONDS)


class SignIns:
    """They are kept on disk, so that a restart neither ends nor revives one.

    Only a token's signature is kept, so the file signs nobody in, and a new secret ends them all.
    """

    def __init__(self, data: DataDir) -> None:
        self._file = data.path / "sign-ins.json"
        self._ends: dict[str, float] = {}
        with suppress(OSError, ValueError, msgspec.DecodeError):
            self._ends = msgspec.json.decode(self._file.read_bytes(), type=dict[str, float])

    def start(self, secret: str) -> str:
        token = secrets.token_urlsafe(32)
        self._ends = _not_ended(self._ends) | {signature(token, secret): time.time() + SIGN_IN_SECONDS}
        with suppress(OSError):  # on a full disk, the dashboard is a way to make room
            self._save()
        return token

    def holds(self, tokens: Iterable[str], secret: str) -> bool:
        return any(_is_running(self._ends.get(signature(one, secret), 0), SIGN_IN_SECONDS) for one in tokens)

    def end(self, tokens: Iterable[str], secret: str) -> None:
        if [one for one in tokens if self._ends.pop(signature(one, secret), 0)]:
            try:
                self._save()
            except OSError:
                self._file.unlink(missing_ok=True)  # better that a restart ends them all

    def _save(self) -> None:
        write_atomically(self._file, msgspec.json.encode(self._ends))


@dataclass
class Access:
    sign_ins: SignIns
    tickets: Tickets = field(default_factory=Tickets)
    settings: Settings = field(default_factory=Settings)
    secret: str = field(default="", repr=False)


def signature(text: str, secret: str) -> str:
    return hmac.new(secret.encode(errors="surrogateescape"), text.encode(), "sha256").hexdigest()


def _not_ended(ends: dict[str, float]) -> dict[str, float]:
    return {known: end for known, end in ends.items() if end > time.time()}


def _is_running(end: float, seconds: int) -> bool:
    """One that was issued while the clock was far ahead must not last until then."""
    return 0 < end - time.time() <= 2 * seconds
