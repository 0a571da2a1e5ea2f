"""A project's brief: the commands that pass there, its traps, and what was saved or learned."""

from collections.abc import Callable, Container, Iterator
from itertools import zip_longest

from msgspec.structs import replace

from imprint.code.staleness import Verdict
from imprint.core.filters import PERSONAL, Filter
from imprint.core.ports import Store
from imprint.core.records import SHORT_ID, Entry, commands_id, traps_id
from imprint.language import command_lines
from imprint.language.gist import gist
from imprint.language.stated import stated
from imprint.recall.framing import Item, Section, length_of, noted, quoted
from imprint.recall.wording import distinct, entry_item

BRIEF_TOKENS = 250
COMMANDS = Section("Commands that pass here", 110, "command")
TRAPS = Section("Traps", 100, "trap")
FINDINGS = Section("Findings", BRIEF_TOKENS, "finding")
_INFERRED_STRENGTH = 7
_MOST_INFERRED = 3
_MOST_CONSIDERED = 30
_FINDING_LENGTH = 300

Check = Callable[[Entry], Verdict]


def brief(
    store: Store, project: str, commands: list[Item], check: Check, is_known: Callable[[Item], bool]
) -> list[Item]:
    """What `is_known` to the reader takes no room. With no ages in it, it reads the same each day."""
    items = list(commands)
    traps = (line for line in _traps(store, project, check) if not is_known(line))
    findings = (line for line in _findings(store, project, check) if not is_known(line))
    # The first of each always has its place.
    items += filter(None, [next(traps, None), next(findings, None)])
    for line in (*traps, *findings):
        if length_of([*items, line]) <= BRIEF_TOKENS * 4:
            items.append(line)
    return sorted(items, key=lambda line: (COMMANDS, TRAPS, FINDINGS).index(line.section))


def told_commands(store: Store, project: str) -> dict[str, Entry]:
    """Each with a run of it."""
    return {
        command_lines.written(run, command_lines.folder_of(entry, run, store.projects[project].paths)): entry
        for entry, number in _counted(store, commands_id(project), project)
        for run in command_lines.invocations(entry)[number : number + 1]
    }


def command_items(store: Store, project: str, known: Container[str] = ()) -> list[Item]:
    found = {form: entry for form, entry in told_commands(store, project).items() if form not in known}
    line = quoted("- " + ", ".join(f"`{form}`" for form in found))
    return [Item(COMMANDS, line, next(iter(found.values())), things=len(found))] if found else []


def _traps(store: Store, project: str, check: Check) -> Iterator[Item]:
    for fix, sessions in _counted(store, traps_id(project), project):
        if not check(fix).stale:
            said = ". ".join(line.rstrip(".") for line in fix.text.splitlines()[:2])
            yield Item(TRAPS, quoted(f"- [met in {sessions} sessions · id {fix.id[:SHORT_ID]}] {said}"), fix)


def _findings(store: Store, project: str, check: Check) -> Iterator[Item]:
    """The project's own and the user's personal ones take turns, so that neither crowds out the other."""
    saved = Filter(project=project, flags=("saved", "lasting"))
    by_model = Filter(project=project, flags=("derived", "lasting"), min_strength=_INFERRED_STRENGTH)
    own, personal = (
        store.select(replace(saved, project=one), "strongest", _MOST_CONSIDERED)
        for one in (project, PERSONAL)
    )
    in_turns = (entry for pair in zip_longest(own, personal) for entry in pair if entry)
    for entry in distinct([*in_turns, *store.select(by_model, "strongest", _MOST_INFERRED)]):
        # A teammate gives no orders here.
        is_an_order = entry.author and (entry.kind in ("preference", "instructions") or stated(entry.text))
        if not (entry.pinned or is_an_order) and not (verdict := check(entry)).stale:
            yield noted(
                entry_item(FINDINGS, entry, gist(entry.own_text, _FINDING_LENGTH), None), verdict.note
            )


def _counted(store: Store, trail_id: str, project: str) -> Iterator[tuple[Entry, int]]:
    """Without what was forgotten or moved since the count."""
    trail = store.trails.get(trail_id)
    for entry_id, _, number in (held.partition("/") for held in (trail.waiting if trail else ())):
        found = (entry for entry in store.find(entry_id) if not entry.archived and entry.project == project)
        yield from ((entry, int(number)) for entry in found)
