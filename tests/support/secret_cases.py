"""The lines of `tests/data/cases/secrets*.jsonl`, filled at random so that no file holds a likely key."""

import json
import re
from string import ascii_letters, ascii_lowercase, ascii_uppercase, digits
from uuid import UUID

from tests.support.product import DATA

_MARKS = "!#$%&*+-.=?@^_~"
_ALPHABETS = {
    "alnum": ascii_letters + digits,
    "hex": "0123456789abcdef",
    "base64": ascii_letters + digits + "+/",
    "url": ascii_letters + digits + "-_",
    "upper": ascii_uppercase + digits,
    "lower": ascii_lowercase + digits,
}
_PLACEHOLDER = re.compile(rf"\{{(?:({'|'.join(_ALPHABETS)}):(\d+)|(uuid|password|human))\}}")
_PART = 5


def cases(name):
    return [json.loads(line) for line in (DATA / "cases" / f"{name}.jsonl").read_text().splitlines()]


def filled(template, chance):
    """The text, and the values in it."""
    values = []

    def fill(found):
        values.append(_value(found[1] or found[3], int(found[2] or 0), chance))
        return values[-1]

    return _PLACEHOLDER.sub(fill, template), values


def parts_left(values, text, length=_PART):
    parts = (value[at : at + length] for value in values for at in range(max(len(value) - length, 0) + 1))
    return [part for part in parts if part in text]


def _value(kind, length, chance):
    if kind == "uuid":
        return str(UUID(int=chance.getrandbits(128), version=4))
    if kind == "human":  # as people make them up
        word = chance.choice(["Walrus", "quokka", "Tr0mbone", "BlueHeron", "m4rmalade", "Zebr@"])
        return word + chance.choice(["7", "42", "1987", "2031"]) + chance.choice(["", "", "!", "#", "$"])
    while kind == "password":
        rest = "".join(chance.choices(ascii_letters + digits + _MARKS, k=chance.randint(11, 19)))
        if any(map(str.isdigit, rest)) and sum(map(_MARKS.__contains__, rest)) >= 2:
            return chance.choice(ascii_letters) + rest
    return "".join(chance.choices(_ALPHABETS[kind], k=length))
