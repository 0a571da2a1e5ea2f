"""Erasing entries, a project or everything. Without `confirm`, each only says what would go."""

import trio
from msgspec.structs import replace

from imprint import api
from imprint.core import times
from imprint.core.errors import ImprintError, NotFoundError
from imprint.core.ports import Store
from imprint.core.records import SHORT_ID, heir
from imprint.operations import offline
from imprint.operations.access import entry_named
from imprint.operations.erasure_by_id import hints_for
from imprint.operations.erasure_plan import Target
from imprint.operations.erasure_survey import Survey, folded
from imprint.operations.keeper import Keeper
from imprint.operations.settling import settle
from imprint.operations.sharing import pull_all
from imprint.recall.search import present
from imprint.sinks.journal.files import backups_of
from imprint.sync.ties import follow_ties, tie_of

_SHORTEST_TEXT = 3


async def erase(keeper: Keeper, request: api.Erase) -> api.Erased:
    """Remove the bytes of entries, by id or by their text, with their versions and all derived from them."""
    if bool(request.ids) == bool(request.matching):
        raise ImprintError("give either `ids` or `matching`", "ids")
    if request.matching and len(folded(request.matching)) < _SHORTEST_TEXT:
        raise ImprintError(
            f"so short a text matches almost all; give {_SHORTEST_TEXT} characters or more", "matching"
        )
    await settle(keeper)
    keeper, warnings = await pull_all(keeper) if request.matching and not request.local else (keeper, [])
    ids = frozenset(_whole_id(keeper.store, name) for name in request.ids)
    hints = hints_for(keeper.store, ids)
    target = Target(
        how="erase",
        time=times.now(),
        ids=ids,
        hints=hints,
        text=request.matching,
        tells_others=not request.local,
    )
    return replace(await _erased(keeper, target, request), warnings=warnings)


async def purge(keeper: Keeper, request: api.Purge) -> api.Erased:
    """Remove the bytes of all that a project holds, on this machine or for `everyone` who shares it."""
    if request.everyone and request.local:
        raise ImprintError("give either `everyone` or `local`", "everyone")
    await settle(keeper)
    project = (await keeper.place(api.Scope(project=request.project, cwd=request.cwd))).project
    if project.id not in keeper.store.projects:
        raise NotFoundError(
            f"no project is named {project.name[:80]!r}; see `imprint project list`", "project"
        )
    if request.everyone and not ((tie := tie_of(keeper, project)) and tie.uri):
        fix = "run `imprint sync URI` first, or purge it here alone"
        raise ImprintError(f"{project.name} is not shared; {fix}", "everyone")
    keeper, warnings = await pull_all(keeper, project.id) if request.everyone else (keeper, [])
    known = keeper.store.projects
    whole = frozenset(other for other in list(known) if heir(known, other) == project.id)
    target = Target(how="purge", time=times.now(), projects=whole, tells_others=request.everyone)
    return replace(await _erased(keeper, target, request), warnings=warnings)


async def reset(keeper: Keeper, request: api.Reset) -> api.Erased:
    """Remove the bytes of all memory on this machine. Settings stay, and shared stores are left alone."""
    await settle(keeper)
    return await _erased(keeper, Target(how="reset", time=times.now()), request)


def _whole_id(store: Store, name: str) -> str:
    others = [known for known in (*store.tasks, *store.links) if name in (known, known[:SHORT_ID])]
    return others[0] if len(others) == 1 else entry_named(store, name, "ids").id


async def _erased(keeper: Keeper, target: Target, request: api.Reset) -> api.Erased:
    data, store = keeper.data, keeper.store
    await follow_ties(keeper)

    def result(found: Survey) -> api.Erased:
        shares = (
            store.shares.get(tombstone.project) for tombstone in found.plan.tombstones if tombstone.shared
        )
        holding = [b.path for b in backups_of(data) if offline.survey(b, target).plan.drop]
        left = offline.remains(data, target, found, holding) if request.confirm else []
        samples = () if request.confirm else found.samples.values()
        return api.Erased(
            erased=found.counts["entry"],
            done=request.confirm,
            records=dict(found.counts),
            samples=[present(entry, store.projects, "summary") for entry in samples],
            shared_with=[share.uri for share in shares if share and share.uri],
            backups=list(map(str, holding)),
            remaining=[*sorted(found.files), *map(str, left)],
            other_samples=[]
            if request.confirm
            else [f"{key}  {said}" for key, said in found.others.items()][:20],
            warnings=[],
        )

    if not request.confirm:
        return await trio.to_thread.run_sync(lambda: result(offline.survey(data, target)))
    erased = await keeper.lifecycle.maintain(
        lambda: result(offline.erase(data, target, in_backups=request.backups))
    )
    await (await keeper.successor()).searchable()
    return erased
