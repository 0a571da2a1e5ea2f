"""Listing, adding and settling rules and proposals."""

from contextlib import suppress

from msgspec.structs import asdict, replace

from imprint import api
from imprint.core import globs, times
from imprint.core.actor import is_agent
from imprint.core.errors import ImprintError, UnavailableError
from imprint.core.events import Note
from imprint.core.filters import Filter
from imprint.core.records import Entry, Record
from imprint.history.changes import Changes
from imprint.language import prose
from imprint.operations import archiving, writing
from imprint.operations.access import caught_up, edit, entry_named, every, live_entry, place_or_all, written
from imprint.operations.conflicts import conflicts_of
from imprint.operations.parts import Intake, Reader, Teller, Writer
from imprint.operations.telling_rules import rules_here
from imprint.recall.search import present, tokens_of
from imprint.recall.standing import lost_rules, proposals_of, rules_of, without_losses
from imprint.rules.weighing import RULE_STRENGTH, weigh

_STATES = {"rule": "standing", "proposal": "proposed"}


async def rules(teller: Teller, request: api.ListRules) -> api.Rules:
    """The standing rules, in the order in which a session's start takes them; or the proposals."""
    store, place = teller.store, await place_or_all(teller, request)
    project = place.project.id if place else ""
    await caught_up(teller)
    if request.proposed:
        if request.recount:
            with suppress(UnavailableError):
                await teller.counting.count([project] if project else list(store.projects))
        found = proposals_of(store, project)
    elif place and project in store.projects:
        found = await rules_here(teller, place, everywhere=True)
    else:
        found = rules_of(store, project)
    if request.all:
        kinds = ("proposal" if request.proposed else "rule",)
        found += every(store, Filter(project=project, kinds=kinds, flags=("archived",)))[::-1]
    results = [_shown(teller, entry) for entry in found]
    return api.Rules(len(results), results, sum(map(tokens_of, results)))


async def import_rules(teller: Teller, request: api.Scope) -> api.Rules:
    """Import the checkout's rule files now, and list the rules."""
    place = await teller.place(request)
    await teller.rule_files.mirror(place, await teller.rule_files.read(place, (), everywhere=True, keep=True))
    return await rules(teller, api.ListRules(project=request.project, cwd=request.cwd))


async def add_rule(writer: Writer, request: api.NewRule) -> api.SettledRule:
    """Add a standing rule. It supersedes an earlier one that clearly says the opposite."""
    fields = asdict(request)
    root = (await writer.place(request)).root if request.paths and (request.project or request.cwd) else ""
    paths = tuple(dict.fromkeys(path.strip().removeprefix(root) for path in fields.pop("paths")))
    for path in paths:
        if not path or path.startswith(("#", "!", "~", "..")) or globs.compiled((path,)) is None:
            raise ImprintError(
                f"{path!r} is no pattern; give one like `db/**/*.sql`, from the project's root", "paths"
            )
    event = writing.save_event(writer, api.NewEntry(**fields))
    note = Note(kind="rule", strength=RULE_STRENGTH, paths=paths)
    [saved] = await writing.save_events(writer, [replace(event, note=note)])
    return await _settled(writer, saved.id)


async def confirm_rule(writer: Writer, request: api.ConfirmRule) -> api.SettledRule:
    """Make a proposal a standing rule."""
    known = _rule_named(writer, request.id)
    return await _stand(writer, known, known.text, request.session)


async def edit_rule(writer: Writer, request: api.EditRule) -> api.SettledRule:
    """Give a rule or a proposal other words. It then stands."""
    known = _rule_named(writer, request.id)
    if known.source == "file":
        raise ImprintError(f"that rule is read from {known.files[0]}; change it there, or drop it", "id")
    writing.refuse_empty(request.text)
    return await _stand(writer, known, request.text.strip(), request.session)


async def drop_rule(intake: Intake, request: api.DropRule) -> api.Rule:
    """Drop a rule or a proposal. Restoring it or stating it anew brings it back."""
    known = _rule_named(intake, request.id)
    await archiving.forget(intake, api.Forget(ids=[known.id], reason=request.reason))
    return _shown(intake, entry_named(intake.store, known.id))


def _rule_named(reader: Reader, name: str) -> Entry:
    if (entry := live_entry(reader.store, name)).kind not in _STATES:
        raise ImprintError(
            f'"{entry.title}" is no rule, but of the kind {entry.kind}; `imprint rule list` has the ids', "id"
        )
    return entry


async def _stand(writer: Writer, known: Entry, text: str, session: str) -> api.SettledRule:
    """It is the user's own from here on, and no longer follows the prompts that it cites."""

    def change(records: list[Record]) -> None:
        changes, current = Changes(writer.store), live_entry(writer.store, known.id)
        if (current.kind, current.text) != ("rule", text):
            rule = replace(
                current, kind="rule", text=text, title=prose.shorten(text, 100), strength=RULE_STRENGTH
            )
            own = replace(
                rule, source="save", basis="", session=session, valid_from=times.now(), last_seen=None
            )
            weigh(changes, changes.revise(current, own))
        records += changes.records()

    await edit(writer, change)
    return await _settled(writer, known.id)


async def _settled(writer: Writer, rule_id: str) -> api.SettledRule:
    """The answer says what the rule has superseded, so the next start need not. An agent's is not shown."""
    store = writer.store
    rule = entry_named(store, rule_id)
    lost = [old for old in lost_rules(store, rule.project) if old.reason == f"by {rule.id}"]
    if lost and not is_agent():
        await writer.edit(lambda records: records.extend(without_losses(store, lost)))
    await written(writer)
    superseded = [present(old, store.projects) for old in lost]
    return api.SettledRule(
        **asdict(_shown(writer, rule)), conflicts=conflicts_of(store, rule.id), superseded=superseded
    )


def _shown(reader: Reader, entry: Entry) -> api.Rule:
    return api.Rule(
        **asdict(present(entry, reader.store.projects)),
        state=entry.archived or _STATES[entry.kind],
        sessions=entry.sessions,
        paths=list(entry.paths),
    )
