"""The methods for the service and the store as a whole: erasing, exporting, importing and sharing."""

import os
from typing import Literal

from imprint import api
from imprint.client.memory.calls import Calls, Mode, PathLike, method


class StoreCalls(Calls[Mode]):
    @method
    def drain(self, timeout: float | None = None) -> None:
        """Wait until all accepted work is searchable and embedded, and the model's is done or paused."""
        self._call("drain", api.Status, timeout=timeout)

    @method
    def pause(self, paused: bool = True) -> None:
        """Pause capture and injection everywhere, or with False resume them."""
        self._call("pause", api.Paused, paused=paused)

    @method
    def status(self) -> api.Status:
        """The service's health and stages. Never starts it."""
        return self._client.status()

    @method
    def backup(self) -> api.Backup:
        """Copy the journal and the settings into a new folder, which opens as a data directory."""
        return self._call("backup", api.Backup)

    @method
    def erase(
        self, *ids: str, matching: str = "", dry_run: bool = False, backups: bool = False, local: bool = False
    ) -> api.Erased:
        """Remove the bytes of these entries, or of all that holds a text. It cannot be undone."""
        return self._call(
            "erase", api.Erased, ids=ids, matching=matching, confirm=not dry_run, backups=backups, local=local
        )

    @method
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
        return self._call("purge", api.Erased, confirm=not dry_run, project=project, **reach)

    @method
    def reset(self, *, confirm: bool = False, backups: bool = False) -> api.Erased:
        """Remove the bytes of all memory on this machine. Without `confirm`, only say what would go."""
        return self._call("reset", api.Erased, **locals())

    @method
    def export(
        self,
        out: PathLike,
        *,
        project: PathLike | None = None,
        all_projects: bool = False,
        format: Literal["ndjson", "markdown"] = "ndjson",
    ) -> api.Exported:
        """Write a project's memory, or all of it, to a file."""
        return self._call("export", api.Exported, **locals() | {"out": os.path.abspath(out)})

    @method
    def import_file(
        self, path: PathLike, *, project: PathLike | None = None, dry_run: bool = False
    ) -> api.Imported:
        """Import an export of Imprint's or of another tool. Nothing is stored twice."""
        return self._call("import", api.Imported, **locals() | {"path": os.path.abspath(path)})

    @method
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
        return self._call("sync", api.Synced, **locals())

    @method
    def audit(self, id: str = "", *, limit: int = 50, before: int = 0) -> list[api.AuditLine]:
        """The writes, newest first, each with where it came from."""
        return self._call("audit", api.AuditLines, **locals()).lines
