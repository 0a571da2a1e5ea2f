"""The dashboard's sessions. They are kept on disk, so that a restart neither ends nor revives one."""

import hmac
import secrets
import time
from collections.abc import Iterable
from contextlib import suppress

import msgspec

from imprint.core.datadir import DataDir, write_atomically

SESSION_SECONDS = 14 * 86_400


class Sessions:
    """Only a token's signature is kept, so the file signs nobody in, and a new secret ends them all."""

    def __init__(self, data: DataDir) -> None:
        self._file = data.path / "sign-ins.json"
        self._ends: dict[str, float] = {}
        with suppress(OSError, ValueError, msgspec.DecodeError):
            self._ends = msgspec.json.decode(self._file.read_bytes(), type=dict[str, float])

    def start(self, secret: str) -> str:
        self._ends = {known: end for known, end in self._ends.items() if end > time.time()}
        self._ends[signature(token := secrets.token_urlsafe(32), secret)] = time.time() + SESSION_SECONDS
        with suppress(OSError):  # on a full disk, the dashboard is a way to make room
            self._save()
        return token

    def holds(self, tokens: Iterable[str], secret: str) -> bool:
        return any(is_running(self._ends.get(signature(one, secret), 0), SESSION_SECONDS) for one in tokens)

    def end(self, tokens: Iterable[str], secret: str) -> None:
        if [one for one in tokens if self._ends.pop(signature(one, secret), 0)]:
            try:
                self._save()
            except OSError:
                self._file.unlink(missing_ok=True)  # better that a restart ends them all

    def _save(self) -> None:
        write_atomically(self._file, msgspec.json.encode(self._ends))


def is_running(end: float, seconds: int) -> bool:
    """One that was issued while the clock was far ahead must not last until then."""
    return 0 < end - time.time() <= 2 * seconds


def signature(text: str, secret: str) -> str:
    return hmac.new(secret.encode(errors="surrogateescape"), text.encode(), "sha256").hexdigest()
