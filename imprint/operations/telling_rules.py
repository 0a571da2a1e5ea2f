"""Which rules a session is told, and what the running agent is asked about them."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from imprint.core import globs
from imprint.core.errors import UnavailableError
from imprint.core.events import Place, Seen
from imprint.core.filters import PERSONAL, Filter
from imprint.core.records import Entry, Record
from imprint.language import prose
from imprint.language.brief_block import code_in, lines_in_block
from imprint.language.instructions import instructions
from imprint.language.remembered import repeat_notice
from imprint.operations.checkout_rules import CheckoutRules
from imprint.operations.parts import Reader, Teller
from imprint.recall import standing
from imprint.recall.framing import quoted
from imprint.recall.startup import Loaded
from imprint.recall.window import Window
from imprint.rules.repeats import repeated_in
from imprint.sources.files.rule_files import loaded_by

_MOST_RAISED = 2
_MOST_SCOPED = 500
_MOST_COMPARED = 25


async def rules_here(teller: Teller, place: Place, *, everywhere: bool = False) -> list[Entry]:
    """The project's rules, with those of this checkout's files and of no other's."""
    return _of_checkout(teller, place, await _checkout(teller, place, everywhere=everywhere))


async def start_up_rules(
    teller: Teller, place: Place, agent: str, window: Window
) -> tuple[list[Entry], Loaded]:
    """With what the agent loads from files by itself. A rule for some paths waits for those."""
    checkout = await _checkout(teller, place, everywhere=False)
    rules = [rule for rule in _of_checkout(teller, place, checkout) if not rule.paths]
    loaded = _loaded(place, agent, window, checkout)
    texts = [file.text for file in checkout.files if file.name in loaded]
    written = Loaded(set().union(*map(lines_in_block, texts)), set().union(*map(code_in, texts)))
    return standing.not_loaded(rules, loaded), written


async def scoped_rules(teller: Teller, seen: Seen, window: Window) -> list[Entry]:
    """Those for the files at hand that the window does not hold yet."""
    place, files = Place(seen.project, seen.root), seen.facts.files

    def due(rules: Iterable[Entry]) -> list[Entry]:
        fitting = (rule for rule in rules if rule.paths and globs.matches(rule.paths, files))
        return [rule for rule in fitting if not window.holds(rule) and rule.origin not in window.passed]

    if not files:
        return []
    checkout = await teller.rule_files.read(place, files, everywhere=False, keep=teller.settings.import_rules)
    wanted = Filter(
        project=place.project.id, with_personal=PERSONAL in teller.store.projects, flags=("scoped",)
    )
    if not due([*checkout.rules, *teller.store.select(wanted, "newest", _MOST_SCOPED)]):
        return []
    rules = due(await rules_here(teller, place))
    rules = standing.not_loaded(rules, _loaded(place, seen.event.agent, window, checkout))
    window.passed.update({rule.origin for rule in due(checkout.rules)} - {rule.origin for rule in rules})
    return rules


async def question_on_a_repeat(teller: Teller, prompt: Entry, window: Window) -> tuple[str, Entry] | None:
    """If the prompt repeats a proposal that the agent has not passed over too often."""
    store = teller.store
    waiting = standing.proposals_of(store, prompt.project)
    # A proposal that the user's words are not behind must not reach the agent as theirs.
    waiting = [
        p for p in waiting if p.basis != "remembered" and not p.author and len(p.raised) < _MOST_RAISED
    ]
    waiting = [p for p in waiting if p.id not in window.injected and p.sources != (prompt.id,)]
    asked = instructions(prompt.text) if waiting else []
    compare = partial(repeated_in, asked, waiting[:_MOST_COMPARED], teller.counting.meaning)
    proposal = await teller.embedding.consulting(compare) if asked else None
    if not proposal:
        return None
    cited = {found.session for source in proposal.sources for found in store.find(source)}
    sessions = proposal.sessions + (prompt.session not in cited)
    if sessions < 2:
        return None

    def change(records: list[Record]) -> None:
        records += (replace(now, raised=(*now.raised, prompt.id)) for now in store.find(proposal.id))

    await teller.edit(change)
    return repeat_notice(quoted(prose.shorten(proposal.text, 200)), sessions), proposal


async def _checkout(teller: Teller, place: Place, *, everywhere: bool) -> CheckoutRules:
    keep, found = teller.settings.import_rules, CheckoutRules()
    with suppress(UnavailableError):
        found = await teller.rule_files.read(place, (), everywhere=everywhere, keep=keep)
        if keep:
            await teller.rule_files.mirror(place, found)
    return found


def _of_checkout(reader: Reader, place: Place, checkout: CheckoutRules) -> list[Entry]:
    origins = {rule.origin for rule in checkout.rules}
    return [
        rule
        for rule in standing.rules_of(reader.store, place.project.id)
        if rule.source != "file" or rule.origin in origins or not place.root or rule.files[0].startswith("/")
    ]


def _loaded(place: Place, agent: str, window: Window, checkout: CheckoutRules) -> frozenset[str]:
    cwd = window.started_in or place.root
    return loaded_by(agent, place.root, cwd, checkout.files) if checkout.files else frozenset()
