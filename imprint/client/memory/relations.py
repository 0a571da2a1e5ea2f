"""`Memory.kg` and `Memory.links`."""

from typing import Literal

from imprint import api
from imprint.client.memory.calls import Calls, Mode, PathLike, Time, method


class FactCalls(Calls[Mode]):
    """The temporal knowledge graph. Names ignore case."""

    @method
    def add(
        self,
        subject: str,
        predicate: str,
        object: str,
        valid_from: Time | None = None,
        valid_to: Time | None = None,
        *,
        confidence: float = 1.0,
        source: str = "",
        scope: Literal["project", "personal"] = "project",
        session: str = "",
        project: PathLike | None = None,
    ) -> api.Fact:
        """Record a fact that holds from `valid_from`, by default from now."""
        return self._call("add_fact", api.Fact, **locals())

    @method
    def invalidate(
        self,
        subject: str,
        predicate: str,
        object: str,
        ended: Time | None = None,
        *,
        project: PathLike | None = None,
    ) -> bool:
        """End a fact, and say whether there was one."""
        return self._call("end_fact", api.Ended, **locals()).ended

    @method
    def query(
        self,
        entity: str = "",
        as_of: Time | None = None,
        *,
        project: PathLike | None = None,
        all_projects: bool = False,
    ) -> list[api.Fact]:
        """The facts with this subject or object that hold now, or held at `as_of`."""
        return self._call("facts", api.Facts, **locals()).facts

    @method
    def timeline(
        self, entity: str = "", *, project: PathLike | None = None, all_projects: bool = False
    ) -> list[api.Fact]:
        """With ended facts, by their start."""
        return self._call("fact_timeline", api.Facts, **locals()).facts


class LinkCalls(Calls[Mode]):
    """Typed relations between entries."""

    @method
    def add(
        self, source: str, target: str, type: str = "relates_to", *, both: bool = False, note: str = ""
    ) -> list[api.Relation]:
        """Returns one link, or with `both` two."""
        return self._call("relate", api.Relations, **locals()).links

    @method
    def remove(self, id: str) -> api.Relation:
        """Remove a link, by its own id."""
        return self._call("unrelate", api.Relation, id=id)

    @method
    def traverse(self, id: str, depth: int = 2) -> list[api.Reached]:
        """The linked entries, breadth first."""
        return self._call("traverse", api.Traversal, **locals()).nodes
