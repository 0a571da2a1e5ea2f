"""Files that only spare work: records in MessagePack, each behind its length and its checksum."""

import struct
import zlib
from pathlib import Path
from typing import TypeVar

import msgspec

T = TypeVar("T")
_HEAD = struct.Struct("<QI")


def block(record: object) -> bytes:
    body = msgspec.msgpack.encode(record)
    return _HEAD.pack(len(body), zlib.crc32(body)) + body


def read_blocks(path: Path, shape: type[T]) -> list[T]:
    """None at all if the file is missing or damaged."""
    try:
        rest, found = memoryview(path.read_bytes()), []
        while rest:
            length, checksum = _HEAD.unpack_from(rest)
            body, rest = rest[_HEAD.size :][:length], rest[_HEAD.size :][length:]
            if zlib.crc32(body) != checksum:
                return []
            found.append(msgspec.msgpack.decode(body, type=shape))
    except (OSError, struct.error, msgspec.DecodeError):
        return []
    return found
