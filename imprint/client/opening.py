"""The answers with which an MCP session opens.

An agent holds each relayed hook back until it has them, and gives the relay up if one fails. So they must
not depend on the service. `docs/generate.py` writes opening.json from the service's own tools.
"""

import json
from functools import cache
from pathlib import Path
from typing import Any

from imprint import __version__

FILE = Path(__file__).with_name("opening.json")
METHODS = ("server/discover", "initialize", "tools/list")
_SERVER = {"name": "imprint", "version": __version__}
COMPLETE = {"resultType": "complete", "_meta": {"io.modelcontextprotocol/serverInfo": _SERVER}}


@cache
def _known() -> Any:
    return json.loads(FILE.read_bytes())


def is_known(version: object) -> bool:
    """That which a request names in its `_meta`, if any."""
    return version is None or version in _known()["modern"]


def opening(method: str, version: object, tools: str) -> dict[str, Any] | None:
    """None for what only the service can answer, or refuse. `version` is the one that the request names."""
    known = _known()
    about = {"capabilities": {"tools": {"listChanged": False}}}
    about |= {} if tools == "none" else {"instructions": known["instructions"]}
    modern = COMPLETE | {"cacheScope": "private", "ttlMs": 0} if version in known["modern"] else {}
    if method == "initialize" and isinstance(version, str):
        agreed = version if version in known["handshake"] else known["handshake"][-1]
        return about | {"protocolVersion": agreed, "serverInfo": _SERVER}
    if method == "server/discover" and modern:
        return about | modern | {"supportedVersions": known["modern"]}
    if method == "tools/list" and tools != "all" and (modern or version is None):
        return modern | {"tools": [] if tools == "none" else known["tools"]}
    return None
