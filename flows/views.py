"""The views. Each follows the journal at its own pace, so a slow one never holds capture up.

journal ─┬─> tantivy
         ├─> lancedb
         └─> embed
"""

import trio

from imprint.core.datadir import DataDir
from imprint.operations.offline import recover
from imprint.sinks.stores import Stores


def open_stores(data: DataDir, *, rebuild: bool) -> Stores:
    """Blocks until tantivy has every line of the journal."""
    recover(data)
    return Stores(data, rebuild=rebuild)


async def run_views(stores: Stores) -> None:
    """The embed stage runs beside the sources, since nothing waits for it at a stop."""
    async with trio.open_nursery() as nursery:
        nursery.start_soon(stores.feed_tantivy)
        nursery.start_soon(stores.feed_lancedb)
