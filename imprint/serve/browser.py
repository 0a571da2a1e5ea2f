"""What every page is sent with, and the one page that needs no sign-in."""

from base64 import b64encode
from hashlib import sha256

from imprint.sources.hook_socket import Response

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src {styles}; img-src 'self' data:; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_LOCKED_STYLE = (
    ":root{color-scheme:light dark;font:15px/1.6 system-ui,sans-serif}"
    "body{max-width:30rem;margin:22vh auto;padding:0 1rem}h1{font-size:1.2rem}"
    "code{padding:.2em .5em;border-radius:6px;background:#8882}"
)


def is_page(path: str) -> bool:
    return path.split("/")[1:2] not in (["imprint"], ["mcp"])


def page_headers(media: str, styles: str = "'self'") -> tuple[tuple[str, str], ...]:
    return (
        ("content-type", media),
        ("content-security-policy", _POLICY.format(styles=styles)),
        ("referrer-policy", "same-origin"),
        ("cross-origin-resource-policy", "same-origin"),
        ("cross-origin-opener-policy", "same-origin"),
    )


def locked_page(why: str, status: int = 401) -> Response:
    page = (
        '<!doctype html><html lang="en"><meta name="viewport" content="width=device-width">'
        f'<title>Sign in · Imprint</title><link rel="icon" href="data:,"><style>{_LOCKED_STYLE}</style>'
        f"<h1>Sign in to Imprint</h1><p>{why} To open the dashboard, run <code>imprint dashboard</code></p>"
    )
    styles = f"'sha256-{b64encode(sha256(_LOCKED_STYLE.encode()).digest()).decode()}'"
    return Response(status, page.encode(), page_headers("text/html; charset=utf-8", styles))
