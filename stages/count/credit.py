"""Whether later work met what was injected, against chance; the estimated saving; and how use strengthens."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from imprint.core.filters import Filter, is_lasting
from imprint.core.ports import Store
from imprint.core.records import Entry, Injection, Use, digest
from imprint.history.changes import Changes
from imprint.language import prose
from imprint.stages.asking.jobs import MOST_IN_A_SESSION

_WORK = ("edit", "command", "read", "search", "tool")
_MOST_SAVED, _MOST_FOR_A_NOTE = 2000, 60
_MOST_SOURCES = 12
_STARTS = ("SessionStart", "context")
_STRONGEST_BY_USE = 9
_DRAWN_FROM = 300  # entries
_LEAST_FILES = 10  # among fewer, chance cannot be told


def new_uses(store: Store, session: str) -> list[Use]:
    known = set(store.uses(session))
    return [use for use in uses_in(store, session) if use not in known]


def uses_in(store: Store, session: str) -> Iterator[Use]:
    """One for each line that names a file which was new to the session. Of other lines, nothing can be known.

    A file counts for the first line that names it, so to inject more about it can only cost.
    """
    if not (injections := store.injections(session)):
        return
    work = store.select(Filter(session=session, layer="base", kinds=_WORK), "oldest", MOST_IN_A_SESSION)
    pool, named = _files_of_any_line(store, injections[0]), set[str]()
    if len(pool) < _LEAST_FILES:
        return
    for injection in injections:
        own = [call for call in work if call.namespace == injection.namespace]
        named.update(injection.ahead_of, *(call.files for call in own if call.valid_from <= injection.time))
        later = {path for call in own if call.valid_from > injection.time for path in call.files}
        open_ = {path: count for path, count in pool.items() if path not in named}
        by_chance = sum(open_[path] for path in later & open_.keys()) / max(sum(open_.values()), 1)
        for entry, files in _lines(store, injection):
            if new := set(files) - named:
                named |= new
                yield Use(
                    id=digest("use", injection.id, entry.id if entry else ""),
                    time=injection.time,
                    project=injection.project,
                    session=session,
                    injection=injection.id,
                    entry=entry.id if entry else "",
                    met=tuple(sorted(new & later)),
                    missed=new.isdisjoint(later),
                    saved=_saving(store, entry) if entry else 0,
                    chance=round(1 - (1 - by_chance) ** len(new), 2),
                )


def keep_use(changes: Changes, use: Use) -> None:
    changes.keep(use)
    for entry in changes.find(use.entry) if use.entry and use.beyond_chance > 0.5 else ():
        is_a_memory = entry.layer == "refined" and is_lasting(entry) and not entry.archived
        if is_a_memory and entry.last_used != use.time:
            strength = entry.strength + 1 if entry.strength < _STRONGEST_BY_USE else entry.strength
            changes.put(replace(entry, strength=strength, last_used=use.time))


def _lines(store: Store, injection: Injection) -> Iterator[tuple[Entry | None, tuple[str, ...]]]:
    """Each with the files that it is about. A command, or a warning of an edit, sends the agent to none."""
    entries = (entry for entry_id in injection.entries for entry in store.find(entry_id))
    for entry in (entry for entry in entries if not entry.tool and entry.kind != "rule"):
        # The last session's line names one entry, and the files of all its turns.
        is_a_recap = injection.trigger in _STARTS and entry.layer == "base" and not entry.pinned
        yield entry, injection.pointed if is_a_recap else entry.files
    yield None, injection.pointed


def _files_of_any_line(store: Store, first: Injection) -> Counter[str]:
    """What a line picked at random would be about: the files of the project's recent turns and memories."""
    earlier = Filter(project=first.project, not_session=first.session, before=first.time)
    wanted = replace(earlier, kinds=("edit", "commit")), replace(earlier, flags=("lasting",))
    entries = (entry for one in wanted for entry in store.select(one, "newest", _DRAWN_FROM))
    return Counter(path for _, path in {(e.turn or e.id, path) for e in entries for path in e.files})


def _saving(store: Store, entry: Entry) -> int:
    """What the agent would have had to read to learn it again. A bare note is worth about its own line."""
    evidence = [found for source in entry.sources[:_MOST_SOURCES] for found in store.find(source)]
    tokens = sum(prose.estimate_tokens(one.text) for one in (entry, *evidence))
    return min(tokens, _MOST_SAVED if evidence or entry.layer == "base" else _MOST_FOR_A_NOTE)
