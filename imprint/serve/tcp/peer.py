"""Which account a client on this machine runs under. Only Linux tells.

While the service is down, another account can take the port and be sent the secret or a cookie. Those must be
of no use to it afterwards.
"""

import os
import socket
import struct
import sys

import trio

_OWNER, _ROOT = os.getuid(), 0
_SOCK_DIAG, _BY_FAMILY, _IS_A_REQUEST = 4, 20, 1
_ANY = 0xFFFFFFFF
_LOOPBACK_DEVICE = 1  # or a socket that is bound to it would not be found
_OWNER_AND_INODE = struct.Struct("=80xII")


def is_another_accounts(connection: trio.socket.SocketType) -> bool:
    """Root can read the secret anyway. A client that has already left could have been anyone's."""
    if found := _client_socket(connection):
        owner, inode = found
        return not inode or owner not in (_OWNER, _ROOT)
    try:
        connection.getpeername()
    except OSError:
        return True
    return False


def _client_socket(connection: trio.socket.SocketType) -> tuple[int, int] | None:
    if sys.platform != "linux":
        return None
    try:
        family, ends = connection.family, (connection.getpeername(), connection.getsockname())
        request = struct.pack("=BBxxI", family, socket.IPPROTO_TCP, _ANY)
        request += struct.pack("!HH", *(end[1] for end in ends))
        request += struct.pack(
            "16s16s", *(socket.inet_pton(family, end[0].partition("%")[0]) for end in ends)
        )
        request += struct.pack("=III", _LOOPBACK_DEVICE, _ANY, _ANY)
        with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK, _SOCK_DIAG) as kernel:
            kernel.send(struct.pack("=IHH8x", 16 + len(request), _BY_FAMILY, _IS_A_REQUEST) + request)
            answer = kernel.recv(4096)
    except OSError:
        return None
    return (
        _OWNER_AND_INODE.unpack_from(answer) if struct.unpack_from("=4xH", answer) == (_BY_FAMILY,) else None
    )
