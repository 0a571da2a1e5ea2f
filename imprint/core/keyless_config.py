"""`config.toml` as a backup holds it."""

from contextlib import suppress
from typing import Any

import structlog

from imprint.core.credentials import without_keys
from imprint.core.datadir import DataDir, write_atomically
from imprint.core.errors import ImprintError, describe
from imprint.core.settings import Settings, checked, read_config

log = structlog.get_logger()


def keyless_config(data: DataDir) -> bytes:
    """Only sound settings are kept: a comment, a misspelt name or a misplaced line can hold a key too."""
    import tomlkit  # a start without backups need not wait for it

    sound: dict[str, Any] = {}
    with suppress(ImprintError):
        for name, value in read_config(data).items():
            with suppress(ImprintError):
                sound |= checked({name: value}, name) if name in Settings.__struct_fields__ else {}
    return tomlkit.dumps(without_keys(sound)).encode()


def remove_keys_from_backups(data: DataDir) -> None:
    """Earlier versions copied the file whole. A backup that cannot be changed must not stop a start."""
    for path in sorted(data.backups.rglob("config.toml")):
        try:
            if path.read_bytes() != (keyless := keyless_config(DataDir(path.parent))):
                write_atomically(path, keyless)
        except OSError as error:
            log.warning("backup may hold keys", path=str(path), cause=describe(error))
