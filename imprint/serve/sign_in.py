"""Signing a browser in: a ticket that works once buys a cookie, which is signed with the secret."""

import hmac
import secrets
import time
from urllib.parse import urlencode

from imprint.sources.hook_socket import Request, Response

SIGN_IN = "/sign-in"
_TICKET_SECONDS = 300
_COOKIE_SECONDS = 14 * 86_400


class Tickets:
    def __init__(self) -> None:
        self._expiries: dict[str, float] = {}

    def issue(self) -> str:
        self._expiries = {ticket: end for ticket, end in self._expiries.items() if end > time.time()}
        self._expiries[ticket := secrets.token_urlsafe(24)] = time.time() + _TICKET_SECONDS
        return ticket

    def redeem(self, ticket: str) -> bool:
        return _is_running(self._expiries.pop(ticket, 0), _TICKET_SECONDS)


def signed_in(request: Request, secret: str) -> Response:
    end = int(time.time()) + _COOKIE_SECONDS
    target = "/" + (f"?{urlencode({'project': name})}" if (name := request.query.get("project")) else "")
    cookie = _set_cookie(request, f"{end}.{_signature(str(end), secret)}", _COOKIE_SECONDS)
    if request.headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
        # After a redirect the browser would still count the visit as another site's, and withhold the cookie.
        return Response(200, b"", (cookie, ("content-type", "text/html"), ("refresh", f"0; url={target}")))
    return Response(303, b"", (cookie, ("location", target)))


def signed_out(request: Request) -> Response:
    return Response(200, b"{}", (_set_cookie(request, "", 0), ("content-type", "application/json")))


def has_cookie(request: Request, secret: str) -> bool:
    end, _, signature = cookies(request).get(_cookie_name(request), "").partition(".")
    is_ours = hmac.compare_digest(signature.encode(), _signature(end, secret).encode())
    return bool(secret.strip()) and is_ours and _is_running(int(end), _COOKIE_SECONDS)


def cookies(request: Request) -> dict[str, str]:
    """Not `http.cookies`, which drops them all if another local program's cookie is ill-formed."""
    pairs = (pair.strip().partition("=") for pair in request.headers.get("cookie", "").split(";"))
    return {name: value for name, _, value in pairs}


def _is_running(end: float, seconds: int) -> bool:
    """One that was issued while the clock was far ahead must not last until then."""
    return 0 < end - time.time() <= 2 * seconds


def _set_cookie(request: Request, value: str, seconds: int) -> tuple[str, str]:
    return (
        "set-cookie",
        f"{_cookie_name(request)}={value}; Max-Age={seconds}; Path=/; HttpOnly; SameSite=Strict",
    )


def _cookie_name(request: Request) -> str:
    """Cookies know no ports, and two stores may be open side by side."""
    port = request.headers.get("host", "").rpartition(":")[2]
    return f"imprint-{port if port.isdecimal() else 80}"


def _signature(end: str, secret: str) -> str:
    return hmac.new(
        secret.encode(errors="surrogateescape"), f"dashboard {end}".encode(), "sha256"
    ).hexdigest()
