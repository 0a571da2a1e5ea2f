"""The Python API."""

from typing import Self

from imprint.client.memory.calls import Awaited, Blocking, Mode, PathLike, in_thread, method
from imprint.client.memory.projects import ProjectCalls, ReviewCalls
from imprint.client.memory.reading import ReadingCalls
from imprint.client.memory.refining import IntuitionCalls, RefiningCalls
from imprint.client.memory.relations import FactCalls, LinkCalls
from imprint.client.memory.rules import ConflictCalls, DecisionCalls, RuleCalls
from imprint.client.memory.store import StoreCalls
from imprint.client.memory.tasks import SessionCalls, TaskCalls
from imprint.client.memory.writing import WritingCalls
from imprint.client.service import Client


class AllCalls(WritingCalls[Mode], ReadingCalls[Mode], RefiningCalls[Mode], StoreCalls[Mode]):
    def __init__(self, client: Client, mode: type[Mode]) -> None:
        super().__init__(client, mode)
        self.kg = FactCalls(client, mode)
        self.links = LinkCalls(client, mode)
        self.projects = ProjectCalls(client, mode)
        self.review = ReviewCalls(client, mode)
        self.tasks = TaskCalls(client, mode)
        self.rules = RuleCalls(client, mode)
        self.decisions = DecisionCalls(client, mode)
        self.conflicts = ConflictCalls(client, mode)
        self.intuitions = IntuitionCalls(client, mode)
        self.sessions = SessionCalls(client, mode)

    @method
    def close(self) -> None:
        """Close the connection. The service keeps running."""
        self._client.close()


class Memory(AllCalls[Blocking]):
    """A client of the service, which it starts if needed and leaves running.

    `project` is a name or a path, and defaults to the current directory's project. Failures raise
    `ImprintError`.
    """

    def __init__(self, data_dir: PathLike | None = None) -> None:
        super().__init__(Client(data_dir), Blocking)

    def __enter__(self) -> Self:
        self._client.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncMemory(AllCalls[Awaited]):
    """Every method of `Memory`, to be awaited in asyncio or trio. A cancelled call may still take effect."""

    def __init__(self, data_dir: PathLike | None = None) -> None:
        super().__init__(Client(data_dir), Awaited)

    async def __aenter__(self) -> Self:
        await in_thread(self._client.start)()
        return self

    async def __aexit__(self, *_: object) -> None:
        self._client.close()
