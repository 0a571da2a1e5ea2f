"""A line's last field, which holds the checksum of all before it."""

import zlib

_SEAL = b',"crc":"%08x"}\n'
_LENGTH = len(_SEAL % 0)


def seal_for(body: bytes) -> bytes:
    return _SEAL % zlib.crc32(body)


def is_sealed(raw: bytes) -> bool:
    return raw[-_LENGTH:] == seal_for(raw[:-_LENGTH])
