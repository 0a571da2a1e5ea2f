"""A request and a response as the socket and the TCP port share them, with no web framework behind them."""

from collections.abc import AsyncGenerator, Iterable, Mapping
from typing import NamedTuple
from urllib.parse import parse_qsl

import msgspec

JSON = {"content-type": "application/json"}
NDJSON = {"content-type": "application/x-ndjson"}


class Request(NamedTuple):
    method: str
    path: str
    query: dict[str, str]
    body: bytes
    headers: dict[str, str]  # with names in lower case

    @classmethod
    def of(cls, method: str, target: bytes, headers: Iterable[tuple[bytes, bytes]], body: bytes) -> "Request":
        path, _, query = target.decode("latin-1").partition("?")
        named = {name.decode("latin-1"): value.decode("latin-1") for name, value in headers}
        return cls(method, path, dict(parse_qsl(query)), body, named)


class Response(NamedTuple):
    status: int
    body: bytes | AsyncGenerator[bytes, None]
    headers: Mapping[str, str] = JSON


class Failure(msgspec.Struct, frozen=True):
    error: str
    field: str | None = None


def failure(
    status: int, message: str, field: str | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    return Response(status, msgspec.json.encode(Failure(message, field)), {**JSON, **(headers or {})})
