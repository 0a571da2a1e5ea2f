"""The first view: the flow as a diagram, and the service's health."""

from itertools import pairwise
from typing import NamedTuple

import trio

from imprint import api
from imprint.code.origin import running_commit
from imprint.dashboard.page import Filled, Page

WIDTH, HEIGHT = 116, 64  # of a box
_COLUMN, _ROW = 140, 78
_CAPTURE = ("scrub", "resolve", "consent", "extract", "importance", "journal")
_MODEL = ("compress", "graph", "reflect", "review", "intuit", "reword")
_SOURCES, _VIEWS = ("hook_socket", "spool", "transcripts"), ("tantivy", "lancedb", "embed")
_PLACES: dict[str, tuple[float, float]] = {
    **{name: (0, row) for row, name in enumerate(_SOURCES)},
    **{name: (column, 1) for column, name in enumerate(_CAPTURE, 1)},
    **{name: (7, row) for row, name in enumerate(_VIEWS)},
    **{name: (column, 3.45) for column, name in enumerate(("budget", *_MODEL))},
}
_WIRES = [
    *((source, "scrub") for source in _SOURCES),
    *pairwise(_CAPTURE),
    *(("journal", view) for view in _VIEWS),
    *pairwise(("budget", *_MODEL)),
    (_MODEL[-1], "journal"),
]
_BEHIND = 500  # lines or entries that wait on disk


class Box(NamedTuple):
    stage: api.Stage
    x: float
    y: float
    state: str  # idle, flowing, pressed, stalled or off
    queue: str
    fill: float


class Wire(NamedTuple):
    path: str
    state: str


async def dashboard(page: Page) -> Filled:
    status: api.Status = await page.call("status")
    boxes = {stage.name: _box(stage, status) for stage in status.stages if stage.name in _PLACES}
    return "dashboard", {
        "status": status,
        "boxes": boxes.values(),
        "wires": [_wire(boxes[start], boxes[end]) for start, end in _WIRES],
        "box_size": (WIDTH, HEIGHT),
        "hours": (await page.call("model_calls")).hours,
        "profile": await page.call("profile", latest=1, all_projects=not page.project),
        "sessions": await page.call("sessions", limit=5),
        "live": (await page.call("sessions", state="active", limit=1)).total,
        "latest": (await page.call("list", limit=5, detail="summary")).results,
        "commit": await trio.to_thread.run_sync(running_commit),
    }


def _box(stage: api.Stage, status: api.Status) -> Box:
    column, row = _PLACES[stage.name]
    model, embedder = (part.state if part else "off" for part in (status.model, status.embedder))
    on_disk = {"budget": status.pending.enrich} | {name: getattr(status.pending, name) for name in _VIEWS}
    waiting = on_disk.get(stage.name, 0)
    fill = max(stage.queued / (stage.capacity or 1), stage.blocked, min(waiting / _BEHIND, 1))
    queue = f"{waiting:,} waiting" if waiting else f"{stage.queued}/{stage.capacity}" * bool(stage.capacity)
    own = embedder if stage.name == "embed" else model if stage.name in ("budget", *_MODEL) else ""
    if stage.problem or (own in ("failed", "failing") and stage.name not in _MODEL):
        state, queue = "stalled", "stalled"
    elif stage.name == "lancedb" and not stage.capacity:  # what it has yet to do is not known before then
        state, queue, fill = "idle", "opening", 0
    elif own == "off":
        state, queue, fill = "off", "off", 0
    elif own == "paused" and stage.name == "budget":
        state, queue, fill = "pressed", "at ceiling", 1
    elif fill >= 0.8:
        state, queue = "pressed", queue if waiting else "full"
    else:
        state = "flowing" if stage.rate else "idle"
    return Box(stage, 1 + column * _COLUMN, 22 + row * _ROW, state, queue, fill)


def _wire(start: Box, end: Box) -> Wire:
    x, y, to_x, to_y = start.x + WIDTH, start.y + HEIGHT / 2, end.x, end.y + HEIGHT / 2
    if start.stage.name == _MODEL[-1]:  # back up into the journal
        path = f"M{start.x + WIDTH / 2} {start.y}L{end.x + WIDTH / 2} {end.y + HEIGHT}"
    else:
        path = f"M{x} {y}C{to_x} {y} {x} {to_y} {to_x} {to_y}"
    if end.state in ("pressed", "stalled"):
        return Wire(path, end.state)
    return Wire(path, "flowing" if start.stage.rate and end.stage.rate else "idle")
