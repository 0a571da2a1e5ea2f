"""Rules and decisions. Both are saved entries, which can overturn or contradict earlier ones."""

from msgspec.structs import asdict

from imprint import api
from imprint.errors import ImprintError
from imprint.filters import Filter
from imprint.operations import archiving, editing, writing
from imprint.operations.access import caught_up, entry_named, every, live_entry, place_or_all
from imprint.operations.conflicts import shown_conflict
from imprint.operations.runtime import Runtime
from imprint.recall.search import present, tokens_of
from imprint.recall.standing import open_conflicts, rules_of
from imprint.records import Entry
from imprint.stages.rules import RULE_STRENGTH


async def rules(runtime: Runtime, request: api.Listed) -> api.Results:
    """The standing rules, in the order in which a session's start takes them."""
    place = await place_or_all(runtime, request)
    if place and runtime.settings.import_rules and place.project.id in runtime.store.projects:
        await runtime.import_rules(place)
    await caught_up(runtime)
    project = place.project.id if place else ""
    return _results(runtime, rules_of(runtime.store, project), "rule", project, request.all)


async def import_rules(runtime: Runtime, request: api.Scope) -> api.Results:
    """Import the rule files at the project's root now, and list the rules."""
    await runtime.import_rules(await runtime.place(request))
    return await rules(runtime, api.Listed(project=request.project, cwd=request.cwd))


async def add_rule(runtime: Runtime, request: api.NewRule) -> api.Decided:
    """Add a standing rule. It supersedes an earlier one that says the opposite."""
    item = api.NewEntry(kind="rule", strength=RULE_STRENGTH, **asdict(request))
    return _with_conflicts(runtime, (await writing.save(runtime, api.Save([item]))).entries[0])


async def drop_rule(runtime: Runtime, request: api.DropRule) -> api.Entry:
    """Drop a rule. It stays dropped unless it is said again."""
    if (rule := live_entry(runtime.store, request.id)).kind != "rule":
        raise ImprintError(
            f"{rule.id} is no rule, but of the kind {rule.kind}; `imprint forget` archives it", "id"
        )
    await archiving.forget(runtime, api.Forget(ids=[rule.id], reason=request.reason))
    return present(entry_named(runtime.store, rule.id), runtime.store.projects)


async def decisions(runtime: Runtime, request: api.Listed) -> api.Results:
    """The decisions that stand, or all, newest first."""
    place = await place_or_all(runtime, request)
    await caught_up(runtime)
    project = place.project.id if place else ""
    live = every(runtime.store, Filter(project=project, kinds=("decision",)))
    return _results(runtime, live[::-1], "decision", project, request.all)


async def add_decision(runtime: Runtime, request: api.NewDecision) -> api.Decided:
    """Record a decision with its rationale, perhaps in the place of an earlier one."""
    old = live_entry(runtime.store, request.supersedes, "supersedes") if request.supersedes else None
    text = request.decision.strip() + (
        f"\nWhy: {request.rationale.strip()}" if request.rationale.strip() else ""
    )
    passed = {name: getattr(request, name) for name in ("project", "cwd", "title", "files", "session")}
    [entry] = (
        await writing.save(runtime, api.Save([api.NewEntry(text=text, kind="decision", **passed)]))
    ).entries
    if old and old.id != entry.id:
        await editing.supersede(runtime, api.Supersede(id=old.id, by=entry.id, session=request.session))
    return _with_conflicts(runtime, entry)


def _with_conflicts(runtime: Runtime, entry: api.Entry) -> api.Decided:
    found = (conflict for conflict in open_conflicts(runtime.store, "") if entry.id in conflict.sides)
    return api.Decided(
        **asdict(entry), conflicts=[shown_conflict(runtime.store, conflict) for conflict in found]
    )


def _results(runtime: Runtime, live: list[Entry], kind: str, project: str, with_closed: bool) -> api.Results:
    closed = (
        every(runtime.store, Filter(project=project, kinds=(kind,), flags=("archived",)))
        if with_closed
        else []
    )
    results = [present(entry, runtime.store.projects) for entry in [*live, *closed[::-1]]]
    return api.Results(total=len(results), results=results, tokens=sum(map(tokens_of, results)))
