"""Importing transcripts, documents, commits and other tools' stores."""

import os
from functools import partial

import trio
from msgspec.structs import replace

from imprint import api
from imprint.core.ports import Report
from imprint.operations.foreign import import_foreign
from imprint.operations.parts import Intake, Reader
from imprint.sources.commit_import import import_commits
from imprint.sources.file_import import import_files
from imprint.sources.files.document_import import Documents
from imprint.sources.files.listing import listed
from imprint.sources.imported import Imported
from imprint.sources.other_tools.readers import is_foreign


async def ingest(intake: Intake, documents: Documents, request: api.Ingest, report: Report) -> api.Ingested:
    """Import transcripts, chat exports, notes, other memory tools' stores or commits."""
    project = request.project
    if project:
        # Settled here, because each event has a folder of its own that a relative path must not start from.
        place = await intake.place(request)
        known = place.project.id in intake.store.projects
        project = place.project.id if known else place.root or project
    paths = [os.path.join(request.cwd, path) for path in request.paths]
    if request.git:
        result = await import_commits(
            documents, intake.store.cursors, paths, project, request.dry_run, report
        )
    else:
        result = await _ingest_files(
            intake, documents, replace(request, paths=paths, project=project), report
        )
    await intake.searchable()
    return result


async def _ingest_files(
    intake: Intake, documents: Documents, request: api.Ingest, report: Report
) -> api.Ingested:
    """Other tools' stores go last, so that their prompts can give way to a transcript's copies."""
    skipped: list[api.Skipped] = []
    sizes = await trio.to_thread.run_sync(listed, request.paths, skipped)
    foreign = await trio.to_thread.run_sync(lambda: {p: n for p, n in sizes.items() if is_foreign(p)})
    others, total = [path for path in sizes if path not in foreign], sum(sizes.values())

    async def report_from(start: int, progress: api.Progress) -> None:
        await report(api.Progress(start + progress.done, total))

    first = await import_files(
        intake.transcripts, documents, others, request.project, request.dry_run, partial(report_from, 0)
    )
    if first.new and not request.dry_run:
        await intake.counting.count_commands(list(intake.store.projects))
        intake.counting.count_soon(list(intake.store.projects))
    second = await import_foreign(
        intake, foreign, request, partial(report_from, total - sum(foreign.values()))
    )
    return replace(
        first,
        files=len(sizes),
        sessions=first.sessions + second.sessions,
        prompts=first.prompts + second.prompts,
        new=first.new + second.new,
        skipped=skipped + first.skipped + second.skipped,
    )


async def reimport(reader: Reader, documents: Documents, _: api.Nothing) -> api.Ingested:
    """Read the imported notes and rule files again."""
    paths, tally = documents.imported(), Imported()
    for path in paths:
        await documents.ingest(path, "", False, tally)
    await reader.searchable()
    return tally.result(len(paths))
