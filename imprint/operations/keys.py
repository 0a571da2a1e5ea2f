"""What is saved already: under a key, or in the same words."""

import re

from imprint import api
from imprint.core.errors import ImprintError, NotFoundError
from imprint.core.events import Place
from imprint.core.filters import PERSONAL, Filter
from imprint.core.ports import Store
from imprint.core.records import Entry, key_mark, words_mark
from imprint.language.topic_keys import normal_key, suggested_key
from imprint.operations.access import caught_up, every, place_to_write
from imprint.operations.parts import Reader, Searcher
from imprint.operations.searching import projects_of, rank
from imprint.recall.query import Query
from imprint.recall.search import present, present_hit
from imprint.stages.scrub import scrub_text

_COMPARED = 10
_ALIKE_IN_MEANING = 0.8
_ALIKE_IN_WORDS = 0.6


async def lookup_key(reader: Reader, request: api.Key) -> api.Entry:
    """The entry that has this topic key."""
    store, project = reader.store, (await place_to_write(reader, request)).project
    key = normal_key(request.key)
    for entry in store.find(key_mark(project.id, request.namespace, key)):
        if not entry.archived:
            return present(entry, store.projects)
    raise NotFoundError(f"no entry of {project.name} has the key {key!r}; `imprint list` shows keys", "key")


def under_key(store: Store, place: Place | None, key: str) -> Entry | None:
    """The newest saved entry with this key, whatever its scope or namespace."""
    wanted = Filter(project=place.project.id if place else "", with_personal=True, layer="refined")
    return next(
        (entry for entry in reversed(every(store, wanted)) if entry.key == normal_key(key) != ""), None
    )


async def suggest_key(request: api.SuggestKey) -> api.SuggestedKey:
    """A topic key for a title or a text, in the form family/slug."""
    return api.SuggestedKey(suggested_key(*map(scrub_text, (request.kind, request.title, request.text))))


async def check_duplicate(searcher: Searcher, request: api.CheckDuplicate) -> api.Duplicates:
    """The saved entries that have these words, or nearly."""
    if not (text := scrub_text(request.text).strip()):
        raise ImprintError("the text is empty; give the words to look for", "text")
    store, place = searcher.store, await place_to_write(searcher, request)
    wanted = Filter(project=place.project.id, with_personal=PERSONAL in store.projects, layer="refined")
    await caught_up(searcher)
    projects = projects_of(searcher, wanted)
    same = (entry for project in projects for entry in store.find(words_mark(project, text)))
    exact = {entry.id: present(entry, store.projects) for entry in same if not entry.archived}
    catalogs, words = await searcher.catalogs(projects, with_vectors=True), _words(text)

    def similar() -> list[api.Entry]:
        ranking, found = rank(searcher, catalogs, Query(text, wanted), _COMPARED, searching=False), []
        for seen in ranking.leading(_COMPARED):
            hit = next(ranking.hits([seen]))
            other = _words(hit.entry.text)
            alike = len(words & other) >= _ALIKE_IN_WORDS * len(words | other)
            if hit.entry.id not in exact and (alike or (seen.cosine or 0) >= _ALIKE_IN_MEANING):
                found.append(present_hit(hit, text, store.projects, "full"))
        return found

    near = await searcher.embedding.consulting(similar) if catalogs else []
    return api.Duplicates(duplicate=bool(exact), exact=list(exact.values()), similar=near)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
