"""The methods for boundaries, answers and the economy, and `Memory.intuitions`."""

import builtins

from imprint import api
from imprint.client.memory.calls import Calls, Mode, PathLike, method


class RefiningCalls(Calls[Mode]):
    @method
    def consolidate(
        self, project: PathLike | None = None, *, session: str = "", all_projects: bool = False
    ) -> api.Consolidated:
        """Run a boundary now, and wait until the model's part is done or paused."""
        return self._call(
            "consolidate", api.Consolidated, session_id=session, project=project, all_projects=all_projects
        )

    @method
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
        scope = {"session_id": session, "project": project, "all_projects": all_projects}
        return self._call("enrich", api.Estimate, confirm=confirm, retry=retry, **scope)

    @method
    def recall(
        self, question: str, *, project: PathLike | None = None, all_projects: bool = False, limit: int = 8
    ) -> api.Answered:
        """A short answer that cites its sources, or with no model the sources alone."""
        return self._call("answer", api.Answered, **locals())

    @method
    def economy(
        self, project: PathLike | None = None, *, all_projects: bool = False, days: int = 0
    ) -> api.Economy:
        """What the model cost, what was injected, and the estimated saving."""
        return self._call("economy", api.Economy, **locals())


class IntuitionCalls(Calls[Mode]):
    @method
    def list(self, project: PathLike | None = None, *, all: bool = False) -> builtins.list[api.Intuition]:
        """With `all`, demoted ones too."""
        return self._call("intuitions", api.Intuitions, **locals()).intuitions

    @method
    def demote(self, id: str, *, reason: str = "") -> api.Intuition:
        """Stop injecting an intuition."""
        return self._call("demote_intuition", api.Intuition, **locals())

    @method
    def delete(self, id: str) -> api.Intuition:
        """Forget an intuition, active or demoted."""
        return self._call("delete_intuition", api.Intuition, id=id)
