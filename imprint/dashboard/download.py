"""An export, as a download."""

import re
import tempfile
from functools import partial
from urllib.parse import quote

import trio
from starlette.background import BackgroundTask
from starlette.responses import Response, StreamingResponse

from imprint import api
from imprint.core import times
from imprint.core.errors import UnavailableError, describe
from imprint.dashboard.page import Page
from imprint.operations.exporting import exporter
from imprint.serve.tcp.responses import page_headers

_FORMS = {"ndjson": ("ndjson", "application/x-ndjson"), "markdown": ("md", "text/markdown")}
_NOT_IN_A_NAME = re.compile(r"[^\w.]+")


async def download(page: Page) -> Response:
    """Through a file with no name, so that no copy stays behind for an erasure to miss."""
    form, folder = page.choice("format", *_FORMS), page.run.reader.data.path
    write = await page.run.call(exporter, api.Scope(project=page.project), form)
    try:
        file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115 (the response closes it)
        await trio.to_thread.run_sync(write, file)
        file.seek(0)
    except OSError as error:
        raise UnavailableError(f"cannot write in {folder}: {describe(error)}") from None
    ending, media = _FORMS[form]
    project = (await page.call("project")).name if page.project else "all-projects"
    name = _NOT_IN_A_NAME.sub("-", f"imprint-{project[:60]}-{times.now():%Y-%m-%d}.{ending}")
    saved_as = {"content-disposition": f"attachment; filename*=UTF-8''{quote(name)}"}
    parts = iter(partial(file.read, 1 << 20), b"")
    return StreamingResponse(parts, 200, page_headers() | saved_as, media, BackgroundTask(file.close))
