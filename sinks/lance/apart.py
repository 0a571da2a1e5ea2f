"""The modules that import LanceDB, as the service calls them: in a worker, since it takes 170 MB."""

from typing import TYPE_CHECKING

from imprint.core.worker import Worker

__all__ = ["LOCAL", "shared_store", "tables", "vectors"]

# Long enough for an import's next commit, or a dashboard's next page, to spare two seconds of loading.
LOCAL = Worker("pyarrow", "lancedb", idle_seconds=20)
_SHARED = Worker("pyarrow", "lancedb", idle_seconds=20)  # it starts once the cloud's variables are known

if TYPE_CHECKING:
    from imprint.sinks.lance import shared_store, tables, vectors
else:
    tables = LOCAL.module("imprint.sinks.lance.tables")
    vectors = LOCAL.module("imprint.sinks.lance.vectors")
    shared_store = _SHARED.module("imprint.sinks.lance.shared_store")
