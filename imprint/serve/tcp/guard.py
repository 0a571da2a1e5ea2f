"""Who may use the TCP port. Any web page can send requests to it, so Host and Origin are checked too."""

import hmac
import ipaddress
import re
import socket
from contextlib import suppress

import structlog
from starlette.requests import Request
from starlette.responses import Response

from imprint.core.settings import LOOPBACK, Settings
from imprint.serve.route_table import LIVEZ
from imprint.serve.tcp.access import SIGN_IN, SIGN_OUT, Access
from imprint.serve.tcp.responses import failure, locked_page
from imprint.serve.tcp.sign_in import is_from_elsewhere, is_signed_in, sign_in, sign_out

log = structlog.get_logger()

_AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::(\d{1,5}))?", re.A)


def is_page(path: str) -> bool:
    return path.split("/")[1:2] not in (["imprint"], ["mcp"])


def refusal(request: Request, access: Access) -> Response | None:
    """The response, if the request goes no further. Signing in and out end here too."""
    path, settings = request["path"], access.settings
    host = _AUTHORITY.fullmatch(request.headers.get("host", "").lower())
    if not host or not _is_ours(host[1] or host[2], settings.host):
        return failure(403, "the Host header names another machine; use 127.0.0.1 or localhost", "Host")
    aliases = {f"http://{name}:{host[3]}" for name in ("127.0.0.1", "localhost", "[::1]")}
    own = {f"http://{host[0]}", *(aliases if (host[1] or host[2]) in LOOPBACK else ())}
    if "origin" in request.headers and request.headers["origin"].lower() not in own:
        return _foreign()
    if request.state.is_another_accounts and path != LIVEZ and _is_for_the_owner(settings):
        return failure(403, "this is another account's Imprint; to share it, its owner sets `secret`")
    if path == SIGN_IN and request.method == "GET":
        return sign_in(request, access)
    if path == SIGN_OUT and request.method == "POST" and not is_from_elsewhere(request):
        return sign_out(request, access)
    if path == LIVEZ or _has_secret(request, access.secret):
        return None
    if is_from_elsewhere(request):
        return locked_page(request, "Another site led here.", 403) if is_page(path) else _foreign()
    if settings.auth_mode == "disabled" or _cookie_suffices(request, access):
        return None
    if settings.auth_mode == "permissive":
        log.warning("request allowed without the secret")
        return None
    if is_page(path) and "text/html" in request.headers.get("accept", ""):
        return locked_page(request, "This browser is not signed in.")
    message = "the secret is missing or wrong; send `Authorization: Bearer` with `imprint config get secret`"
    return failure(401, message, "Authorization", {"www-authenticate": 'Bearer realm="imprint"'})


def _is_for_the_owner(settings: Settings) -> bool:
    return settings.auth_mode == "enforcing" and not settings.secret


def _foreign() -> Response:
    return failure(403, "pages of another origin may not call Imprint", "Origin")


def _cookie_suffices(request: Request, access: Access) -> bool:
    """The cookie changes something only beside an Origin, which has been checked."""
    return is_signed_in(request, access) and (request.method == "GET" or "origin" in request.headers)


def _is_ours(name: str, bound: str) -> bool:
    if name in (*LOOPBACK, bound.lower()):
        return True
    if bound in LOOPBACK:
        return False
    with suppress(ValueError):
        return bool(ipaddress.ip_address(name))  # only a name can be rebound to this machine
    return name == socket.gethostname().lower()


def _has_secret(request: Request, secret: str) -> bool:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    same = hmac.compare_digest(
        token.strip().encode("latin-1"), secret.strip().encode(errors="surrogateescape")
    )
    return bool(secret.strip()) and scheme.lower() == "bearer" and same
