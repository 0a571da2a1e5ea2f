"""The start-up context, and noting what any injection has told a session."""

from contextlib import suppress

import trio

from imprint import api
from imprint.code.checkout import find_checkout
from imprint.code.head import head_of
from imprint.code.staleness import Checker, Verdict
from imprint.core import times
from imprint.core.errors import UnavailableError
from imprint.core.events import Place
from imprint.core.records import Injection, commands_id, digest
from imprint.history.reversals import reversals_in
from imprint.language import prose
from imprint.operations.access import caught_up
from imprint.operations.checking import SEARCH_PATIENCE, checker_at
from imprint.operations.parts import Reader, Teller, Writer
from imprint.operations.telling_rules import start_up_rules
from imprint.recall.brief import Check
from imprint.recall.framing import Framed
from imprint.recall.last_session import Where
from imprint.recall.standing import lost_rules, without_losses
from imprint.recall.startup import START_UP_TOKENS, Start, start_up
from imprint.recall.window import Window
from imprint.stages.scrub import scrub_text

_HOOK_WAITS_FOR_GIT = 0.25  # once for each checkout
_HOOK_WAITS_FOR_A_COUNT = 0.2


async def context(teller: Teller, request: api.StartUp) -> api.Context:
    """What a new session is told.

    Without a session this is a preview, which is not logged.
    """
    place = await place_of(teller, request, request.session)
    await teller.take_spool()
    await caught_up(teller)  # at a start, that is after the stored rules are judged
    window = window_of(teller, request.session, "", fresh=True)
    window.started_in = "" if request.project else request.cwd
    await checker_at(teller, place, SEARCH_PATIENCE)
    await teller.counting.count_commands([place.project.id])
    framed = await start_up_context(teller, place, window, request.agent, request.budget)
    return await told(teller, "context", place, window, framed) if request.session else framed.context


async def note_known(teller: Teller, session: str, entry_id: str) -> None:
    """For what the agent has just written, and so need not be told."""
    window_of(teller, session, "").injected.add(entry_id)


def window_of(teller: Teller, session: str, namespace: str, *, fresh: bool = False) -> Window:
    return teller.windows.of(teller.store, session, namespace, fresh=fresh)


async def start_up_context(
    teller: Teller,
    place: Place,
    window: Window,
    agent: str,
    budget: int = 0,
    *,
    is_watched: bool = True,
    branch: str = "",
) -> Framed:
    """`is_watched` by a person, who can be told of a lost rule."""
    rules, loaded = await start_up_rules(teller, place, agent, window)
    if commands_id(place.project.id) not in teller.store.trails:  # a young project, which is quickly counted
        with trio.move_on_after(_HOOK_WAITS_FOR_A_COUNT), suppress(UnavailableError):
            await teller.counting.count_commands([place.project.id])
    lost = lost_rules(teller.store, place.project.id) if is_watched else []
    checker = await checker_at(teller, place, _HOOK_WAITS_FOR_GIT, first_only=True)
    where = Where(place.project.id, branch or await branch_at(place), place.root)
    start = Start(where, window, times.now(), _identity(teller), rules, lost, loaded)
    minimal = teller.model.is_paused(window.session)
    start = start._replace(most_intuitions=teller.settings.intuition_max_active, minimal=minimal)
    tokens = capped(teller, min(budget or START_UP_TOKENS, START_UP_TOKENS))
    framed = start_up(teller.store, start._replace(check=checking(teller, place, checker)), tokens)
    if checker:
        teller.code.ask(checker)
    return framed


def checking(reader: Reader, place: Place, checker: Checker | None) -> Check:
    later = reversals_in(reader.store, place.project.id)
    return lambda entry: (checker.verdict(entry) if checker else Verdict()).after(later.of(entry))


async def branch_at(place: Place) -> str:
    if not (place.root and (checkout := find_checkout(place.root))):
        return ""
    head = head_of(checkout)
    return (head.last_told() if head.is_current() else await trio.to_thread.run_sync(head.current)).branch


async def told(
    writer: Writer,
    trigger: str,
    place: Place,
    window: Window,
    framed: Framed,
    ahead_of: tuple[str, ...] = (),
) -> api.Context:
    """Note that the window now holds this context, and log it."""
    entries, now = framed.entries, times.now()
    window.injected.update(entry.id for entry in entries)
    window.pointed.update(framed.pointed)
    if framed.context.context:
        injection = Injection(
            id=digest(window.session, window.namespace, trigger, now.isoformat()),
            time=now,
            project=place.project.id,
            trigger=trigger,
            tokens=framed.context.tokens,
            entries=tuple(entry.id for entry in entries),
            session=window.session,
            namespace=window.namespace,
            ahead_of=ahead_of,
            text=framed.context.context,
            pointed=framed.pointed,
        )
        await writer.log(injection)
    if lost := [entry for entry in entries if entry.archived]:
        with suppress(UnavailableError):
            await writer.edit(lambda records: records.extend(without_losses(writer.store, lost)))
    return framed.context


async def place_of(reader: Reader, scope: api.Scope, session: str) -> Place:
    if scope.project or scope.cwd:
        return await reader.place(scope)
    known = reader.store.sessions.get(session)
    return await reader.place(api.Scope(project=known.project if known else reader.settings.default_project))


def capped(reader: Reader, tokens: int) -> int:
    return min(tokens, reader.settings.max_injection_tokens or tokens)


def _identity(reader: Reader) -> str:
    try:
        with reader.data.identity.open("rb") as file:
            raw = file.read(1 << 16)
    except OSError:
        return ""
    return scrub_text(prose.decoded(raw))
