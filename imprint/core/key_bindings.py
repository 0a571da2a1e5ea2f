"""The one rule for keys: each goes only to the address that it was set for.

A key in the environment is set for the address there. One in `config.toml` is bound when it is set or first
read, in a file that holds digests alone. So the binding outlasts any edit of the settings.
"""

import time
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import msgspec

from imprint.core.credentials import SYNC, Key, Values, address_for, keys_in, named_address
from imprint.core.datadir import DataDir, write_atomically
from imprint.core.records import digest

_FILE = "key-bindings.json"
_SECONDS_FOR_AN_ADDRESS = 600


class _Binding(msgspec.Struct, frozen=True):
    address: str
    open_until: float = 0  # `config set` takes one value at a time, so the address may still follow


def misdirected(data: DataDir, file: Values, environment: Values) -> list[Key]:
    """The file's keys that were set for another address than the one in force."""
    bindings = _bindings(data, file)
    return [
        key
        for key, value in keys_in(file).items()
        if bindings[digest(*key, value)].address != digest(_in_force(key, file, environment))
    ]


def in_force(data: DataDir, file: Values, environment: Values) -> dict[str, Any]:
    """The environment's values over the file's, with only those keys that belong to their addresses."""
    withheld = misdirected(data, file, environment)
    values = {name: value for name, value in file.items() if (name,) not in withheld}
    options = {name: value for name, value in file.get(SYNC, {}).items() if (SYNC, name) not in withheld}
    foreign = [
        k for k in keys_in(environment) if address_for(k, environment) != _in_force(k, file, environment)
    ]
    return values | {name: v for name, v in environment.items() if (name,) not in foreign} | {SYNC: options}


def stranded(
    data: DataDir, before: Values, after: Values, environment: Values, given: Collection[Key], *, typed: bool
) -> list[Key]:
    """The keys that a change of the file would leave beside another address. `given` is what it sets."""
    bindings = _bindings(data, before)
    return [
        key
        for key, value in _moved(before, after, given).items()
        for binding in [bindings[digest(*key, value)]]
        if binding.address
        not in (digest(address_for(key, after)), digest(address_for(key, after, environment)))
        and not (typed and named_address(key, after) and _is_open(binding))
    ]


def bind(
    data: DataDir, before: Values, after: Values, environment: Values, given: Collection[Key], *, typed: bool
) -> None:
    """Call it before a change that strands no key is written. `typed` is for one at the command line."""
    changed, moved = {}, _moved(before, after, given)
    for key, value in keys_in(after).items():
        named = named_address(key, after)
        if _is_given(key, given):
            until = time.time() + _SECONDS_FOR_AN_ADDRESS if typed and not named else 0
            changed[digest(*key, value)] = _Binding(digest(address_for(key, after, environment)), until)
        elif key in moved and named:
            changed[digest(*key, value)] = _Binding(digest(named))
    if changed:
        _write(data, _bindings(data, before) | changed)


def _in_force(key: Key, file: Values, environment: Values) -> str:
    """LanceDB prefers its options to the environment, unlike the other settings."""
    return address_for(key, file, environment) if key[0] == SYNC else address_for(key, environment, file)


def _moved(before: Values, after: Values, given: Collection[Key]) -> dict[Key, str]:
    return {
        key: value
        for key, value in keys_in(after).items()
        if not _is_given(key, given) and named_address(key, before) != named_address(key, after)
    }


def _is_given(key: Key, given: Collection[Key]) -> bool:
    return key in given or key[:1] in given


def _is_open(binding: _Binding) -> bool:
    return 0 < binding.open_until - time.time() <= _SECONDS_FOR_AN_ADDRESS


def _bindings(data: DataDir, file: Values) -> dict[str, _Binding]:
    """A key that was written into the file by hand is for the address beside it."""
    beside = {
        digest(*key, value): _Binding(digest(address_for(key, file))) for key, value in keys_in(file).items()
    }
    known: dict[str, _Binding] = {}
    with suppress(OSError, ValueError, msgspec.DecodeError):
        known = msgspec.json.decode((data.path / _FILE).read_bytes(), type=dict[str, _Binding])
    if beside.keys() - known.keys():
        with suppress(OSError):  # the next reading tries again
            _write(data, beside | known)
    return beside | known


def _write(data: DataDir, bindings: dict[str, _Binding]) -> None:
    write_atomically(data.path / _FILE, msgspec.json.encode(bindings))
