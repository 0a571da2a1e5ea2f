"""`Memory`'s calls for erasing, exporting, importing and sharing."""

import os
from typing import Literal

from imprint import api
from imprint.client.memory.part import Part, PathLike, in_project


class Keeping(Part):
    def erase(
        self, *ids: str, matching: str = "", dry_run: bool = False, backups: bool = False, local: bool = False
    ) -> api.Erased:
        """Remove the bytes of these entries, or of all that holds a text. It cannot be undone."""
        return self._call(
            "erase", api.Erased, ids=ids, matching=matching, confirm=not dry_run, backups=backups, local=local
        )

    def purge(
        self,
        project: PathLike,
        *,
        dry_run: bool = False,
        backups: bool = False,
        everyone: bool = False,
        local: bool = False,
    ) -> api.Erased:
        """Remove the bytes of all that a project holds, here or for `everyone`. It cannot be undone."""
        reach = {"backups": backups, "everyone": everyone, "local": local}
        return self._call("purge", api.Erased, confirm=not dry_run, **reach, **in_project(project))

    def reset(self, *, confirm: bool = False, backups: bool = False) -> api.Erased:
        """Remove the bytes of all memory on this machine. Without `confirm`, only say what would go."""
        return self._call("reset", api.Erased, confirm=confirm, backups=backups)

    def export(
        self,
        out: PathLike,
        *,
        project: PathLike | None = None,
        all_projects: bool = False,
        format: Literal["ndjson", "markdown"] = "ndjson",
    ) -> api.Exported:
        """Write a project's memory, or all of it, to a file."""
        return self._call(
            "export",
            api.Exported,
            out=os.path.abspath(out),
            format=format,
            **in_project(project, all_projects),
        )

    def import_file(
        self, path: PathLike, *, project: PathLike | None = None, dry_run: bool = False
    ) -> api.Imported:
        """Import an export of Imprint's or of another tool. Nothing is stored twice."""
        return self._call(
            "import", api.Imported, path=os.path.abspath(path), dry_run=dry_run, **in_project(project)
        )

    def sync(
        self,
        uri: PathLike = "",
        *,
        project: PathLike | None = None,
        base: bool | None = None,
        forks: bool | None = None,
        off: bool = False,
        rejoin: bool = False,
    ) -> api.Synced:
        """Exchange a project's memory with a shared store, now and from now on."""
        return self._call(
            "sync", api.Synced, uri=uri, base=base, forks=forks, off=off, rejoin=rejoin, **in_project(project)
        )

    def audit(self, id: str = "", *, limit: int = 50, before: int = 0) -> list[api.AuditLine]:
        """The writes, newest first, each with where it came from."""
        return self._call("audit", api.AuditLines, id=id, limit=limit, before=before).lines
