"""The methods that search and look back."""

from collections.abc import Sequence

from imprint import api
from imprint.client.memory.calls import Calls, Mode, PathLike, Time, method


class ReadingCalls(Calls[Mode]):
    @method
    def search(
        self,
        query: str,
        *,
        project: PathLike | None = None,
        all_projects: bool = False,
        files: Sequence[PathLike] = (),
        as_of: Time | None = None,
        limit: int = 10,
        detail: api.Detail = "full",
        max_tokens: int = 0,
        kind: str | Sequence[str] = (),
        layer: str = "",
        topic: str = "",
        scope: str = "",
        namespace: str = "",
        session: str = "",
        only_files: Sequence[PathLike] = (),
        since: Time | None = None,
        until: Time | None = None,
    ) -> list[api.Entry]:
        """The best matches for any text. `files` favours entries, and the arguments from `kind` on filter.

        `as_of` sees what was valid at that time, and ages count from it.
        """
        request = locals() | {"kinds": [kind] if isinstance(kind, str) else kind}
        del request["kind"]
        return self._call("search", api.Results, **request).results

    @method
    def relevant(
        self,
        text: str = "",
        *,
        project: PathLike | None = None,
        files: Sequence[PathLike] = (),
        as_of: Time | None = None,
    ) -> list[api.Entry]:
        """What lazy injection picks for this prompt and these files: at most five entries, and often none."""
        return self._call("relevant", api.Results, **locals()).results

    @method
    def timeline(
        self, id: str, *, before: int = 5, after: int = 5, detail: api.Detail = "standard"
    ) -> api.Around:
        """An entry with those before and after it in its session."""
        return self._call("timeline", api.Around, **locals())

    @method
    def get(self, id: str) -> api.Shown:
        """An entry whole, with its versions, links and neighbours."""
        return self._call("show", api.Shown, id=id)

    @method
    def entries(
        self,
        *,
        project: PathLike | None = None,
        all_projects: bool = False,
        limit: int = 20,
        offset: int = 0,
        kind: str | None = None,
        layer: str = "refined",
        topic: str = "",
        namespace: str = "",
        session: str = "",
        pinned: bool = False,
        archived: bool = False,
    ) -> list[api.Entry]:
        """Saved entries, newest first. An empty `layer` lists captured ones too."""
        request = locals() | {"kinds": [kind] if kind else []}
        del request["kind"]
        return self._call("list", api.Results, **request).results

    @method
    def wake_up(self, project: PathLike | None = None) -> str:
        """What a new session would be told; empty for a project that holds nothing."""
        return self._call("context", api.Context, project=project).context

    @method
    def brief(self, project: PathLike | None = None) -> str:
        """The project's rules, commands, traps and findings, as Markdown."""
        return self._call("brief", api.Brief, project=project).text

    @method
    def why(self, file: PathLike, *, project: PathLike | None = None, limit: int = 10) -> list[api.Change]:
        """The sessions that changed a file, or wrote `file:line`, with what was asked and concluded."""
        return self._call("why", api.Reasons, **locals()).results

    @method
    def digest(
        self, since: Time | None = None, *, project: PathLike | None = None, limit: int = 100
    ) -> list[api.Worked]:
        """What each session did, by day and branch. Without `since`, in the last seven days of work."""
        return self._call("digest", api.Digest, **locals()).sessions

    @method
    def told(self, session: str | None = None, *, project: PathLike | None = None) -> list[api.Injected]:
        """What a session, or else the last one, was told, and why."""
        return self._call("told", api.Told, **locals()).injections

    @method
    def stats(self, project: PathLike | None = None, *, all_projects: bool = False) -> api.Stats:
        """Count what is stored."""
        return self._call("stats", api.Stats, **locals())
