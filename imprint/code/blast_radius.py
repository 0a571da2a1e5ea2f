"""The files that a change to one file can reach, through imports and changes made together."""

from collections.abc import Iterable, Mapping

Neighbours = Mapping[str, Mapping[str, float]]  # by file: how tight each tie is, from 0 to 1

_HUB = 12  # nearly everything is two steps apart through a file with more neighbours than this
_MOST = 16


def blast_radius(neighbours: Neighbours, files: Iterable[str], depth: int) -> tuple[tuple[str, float], ...]:
    """The closest other files within `depth` steps, each with a closeness up to 1."""
    frontier = dict.fromkeys(files, 1.0)
    start, reached = set(frontier), dict[str, float]()
    for step in range(depth):
        found: dict[str, float] = {}
        for path, closeness in frontier.items():
            near = neighbours.get(path, {})
            if step and len(near) > _HUB:
                continue
            for other, tie in near.items():
                if other not in start and other not in reached:
                    common = min(1.0, _HUB / len(neighbours.get(other) or [other]))
                    found[other] = max(found.get(other, 0), closeness * tie * common * (0.5 if step else 1))
        frontier = dict(sorted(found.items(), key=lambda item: -item[1])[:_MOST])
        reached |= frontier
    return tuple(sorted(reached.items(), key=lambda item: -item[1])[:_MOST])
