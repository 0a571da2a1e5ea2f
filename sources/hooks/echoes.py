"""With both the plugin's hooks and setup's, every event fires twice. The first route to report it owns it."""

from datetime import datetime, timedelta

from cachetools import FIFOCache

from imprint.core.events import Event

_TOGETHER = timedelta(seconds=15)  # one route's hook can wait this long for the other's to end
_MOST_KEPT = 4096


class Echoes:
    def __init__(self) -> None:
        self._owners = FIFOCache[str, tuple[str, datetime]](_MOST_KEPT)

    def is_echo(self, event: Event) -> bool:
        if not event.payload:
            return False
        route, time = self._owners.get(event.payload, (event.route, event.time))
        if route != event.route and abs(event.time - time) < _TOGETHER:
            return True
        self._owners[event.payload] = (event.route, event.time)
        return False
