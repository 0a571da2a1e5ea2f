"""Changing a sound input in the ways that reach deep into a reader."""

import json
import random
from contextlib import suppress

_ODD = [
    *(None, True, 0, -1, 2**63, 10**30, 1e308, -1e18, float("nan"), float("inf"), [], {}, [[]], [None], [{}]),
    *("", " ", "\0", "\ud83d", "\x1b[", "²", "İ", "9" * 5000, "/", "..", "~", "{", "[1]", "'", "<private>"),
    *("0001-01-01T00:00:00+23:59", "0001-01-01T00:00:00Z", "1971-01-01", "9999-12-31T23:59:59.999999-23:59"),
    *("9999-12-31T23:59:59.999999Z", "http://[", "Exit code " + "9" * 30, "*** Begin Patch\n*** Add File: "),
]


def spoiled(content: bytes, chance: random.Random) -> bytes:
    """With other values in its JSON, or with bytes cut, doubled or changed."""
    if chance.random() < 0.75:
        for parts in ([content], content.splitlines()):
            with suppress(ValueError, RecursionError):
                values = [json.loads(part) for part in parts]
                for _ in range(chance.randint(1, 3)):
                    _change_one(values, chance)
                return b"".join(json.dumps(value).encode() + b"\n" for value in values)
    start = chance.randint(0, len(content))
    end = min(start + chance.choice([0, 1, 8, 200, len(content)]), len(content))
    middle = chance.choice([b"", content[start:end] * 2, chance.randbytes(3), b"\\", b'"', b"\n", b"\\ud800"])
    return content[:start] + middle + content[end:]


def _change_one(values: list, chance: random.Random) -> None:
    places, holders = [], [values]
    for holder in holders:
        for key in holder if isinstance(holder, dict) else range(len(holder)):
            places.append((holder, key))
            holders += [holder[key]] * isinstance(holder[key], dict | list)
    if not places:
        return
    (holder, key), (other, other_key) = chance.choice(places), chance.choice(places)
    old, new = holder[key], chance.choice(_ODD) if chance.random() < 0.7 else other[other_key]
    if isinstance(old, str) and isinstance(new, str) and chance.random() < 0.5:
        at = chance.randint(0, len(old))
        new = old[:at] + new + old[at:]
    holder[key] = json.loads(json.dumps(new))
    if chance.random() < 0.1:
        del holder[key]
