"""`Memory.rules`, `Memory.decisions` and `Memory.conflicts`."""

import builtins
from collections.abc import Sequence
from typing import Literal

from imprint import api
from imprint.client.memory.calls import Calls, Mode, PathLike, method


class RuleCalls(Calls[Mode]):
    @method
    def list(
        self, project: PathLike | None = None, *, all: bool = False, proposed: bool = False
    ) -> builtins.list[api.Rule]:
        """With `all`, superseded and dropped ones too. With `proposed`, the proposals instead, best first."""
        return self._call("rules", api.Rules, **locals()).results

    @method
    def review(self, project: PathLike | None = None) -> builtins.list[api.Rule]:
        """The proposals that wait, best first."""
        return self._call("rules", api.Rules, proposed=True, project=project).results

    @method
    def add(
        self,
        text: str,
        *,
        scope: Literal["project", "personal"] = "project",
        project: PathLike | None = None,
        paths: Sequence[str] = (),
    ) -> api.SettledRule:
        """Add a rule, perhaps for some `paths` alone. It supersedes one that clearly says the opposite."""
        return self._call("add_rule", api.SettledRule, **locals())

    @method
    def confirm(self, id: str) -> api.SettledRule:
        """Make a proposal a standing rule."""
        return self._call("confirm_rule", api.SettledRule, id=id)

    @method
    def edit(self, id: str, text: str) -> api.SettledRule:
        """Give a rule or a proposal other words. It then stands."""
        return self._call("edit_rule", api.SettledRule, **locals())

    @method
    def drop(self, id: str, *, reason: str = "") -> api.Rule:
        """Drop a rule or a proposal. Restoring it or stating it anew brings it back."""
        return self._call("drop_rule", api.Rule, **locals())


class DecisionCalls(Calls[Mode]):
    @method
    def list(self, project: PathLike | None = None, *, all: bool = False) -> builtins.list[api.Entry]:
        """With `all`, superseded ones too."""
        return self._call("decisions", api.Results, **locals()).results

    @method
    def add(
        self,
        decision: str,
        *,
        title: str = "",
        rationale: str = "",
        files: Sequence[PathLike] = (),
        supersedes: str = "",
        project: PathLike | None = None,
    ) -> api.Decided:
        """The result lists the conflicts that it raised."""
        return self._call("add_decision", api.Decided, **locals())


class ConflictCalls(Calls[Mode]):
    @method
    def list(self, project: PathLike | None = None, *, all: bool = False) -> builtins.list[api.Conflict]:
        """With `all`, settled ones too."""
        return self._call("conflicts", api.Conflicts, **locals()).conflicts

    @method
    def add(self, first: str, second: str, *, summary: str = "") -> api.Conflict:
        """Say that two entries contradict each other."""
        return self._call("raise_conflict", api.Conflict, **locals())

    @method
    def resolve(self, id: str, *, keep: str = "", summary: str = "", escalate: bool = False) -> api.Conflict:
        """The side to `keep` supersedes the other, or gets the task. Without one, both stand."""
        return self._call("resolve_conflict", api.Conflict, **locals())
