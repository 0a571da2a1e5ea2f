"""The result of one of `imprint doctor`'s checks."""

from typing import Literal

from msgspec import Struct

Level = Literal["ok", "warn", "error"]


class Check(Struct, frozen=True):
    id: str
    label: str
    status: Level
    message: str
    fix: str


def check(id: str, label: str, fine: str, fix: str, *, warn: object = "", error: object = "") -> Check:
    """`warn` and `error` are what is wrong, or something false."""
    return Check(id, label, "error" if error else "warn" if warn else "ok", str(error or warn or fine), fix)
