"""An import: the files that its paths stand for, each sent to the reader of its kind."""

import trio

from imprint import api
from imprint.core.ports import Report
from imprint.sources.files.document_import import Documents
from imprint.sources.files.documents import document_kind
from imprint.sources.files.listing import listed
from imprint.sources.imported import Imported
from imprint.sources.transcripts.tail import Transcripts


async def import_files(
    transcripts: Transcripts,
    documents: Documents,
    paths: list[str],
    project: str,
    dry_run: bool,
    report: Report,
) -> api.Ingested:
    """Each file is read whole, whatever was read before, so that the counts describe the input."""
    tally = Imported()
    files = await trio.to_thread.run_sync(listed, paths, tally.skipped)
    done, total, in_flight = 0, sum(files.values()), transcripts.in_flight()

    async def on_read(size: int) -> None:
        await report(api.Progress(done + size, total))

    kinds = await trio.to_thread.run_sync(list, map(document_kind, files), abandon_on_cancel=True)
    for (path, size), kind in zip(files.items(), kinds, strict=True):
        if kind:
            await in_flight.land()  # a document is filed by the projects that are known
            await documents.ingest(path, project, dry_run, tally)
            await on_read(size)
        else:
            await transcripts.ingest(path, project, dry_run, tally, on_read, in_flight)
        done += size
    await in_flight.land()
    return tally.result(len(files))
