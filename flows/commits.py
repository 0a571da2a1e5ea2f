"""Commits into the bulk lane."""

from contextlib import closing

import trio
from msgspec.structs import replace

from imprint import api
from imprint.flows.lane import Batch, Lane
from imprint.operations.runtime import Report
from imprint.records import Cursor
from imprint.sources.git_log import CommitReader


async def import_commits(
    lane: Lane, cursors: dict[str, Cursor], paths: list[str], project: str, dry_run: bool, report: Report
) -> api.Ingested:
    # A cursor says what the checkout's own project has, which tells nothing about another.
    known = {} if project else cursors
    readers = [await trio.to_thread.run_sync(CommitReader, path, known) for path in paths]
    total, done, new = sum(reader.count for reader in readers), 0, 0
    for reader in readers:
        with closing(reader.portions()) as portions:
            while events := await trio.to_thread.run_sync(next, portions, None, limiter=lane.thread):
                marked = [replace(event, project=project, trial=dry_run) for event in events]
                receipts = await (await lane.send(Batch(marked, dry_run=dry_run))).receipts()
                done, new = done + len(events), new + sum(receipt.new for receipt in receipts)
                await report(api.Progress(done, total))
        if reader.count and not project and not dry_run:
            await (await lane.send(Batch([], (reader.cursor,)))).receipts()
    return api.Ingested(
        files=0, sessions=0, prompts=0, tool_calls=0, failed_tool_calls=0, commits=done, new=new, skipped=[]
    )
