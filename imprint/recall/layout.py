"""Communities and a force-directed layout, by networkx. Importing this takes a moment."""

import math
from functools import lru_cache
from typing import NamedTuple

import networkx as nx
import numpy as np

from imprint.providers.vectors import Floats

Edge = tuple[int, int]
_SEED = 7
_SPACING = 32.0  # the radius that a community gets for the root of its size
_GAP = 34.0
_NEAREST = 36.0  # two nodes


class Placed(NamedTuple):
    x: float
    y: float
    cluster: int  # the largest is 0


@lru_cache(maxsize=32)
def laid_out(count: int, edges: tuple[Edge, ...]) -> list[Placed]:
    """Springs place the nodes within each community, and then the communities, so that halos stay apart."""
    network: nx.Graph[int] = nx.empty_graph(count)
    network.add_edges_from(edges)
    groups = sorted(map(sorted, nx.community.louvain_communities(network, seed=_SEED)), key=len, reverse=True)
    group_of = {node: number for number, group in enumerate(groups) for node in group}
    between: nx.Graph[int] = nx.empty_graph(len(groups))
    between.add_edges_from((group_of[a], group_of[b]) for a, b in edges if group_of[a] != group_of[b])
    radii = np.array([_SPACING * math.sqrt(len(group)) for group in groups], np.float32)
    centres = _sprung(between) * (1.3, 1) * math.sqrt((radii**2).sum())
    centres = _apart(centres, radii + _GAP / 2, pull=(0.04, 0.06))
    placed = {}
    for number, group in enumerate(groups):
        points = _sprung(network.subgraph(group)) * (radii[number] - _GAP / 2)
        points = _apart(points, np.full(len(group), _NEAREST / 2, np.float32)) + centres[number]
        for node, (x, y) in zip(group, points.round(1).tolist(), strict=True):
            placed[node] = Placed(round(x, 1), round(y, 1), number)
    return [placed[node] for node in range(count)]


def _sprung(network: "nx.Graph[int]") -> Floats:
    """Within the unit circle, in the order of the nodes' numbers."""
    found = nx.spring_layout(network, seed=_SEED, iterations=80, k=1.4 / math.sqrt(len(network)))
    points = np.array([found[node] for node in sorted(network)], np.float32)
    within: Floats = points / max(np.linalg.norm(points, axis=1).max(), 1e-6)
    return within


def _apart(points: Floats, radii: Floats, pull: tuple[float, float] = (0, 0)) -> Floats:
    """Springs know no sizes, so overlapping circles are pushed apart, against a fading pull inwards."""
    for strength in np.linspace(1, -0.4, 120).clip(0):
        points = points * (1 - np.array(pull, np.float32) * strength)
        offsets = points[:, None] - points[None]
        distances = np.linalg.norm(offsets, axis=2).clip(1e-3)
        overlaps = (radii[:, None] + radii[None] - distances).clip(0)
        points = points + (offsets * (overlaps / distances)[..., None]).sum(axis=1) * 0.4
    return points
