"""A request's fields into typed arguments, or into an error that names the field at fault."""

from typing import Any, TypeVar

import msgspec

from imprint.core.refusals import refusal

T = TypeVar("T")


def converted(given: Any, shape: type[T], *, from_text: bool = False) -> T:
    """A null stands for a field that is left out."""
    try:
        return msgspec.convert(_without_nulls(given), shape, strict=not from_text)
    except msgspec.ValidationError as error:
        raise refusal(error, shape) from None


def _without_nulls(given: Any, *, is_item: bool = False) -> Any:
    if not isinstance(given, dict):
        return given
    kept = {name: value for name, value in given.items() if value is not None}
    if not is_item and isinstance(kept.get("items"), list):
        kept["items"] = [_without_nulls(item, is_item=True) for item in kept["items"]]
    return kept
