"""Signing in: a ticket buys a cookie.

A browser sends a host's cookies to all its ports, but only on the cookie's path. So a browser is led to a
private path, which no other server can guess, and its cookie holds for that path alone.
"""

import re
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response

from imprint.serve.tcp.access import SIGN_IN, SIGN_IN_SECONDS, Access, signature
from imprint.serve.tcp.responses import locked_page

_COOKIE = re.compile(r"(?:^|;)\s*imprint-\d+=([\w-]+)\s*(?=;|$)", re.A)


def is_signed_in(request: Request, access: Access) -> bool:
    return access.sign_ins.holds(_tokens(request), access.secret)


def is_from_elsewhere(request: Request) -> bool:
    """A browser sends no Origin with a link or an image, and to it another port is the same site."""
    return request.headers.get("sec-fetch-site", "none") not in ("none", "same-origin")


def sign_in(request: Request, access: Access) -> Response:
    root, private = request.state.root, f"/b-{signature('private path', access.secret)[:20]}"
    project = {"project": name} if (name := request.query_params.get("project")) else {}
    front_page = f"{root}/?{urlencode(project)}".removesuffix("?")
    if not access.tickets.redeem(request.query_params.get("ticket", "")):
        if is_signed_in(request, access):  # a copied cookie must not buy a sign-in of its own
            return _onward(request, front_page)
        return locked_page(request, "This link has been used, or has run out.")
    # The link itself lacks the private path, since other users can read a browser's command line.
    if _is_browser(request) and root != private:
        query = urlencode({"ticket": access.tickets.issue()} | project)
        return _onward(request, f"{private}{SIGN_IN}?{query}")
    access.sign_ins.end(_tokens(request), access.secret)  # its cookie is replaced, so it could never sign out
    response = _onward(request, front_page)
    response.headers["set-cookie"] = _cookie(request, access.sign_ins.start(access.secret), SIGN_IN_SECONDS)
    return response


def sign_out(request: Request, access: Access) -> Response:
    access.sign_ins.end(_tokens(request), access.secret)
    return JSONResponse({}, headers={"set-cookie": _cookie(request, "", 0)})


def _tokens(request: Request) -> list[str]:
    """All of them: a page on another port can set one of the same name, and `request.cookies` keeps one."""
    return _COOKIE.findall(";".join(request.headers.getlist("cookie")))


def _is_browser(request: Request) -> bool:
    """Beyond loopback, a browser sends only the second."""
    return "sec-fetch-site" in request.headers or "upgrade-insecure-requests" in request.headers


def _onward(request: Request, target: str) -> Response:
    if is_from_elsewhere(request):
        # After a redirect the browser would still count the visit as another site's, and withhold the cookie.
        return HTMLResponse(headers={"refresh": f"0; url={target}"})
    return RedirectResponse(target, 303)


def _cookie(request: Request, value: str, seconds: int) -> str:
    """Two stores may be open side by side, so the name has the port.

    A script has no private path, but Python's jars heed `Port`, which `set_cookie` cannot write.
    """
    port = given if (given := request.headers.get("host", "").rpartition(":")[2]).isdecimal() else 80
    scope = f"Path={root}/" if (root := request.state.root) else f"Path=/; Port={port}"
    return f"imprint-{port}={value}; Max-Age={seconds}; HttpOnly; SameSite=Strict; {scope}"
