"""Commits into the bulk lane."""

from collections.abc import Mapping
from contextlib import closing

import trio
from msgspec.structs import replace

from imprint import api
from imprint.core.batch import Batch
from imprint.core.ports import Report
from imprint.core.records import Cursor
from imprint.sources.files.document_import import Documents
from imprint.sources.git_log import CommitReader
from imprint.sources.imported import Imported


async def import_commits(
    documents: Documents,
    cursors: Mapping[str, Cursor],
    paths: list[str],
    project: str,
    dry_run: bool,
    report: Report,
) -> api.Ingested:
    # A cursor says what the checkout's own project has, which tells nothing about another.
    known = {} if project else cursors
    readers = [await trio.to_thread.run_sync(CommitReader, path, known) for path in paths]
    total, done, tally = sum(reader.count for reader in readers), 0, Imported()
    for reader in readers:
        withheld = False
        with closing(reader.portions()) as portions:
            while events := await trio.to_thread.run_sync(next, portions, None, limiter=documents.thread):
                marked = [replace(event, project=project, trial=dry_run) for event in events]
                receipts = await documents.send(Batch(marked, dry_run=dry_run))
                tally.count(reader.root, receipts)
                done, withheld = done + len(events), withheld or any(r.seen.withheld for r in receipts)
                await report(api.Progress(done, total))
        if reader.count and not (project or dry_run or withheld):
            await documents.send(Batch([], (reader.cursor,)))
    return tally.result(0, done)
