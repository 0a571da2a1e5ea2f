"""LanceDB follows every redirect. For another host it drops the signature, but not the session token."""

import http.client
import urllib.request
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from imprint.core.credentials import endpoints

_SECONDS = 5


class _RedirectError(Exception):
    pass


class _Refusing(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, request: urllib.request.Request, *others: Any) -> None:
        if urlsplit(others[-1])[:2] != urlsplit(request.full_url)[:2]:
            raise _RedirectError(
                "its endpoint redirects, and credentials follow no redirect; set the final address"
            )


def refuse_redirects(uri: str, options: Mapping[str, str], environment: Mapping[str, str]) -> None:
    """Asks the endpoint first, with no credentials. Any other trouble is left for LanceDB to name."""
    named = {name.lower(): value for name, value in {**environment, **options}.items()}
    if uri.startswith("s3:") and any(
        map(named.get, ("aws_session_token", "session_token", "aws_token", "token"))
    ):
        for endpoint in set((endpoints(options) or endpoints(environment)).values()):
            with suppress(OSError, ValueError, http.client.HTTPException):
                listing = f"{endpoint}/{urlsplit(uri).netloc}?list-type=2&max-keys=1"
                urllib.request.build_opener(_Refusing).open(listing, timeout=_SECONDS).close()
