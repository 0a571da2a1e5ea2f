"""Setting a project's tie to a shared store, and keeping the journal's `Share` in step with it."""

from collections.abc import Callable

from msgspec.structs import replace

from imprint.core.errors import UnavailableError, describe
from imprint.core.filters import PERSONAL
from imprint.core.ports import Store
from imprint.core.records import Project, Record, Share
from imprint.operations.access import if_new
from imprint.operations.parts import Writer
from imprint.sinks.share_ties import Tie, Ties, home_of, read_ties, write_ties
from imprint.sync.table_names import is_made_for, may_be_a_fork, new_table


async def follow_ties(writer: Writer) -> None:
    """Before the shares are read, since a restore or a reset may have changed them."""
    ties = _grown(stored := read_ties(writer.data), writer.store)
    if not writer.held and (ties != stored or _strayed(writer, ties)):
        await _change(writer, lambda known, _: known)


def tie_of(writer: Writer, project: Project) -> Tie | None:
    return _grown(read_ties(writer.data), writer.store, project).of(project.id)


async def set_tie(writer: Writer, project: Project, uri: str, base: bool | None, forks: bool | None) -> None:
    """With no `uri`, it is off."""

    def change(ties: Ties, records: list[Record]) -> Ties:
        records += if_new(writer.store, project) if uri else []
        first = Tie(uri="", base=False, table=new_table(project), projects=(project.id,))
        known = tie_of(writer, project) or first
        kept = known.base and uri in (known.uri, "")  # another store is not given captured entries unasked
        known = replace(known, forks=known.forks and uri in (known.uri, "") if forks is None else forks)
        return ties.having(replace(known, uri=uri, base=kept if base is None else base))

    await _change(writer, change)
    await follow_ties(writer)


async def _change(writer: Writer, change: Callable[[Ties, list[Record]], Ties]) -> None:
    def write(records: list[Record]) -> None:
        if writer.held:
            raise UnavailableError(writer.held)
        ties = change(_grown(read_ties(writer.data), writer.store), records)
        try:
            write_ties(writer.data, ties)
        except OSError as error:
            raise UnavailableError(f"cannot write to {writer.data.path}: {describe(error)}") from None
        records += _strayed(writer, ties)

    await writer.edit(write)


def _grown(ties: Ties, store: Store, *unstored: Project) -> Ties:
    """With a project that is back under a new id, and with what only the journal knows."""
    for tie in ties.all:
        if not any(project in store.projects for project in tie.projects):
            candidates = (p for p in (*list(store.projects.values()), *unstored) if p.id != PERSONAL)
            back = (p.id for p in candidates if not ties.of(p.id) and is_made_for(tie.table, p))
            ties = ties.having(replace(tie, projects=(*tie.projects, *list(back)[:1])))
    for share in list(store.shares.values()):
        forks = any(may_be_a_fork(share.table, table) for table in share.pulled)
        tie = ties.of(share.id) or Tie(
            uri=share.uri, base=share.base, table=share.table, projects=(share.id,), forks=forks
        )
        if share.writer not in tie.writers:
            ties = ties.having(replace(tie, writers=(*tie.writers, share.writer)))
    return ties


def _strayed(writer: Writer, ties: Ties) -> list[Share]:
    """The shares that differ from their ties, as they should be."""
    store, shares = writer.store, []
    for tie, project in ((one, project) for one in ties.all for project in one.projects):
        share = known = store.shares.get(project)
        stored = store.projects.get(project)
        if tie.uri and stored and not stored.merged_into and (known is None or known.uri != tie.uri):
            share = Share(id=project, uri=tie.uri, table=new_table(stored), home=home_of(writer.data))
        if share:
            scanned = share.scanned if tie.base == share.base else 0
            uri = tie.uri if tie.uri == share.uri else ""
            share = replace(share, uri=uri, base=tie.base, scanned=scanned)
            shares += [share] if share != known else []
    return shares
