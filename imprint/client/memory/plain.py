"""`Memory`, whose calls block."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

from imprint import api
from imprint.client.memory.data import Keeping
from imprint.client.memory.editing import Editing
from imprint.client.memory.filing import Projects, Review
from imprint.client.memory.part import PathLike, Time, in_project
from imprint.client.memory.refining import Intuitions, Refining
from imprint.client.memory.relations import Facts, Links
from imprint.client.memory.standing import Conflicts, Decisions, Rules
from imprint.client.memory.tasks import Sessions, Tasks
from imprint.client.service import Client, current_folder
from imprint.core.errors import ImprintError

_REQUEST_ITEMS = 20_000
_REQUEST_CHARACTERS = 4 << 20  # JSON can spell one character in twelve bytes


class Memory(Editing, Refining, Keeping):
    """A client of the service, which it starts if needed and leaves running.

    `project` is a name or a path, and defaults to the current directory's project. Failures raise
    `ImprintError`.
    """

    def __init__(self, data_dir: PathLike | None = None) -> None:
        super().__init__(Client(data_dir))
        self.kg = Facts(self._client)
        self.links = Links(self._client)
        self.projects = Projects(self._client)
        self.review = Review(self._client)
        self.tasks = Tasks(self._client)
        self.rules = Rules(self._client)
        self.decisions = Decisions(self._client)
        self.conflicts = Conflicts(self._client)
        self.intuitions = Intuitions(self._client)
        self.sessions = Sessions(self._client)

    def __enter__(self) -> Self:
        self._client.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connection. The service keeps running."""
        self._client.close()

    def add(
        self,
        text: str,
        *,
        project: PathLike | None = None,
        kind: str | None = None,
        title: str | None = None,
        key: str | None = None,
        topic: str | None = None,
        scope: str | None = None,
        namespace: str | None = None,
        files: Sequence[PathLike] = (),
        concepts: Sequence[str] = (),
        strength: int | None = None,
        pinned: bool = False,
        session: str | None = None,
        time: Time | None = None,
    ) -> api.Entry:
        """Save one memory. It is searchable when this returns. A known `key` makes a new revision."""
        item: dict[str, Any] = {
            "text": text,
            "project": project,
            "kind": kind,
            "title": title,
            "key": key,
            "files": files,
        }
        item |= {"concepts": concepts, "session": session, "time": time}
        item |= {"topic": topic, "scope": scope, "namespace": namespace}
        return self.add_many([{**item, "strength": strength, "pinned": pinned}])[0]

    def add_many(self, items: Iterable[Mapping[str, Any]]) -> list[api.Entry]:
        """Save items that have the arguments of `add` as keys. Returns one entry for each, in order."""
        entries: list[api.Entry] = []
        for part in _in_requests(items):
            try:
                entries += self._client.call("save", {"items": part}, api.Saved).entries
            except ImprintError as error:
                if not entries:
                    raise
                raise type(error)(f"after the first {len(entries)} items were saved, {error}") from None
        return entries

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
        request: dict[str, Any] = {"query": query, "files": files or (), "as_of": as_of, "limit": limit}
        request |= {
            "detail": detail,
            "max_tokens": max_tokens,
            "kinds": [kind] if isinstance(kind, str) else kind,
        }
        request |= {
            "layer": layer,
            "topic": topic,
            "scope": scope,
            "namespace": namespace,
            "session": session,
        }
        request |= {"only_files": only_files, "since": since, "until": until}
        return self._client.call(
            "search", request | ({} if all_projects else in_project(project)), api.Results
        ).results

    def relevant(
        self,
        text: str = "",
        *,
        project: PathLike | None = None,
        files: Sequence[PathLike] = (),
        as_of: Time | None = None,
    ) -> list[api.Entry]:
        """What lazy injection picks for this prompt and these files: at most five entries, and often none."""
        request = {"text": text, "files": files or (), "as_of": as_of, **in_project(project)}
        return self._client.call("relevant", request, api.Results).results

    def timeline(
        self, id: str, *, before: int = 5, after: int = 5, detail: api.Detail = "standard"
    ) -> api.Around:
        """An entry with those before and after it in its session."""
        return self._client.call(
            "timeline", api.Timeline(id=id, before=before, after=after, detail=detail), api.Around
        )

    def get(self, id: str) -> api.Shown:
        """An entry whole, with its versions, links and neighbours."""
        return self._client.call("show", api.Show(id), api.Shown)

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
        filters = {"kinds": [kind] if kind else [], "layer": layer, "topic": topic, "namespace": namespace}
        flags = {
            "session": session,
            "pinned": pinned,
            "archived": archived,
            **in_project(project, all_projects),
        }
        return self._call("list", api.Results, limit=limit, offset=offset, **filters, **flags).results

    def wake_up(self, project: PathLike | None = None) -> str:
        """What a new session would be told; empty for a project that holds nothing."""
        return self._client.call("context", in_project(project), api.Context).context

    def brief(self, project: PathLike | None = None) -> str:
        """The project's rules, commands, traps and findings, as Markdown."""
        return self._call("brief", api.Brief, **in_project(project)).text

    def why(self, file: PathLike, *, project: PathLike | None = None, limit: int = 10) -> list[api.Change]:
        """The sessions that changed a file, or wrote `file:line`, with what was asked and concluded."""
        return self._call("why", api.Reasons, file=file, limit=limit, **in_project(project)).results

    def digest(
        self, since: Time | None = None, *, project: PathLike | None = None, limit: int = 100
    ) -> list[api.Worked]:
        """What each session did, by day and branch. Without `since`, in the last seven days of work."""
        return self._call("digest", api.Digest, since=since, limit=limit, **in_project(project)).sessions

    def told(self, session: str | None = None, *, project: PathLike | None = None) -> list[api.Injected]:
        """What a session, or else the last one, was told, and why."""
        return self._call("told", api.Told, session=session, **in_project(project)).injections

    def ingest(
        self, *paths: PathLike, project: PathLike | None = None, dry_run: bool = False, git: bool = False
    ) -> api.Ingested:
        """Import transcripts, chat exports and notes, or with `git` commits. Nothing is stored twice."""
        absolute = [os.path.abspath(os.path.expanduser(path)) for path in paths or ["."] * git]
        return self._client.call(
            "ingest", {"paths": absolute, "dry_run": dry_run, "git": git, **in_project(project)}, api.Ingested
        )

    def drain(self, timeout: float | None = None) -> None:
        """Wait until all accepted work is searchable and embedded, and the model's is done or paused."""
        self._client.call("drain", api.Drain(timeout), api.Status)

    def pause(self, paused: bool = True) -> None:
        """Pause capture and injection everywhere, or with False resume them."""
        self._call("pause", api.Paused, paused=paused)

    def status(self) -> api.Status:
        """The service's health and stages. Never starts it."""
        return self._client.status()

    def stats(self, project: PathLike | None = None, *, all_projects: bool = False) -> api.Stats:
        """Count what is stored."""
        return self._call("stats", api.Stats, **in_project(project, all_projects))

    def backup(self) -> api.Backup:
        """Copy the journal and the settings into a new folder, which opens as a data directory."""
        return self._call("backup", api.Backup)


def _in_requests(items: Iterable[Mapping[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    part: list[dict[str, Any]] = []
    size, cwd = 0, current_folder()
    for item in items:
        if not isinstance(item, Mapping):
            raise ImprintError(f"an item must be a mapping with `text`, not a {type(item).__name__}")
        part.append({"cwd": cwd} | {key: value for key, value in item.items() if value is not None})
        size += len(str(item.get("text")))
        if len(part) >= _REQUEST_ITEMS or size >= _REQUEST_CHARACTERS:
            yield part
            part, size = [], 0
    if part:
        yield part
