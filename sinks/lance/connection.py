"""How every LanceDB table here is opened and kept small."""

import shutil
from datetime import timedelta
from pathlib import Path
from typing import Any

import lancedb

from imprint.core.errors import describe

# LanceDB flushes nothing unless every create and open asks for it.
DURABLE = {"local_fsync": "true"}
# Each commit's manifest lists every fragment, so disk use is quadratic in commits until they are compacted.
COMMITS_BETWEEN_UPKEEP = 20
BATCH_ROWS = 8192  # a scan holds no more in memory


def connect(folder: Path | str, options: dict[str, str] | None = None) -> Any:
    # Uncapped caches grow to most of a gigabyte.
    return lancedb.connect(
        folder,
        storage_options=options,
        session=lancedb.Session(index_cache_size_bytes=16 << 20, metadata_cache_size_bytes=8 << 20),
    )


def create_anew(folder: Path, schemas: dict[str, Any]) -> dict[str, Any]:
    """Empty tables by name, in the place of all that the folder held."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(mode=0o700)  # it fails if anything is left
    database = connect(folder)
    return {
        name: database.create_table(name, schema=schema, storage_options=DURABLE)
        for name, schema in schemas.items()
    }


def open_checked(database: Any, name: str) -> Any:
    """Raises if the table is damaged. Reading all of it is the only way to learn that every file is sound."""
    table = database.open_table(name, storage_options=DURABLE)
    table.list_versions()  # it reads the older manifests
    rows = sum(batch.num_rows for batch in table.search().limit(None).to_batches(BATCH_ROWS))
    if rows != table.count_rows():
        raise ValueError(f"the table {name} lacks rows")
    return table


def compact_if_due(table: Any) -> str:
    """Merge small fragments and delete old versions. Full fragments stay, so the work follows what is new.

    Returns the cause if it failed. The table still takes writes then, and only grows.
    """
    options = {"target_rows_per_fragment": 20_000}
    try:
        if len(table.list_versions()) >= COMMITS_BETWEEN_UPKEEP:
            table.optimize(
                cleanup_older_than=timedelta(0), delete_unverified=True, compaction_options=options
            )
    except Exception as error:
        return describe(error)
    return ""


def vacuum(table: Any, *, sole_writer: bool) -> None:
    """Remove the bytes of deleted rows. Without the threshold, a sparse delete outlives any cleanup."""
    options = {"materialize_deletions_threshold": 0.0}
    table.optimize(cleanup_older_than=timedelta(0), delete_unverified=sole_writer, compaction_options=options)
