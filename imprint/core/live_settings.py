"""The settings of a running service, which follow the file."""

from collections.abc import Callable
from contextlib import suppress

from imprint.core.datadir import DataDir
from imprint.core.errors import ImprintError
from imprint.core.settings import Settings, load_settings, unknown_settings


class LiveSettings:
    """Call it for the settings as they stand. While the file is broken, the last sound ones hold."""

    def __init__(self, data: DataDir, settings: Settings) -> None:
        self.problem = ""
        self.listeners: list[Callable[[], object]] = []  # called after each reading
        self._data = data
        self._settings = settings
        self._read_at: int | None = None

    def __call__(self) -> Settings:
        return self._settings

    def reload(self) -> None:
        self._read_at = self._modified()
        try:
            self._settings, self.problem = load_settings(self._data), unknown_settings(self._data)
        except ImprintError as error:
            self.problem = str(error)
        for listener in self.listeners:
            listener()

    def reload_if_changed(self) -> None:
        if self._modified() != self._read_at:
            self.reload()

    def _modified(self) -> int | None:
        with suppress(OSError):
            return self._data.config.stat().st_mtime_ns
        return None
