"""The first view: the flow as a diagram, and the service's health."""

from collections.abc import Iterator
from typing import NamedTuple

import networkx as nx
import trio

from imprint import api
from imprint.code.origin import running_commit
from imprint.dashboard.page import Filled, Page

WIDTH, HEIGHT = 116, 64  # of a box
_COLUMN, _ROW = 136, 72
_ON_DISK = {"budget": "enrich", "tantivy": "tantivy", "lancedb": "lancedb", "embed": "embed"}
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
    boxes = {box.stage.name: box for box in _boxes(status)}
    return "dashboard", {
        "status": status,
        "boxes": boxes.values(),
        "wires": [_wire(box, boxes[fed]) for box in boxes.values() for fed in box.stage.feeds],
        "size": (
            max(box.x for box in boxes.values()) + WIDTH + 1,
            max(box.y for box in boxes.values()) + HEIGHT + 1,
        ),
        "box_size": (WIDTH, HEIGHT),
        "hours": (await page.call("model_calls")).hours,
        "profile": await page.call("profile", latest=1, all_projects=not page.project),
        "sessions": await page.call("sessions", limit=5),
        "live": (await page.call("sessions", state="active", limit=1)).total,
        "latest": (await page.call("list", limit=5, detail="summary")).results,
        "commit": await trio.to_thread.run_sync(running_commit),
    }


def _boxes(status: api.Status) -> Iterator[Box]:
    """Each flow is a band, and each stage stands to the right of those that feed it."""
    stages, top = {stage.name: stage for stage in status.stages}, 0.0
    wires: nx.DiGraph[str] = nx.DiGraph()
    wires.add_nodes_from(stages)
    wires.add_edges_from((stage.name, fed) for stage in status.stages for fed in stage.feeds)
    for flow in nx.weakly_connected_components(wires):
        columns = [
            [name for name in stages if name in column]
            for column in nx.topological_generations(wires.subgraph(flow))
        ]
        rows = max(map(len, columns))
        for number, column in enumerate(columns):
            for row, name in enumerate(column):
                x, y = 1 + number * _COLUMN, 1 + (top + row + (rows - len(column)) / 2) * _ROW
                yield Box(stages[name], x, y, *_state(stages[name], status, needs_model="budget" in flow))
        top += rows + 0.2


def _state(stage: api.Stage, status: api.Status, *, needs_model: bool) -> tuple[str, str, float]:
    """Its state, the words for its queue, and how full that is."""
    part = status.model if needs_model else status.embedder if stage.name == "embed" else None
    own = part.state if part else ""
    waiting = getattr(status.pending, _ON_DISK[stage.name]) if stage.name in _ON_DISK else 0
    fill = max(stage.queued / (stage.capacity or 1), stage.blocked, min(waiting / _BEHIND, 1))
    queue = f"{stage.queued}/{stage.capacity}" if stage.capacity else ""
    if waiting:
        queue = f"{waiting:,} waiting"
    if stage.problem or (own in ("failed", "failing") and stage.name in ("budget", "embed")):
        return "stalled", "stalled", fill
    if stage.name == "lancedb" and not stage.capacity:  # what it has yet to do is not known before then
        return "idle", "opening", 0
    if own == "off":
        return "off", "off", 0
    if own == "paused" and stage.name == "budget":
        return "pressed", "at ceiling", 1
    if fill >= 0.8:
        return "pressed", queue if waiting else "full", fill
    return "flowing" if stage.rate else "idle", queue, fill


def _wire(start: Box, end: Box) -> Wire:
    x, y, to_x, to_y = start.x + WIDTH, start.y + HEIGHT / 2, end.x, end.y + HEIGHT / 2
    path = f"M{x} {y}C{to_x} {y} {x} {to_y} {to_x} {to_y}"
    if end.state in ("pressed", "stalled"):
        return Wire(path, end.state)
    return Wire(path, "flowing" if start.stage.rate and end.stage.rate else "idle")
