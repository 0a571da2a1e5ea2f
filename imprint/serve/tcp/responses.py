"""The port's own responses: what every page is sent with, and the one page that needs no sign-in."""

from base64 import b64encode
from collections.abc import Mapping
from hashlib import sha256

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response, StreamingResponse

from imprint.core import http

PRIVATE_PATH = "^/b-[0-9a-f]{20}(?=/)"
_POLICY = (
    "default-src 'none'; script-src {scripts}; style-src {styles}; img-src 'self' data:; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_LOCKED_STYLE = (
    ":root{color-scheme:light dark;font:15px/1.6 system-ui,sans-serif}"
    "body{max-width:30rem;margin:22vh auto;padding:0 1rem}h1{font-size:1.2rem}"
    "code{padding:.2em .5em;border-radius:6px;background:#8882}"
)
# A typed address or an old bookmark lacks the private path. The pages keep it where only this port reads it.
_TO_PRIVATE_PATH = (
    'const root=localStorage.getItem("imprint-root"),{pathname,search,hash}=location;'
    "if(root&&!pathname.startsWith(root))"
    f'location.replace(root+pathname.replace(RegExp("{PRIVATE_PATH}"),"")+search+hash)'
)


def for_starlette(shared: http.Response) -> Response:
    if isinstance(shared.body, bytes):
        return Response(shared.body, shared.status, shared.headers)
    return StreamingResponse(shared.body, shared.status, shared.headers)


def failure(
    status: int, message: str, field: str | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    return for_starlette(http.failure(status, message, field, headers))


def page_headers(styles: str = "'self'", scripts: str = "'self'") -> dict[str, str]:
    return {
        "content-security-policy": _POLICY.format(styles=styles, scripts=scripts),
        "referrer-policy": "same-origin",
        "cross-origin-resource-policy": "same-origin",
        "cross-origin-opener-policy": "same-origin",
    }


def locked_page(request: Request, why: str, status: int = 401) -> Response:
    page = (
        '<!doctype html><html lang="en"><meta name="viewport" content="width=device-width">'
        f'<title>Sign in · Imprint</title><link rel="icon" href="data:,"><style>{_LOCKED_STYLE}</style>'
        f"<h1>Sign in to Imprint</h1><p>{why} To open the dashboard, run <code>imprint dashboard</code></p>"
    )
    if status == 401 and "sec-fetch-site" in request.headers:  # or another site could be leading it on
        page += f"<script>{_TO_PRIVATE_PATH}</script>"
    return HTMLResponse(page, status, page_headers(_hashed(_LOCKED_STYLE), _hashed(_TO_PRIVATE_PATH)))


def _hashed(inline: str) -> str:
    return f"'sha256-{b64encode(sha256(inline.encode()).digest()).decode()}'"
