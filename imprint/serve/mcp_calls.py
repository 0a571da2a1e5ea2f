"""The seven default tools. Every word here is read by a model in every session, so there are few."""

from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, Struct

from imprint import api
from imprint.api import as_text
from imprint.core.errors import ImprintError
from imprint.core.filters import PERSONAL
from imprint.operations import (
    briefing,
    correcting,
    editing,
    facts,
    handoffs,
    injecting,
    keys,
    links,
    looking_back,
    reading,
    rules,
    searching,
    tasks,
    writing,
)
from imprint.operations.access import entry_named, live_entry, place_or_all
from imprint.operations.table import Operations
from imprint.recall.standing import open_conflicts
from imprint.rules.from_turns import possible_callers
from imprint.serve import mcp_words as words
from imprint.serve.arguments import converted

_RECALL_TOKENS = 2000
_MOST_SESSIONS = 40
_LONGEST_TEXT = 30_000  # clients cut or refuse a longer result


class Caller(NamedTuple):
    project: str
    cwd: str
    session: str

    def scope(self, project: str = "") -> dict[str, Any]:
        return {"project": project or self.project, "cwd": self.cwd}


class _Arguments(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class InProject(_Arguments, frozen=True, kw_only=True):
    project: api.Path = ""


class Recall(InProject, frozen=True, kw_only=True):
    query: str
    limit: api.Limit = 10
    detail: api.Detail = "standard"
    kind: str = ""
    files: list[str] = []
    as_of: str = ""
    all_projects: bool = False
    max_tokens: Annotated[int, Meta(ge=0)] = _RECALL_TOKENS


class Get(InProject, frozen=True, kw_only=True):
    id: Annotated[str, Meta(description="or a key")]
    around: Annotated[int, Meta(ge=0, le=50, description="neighbours on each side")] = 0
    offset: Annotated[int, Meta(ge=0)] = 0


class Save(InProject, frozen=True, kw_only=True):
    content: str
    title: str = ""
    kind: Annotated[str, Meta(description="decision, rule, bug, fact...")] = ""
    key: Annotated[str, Meta(description="like decision/auth; saving to it again updates")] = ""
    files: list[str] = []
    concepts: list[str] = []
    topic: str = ""
    strength: api.Strength | None = None
    pinned: bool = False
    scope: Literal["project", "personal"] = "project"
    namespace: Annotated[str, Meta(description="your sub-agent name")] = ""
    supersedes: Annotated[str, Meta(description="id that this corrects")] = ""
    related: Annotated[list[str], Meta(description="ids to link")] = []


class Forget(_Arguments, frozen=True, kw_only=True):
    id: Annotated[str, Meta(description="or a told command")]
    reason: str = ""
    undo: bool = False


class Context(InProject, frozen=True, kw_only=True):
    why: Annotated[str, Meta(description="FILE or FILE:LINE")] = ""
    since: Annotated[str, Meta(description="like 7d")] = ""
    told: Annotated[str, Meta(description="this, last or a session id")] = ""
    proposals: bool = False


class Graph(InProject, frozen=True, kw_only=True):
    id: str = ""
    depth: int = 2
    entity: str = ""
    as_of: str = ""


class Task(InProject, frozen=True, kw_only=True):
    action: Literal["", "list", "add", "update", "start", "checkpoint", "handoff", "resume"] = ""
    id: str = ""
    title: str = ""
    priority: api.Priority | None = None
    workstream: str = ""
    status: api.TaskStatus | None = None
    note: Annotated[str, Meta(description="or the summary")] = ""
    next: Annotated[str, Meta(description="next step")] = ""


async def recall(run: Operations, caller: Caller, given: Recall) -> str:
    """Search past sessions, decisions and fixes. An empty query lists the newest."""
    passed = {
        name: getattr(given, name) for name in ("query", "limit", "detail", "files", "as_of", "max_tokens")
    }
    scope = {} if given.all_projects else caller.scope(given.project)
    request = api.Search(kinds=[given.kind] if given.kind else [], **passed, **scope)
    return words.results(await run(searching.search, request), with_project=not any(scope.values()))


async def get(run: Operations, caller: Caller, given: Get) -> str:
    """Read one entry whole, with its versions and links."""
    place = await place_or_all(run.reader, api.Scope(**caller.scope(given.project)))
    keyed = (
        None if run.reader.store.find(given.id.strip()) else keys.under_key(run.reader.store, place, given.id)
    )
    shown = await run(reading.show, api.Show(keyed.id if keyed else given.id))
    text = words.shown(shown, given.offset, _LONGEST_TEXT)
    if not given.around:
        return text
    around = await run(reading.timeline, api.Timeline(id=shown.id, before=given.around, after=given.around))
    return f"{text}\n{words.timeline(around)}"


async def save(run: Operations, caller: Caller, given: Save) -> str:
    """Save one lasting decision, cause or preference, with its reason."""
    own = ("title", "kind", "key", "files", "concepts", "topic", "strength", "pinned", "scope", "namespace")
    fields = {name: getattr(given, name) for name in own} | caller.scope(given.project)
    # Checked first, so that a wrong id saves nothing.
    related = [live_entry(run.reader.store, other, "related").id for other in given.related]
    known = live_entry(run.reader.store, given.supersedes, "supersedes") if given.supersedes else None
    if known and known.kind == "proposal":
        worded = converted({"id": known.id, "text": given.content, "session": caller.session}, api.EditRule)
        return f"{(await run(rules.edit_rule, worded)).id} is now a rule."
    if known and known.kind == "rule":  # its correction is one too, for the same people
        fields |= {"kind": given.kind or "rule"} | ({"scope": PERSONAL} if known.project == PERSONAL else {})
    old = known.id if known else ""
    item = converted(fields | {"text": given.content, "session": caller.session}, api.NewEntry)
    [entry] = (await run(writing.save, api.Save([item]))).entries
    if entry.kind == "proposal":
        return f"Only proposed, as {entry.id}, since the user has not typed this rule in this turn."
    if old and old != entry.id and not entry_named(run.reader.store, old).archived:  # a rule may have yielded
        await run(editing.supersede, api.Supersede(id=old, by=entry.id, session=caller.session))
    linked = {link.target for link in links.relations_of(run.reader.store, entry.id)}
    for other in set(related) - {entry.id, old, *linked}:
        await run(links.relate, api.Relate(source=entry.id, target=other, session=caller.session))
    await run.call(injecting.note_known, caller.session, entry.id)
    clashes = (conflict for conflict in open_conflicts(run.reader.store, "") if entry.id in conflict.sides)
    return "\n".join([words.saved(entry), *(f"It conflicts: {conflict.summary}" for conflict in clashes)])


async def forget(run: Operations, caller: Caller, given: Forget) -> str:
    """Stop telling what is wrong, or undo that."""
    scope = api.Scope(**caller.scope())
    return await correcting.forget_told(run, scope, given.id, given.reason, undo=given.undo)


async def context(run: Operations, caller: Caller, given: Context) -> str:
    """The project's brief. Or why a file changed, what was done since, or what a session was told."""
    scope = caller.scope(given.project)
    if sum(map(bool, (given.why, given.since, given.told, given.proposals))) > 1:
        raise ImprintError("give only one of `why`, `since`, `told` and `proposals`")
    if given.proposals:
        return words.proposals(await run(rules.rules, api.ListRules(proposed=True, **scope)))
    if given.why:
        return as_text.reasons(await run(looking_back.why, converted(scope | {"file": given.why}, api.Why)))
    if given.since:
        asked = converted(scope | {"since": given.since, "limit": _MOST_SESSIONS}, api.AskDigest)
        return as_text.digest(await run(looking_back.digest, asked))
    if given.told:
        named = {"last": "", "this": await _own_session(run, caller)}.get(given.told, given.told)
        session = converted(scope | {"session": named}, api.AskTold)
        return as_text.told(await run(briefing.told, session))[:_LONGEST_TEXT]
    told = await run(injecting.context, api.StartUp(**scope))
    return told.context or "This project has no memory yet."


async def _own_session(run: Operations, caller: Caller) -> str:
    """After `/clear`, the id that Claude Code gave its server is the earlier session's."""
    place = await place_or_all(run.reader, api.Scope(**caller.scope()))
    working = possible_callers(run.reader.store, caller.session, place.project.id if place else "")
    return max(working, key=lambda session: session.last_seen).id if working else caller.session


async def graph(run: Operations, caller: Caller, given: Graph) -> str:
    """The entries linked to an id, or the facts about an entity."""
    if given.id:
        request = converted({"id": given.id, "depth": given.depth}, api.Traverse)
        return words.traversal(await run(links.traverse, request))
    asked = api.FactsAt(entity=given.entity, as_of=given.as_of, **caller.scope(given.project))
    return words.facts(await run(facts.facts, asked))


async def task(run: Operations, caller: Caller, given: Task) -> str:
    """Tasks that outlive a session. start claims one; handoff needs note and next."""
    scope, task_id = caller.scope(given.project), given.id
    action = given.action or ("update" if task_id else "add" if given.title else "list")
    one = scope | {"id": task_id, "session": caller.session or "agent"}
    said = one | {"summary": given.note, "next": given.next}
    if action in ("checkpoint", "handoff") and not given.note.strip():
        raise ImprintError(f"a {action} needs its summary in `note`", "note")
    match action:
        case "list":
            listing = api.ListTasks(status=given.status, workstream=given.workstream, **scope)
            return words.tasks(await run(tasks.tasks, listing))
        case "resume":
            return (await run(handoffs.resume, converted(one, api.OneTask))).text
        case "start":
            changed = await run(handoffs.start, converted(one, api.StartTask))
        case "checkpoint":
            changed = await run(handoffs.checkpoint, converted(said, api.Checkpoint))
        case "handoff":
            changed = await run(handoffs.handoff, converted(said, api.Handoff))
        case _:
            if action == "add":
                if given.status in ("done", "handoff_ready"):
                    raise ImprintError(
                        f"a new task cannot be {given.status}; add it, start it, then set that"
                    )
                new = converted(scope | {"title": given.title, "session": caller.session}, api.NewTask)
                task_id = (await run(tasks.add_task, new)).id
            else:
                task_id = await run(tasks.task_to_update, converted(one, api.OneTask))
            fields = {
                name: getattr(given, name) or None
                for name in ("status", "title", "priority", "workstream", "note")
            }
            changed = await run(tasks.update_task, converted(fields | {"id": task_id}, api.UpdateTask))
    return words.tasks(api.Tasks([changed]))
