"""The review queue, and moving entries between projects."""

from msgspec.structs import replace

from imprint import api
from imprint.core import times
from imprint.core.errors import ImprintError
from imprint.core.filters import Filter
from imprint.core.ports import Store
from imprint.core.records import Entry, Record
from imprint.history.revisions import archived
from imprint.operations.access import caught_up, edit, every, if_new, live_entry
from imprint.operations.parts import Reader, Writer
from imprint.recall.search import present, tokens_of


async def review_queue(reader: Reader, request: api.Queue) -> api.Results:
    """The notes and chats that were filed with little confidence, newest first."""
    store, wanted = reader.store, Filter(flags=("review",))
    await caught_up(reader)
    found = store.select(wanted, "newest", request.offset + request.limit)[request.offset :]
    results = [present(entry, store.projects) for entry in found]
    return api.Results(total=store.count(wanted), results=results, tokens=sum(map(tokens_of, results)))


async def refile(writer: Writer, request: api.Refile) -> api.Entry:
    """File an entry under a project and a topic, and take it off the review queue. A chat moves whole."""
    store, known = writer.store, live_entry(writer.store, request.id)
    project = (
        (await writer.place(request)).project if request.project.strip() else store.projects[known.project]
    )
    topic = None if request.topic is None else request.topic.strip().lower()
    await caught_up(writer)

    def change(records: list[Record]) -> None:
        if known.key and _rivals(store, replace(known, project=project.id)):
            raise ImprintError(
                f"{project.name} has the key {known.key!r} already; change one key first", "project"
            )
        records += if_new(store, project)
        for entry in every(store, Filter(session=known.session)) if known.source == "export" else [known]:
            for version in moved(store, entry.id, project.id):
                records.append(
                    replace(version, confidence=1.0, topic=version.topic if topic is None else topic)
                )
        if known.source == "export" and (session := store.sessions.get(known.session)):
            records.append(replace(session, project=project.id))

    await edit(writer, change)
    return present(store.find(known.id)[0], store.projects)


def moved(store: Store, entry_id: str, project: str) -> list[Entry]:
    """Every revision, in that project. If it has the same key or commit already, the later entry wins."""
    *older, latest = (replace(version, project=project) for version in store.versions(entry_id))
    if not (rivals := _rivals(store, latest)):
        return [*older, latest]
    loser, winner = sorted([latest, rivals[0]], key=lambda entry: entry.valid_from)
    winner = replace(winner, pinned=winner.pinned or loser.pinned)
    return [*older, winner, archived(loser, "superseded", f"by {winner.id}", times.now())]


def _rivals(store: Store, entry: Entry) -> list[Entry]:
    found = store.find(entry.identity) if entry.identity and not entry.archived else []
    return [other for other in found if other.id != entry.id and not other.archived]
