"""A request's fields into typed arguments, or into an error that names the field at fault."""

import re
from typing import Any, TypeVar

import msgspec

from imprint.core.errors import ImprintError

T = TypeVar("T")
_NAMED = re.compile(r"(?:missing required|unknown) field `([^`]*)`")
_AT = re.compile(r" - at `\$\.?([^`]*)`$")


def converted(given: Any, shape: type[T], *, from_text: bool = False) -> T:
    """A null stands for a field that is left out."""
    try:
        return msgspec.convert(_without_nulls(given), shape, strict=not from_text)
    except msgspec.ValidationError as error:
        found = (pattern.search(str(error)) for pattern in (_AT, _NAMED))
        field = ".".join(part[1] for part in found if part and part[1])
        raise ImprintError(f"bad argument: {str(error)[:300]}", field[:100] or None) from None


def _without_nulls(given: Any, *, is_item: bool = False) -> Any:
    if not isinstance(given, dict):
        return given
    kept = {name: value for name, value in given.items() if value is not None}
    if not is_item and isinstance(kept.get("items"), list):
        kept["items"] = [_without_nulls(item, is_item=True) for item in kept["items"]]
    return kept
