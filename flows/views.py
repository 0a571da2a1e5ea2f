"""The views. `live` is in memory and has each line at once. The others follow at their own pace.

journal ─┬─> tantivy
         ├─> lancedb
         └─> live ─> embed
"""

from collections.abc import Callable

import trio

from imprint.core.datadir import DataDir
from imprint.core.live_settings import LiveSettings
from imprint.core.meter import joined
from imprint.operations.offline import recover
from imprint.sinks.stores import Stores
from imprint.stages.embed import Embedding


def open_stores(data: DataDir, *, rebuild: bool) -> Stores:
    """Blocks until tantivy has every line of the journal."""
    recover(data)
    return Stores(data, rebuild=rebuild)


class Views:
    def __init__(
        self,
        data: DataDir,
        stores: Stores,
        settings: LiveSettings,
        expects_hooks: Callable[[], bool],
        is_importing: Callable[[], bool],
    ) -> None:
        self.embedding = Embedding(data, stores, settings, expects_hooks, is_importing)
        self.fed = [stores.tantivy.meter, stores.lancedb.meter, stores.live_meter]  # by the journal
        joined(stores.live_meter, self.embedding.meter)
        self._stores = stores

    async def run(self) -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._stores.feed_tantivy)
            nursery.start_soon(self._stores.feed_lancedb)
            nursery.start_soon(self.embedding.run)
