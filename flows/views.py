"""The views. Each follows the journal at its own pace, so a slow one never holds capture up.

journal ─┬─> tantivy
         ├─> lancedb
         └─> embed
"""

import trio

from imprint.core.datadir import DataDir
from imprint.core.live_settings import LiveSettings
from imprint.operations.offline import recover
from imprint.sinks.stores import Stores
from imprint.stages.embed import Embedding


def open_stores(data: DataDir, *, rebuild: bool) -> Stores:
    """Blocks until tantivy has every line of the journal."""
    recover(data)
    return Stores(data, rebuild=rebuild)


class Views:
    def __init__(self, data: DataDir, stores: Stores, settings: LiveSettings) -> None:
        self.embedding = Embedding(data, stores, settings)
        self.meters = [stores.tantivy.meter, stores.lancedb.meter, self.embedding.meter]
        self._stores = stores

    async def run(self) -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._stores.feed_tantivy)
            nursery.start_soon(self._stores.feed_lancedb)
            nursery.start_soon(self.embedding.run)
