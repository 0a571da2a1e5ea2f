"""The token ceilings. What is spent comes from the ledger, so a restart forgets nothing."""

import math
from collections import Counter
from collections.abc import Callable
from datetime import datetime, timedelta

from imprint.core import times
from imprint.core.ports import Store
from imprint.core.records import Call
from imprint.core.settings import Settings

_LEAST_CALL = 2000  # tokens; with less room than this, no question can be reserved
Account = datetime | str  # a UTC day by its start, or a session


class Budget:
    """Every call must be charged here before it is written to the ledger."""

    def __init__(self, store: Store, settings: Callable[[], Settings]) -> None:
        self.margin = 0  # what a provider has lately reported beyond a reservation
        self._store = store
        self._settings = settings
        self._spent: dict[Account, int] = {}
        self._reserved: Counter[Account] = Counter()
        self._refused: dict[Account, int] = {}  # what the last call that did not fit needed

    def spent(self, account: Account) -> int:
        if account not in self._spent:
            calls = (
                self._store.calls(session=account)
                if isinstance(account, str)
                # Later calls are from a clock that was ahead, and would be charged to every day until then.
                else [
                    call
                    for call in self._store.calls(since=account)
                    if call.time - account < timedelta(days=1)
                ]
            )
            self._spent[account] = sum(call.charged for call in calls)
        return self._spent[account]

    def room(self, session: str, *, after_reserved: bool) -> float:
        return min(
            self._room(account) - (self._reserved[account] if after_reserved else 0)
            for account in _accounts(session, times.now())
        )

    def reserve(self, call: Call, tokens: int) -> None:
        for account in _accounts(call.session, call.time):
            self.spent(account)
            self._reserved[account] += tokens
            self._refused.pop(account, None)

    def settle(self, call: Call, reserved: int) -> None:
        for account in _accounts(call.session, call.time):
            self._reserved[account] -= reserved
            self._spent[account] += call.charged

    def refuse(self, session: str, tokens: int) -> None:
        for account in _accounts(session, times.now()):
            if self._room(account) < tokens:
                self._refused[account] = tokens

    def is_spent(self, account: Account) -> bool:
        least = _LEAST_CALL if self.spent(account) else 0
        return self._room(account) < self._refused.get(account, least)

    def is_paused(self, session: str = "") -> bool:
        return any(map(self.is_spent, _accounts(session, times.now())))

    def _room(self, account: Account) -> float:
        settings = self._settings()
        ceiling = settings.max_tokens_session if isinstance(account, str) else settings.max_tokens_day
        # One outlier must not keep an account from its first call.
        margin = self.margin if self.spent(account) or self._reserved[account] else 0
        return ceiling - self.spent(account) - margin if ceiling else math.inf


def day_of(time: datetime) -> datetime:
    return time.replace(hour=0, minute=0, second=0, microsecond=0)


def _accounts(session: str, time: datetime) -> list[Account]:
    return [day_of(time), session] if session else [day_of(time)]
