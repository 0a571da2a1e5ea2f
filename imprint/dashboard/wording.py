"""Numbers, times and names as the templates show them."""

import re
import zlib
from collections.abc import Callable
from datetime import datetime
from typing import Any

from imprint.core import times
from imprint.core.agents import agent_named
from imprint.core.records import short_session
from imprint.dashboard.markdown import inline, markdown
from imprint.language import prose
from imprint.language.gist import gist

ENTRY_ID = re.compile(r"\b[0-9a-f]{16}\b")
_HUES = 18  # as in theme.css


def hue(concept: str) -> str:
    """The class that gives a concept its one colour, in every view."""
    return f"hue-{zlib.crc32(concept.lower().encode(errors='replace')) % _HUES}"


def number(value: float) -> str:
    return f"{round(value):,}".replace("-", "−")


def short(value: float) -> str:
    for unit, size in (("B", 1e9), ("M", 1e6), ("k", 1e3)):
        if abs(value) >= size * 0.9995:
            return f"{value / size:.3g}{unit}".replace("-", "−")
    return f"{value:.3g}".replace("-", "−")


def dollars(value: float) -> str:
    return f"{'−' if value < 0 else ''}${abs(value):,.{4 if 0 < abs(value) < 0.1 else 2}f}"


def ago(time: str) -> str:
    age = times.age(times.parse_time(time), times.now())
    return "just now" if age == "now" else f"{age} ago"


def local(time: str, form: str = "%Y-%m-%d %H:%M:%S") -> str:
    return datetime.fromisoformat(time).astimezone().strftime(form)


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def listed(names: list[str]) -> str:
    """As one value in a URL, which `Page.items` reads."""
    return ",".join('"' + name.replace('"', '""') + '"' if {",", '"'} & set(name) else name for name in names)


def beyond(text: str, title: str) -> str:
    """The text without the title that was cut from its start."""
    whole = " ".join(text.split())
    rest = whole.removeprefix(title) if not title.endswith("…") else whole
    return whole if rest[:1].isalnum() else rest.lstrip(" .:")


def without_ids(reason: str) -> str:
    """The entry's own page links to what they name."""
    return ENTRY_ID.sub("another entry", reason.replace("its source ", ""))


_OWN = (
    hue,
    number,
    short,
    dollars,
    ago,
    local,
    counted,
    listed,
    beyond,
    without_ids,
    markdown,
    inline,
)
FILTERS: dict[str, Callable[..., Any]] = {
    **{one.__name__: one for one in _OWN},
    "gist": gist,
    "session_label": short_session,
    "shorten": prose.shorten,
    "agent": lambda name: agent_named(name).title,
    "words": lambda name: name.replace("_", " "),
}
