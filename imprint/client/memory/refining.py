"""`Memory`'s calls for boundaries, answers and the economy, and `Memory.intuitions`."""

import builtins

from imprint import api
from imprint.client.memory.part import Part, PathLike, in_project


class Refining(Part):
    def consolidate(
        self, project: PathLike | None = None, *, session: str = "", all_projects: bool = False
    ) -> api.Consolidated:
        """Run a boundary now, and wait until the model's part is done or paused."""
        return self._call(
            "consolidate", api.Consolidated, session_id=session, **in_project(project, all_projects)
        )

    def enrich(
        self,
        project: PathLike | None = None,
        *,
        session: str = "",
        all_projects: bool = False,
        confirm: bool = False,
        retry: bool = False,
    ) -> api.Estimate:
        """What a model would cost on imported history. With `confirm` it starts, and `drain` waits for it."""
        scope = {"session_id": session, **in_project(project, all_projects)}
        return self._call("enrich", api.Estimate, confirm=confirm, retry=retry, **scope)

    def recall(
        self, question: str, *, project: PathLike | None = None, all_projects: bool = False, limit: int = 8
    ) -> api.Answered:
        """A short answer that cites its sources, or with no model the sources alone."""
        return self._call(
            "answer", api.Answered, question=question, limit=limit, **in_project(project, all_projects)
        )

    def economy(
        self, project: PathLike | None = None, *, all_projects: bool = False, days: int = 0
    ) -> api.Economy:
        """What the model cost, what was injected, and the estimated saving."""
        return self._call("economy", api.Economy, days=days, **in_project(project, all_projects))


class Intuitions(Part):
    def list(self, project: PathLike | None = None, *, all: bool = False) -> builtins.list[api.Intuition]:
        """With `all`, demoted ones too."""
        return self._call("intuitions", api.Intuitions, all=all, **in_project(project)).intuitions

    def demote(self, id: str, *, reason: str = "") -> api.Intuition:
        """Stop injecting an intuition."""
        return self._call("demote_intuition", api.Intuition, id=id, reason=reason)

    def delete(self, id: str) -> api.Intuition:
        """Forget an intuition, active or demoted."""
        return self._call("delete_intuition", api.Intuition, id=id)
