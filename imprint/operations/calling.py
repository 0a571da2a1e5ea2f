"""Calling a function with the parts that its parameters name."""

from collections.abc import Awaitable, Callable
from functools import cache
from inspect import signature
from typing import Any, TypeVar, get_type_hints

T = TypeVar("T")


class Parts:
    """All that one opening of the store has to offer."""

    def __init__(self, *parts: object) -> None:
        self._by_type = {type(part): part for part in (self, *parts)}

    def __getitem__(self, kind: type[T]) -> T:
        part = self._by_type[kind]
        assert isinstance(part, kind)
        return part

    async def call(self, function: Callable[..., Awaitable[T]], *arguments: Any) -> T:
        """Its parts come first, and `arguments` are the rest."""
        kinds = parameter_types(function)
        return await function(
            *(self._by_type[kind] for kind in kinds[: len(kinds) - len(arguments)]), *arguments
        )


@cache
def parameter_types(function: Callable[..., Any]) -> list[Any]:
    """Without those that can only be given by name."""
    hints, parameters = get_type_hints(function), signature(function).parameters.values()
    return [hints[one.name] for one in parameters if one.kind is not one.KEYWORD_ONLY]
