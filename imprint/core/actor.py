"""Who a write is for. Each journal line notes it, for the audit."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

ACTOR = ContextVar("actor", default="service")


@contextmanager
def acting(name: str) -> Iterator[None]:
    token = ACTOR.set(name)
    try:
        yield
    finally:
        ACTOR.reset(token)


async def run_as(name: str, task: Callable[[], Awaitable[None]]) -> None:
    with acting(name):
        await task()


def is_agent() -> bool:
    return ACTOR.get().startswith("mcp:")
