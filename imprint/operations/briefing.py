"""The project's brief for people and files, and what a session was told."""

from itertools import groupby

import trio

from imprint import api
from imprint.core import times
from imprint.core.filters import PERSONAL, Filter
from imprint.core.ports import Store
from imprint.core.records import Injection
from imprint.language import prose
from imprint.language.brief_block import as_markdown
from imprint.language.requests import opening
from imprint.operations.access import by_id, caught_up, place_or_all
from imprint.operations.checking import SEARCH_PATIENCE, checker_at
from imprint.operations.injecting import checking
from imprint.operations.parts import Intake, Teller
from imprint.operations.settling import settle
from imprint.operations.telling_rules import rules_here
from imprint.recall import brief as briefs
from imprint.recall.framing import Item, Section
from imprint.recall.standing import not_loaded, rule_item
from imprint.recall.startup import pinned_items
from imprint.stages.count.routines import forgotten_commands

_RULES = Section("Standing rules", 0)
_WHY = {
    "start": "the session started",
    "subagent": "a subagent started, or touched a file with rules of its own",
    "error": "an error came back that was fixed before",
    "overlap": "it was about to edit a file that another live session had changed",
}


async def brief(teller: Teller, request: api.AskBrief) -> api.Brief:
    """The project's rules, commands, traps and findings, as Markdown."""
    store, place = teller.store, await teller.place(request)
    await caught_up(teller)
    await teller.counting.count_commands([project := place.project.id])
    check = checking(teller, place, await checker_at(teller, place, SEARCH_PATIENCE))

    def is_private(line: Item) -> bool:
        entry = line.entry
        return bool(request.shared and entry and (entry.project == PERSONAL or entry.source == "file"))

    rules = [rule_item(_RULES, rule) for rule in not_loaded(await rules_here(teller, place), ())]
    items = [line for line in (*rules, *pinned_items(store, project, check)) if not is_private(line)]
    items += briefs.brief(store, project, briefs.command_items(store, project), check, is_private)
    text = "\n\n".join(
        f"## {section.label}\n\n" + "\n".join(as_markdown(line.line) for line in lines)
        for section, lines in groupby(items, lambda line: line.section)
    )
    forgotten = await trio.to_thread.run_sync(forgotten_commands, store, project)
    return api.Brief(text, prose.estimate_tokens(text), list(briefs.told_commands(store, project)), forgotten)


async def told(intake: Intake, request: api.AskTold) -> api.Told:
    """What the last session was told, and why."""
    store, place = intake.store, await place_or_all(intake, request)
    await settle(intake)
    session = request.session.strip()
    if not session:
        known = (s for s in list(store.sessions.values()) if not place or s.project == place.project.id)
        latest = sorted((s for s in known if s.live_since), key=lambda s: s.last_seen, reverse=True)
        session = next((s.id for s in latest if store.injections(s.id)), "")
    elif not store.injections(session):
        session = by_id(store.sessions, session, "session", "session").id
    injections = [
        api.Injected(
            time=times.iso(one.time),
            trigger=trigger_of(one),
            why=_why(store, one),
            text=one.text,
            tokens=one.tokens,
            entries=list(one.entries),
        )
        for one in (store.injections(session) if session else [])
    ]
    return api.Told(session=session, injections=injections, tokens=sum(one.tokens for one in injections))


def trigger_of(injection: Injection) -> api.Trigger:
    hook, _, special = injection.trigger.partition(":")
    if special:
        return "error" if special == "fix" else "overlap"
    if injection.namespace:
        return "subagent"
    if hook in ("SessionStart", "context"):
        return "start"
    return "prompt" if hook in ("UserPromptSubmit", "lazy") else "file"


def _why(store: Store, injection: Injection) -> str:
    if (trigger := trigger_of(injection)) == "file":
        return f"it touched {', '.join(injection.ahead_of[:3]) or 'a file'}"
    if trigger != "prompt":
        return _WHY[trigger]
    asked = Filter(session=injection.session, kinds=("prompt",), before=injection.time)
    said = [f'you asked "{opening(prompt.text, 100)}"' for prompt in store.select(asked, "newest", 1)]
    return "".join(said) or "it was sent a prompt"
