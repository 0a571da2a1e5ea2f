"""A circuit breaker for one provider. Times are seconds on any monotonic clock."""

from imprint.providers.asking import BAD_ANSWERS, Reply

_OPENS_AFTER = 5
_FIRST_OPEN, _LONGEST_OPEN = 60, 900


class Breaker:
    def __init__(self) -> None:
        self.failures = 0  # in a row
        self.cause = ""
        self.has_succeeded = False
        self._proven = False
        self._in_flight = 0
        self._asked_to_wait = self._backing_off = 0.0

    @property
    def is_tripped(self) -> bool:
        return self.failures >= _OPENS_AFTER

    @property
    def not_before(self) -> float:
        return max(self._asked_to_wait, self._backing_off)

    @property
    def is_busy(self) -> bool:
        """Until a call has succeeded there is one at a time, so that an outage costs one probe."""
        return self._in_flight > 0 and not self._proven

    def begin(self) -> None:
        self._in_flight += 1

    def end(self, reply: Reply | None, now: float) -> None:
        """With None, the call was cancelled."""
        self._in_flight -= 1
        if reply is None:
            return
        self._proven = reply.outcome == "ok"
        if self._proven:
            self.failures, self.cause, self._backing_off, self.has_succeeded = 0, "", 0, True
            return
        self.failures = max(self.failures + 1, _OPENS_AFTER if reply.outcome == "no_credit" else 0)
        self.cause = reply.cause or reply.outcome.replace("_", " ")
        self._asked_to_wait = max(self._asked_to_wait, now + reply.retry_after)
        if self.is_tripped:
            self._backing_off = now + min(
                _FIRST_OPEN * 2 ** min(self.failures - _OPENS_AFTER, 9), _LONGEST_OPEN
            )
        elif reply.outcome not in BAD_ANSWERS:
            self._backing_off = now + 2 ** (self.failures - 1)

    def allow_probe(self) -> None:
        """The user asks for work now. Retry-After still holds."""
        self._backing_off = 0
