"""The daily look for a newer Imprint, for those who have asked for it."""

import structlog
import trio
from trio.lowlevel import ParkingLot

from imprint.code.origin import check_for_update, check_is_due
from imprint.core.datadir import DataDir
from imprint.core.errors import describe
from imprint.core.live_settings import LiveSettings

log = structlog.get_logger()

_RETRY_SECONDS = 3600


async def check_for_updates(data: DataDir, settings: LiveSettings) -> None:
    settings_read = ParkingLot()
    settings.listeners.append(settings_read.unpark_all)
    while True:
        while not (settings().update_check and check_is_due(data)):
            await settings_read.park()
        try:
            await trio.to_thread.run_sync(check_for_update, data, abandon_on_cancel=True)
        except Exception as error:
            log.warning("update check failed", cause=describe(error))
            await trio.sleep(_RETRY_SECONDS)
