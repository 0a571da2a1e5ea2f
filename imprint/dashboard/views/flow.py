"""The flow as a diagram, and the service's health."""

from typing import NamedTuple

import networkx as nx
import trio

from imprint import api
from imprint.code.origin import running_commit
from imprint.core.left_out import without_lancedb
from imprint.dashboard.page import Filled, Page

WIDTH, HEIGHT = 118, 72  # of a box
_COLUMN, _ROW, _HEADING = 134, 100, 28
_COLUMNS = 8  # as many as a laptop shows at full size
_ON_DISK = {"budget": "enrich", "tantivy": "tantivy", "lancedb": "lancedb", "embed": "embed"}
_BEHIND = 500  # lines or entries that wait on disk
_BEHIND_AT = {"lancedb": 20_000}  # it lets thousands gather
_FLOWS = {  # by a stage of each
    "journal": ("Capture", "every event and edit, on its way to the journal and the indexes"),
    "budget": ("Refining", "a model reads each session, within the ceilings"),
    "count": ("Counting", "commands, traps and repeats, with no model"),
}
_JOBS = {
    "hook_socket": "live hooks",
    "spool": "hooks that waited",
    "transcripts": "session files",
    "files": "imported files",
    "edits": "saves and changes",
    "scrub": "removes secrets",
    "resolve": "finds the project",
    "consent": "heeds the switches",
    "extract": "finds files, errors",
    "importance": "titles and rates",
    "merge": "drops repeats",
    "journal": "writes to disk",
    "tantivy": "indexes words",
    "lancedb": "keeps counts",
    "live": "holds the newest",
    "embed": "makes vectors",
    "backlog": "sessions with work",
    "budget": "holds at a ceiling",
    "compress": "sums up the work",
    "graph": "finds relations",
    "reflect": "writes memories",
    "review": "checks old ones",
    "intuit": "forms intuitions",
    "reword": "words proposals",
    "boundaries": "ended sessions",
    "count": "counts the history",
}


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


class Heading(NamedTuple):
    y: float
    name: str
    job: str


async def flow(page: Page) -> Filled:
    status: api.Status = await page.call("status")
    headings, boxes = _laid_out(status)
    wires = (_wire(box, boxes[fed]) for box in boxes.values() for fed in box.stage.feeds)
    return "flow", {
        "status": status,
        "headings": headings,
        "boxes": boxes.values(),
        "jobs": _JOBS,
        "wires": sorted(wires, key=lambda wire: wire.state != "idle"),  # where they overlap, a busy one shows
        "size": (
            max(box.x for box in boxes.values()) + WIDTH + 1,
            max(box.y for box in boxes.values()) + HEIGHT + 1,
        ),
        "box_size": (WIDTH, HEIGHT),
        "hours": (await page.call("model_calls")).hours,
        "profile": await page.call("profile", latest=1, all_projects=not page.project),
        "sessions": (await page.call("sessions", limit=1)).total,
        "live": (await page.call("sessions", state="active", limit=1)).total,
        "commit": await trio.to_thread.run_sync(running_commit),
    }


def _laid_out(status: api.Status) -> tuple[list[Heading], dict[str, Box]]:
    """Each flow is a band of rows. A row starts below the stage that feeds it, or as near as it fits."""
    stages, y = {stage.name: stage for stage in status.stages}, 1
    wires: nx.DiGraph[str] = nx.DiGraph()
    wires.add_nodes_from(stages)
    wires.add_edges_from((stage.name, fed) for stage in status.stages for fed in stage.feeds)
    headings, boxes, columns = list[Heading](), dict[str, Box](), dict[str, int]()
    for band in nx.weakly_connected_components(wires):
        headings += [Heading(y, *words) for name, words in _FLOWS.items() if name in band]
        y += _HEADING
        for row in _rows(wires, [name for name in stages if name in band]):
            below = min((columns[feeder] for feeder in wires.predecessors(row[0])), default=0)
            for column, name in enumerate(row, max(min(below, _COLUMNS - len(row)), 0)):
                state = _state(stages[name], status, needs_model="budget" in band)
                columns[name], boxes[name] = column, Box(stages[name], 1 + column * _COLUMN, y, *state)
            y += _ROW
    return headings, boxes


def _rows(wires: "nx.DiGraph[str]", band: list[str]) -> list[list[str]]:
    """A chain runs from left to right. Where the flow forks or joins, it goes on in the next row."""
    rows: list[list[str]] = []
    for generation in nx.topological_generations(wires.subgraph(band)):
        names = [name for name in band if name in generation]
        has_room = rows and len(names) == 1 and len(rows[-1]) < _COLUMNS
        if has_room and list(wires.predecessors(names[0])) == rows[-1][-1:]:
            rows[-1] += names
        else:
            rows.append(names)
    return rows


def _state(stage: api.Stage, status: api.Status, *, needs_model: bool) -> tuple[str, str, float]:
    """Its state, the words for its queue, and how full that is."""
    part = status.model if needs_model else status.embedder if stage.name == "embed" else None
    own = part.state if part else ""
    waiting = getattr(status.pending, _ON_DISK[stage.name]) if stage.name in _ON_DISK else 0
    fill = max(
        stage.queued / (stage.capacity or 1),
        stage.blocked,
        min(waiting / _BEHIND_AT.get(stage.name, _BEHIND), 1),
    )
    queue = f"queue {stage.queued}/{stage.capacity}" if stage.capacity else ""
    if waiting:
        queue = f"{waiting:,} waiting"
    if stage.problem or (own in ("failed", "failing") and stage.name in ("budget", "embed")):
        return "stalled", "stalled", fill
    if stage.name == "lancedb" and not stage.capacity:  # what it has yet to do is not known before then
        return ("off", "off", 0) if without_lancedb() else ("idle", "opening", 0)
    if own == "off":
        return "off", "off", 0
    if own == "paused" and stage.name == "budget":
        return "pressed", "at ceiling", 1
    if fill >= 0.8:
        return "pressed", queue if waiting else "full", fill
    return "flowing" if stage.rate else "idle", queue, fill


def _wire(start: Box, end: Box) -> Wire:
    if start.y == end.y:
        path = f"M{start.x + WIDTH} {start.y + HEIGHT / 2}H{end.x}"
    else:
        between = end.y - (_ROW - HEIGHT) / 2 - 2
        path = f"M{start.x + WIDTH / 2} {start.y + HEIGHT}V{between}H{end.x + WIDTH / 2}V{end.y}"
    if end.state in ("pressed", "stalled"):
        return Wire(path, end.state)
    return Wire(path, "flowing" if start.stage.rate and end.stage.rate else "idle")
