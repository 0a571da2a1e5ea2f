"""Who changed which setting, for the audit. It is a file of its own, since the service may be down."""

from contextlib import suppress
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from imprint.core import times
from imprint.core.actor import ACTOR
from imprint.core.credentials import SECRETS
from imprint.core.datadir import DataDir


class ChangedSetting(Struct, frozen=True):
    time: datetime
    by: str
    what: str


def note_setting(data: DataDir, path: tuple[str, ...], value: Any) -> None:
    """Only a number or a truth value is written down. Any text might hold a key."""
    name, is_secret = ".".join(path), path[0] in SECRETS
    if value is None or (is_secret and not value):
        note_change(data, f"Removed {name}" if is_secret else f"Put {name} back to its default")
    elif is_secret or not isinstance(value, int | float):
        note_change(data, f"Changed the setting {name}")
    elif isinstance(value, bool):
        note_change(data, f"Turned {name} {'on' if value else 'off'}")
    else:
        note_change(data, f"Set {name} to {value:,}")


def note_change(data: DataDir, what: str) -> None:
    with suppress(OSError):  # the change itself has been made
        data.changed_settings.touch(0o600)
        with data.changed_settings.open("ab") as file:
            file.write(msgspec.json.encode(ChangedSetting(times.now(), ACTOR.get(), what)) + b"\n")
