"""The methods that save, correct, forget and tidy."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal

from imprint import api
from imprint.client.memory.calls import Calls, Mode, PathLike, Time, method
from imprint.client.service import current_folder
from imprint.core.errors import ImprintError

_REQUEST_ITEMS = 20_000
_REQUEST_CHARACTERS = 4 << 20  # JSON can spell one character in twelve bytes


class WritingCalls(Calls[Mode]):
    @method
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
        item = {name: value for name, value in locals().items() if name != "self"}
        return self._save([item])[0]

    @method
    def add_many(self, items: Iterable[Mapping[str, Any]]) -> list[api.Entry]:
        """Save items that have the arguments of `add` as keys. Returns one entry for each, in order."""
        return self._save(items)

    @method
    def ingest(
        self, *paths: PathLike, project: PathLike | None = None, dry_run: bool = False, git: bool = False
    ) -> api.Ingested:
        """Import transcripts, chat exports and notes, or with `git` commits. Nothing is stored twice."""
        given = paths or (["."] if git else [])
        absolute = [os.path.abspath(os.path.expanduser(path)) for path in given]
        return self._call("ingest", api.Ingested, paths=absolute, dry_run=dry_run, git=git, project=project)

    @method
    def update(
        self,
        id: str,
        text: str | None = None,
        *,
        title: str | None = None,
        kind: str | None = None,
        key: str | None = None,
        files: Sequence[PathLike] | None = None,
        strength: int | None = None,
        topic: str | None = None,
        concepts: Sequence[str] | None = None,
        pinned: bool | None = None,
    ) -> api.Entry:
        """Strength, topic, concepts and pin change in place. The rest makes a new revision."""
        return self._call("update", api.Entry, cwd=current_folder(), **locals())

    @method
    def pin(self, id: str, pinned: bool = True) -> api.Entry:
        """A pinned entry comes first in the start-up context."""
        return self._call("update", api.Entry, **locals())

    @method
    def supersede(
        self, id: str, text: str = "", *, by: str = "", title: str = "", reason: str = ""
    ) -> api.Entry:
        """Archive an entry in favour of a new text, or of the entry `by`. Returns the successor."""
        return self._call("supersede", api.Entry, **locals())

    @method
    def forget(self, *ids: str, session: str = "", reason: str = "") -> list[str]:
        """Archive entries, or all that one session produced. Returns the ids that changed."""
        return self._call("forget", api.Changed, **locals()).ids

    @method
    def restore(self, *ids: str, session: str = "") -> list[str]:
        """Undo `forget`, `supersede` or `compact`."""
        return self._call("restore", api.Changed, **locals()).ids

    @method
    def lookup(
        self,
        key: str,
        *,
        project: PathLike | None = None,
        scope: Literal["project", "personal"] = "project",
        namespace: str = "",
    ) -> api.Entry:
        """The entry that has this topic key."""
        return self._call("lookup_key", api.Entry, **locals())

    @method
    def suggest_key(self, title: str = "", *, text: str = "", kind: str = "") -> str:
        """A topic key in the form family/slug."""
        return self._call("suggest_key", api.SuggestedKey, **locals()).key

    @method
    def check_duplicate(self, text: str, *, project: PathLike | None = None) -> api.Duplicates:
        """The saved entries that have these words, or nearly."""
        return self._call("check_duplicate", api.Duplicates, **locals())

    @method
    def stale(
        self, days: float = 30, *, limit: int = 50, namespace: str = "", project: PathLike | None = None
    ) -> list[api.Entry]:
        """The oldest saved entries that are not pinned."""
        return self._call("stale", api.Results, **locals()).results

    @method
    def compact(
        self, ids: Sequence[str], *, title: str = "", text: str = "", project: PathLike | None = None
    ) -> api.Compacted:
        """Archive entries of one project and add their summary, all or nothing."""
        return self._call("compact", api.Compacted, all_projects=not project, **locals())

    def _save(self, items: Iterable[Mapping[str, Any]]) -> list[api.Entry]:
        entries: list[api.Entry] = []
        for part in _in_requests(items):
            try:
                entries += self._client.call("save", {"items": part}, api.Saved).entries
            except ImprintError as error:
                if not entries:
                    raise
                raise type(error)(f"after the first {len(entries)} items were saved, {error}") from None
        return entries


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
