"""The memory map, with a halo around each community."""

import math
from typing import NamedTuple

from imprint import api
from imprint.dashboard.page import Filled, Page

_MEMORIES_ON_A_PAGE = 90
_HALO_MARGIN = 17


class Halo(NamedTuple):
    number: int
    cluster: api.Cluster
    x: float
    y: float
    radius: float


async def memory_map(page: Page) -> Filled:
    through = page.choice("through", "", "files", "concepts")
    wanted = {"files": through != "concepts", "concepts": through != "files", "file": page.get("q")}
    found: api.MemoryMap = await page.call("memory_map", **wanted, **page.window(_MEMORIES_ON_A_PAGE))
    halos = []
    for number, cluster in enumerate(found.clusters):
        if cluster.memories and len(nodes := [node for node in found.nodes if node.cluster == number]) > 1:
            xs, ys = [node.x for node in nodes], [node.y for node in nodes]
            x, y = (min(xs) + max(xs)) / 2, (min(ys) + max(ys)) / 2
            radius = max(math.hypot(node.x - x, node.y - y) for node in nodes) + _HALO_MARGIN
            halos.append(Halo(number, cluster, round(x, 1), round(y, 1), round(radius, 1)))
    return "memory_map", {"map": found, "halos": halos, "pager": page.pager(found.total, _MEMORIES_ON_A_PAGE)}
