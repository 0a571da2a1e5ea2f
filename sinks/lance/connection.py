"""How every LanceDB table here is opened and kept small."""

from datetime import timedelta
from pathlib import Path
from typing import Any

import lancedb

from imprint.core.errors import describe

# LanceDB flushes nothing unless every create and open asks for it.
DURABLE = {"local_fsync": "true"}
# Each commit's manifest lists every fragment, so disk use is quadratic in commits until they are compacted.
COMMITS_BETWEEN_UPKEEP = 20


def connect(folder: Path | str, options: dict[str, str] | None = None) -> Any:
    # Uncapped caches grow to most of a gigabyte.
    return lancedb.connect(
        folder,
        storage_options=options,
        session=lancedb.Session(index_cache_size_bytes=16 << 20, metadata_cache_size_bytes=8 << 20),
    )


def compact(table: Any) -> str:
    """Merge small fragments and delete old versions. Full fragments stay, so the work follows what is new.

    Returns the cause if it failed. The table still takes writes then, and only grows.
    """
    options = {"target_rows_per_fragment": 20_000}
    try:
        table.optimize(cleanup_older_than=timedelta(0), delete_unverified=True, compaction_options=options)
    except Exception as error:
        return describe(error)
    return ""


def vacuum(table: Any, *, sole_writer: bool) -> None:
    """Remove the bytes of deleted rows. Without the threshold, a sparse delete outlives any cleanup."""
    options = {"materialize_deletions_threshold": 0.0}
    table.optimize(cleanup_older_than=timedelta(0), delete_unverified=sole_writer, compaction_options=options)
