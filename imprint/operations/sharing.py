"""Sharing a project through an object store or a folder."""

import os
import re
from urllib.parse import unquote

import trio
from msgspec.structs import replace

from imprint import api
from imprint.core.errors import ImprintError, UnavailableError, describe
from imprint.core.filters import PERSONAL
from imprint.core.left_out import require_lancedb
from imprint.operations.access import written
from imprint.operations.keeper import Keeper
from imprint.operations.parts import Reader
from imprint.operations.settling import settle
from imprint.sync.ties import follow_ties, tie_of

_OBJECT_STORE = re.compile(r"(?:s3|gs|az)://[^/@:?\s]+(?:/[^?]*)?")


async def sync(keeper: Keeper, request: api.Sync) -> api.Synced:
    """Exchange a project's memory with a shared store, now and from now on."""
    await settle(keeper)
    project = (await keeper.place(request)).project
    if project.id == PERSONAL:
        raise ImprintError("personal entries never leave this machine; name a project", "project")
    known = tie_of(keeper, project)
    if not request.uri and not (known and known.uri):
        raise ImprintError(
            f"{project.name} is not shared; run `imprint sync URI` with a folder or a bucket", "uri"
        )
    if request.off:
        await keeper.syncing.configure(project, "", api.Sync())
        return api.Synced(uri="", pushed=0, pulled=0, conflicts=0, writers=0, warnings=[])
    require_lancedb()
    before = known.uri if known else ""
    uri = await trio.to_thread.run_sync(_address, keeper, request, before) if request.uri else before
    await keeper.syncing.configure(project, uri, request)
    erasures = 0
    while (synced := await keeper.syncing.exchange(project.id)) is None:
        keeper, erasures = await keeper.successor(), erasures + 1
    await written(keeper)
    return replace(synced, pulled=synced.pulled + erasures)


async def pull_all(keeper: Keeper, project: str = "") -> tuple[Keeper, list[str]]:
    """So that an erasure also meets rows that are not here yet. Returns the keeper now, and warnings."""
    warnings = []
    await follow_ties(keeper)
    for share in [s for s in list(keeper.store.shares.values()) if s.uri and project in ("", s.id)]:
        try:
            while await keeper.syncing.exchange(share.id, push=False) is None:
                keeper = await keeper.successor()
        except UnavailableError:
            warnings.append(f"{share.uri} is out of reach and was not searched; erase again once it is back")
    return keeper, warnings


def _address(reader: Reader, request: api.Sync, before: str) -> str:
    if "://" in request.uri and not request.uri.startswith("file://"):
        if not _OBJECT_STORE.fullmatch(request.uri):
            raise ImprintError(
                "give a folder, or s3://, gs:// or az:// with a bucket and no credentials", "uri"
            )
        return request.uri.rstrip("/")
    given = unquote(request.uri.removeprefix("file://")) if "://" in request.uri else request.uri
    try:
        folder = os.path.abspath(os.path.join(request.cwd, os.path.expanduser(given)))
        if f"{folder}/".startswith(f"{reader.data.path}/"):
            raise ImprintError("a shared folder must lie outside the data directory", "uri")
        if folder != before and not os.path.isdir(folder):
            os.makedirs(folder)
    except (OSError, ValueError) as error:
        raise ImprintError(f"cannot create the folder {given[:200]}: {describe(error)}", "uri") from None
    return folder
