"""Signing in: a ticket that works once buys a session's cookie.

A browser sends a host's cookies to all its ports, but only on the cookie's path. So a browser is led to a
private path, which no other server can guess, and its cookie holds for that path alone.
"""

import re
import secrets
import time
from urllib.parse import urlencode

from imprint.core.datadir import DataDir
from imprint.serve.browser import PRIVATE_PATH, is_from_elsewhere, locked_page
from imprint.serve.sessions import SESSION_SECONDS, Sessions, is_running, signature
from imprint.sources.hooks.listener import Request, Response

SIGN_IN, SIGN_OUT = "/sign-in", "/sign-out"
_TICKET_SECONDS = 300
_ROOT = "x-forwarded-prefix"
_COOKIE = re.compile(r"(?:^|;)\s*imprint-\d+=([\w-]+)\s*(?=;|$)", re.A)


class Tickets:
    def __init__(self) -> None:
        self._expiries: dict[str, float] = {}

    def issue(self) -> str:
        self._expiries = {ticket: end for ticket, end in self._expiries.items() if end > time.time()}
        self._expiries[ticket := secrets.token_urlsafe(24)] = time.time() + _TICKET_SECONDS
        return ticket

    def redeem(self, ticket: str) -> bool:
        return is_running(self._expiries.pop(ticket, 0), _TICKET_SECONDS)


class SignIns:
    def __init__(self, data: DataDir) -> None:
        self.tickets = Tickets()
        self._sessions = Sessions(data)

    def has_session(self, request: Request, secret: str) -> bool:
        return self._sessions.holds(_tokens(request), secret)

    def sign_in(self, request: Request, secret: str) -> Response:
        root, private = root_of(request), f"/b-{signature('private path', secret)[:20]}"
        project = {"project": name} if (name := request.query.get("project")) else {}
        front_page = f"{root}/?{urlencode(project)}".removesuffix("?")
        if not self.tickets.redeem(request.query.get("ticket", "")):
            if self.has_session(request, secret):  # a copied cookie must not buy a session of its own
                return _onward(request, front_page)
            return locked_page(request, "This link has been used, or has run out.")
        # The link itself lacks the private path, since other users can read a browser's command line.
        if _is_browser(request) and root != private:
            return _onward(
                request, f"{private}{SIGN_IN}?{urlencode({'ticket': self.tickets.issue()} | project)}"
            )
        self._sessions.end(_tokens(request), secret)  # its cookie is replaced, so it could never sign out
        return _onward(
            request, front_page, _set_cookie(request, self._sessions.start(secret), SESSION_SECONDS)
        )

    def sign_out(self, request: Request, secret: str) -> Response:
        self._sessions.end(_tokens(request), secret)
        return Response(200, b"{}", (_set_cookie(request, "", 0), ("content-type", "application/json")))


def without_root(request: Request) -> Request:
    """Any path of the private form is taken off, so that no answer tells a right guess from a wrong one."""
    root = found[0] if (found := re.match(PRIVATE_PATH, request.path)) else ""
    return request._replace(path=request.path.removeprefix(root), headers=request.headers | {_ROOT: root})


def root_of(request: Request) -> str:
    """What `without_root` took off, and links must put back."""
    return request.headers.get(_ROOT, "")


def cookies(request: Request) -> dict[str, str]:
    """Not `http.cookies`, which drops them all if another local program's cookie is ill-formed."""
    pairs = (pair.strip().partition("=") for pair in request.headers.get("cookie", "").split(";"))
    return {name: value for name, _, value in pairs}


def _tokens(request: Request) -> list[str]:
    """All of them, since a page on another port can set a cookie of the same name."""
    return _COOKIE.findall(request.headers.get("cookie", ""))


def _is_browser(request: Request) -> bool:
    """Beyond loopback, a browser sends only the second."""
    return "sec-fetch-site" in request.headers or "upgrade-insecure-requests" in request.headers


def _onward(request: Request, target: str, *headers: tuple[str, str]) -> Response:
    if is_from_elsewhere(request):
        # After a redirect the browser would still count the visit as another site's, and withhold the cookie.
        return Response(200, b"", (*headers, ("content-type", "text/html"), ("refresh", f"0; url={target}")))
    return Response(303, b"", (*headers, ("location", target)))


def _set_cookie(request: Request, value: str, seconds: int) -> tuple[str, str]:
    """Two stores may be open side by side. A script has no private path, but Python's jars heed `Port`."""
    port = given if (given := request.headers.get("host", "").rpartition(":")[2]).isdecimal() else 80
    scope = f"Path={root}/" if (root := root_of(request)) else f"Path=/; Port={port}"
    return ("set-cookie", f"imprint-{port}={value}; Max-Age={seconds}; HttpOnly; SameSite=Strict; {scope}")
