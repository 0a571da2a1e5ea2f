"""An import: the files that its paths stand for, each sent to the reader of its kind."""

import os

import trio

from imprint import api
from imprint.errors import NotFoundError
from imprint.flows.documents import Documents
from imprint.flows.tallies import Imported
from imprint.flows.transcripts import Transcripts
from imprint.operations.runtime import Report
from imprint.sources.documents import document_kind, documents_in, may_be_transcript
from imprint.sources.transcript import transcripts_in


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
    files = await trio.to_thread.run_sync(_listed, paths, tally)
    done, total = 0, sum(files.values())

    async def on_read(size: int) -> None:
        await report(api.Progress(done + size, total))

    for path, size in files.items():
        if await trio.to_thread.run_sync(document_kind, path):
            await documents.ingest(path, project, dry_run, tally)
            await on_read(size)
        else:
            await transcripts.ingest(path, project, dry_run, tally, on_read)
        done += size
    return tally.result(len(files))


def _listed(paths: list[str], tally: Imported) -> dict[str, int]:
    files: dict[str, int] = {}
    for path in paths:
        if not os.path.exists(path):
            raise NotFoundError(f"{path} does not exist; check the path", "paths")
        inside = [path]
        if os.path.isdir(path):
            # The text files beside transcripts are the agent's saved tool output, and no notes.
            inside = list(transcripts_in(path))
            inside += () if any(map(may_be_transcript, inside)) else documents_in(path)
        files |= {file: os.path.getsize(file) if os.path.isfile(file) else 0 for file in inside}
        if not inside:
            reason = "the folder holds no .jsonl transcript, chat export or note"
            tally.skipped.append(api.Skipped(path=path, line=None, reason=reason))
    return files
