"""An export, as a download."""

import tempfile
from collections.abc import Awaitable, Callable

import trio

from imprint import api
from imprint.core import times
from imprint.core.errors import UnavailableError, describe
from imprint.dashboard.page import Page
from imprint.operations.exporting import exporter
from imprint.serve.browser import page_headers
from imprint.sources.hooks.listener import Response

_FORMS = {"ndjson": ("ndjson", "application/x-ndjson"), "markdown": ("md", "text/markdown; charset=utf-8")}


async def download(page: Page) -> Response:
    """Through a file with no name, so that no copy stays behind for an erasure to miss."""
    form, folder = page.choice("format", *_FORMS), page.run.reader.data.path
    write = await page.run.call(exporter, api.Scope(project=page.project), form)
    try:
        file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115 (the stream closes it)
        await trio.to_thread.run_sync(write, file)
        file.seek(0)
    except OSError as error:
        raise UnavailableError(f"cannot write in {folder}: {describe(error)}") from None

    async def stream(send: Callable[[bytes], Awaitable[None]]) -> None:
        with file:
            while part := await trio.to_thread.run_sync(file.read, 1 << 20):
                await send(part)

    ending, media = _FORMS[form]
    saved_as = ("content-disposition", f'attachment; filename="imprint-{times.now():%Y-%m-%d}.{ending}"')
    return Response(200, b"", (*page_headers(media), saved_as), stream)
