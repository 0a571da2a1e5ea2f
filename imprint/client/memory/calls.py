"""How one definition of a method serves both `Memory`, where it blocks, and `AsyncMemory`."""

import os
from collections.abc import Callable, Coroutine
from datetime import date
from functools import partial, wraps
from types import MethodType
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, overload

from anyio import to_thread

from imprint.client.service import Client, scoped

PathLike = str | os.PathLike[str]
Time = date | str  # a datetime is a date


class Blocking:
    """The mode of `Memory`."""


class Awaited:
    """The mode of `AsyncMemory`."""


Mode = TypeVar("Mode", bound=Blocking | Awaited)
P = ParamSpec("P")
T = TypeVar("T")


class Calls(Generic[Mode]):
    """Some of the methods. Each is written as if it blocks, so it must not call another."""

    def __init__(self, client: Client, mode: type[Mode]) -> None:
        self._client = client
        self._mode = mode

    def _call(self, operation: str, result: type[T], /, **arguments: Any) -> T:
        """A method whose parameters are the request's fields passes its `locals()`."""
        arguments.pop("self", None)
        return self._client.call(operation, scoped(**arguments), result)


class method(Generic[P, T]):
    """Marks a method of `Calls`, which then blocks or is awaited as its instance's mode says."""

    def __init__(self, function: Callable[Concatenate[Any, P], T]) -> None:
        self._function = function

    @overload
    def __get__(self, calls: None, owner: type) -> Callable[Concatenate[Any, P], T]: ...
    @overload
    def __get__(self, calls: Calls[Blocking], owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, calls: Calls[Awaited], owner: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    def __get__(self, calls: Calls[Any] | None, owner: type | None = None) -> Callable[..., Any]:
        if calls is None:
            return self._function
        bound = MethodType(self._function, calls)
        return in_thread(bound) if calls._mode is Awaited else bound


def in_thread(function: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    @wraps(function)
    async def call(*arguments: P.args, **named: P.kwargs) -> T:
        return await to_thread.run_sync(partial(function, *arguments, **named), abandon_on_cancel=True)

    return call
