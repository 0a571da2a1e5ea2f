"""Reading and changing the settings and the identity text, and a link that signs a browser in."""

import math
import re
from typing import Any
from urllib.parse import urlencode

import msgspec
import trio

from imprint import api
from imprint.core.changed_settings import note_change
from imprint.core.config_file import change_settings
from imprint.core.credentials import PROVIDER_KEYS, shown
from imprint.core.datadir import DataDir, write_atomically
from imprint.core.errors import ImprintError, UnavailableError, describe
from imprint.core.settings import VARIABLES, Settings, checked, overridden, read_config
from imprint.language import prose
from imprint.operations.access import place_or_all
from imprint.operations.health import Health
from imprint.operations.parts import Reader

# These decide who may connect, and what is read or downloaded, so only `imprint config` changes them.
_LOCAL = (
    "host",
    "port",
    "auth_mode",
    "secret",
    "watch",
    "embedder",
    "sync_options",
    "update_check",
    "command_hooks",
    "filing",
)
_OFFERED = [name for name in Settings.__struct_fields__ if name not in _LOCAL]
_LONGEST_VALUE = 10_000
_ADDRESS = re.compile(r"https?://[^\s/:?#]\S*")


async def settings(reader: Reader, _: api.Nothing) -> api.Configuration:
    """The settings that `configure` can change. Of a key, only whether it is set."""
    reader.live_settings.reload()
    values = shown(msgspec.to_builtins(reader.settings))
    return api.Configuration(
        values={name: values[name] for name in _OFFERED if name not in PROVIDER_KEYS},
        keys={name: bool(values[name]) for name in PROVIDER_KEYS},
        overridden={name: VARIABLES[name] for name in overridden(reader.settings) if name in _OFFERED},
        problem=reader.live_settings.problem,
        refused=_refused(reader.data),
    )


async def configure(reader: Reader, request: api.Configure) -> api.Configuration:
    """Change settings, all or none. They apply at once."""
    reader.live_settings.reload()
    locked = overridden(reader.settings)
    changes = {tuple(name.split(".", 1)): _converted(name, v, locked) for name, v in request.values.items()}
    try:
        change_settings(reader.data, changes)
    except OSError as error:
        raise UnavailableError(f"cannot write {reader.data.config}: {describe(error)}") from None
    return await settings(reader, api.Nothing())


async def identity(reader: Reader, _: api.Nothing) -> api.Identity:
    """The text that opens every start-up context."""
    try:
        return api.Identity(prose.decoded(await trio.Path(reader.data.identity).read_bytes())[:100_000])
    except FileNotFoundError:
        return api.Identity("")
    except OSError as error:
        raise UnavailableError(f"cannot read {reader.data.identity}: {describe(error)}") from None


async def set_identity(reader: Reader, request: api.Identity) -> api.Identity:
    """Replace the text that opens every start-up context."""
    text = request.text.strip()
    try:
        await trio.to_thread.run_sync(write_atomically, reader.data.identity, text.encode(errors="replace"))
    except OSError as error:
        raise UnavailableError(f"cannot write {reader.data.identity}: {describe(error)}") from None
    note_change(reader.data, "Changed the identity")
    return api.Identity(text)


async def sign_in_link(reader: Reader, health: Health, request: api.Scope) -> api.SignInLink:
    """A link that opens the dashboard, once."""
    place = await place_or_all(reader, request)
    is_in_one = request.cwd != "" and await trio.to_thread.run_sync(reader.resolver.holds, request.cwd)
    if not (place and (request.project or is_in_one)):
        return api.SignInLink(health.port.sign_in_link())
    project, stored = place.project, reader.store.projects
    if project.id not in stored and place.root:  # its name means nothing yet
        name = place.root
    elif sum(known.name == project.name for known in list(stored.values())) > 1:
        name = project.id
    else:
        name = project.name
    chosen = urlencode({"project": name})
    return api.SignInLink(f"{health.port.sign_in_link()}&{chosen}")


def _refused(data: DataDir) -> list[str]:
    try:
        held = read_config(data)
    except ImprintError:  # no value can be told from another
        return []
    refused = []
    for name, value in held.items():
        try:
            checked({name: value})
        except ImprintError:
            refused.append(name)
    return refused


def _converted(name: str, value: Any, locked: list[str]) -> Any:
    """A form sends text, and the file should hold the setting's own type."""
    setting, _, part = name.partition(".")
    if setting not in _OFFERED or (part and not isinstance(getattr(Settings(), setting), dict)):
        fix = "`imprint config set` changes it" if setting in _LOCAL else "`imprint config` lists them"
        raise ImprintError(f"{name[:60]!r} is no setting that can be changed from here; {fix}", name[:60])
    if setting in locked:
        raise ImprintError(f"{VARIABLES[setting]} is set for the service, and beats the file", name)
    if value is None:
        return None
    if len(repr(value)) > _LONGEST_VALUE:
        raise ImprintError(f"{name[:60]} is over {_LONGEST_VALUE:,} characters long", name[:60])
    if setting in PROVIDER_KEYS and isinstance(value, str) and value.isspace():
        raise ImprintError(f"`{name}` holds only spaces, so it was not changed", name)
    value = value.strip() if isinstance(value, str) else value
    if setting.endswith("_url") and value and not _ADDRESS.fullmatch(str(value)):
        raise ImprintError(f"`{name}` must start with http:// or https://, and name a host", name)
    given = {setting: {part: value} if part else value}
    try:
        checked(given)
    except ImprintError as error:
        raise ImprintError(str(error), name[:60]) from None
    typed = msgspec.to_builtins(getattr(msgspec.convert(given, Settings, strict=False), setting))
    typed = typed[part] if part else typed
    return int(typed) if isinstance(typed, float) and math.isfinite(typed) and typed.is_integer() else typed
