"""Which injected entries later work met, the estimated saving, and how use strengthens them."""

from msgspec.structs import replace

from imprint import prose
from imprint.filters import Filter, is_telling
from imprint.ports import Store
from imprint.records import Entry, Injection, Use, digest
from imprint.stages.changes import Changes
from imprint.stages.jobs import MOST_IN_A_SESSION

_WORK = ("edit", "command", "read", "search", "tool")
_MOST_SAVED, _MOST_FOR_A_NOTE = 2000, 60
_MOST_SOURCES = 12
_STRONGEST_BY_USE = 9


def new_uses(store: Store, session: str) -> list[Use]:
    """A file or a concept earns credit once in a session, so injecting more about it can only cost."""
    injections, known = store.injections(session), store.uses(session)
    if not injections:
        return []
    wanted = Filter(session=session, layer="base", kinds=_WORK, after=injections[0].time)
    work = [(call, _names(call)) for call in store.select(wanted, "oldest", MOST_IN_A_SESSION)]
    credited = {name for use in known for name in (use.entry, *use.met)}
    found = []
    for injection in (
        one for one in injections if not one.trigger.endswith(":overlap")
    ):  # a warning saves no reading
        later = _later_work(injection, work)
        for entry in (entry for entry_id in injection.entries for entry in store.find(entry_id)):
            names = set() if entry.id in credited else _names(entry) - credited
            if met := next(((call, shared) for call, its in later if (shared := names & its)), None):
                credited |= {entry.id, *met[1]}
                found.append(
                    Use(
                        id=digest("use", injection.id, entry.id),
                        time=met[0].valid_from,
                        project=injection.project,
                        session=session,
                        injection=injection.id,
                        entry=entry.id,
                        met=tuple(sorted(met[1])),
                        saved=_saving(store, entry),
                    )
                )
    return found


def keep_use(changes: Changes, use: Use) -> None:
    changes.keep(use)
    for entry in changes.find(use.entry):
        if entry.layer == "refined" and is_telling(entry) and not entry.archived:
            strength = entry.strength + (entry.strength < _STRONGEST_BY_USE and entry.source != "derived")
            changes.put(replace(entry, strength=strength, last_used=use.time))


def _later_work(injection: Injection, work: list[tuple[Entry, set[str]]]) -> list[tuple[Entry, set[str]]]:
    later = [
        one for one in work if one[0].valid_from > injection.time and one[0].namespace == injection.namespace
    ]
    trigger = next((call for call, _ in later if set(call.files) & set(injection.ahead_of)), None)
    return [one for one in later if one[0] is not trigger]


def _names(entry: Entry) -> set[str]:
    return {*entry.files, *map(str.lower, entry.concepts)}


def _saving(store: Store, entry: Entry) -> int:
    """What the agent would have had to read to learn it again. A bare note is worth about its own line."""
    evidence = [found for source in entry.sources[:_MOST_SOURCES] for found in store.find(source)]
    tokens = sum(prose.estimate_tokens(one.text) for one in (entry, *evidence))
    return min(tokens, _MOST_SAVED if evidence or entry.layer == "base" else _MOST_FOR_A_NOTE)
