"""`AsyncMemory`, for asyncio and trio."""

from collections.abc import AsyncIterator, Callable, Coroutine
from functools import partial, wraps
from typing import Any, ParamSpec, Self, TypeVar

from anyio import to_thread

from imprint.client.memory.filing import Projects, Review
from imprint.client.memory.part import PathLike
from imprint.client.memory.plain import Memory
from imprint.client.memory.refining import Intuitions
from imprint.client.memory.relations import Facts, Links
from imprint.client.memory.standing import Conflicts, Decisions, Rules
from imprint.client.memory.tasks import Sessions, Tasks

P = ParamSpec("P")
T = TypeVar("T")


def _in_thread(method: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    @wraps(method)
    async def call(*arguments: P.args, **named: P.kwargs) -> T:
        return await to_thread.run_sync(partial(method, *arguments, **named), abandon_on_cancel=True)

    return call


class AsyncMemory:
    """Every method of `Memory`, to be awaited. A call that is cancelled may still take effect.

    They are listed one by one so that type checkers see each signature.
    """

    def __init__(self, data_dir: PathLike | None = None) -> None:
        self._memory = memory = Memory(data_dir)
        self.add = _in_thread(memory.add)
        self.add_many = _in_thread(memory.add_many)
        self.search = _in_thread(memory.search)
        self.relevant = _in_thread(memory.relevant)
        self.timeline = _in_thread(memory.timeline)
        self.get = _in_thread(memory.get)
        self.entries = _in_thread(memory.entries)
        self.wake_up = _in_thread(memory.wake_up)
        self.brief = _in_thread(memory.brief)
        self.why = _in_thread(memory.why)
        self.digest = _in_thread(memory.digest)
        self.told = _in_thread(memory.told)
        self.ingest = _in_thread(memory.ingest)
        self.update = _in_thread(memory.update)
        self.pin = _in_thread(memory.pin)
        self.supersede = _in_thread(memory.supersede)
        self.forget = _in_thread(memory.forget)
        self.restore = _in_thread(memory.restore)
        self.lookup = _in_thread(memory.lookup)
        self.suggest_key = _in_thread(memory.suggest_key)
        self.check_duplicate = _in_thread(memory.check_duplicate)
        self.stale = _in_thread(memory.stale)
        self.compact = _in_thread(memory.compact)
        self.consolidate = _in_thread(memory.consolidate)
        self.enrich = _in_thread(memory.enrich)
        self.recall = _in_thread(memory.recall)
        self.economy = _in_thread(memory.economy)
        self.erase = _in_thread(memory.erase)
        self.purge = _in_thread(memory.purge)
        self.reset = _in_thread(memory.reset)
        self.export = _in_thread(memory.export)
        self.import_file = _in_thread(memory.import_file)
        self.sync = _in_thread(memory.sync)
        self.audit = _in_thread(memory.audit)
        self.drain = _in_thread(memory.drain)
        self.pause = _in_thread(memory.pause)
        self.status = _in_thread(memory.status)
        self.stats = _in_thread(memory.stats)
        self.backup = _in_thread(memory.backup)
        self.close = _in_thread(memory.close)
        self.kg = AsyncFacts(memory.kg)
        self.links = AsyncLinks(memory.links)
        self.projects = AsyncProjects(memory.projects)
        self.review = AsyncReview(memory.review)
        self.tasks = AsyncTasks(memory.tasks)
        self.rules = AsyncRules(memory.rules)
        self.decisions = AsyncDecisions(memory.decisions)
        self.conflicts = AsyncConflicts(memory.conflicts)
        self.intuitions = AsyncIntuitions(memory.intuitions)
        self.sessions = AsyncSessions(memory.sessions)

    async def __aenter__(self) -> Self:
        await to_thread.run_sync(self._memory.__enter__)
        return self

    async def __aexit__(self, *_: object) -> None:
        self._memory.close()


class AsyncFacts:
    def __init__(self, part: Facts) -> None:
        self.add = _in_thread(part.add)
        self.invalidate = _in_thread(part.invalidate)
        self.query = _in_thread(part.query)
        self.timeline = _in_thread(part.timeline)


class AsyncLinks:
    def __init__(self, part: Links) -> None:
        self.add = _in_thread(part.add)
        self.remove = _in_thread(part.remove)
        self.traverse = _in_thread(part.traverse)


class AsyncProjects:
    def __init__(self, part: Projects) -> None:
        self.list = _in_thread(part.list)
        self.get = _in_thread(part.get)
        self.topics = _in_thread(part.topics)
        self.profile = _in_thread(part.profile)
        self.patterns = _in_thread(part.patterns)
        self.rename = _in_thread(part.rename)
        self.merge = _in_thread(part.merge)
        self.split = _in_thread(part.split)
        self.relocate = _in_thread(part.relocate)
        self.switch = _in_thread(part.switch)


class AsyncReview:
    def __init__(self, part: Review) -> None:
        self.list = _in_thread(part.list)
        self.resolve = _in_thread(part.resolve)


class AsyncTasks:
    def __init__(self, part: Tasks) -> None:
        self.add = _in_thread(part.add)
        self.update = _in_thread(part.update)
        self.list = _in_thread(part.list)
        self.workstreams = _in_thread(part.workstreams)
        self.start = _in_thread(part.start)
        self.checkpoint = _in_thread(part.checkpoint)
        self.handoff = _in_thread(part.handoff)
        self.resume = _in_thread(part.resume)
        self.actions = _in_thread(part.actions)
        self._changes = part.changes

    async def changes(self) -> AsyncIterator[str]:
        events = self._changes()
        while event := await _in_thread(partial(next, events, ""))():
            yield event


class AsyncRules:
    def __init__(self, part: Rules) -> None:
        self.list = _in_thread(part.list)
        self.add = _in_thread(part.add)
        self.review = _in_thread(part.review)
        self.confirm = _in_thread(part.confirm)
        self.edit = _in_thread(part.edit)
        self.drop = _in_thread(part.drop)


class AsyncDecisions:
    def __init__(self, part: Decisions) -> None:
        self.list = _in_thread(part.list)
        self.add = _in_thread(part.add)


class AsyncConflicts:
    def __init__(self, part: Conflicts) -> None:
        self.list = _in_thread(part.list)
        self.add = _in_thread(part.add)
        self.resolve = _in_thread(part.resolve)


class AsyncIntuitions:
    def __init__(self, part: Intuitions) -> None:
        self.list = _in_thread(part.list)
        self.demote = _in_thread(part.demote)
        self.delete = _in_thread(part.delete)


class AsyncSessions:
    def __init__(self, part: Sessions) -> None:
        self.list = _in_thread(part.list)
        self.activity = _in_thread(part.activity)
        self.reap = _in_thread(part.reap)
