"""The methods of `Memory` that correct, forget and tidy."""

from collections.abc import Sequence
from typing import Literal

from imprint import api
from imprint.client.memory.part import Part, PathLike, in_project
from imprint.client.service import current_folder


class Editing(Part):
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
        """The topic, concepts and pin change in place. The rest makes a new revision, and the old is kept."""
        revised = {
            "text": text,
            "title": title,
            "kind": kind,
            "key": key,
            "files": files,
            "strength": strength,
        }
        labels = {"topic": topic, "concepts": concepts, "pinned": pinned}
        return self._call("update", api.Entry, id=id, cwd=current_folder(), **revised, **labels)

    def pin(self, id: str, pinned: bool = True) -> api.Entry:
        """A pinned entry comes first in the start-up context."""
        return self.update(id, pinned=pinned)

    def supersede(
        self, id: str, text: str = "", *, by: str = "", title: str = "", reason: str = ""
    ) -> api.Entry:
        """Archive an entry in favour of a new text, or of the entry `by`. Returns the successor."""
        return self._call("supersede", api.Entry, id=id, text=text, by=by, title=title, reason=reason)

    def forget(self, *ids: str, session: str = "", reason: str = "") -> list[str]:
        """Archive entries, or all that one session produced. Returns the ids that changed."""
        return self._call("forget", api.Changed, ids=ids, session=session, reason=reason).ids

    def restore(self, *ids: str, session: str = "") -> list[str]:
        """Undo `forget`, `supersede` or `compact`."""
        return self._call("restore", api.Changed, ids=ids, session=session).ids

    def lookup(
        self,
        key: str,
        *,
        project: PathLike | None = None,
        scope: Literal["project", "personal"] = "project",
        namespace: str = "",
    ) -> api.Entry:
        """The entry that has this topic key."""
        return self._call(
            "lookup_key", api.Entry, key=key, scope=scope, namespace=namespace, **in_project(project)
        )

    def suggest_key(self, title: str = "", *, text: str = "", kind: str = "") -> str:
        """A topic key in the form family/slug."""
        return self._call("suggest_key", api.SuggestedKey, title=title, text=text, kind=kind).key

    def check_duplicate(self, text: str, *, project: PathLike | None = None) -> api.Duplicates:
        """The saved entries that have these words, or nearly."""
        return self._call("check_duplicate", api.Duplicates, text=text, **in_project(project))

    def stale(
        self, days: float = 30, *, limit: int = 50, namespace: str = "", project: PathLike | None = None
    ) -> list[api.Entry]:
        """The oldest saved entries that are not pinned."""
        scope = in_project(project)
        return self._call("stale", api.Results, days=days, limit=limit, namespace=namespace, **scope).results

    def compact(
        self, ids: Sequence[str], *, title: str = "", text: str = "", project: PathLike | None = None
    ) -> api.Compacted:
        """Archive entries of one project and add their summary, all or nothing."""
        return self._call(
            "compact", api.Compacted, ids=ids, title=title, text=text, **in_project(project, not project)
        )
