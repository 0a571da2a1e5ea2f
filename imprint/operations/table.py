"""Every operation. The command line, HTTP, MCP and `Memory` all go through here."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar, get_type_hints

import trio

from imprint.core.ports import Report
from imprint.operations import (
    archiving,
    audit,
    backups,
    briefing,
    configuring,
    conflicts,
    decisions,
    economy,
    editing,
    erasing,
    evals,
    exporting,
    facts,
    filing,
    handoffs,
    importing,
    injecting,
    intuitions,
    keys,
    lazy_injecting,
    links,
    looking_back,
    memory_map,
    overview,
    projects,
    reading,
    refining,
    regrouping,
    replay,
    rules,
    searching,
    sessions,
    sharing,
    switching,
    tasks,
    upkeep,
    watching,
    writing,
    wrong_commands,
)
from imprint.operations.calling import Parts, parameter_types
from imprint.operations.parts import Reader
from imprint.stages.scrub import scrub_request

T = TypeVar("T")
_Run = Callable[..., Awaitable[Any]]


class Operation(NamedTuple):
    run: _Run
    summary: str
    arguments: type
    result: type
    read_only: bool
    local: bool  # it reads the user's files or controls the service, so only the socket offers it
    reports_progress: bool


def operation(run: _Run, *, read_only: bool = False, local: bool = False) -> Operation:
    """`run` takes its parts, its request and perhaps `report`. Its docstring starts with the summary."""
    kinds, summary = parameter_types(run), (run.__doc__ or "").partition("\n")[0]
    reports = kinds[-1] == Report
    request = kinds[-2] if reports else kinds[-1]
    return Operation(run, summary, request, get_type_hints(run)["return"], read_only, local, reports)


_READING: dict[str, _Run] = {
    "search": searching.search,
    "list": searching.listing,
    "show": reading.show,
    "timeline": reading.timeline,
    "context": injecting.context,
    "relevant": lazy_injecting.relevant,
    "lazy": lazy_injecting.inject_lazy,
    "brief": briefing.brief,
    "told": briefing.told,
    "why": looking_back.why,
    "digest": looking_back.digest,
    "lookup_key": keys.lookup_key,
    "suggest_key": keys.suggest_key,
    "check_duplicate": keys.check_duplicate,
    "stale": archiving.stale,
    "traverse": links.traverse,
    "facts": facts.facts,
    "fact_timeline": facts.fact_timeline,
    "tasks": tasks.tasks,
    "workstreams": tasks.workstreams,
    "actions": tasks.actions,
    "resume_task": handoffs.resume,
    "rules": rules.rules,
    "decisions": decisions.decisions,
    "conflicts": conflicts.conflicts,
    "sessions": sessions.sessions,
    "session_activity": sessions.activity,
    "projects": projects.projects,
    "project": projects.project,
    "topics": overview.topics,
    "profile": overview.profile,
    "patterns": overview.patterns,
    "review_list": filing.review_queue,
    "intuitions": intuitions.intuitions,
    "economy": economy.economy,
    "audit": audit.audit,
    "lookup": reading.lookup,
    "feed": watching.feed,
    "playback": watching.playback,
    "model_calls": economy.model_calls,
    "memory_map": memory_map.memory_map,
    "settings": configuring.settings,
    "identity": configuring.identity,
    "check_journal": backups.check,
    "stats": reading.stats,
    "status": upkeep.status,
    "eval_export": evals.export,
}
_WRITING: dict[str, _Run] = {
    "save": writing.save,
    "update": editing.update,
    "supersede": editing.supersede,
    "forget": archiving.forget,
    "restore": archiving.restore,
    "forget_command": wrong_commands.forget_command,
    "compact": archiving.compact,
    "relate": links.relate,
    "unrelate": links.unrelate,
    "add_fact": facts.add_fact,
    "end_fact": facts.end_fact,
    "add_task": tasks.add_task,
    "update_task": tasks.update_task,
    "start_task": handoffs.start,
    "checkpoint": handoffs.checkpoint,
    "handoff": handoffs.handoff,
    "add_rule": rules.add_rule,
    "confirm_rule": rules.confirm_rule,
    "edit_rule": rules.edit_rule,
    "drop_rule": rules.drop_rule,
    "add_decision": decisions.add_decision,
    "raise_conflict": conflicts.raise_conflict,
    "resolve_conflict": conflicts.resolve_conflict,
    "reap_sessions": sessions.reap,
    "review_resolve": filing.refile,
    "rename_project": projects.rename,
    "merge_project": regrouping.merge,
    "split_project": regrouping.split,
    "relocate_project": projects.relocate,
    "switch_project": switching.switch,
    "pause": switching.pause,
    "consolidate": refining.consolidate,
    "answer": refining.answer,
    "demote_intuition": intuitions.demote,
    "delete_intuition": intuitions.delete,
    "erase": erasing.erase,
    "purge": erasing.purge,
    "reset": erasing.reset,
    "backup": backups.backup,
    "backup_prepare": backups.prepare,
    "backup_release": backups.release,
    "drain": upkeep.drain,
    "name_cluster": memory_map.name_cluster,
    "configure": configuring.configure,
    "set_identity": configuring.set_identity,
}
_LOCAL: dict[str, _Run] = {
    "ingest": importing.ingest,
    "enrich": refining.enrich,
    "export": exporting.export,
    "import": exporting.import_store,
    "backup_restore": backups.restore,
    "sync": sharing.sync,
    "reimport": importing.reimport,
    "import_rules": rules.import_rules,
    "replay": replay.replay,
    "checkouts": reading.checkouts,
    "turns": reading.turns,
    "checkup": upkeep.checkup,
    "eval_replay": evals.replay,
    "sign_in_link": configuring.sign_in_link,
    "stop": upkeep.stop,
    "rebuild": upkeep.rebuild,
}
OPERATIONS = (
    {name: operation(run, read_only=True) for name, run in _READING.items()}
    | {name: operation(run) for name, run in _WRITING.items()}
    | {name: operation(run, local=True) for name, run in _LOCAL.items()}
)
_BRING_WORDS = {known.run for known in OPERATIONS.values() if not known.read_only}
# Their words become an event. Only the scrub stage sees them joined, and a private span may cross fields.
_SAVING = {writing.save, decisions.add_decision, handoffs.checkpoint, handoffs.handoff}


class Operations(Parts):
    @property
    def reader(self) -> Reader:
        return self[Reader]

    async def __call__(self, run: Callable[..., Awaitable[T]], request: Any, *report: Report) -> T:
        """How every surface runs an operation. One that writes never sees a secret."""
        if run in _BRING_WORDS:
            request = await trio.to_thread.run_sync(
                partial(scrub_request, request, names_only=run in _SAVING)
            )
        return await self.call(run, request, *report)
