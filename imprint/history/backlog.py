"""Which entries a model stage still has to read. The ledger says what is done and what failed."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timedelta

from imprint.core.records import Call, Entry
from imprint.core.refining import Left
from imprint.providers.asking import COUNTED_AGAINST_A_BATCH

_WAITS = (1, 3, 8, 60, 120, 600, 3600, 21_600)  # seconds after each failure
_SET_ASIDE_AFTER = 4
_MOST_BAD_ANSWERS, _MOST_ATTEMPTS = 7, 16  # after either, only the user retries it
_TOO_MUCH_AT_ONCE = ("truncated", "refusal", "rejected")
_BILLED = ("invalid", "truncated", "refusal")
_MOST_HALVINGS = 2


def left_to_read(entries: list[Entry], calls: Iterable[Call], now: datetime, fresh_chance: datetime) -> Left:
    """For the calls of one stage, oldest first. An entry that failed before `fresh_chance` need not wait."""
    done: set[str] = set()
    failed: dict[str, list[Call]] = {}
    for call in calls:
        if call.outcome == "ok":
            done.update(call.entries)
        elif call.outcome in COUNTED_AGAINST_A_BATCH:
            for entry_id in call.entries:
                failed.setdefault(entry_id, []).append(call)
    untried, again, later = list[Entry](), list[Entry](), list[datetime]()
    waiting = set_aside = 0
    for entry in (entry for entry in entries if entry.id not in done):
        failures = failed.get(entry.id, [])
        attempts = _attempts(failures)
        set_aside += attempts >= _SET_ASIDE_AFTER
        waiting += attempts < _SET_ASIDE_AFTER
        if not attempts:
            untried.append(entry)
        elif _may_be_retried(failures):
            due = failures[-1].time + timedelta(seconds=_WAITS[min(attempts, len(_WAITS)) - 1])
            is_hopeful = failures[-1].time < fresh_chance and attempts < _MOST_ATTEMPTS
            if not failures[-1].time <= now < due or is_hopeful:
                again.append(entry)
            else:
                later.append(due)
    return Left(untried or _next_try(again, failed), waiting, set_aside, min(later, default=None))


def _may_be_retried(failures: list[Call]) -> bool:
    """A 400 costs nothing, and may be the account's fault in any words, so it never ends the tries."""
    return (
        _attempts(call for call in failures if call.outcome != "rejected") < _MOST_ATTEMPTS
        and _attempts(call for call in failures if call.outcome in _BILLED) < _MOST_BAD_ANSWERS
    )


def _attempts(failures: Iterable[Call]) -> int:
    """One attempt may go through the whole chain of providers."""
    return max(Counter(call.provider for call in failures).values(), default=0)


def _next_try(again: list[Entry], failed: dict[str, list[Call]]) -> list[Entry]:
    """The batch that has failed least, or half of it, so that one bad entry takes few others with it."""
    if not again:
        return []
    failures = min((failed[entry.id] for entry in again), key=len)
    last = failures[-1]
    batch = [entry for entry in again if failed[entry.id][-1].id == last.id]
    halved = last.outcome in _TOO_MUCH_AT_ONCE and len(failures) <= _MOST_HALVINGS
    return batch[: (len(last.entries) + 1) // 2] if halved else batch
