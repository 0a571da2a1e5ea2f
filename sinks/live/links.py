"""Links in memory, by either end."""

from collections import Counter

from imprint.core.records import Link
from imprint.history.catalog import citation


class LinkIndex:
    def __init__(self) -> None:
        self.by_id: dict[str, Link] = {}
        self.incoming: Counter[int] = Counter()
        self._by_end: dict[str, dict[str, Link]] = {}

    def put(self, link: Link) -> None:
        for counted, step in ((self.by_id.get(link.id), -1), (link, 1)):
            if counted and counted.kind == "relation" and not counted.archived:
                self.incoming[citation(counted.object)] += step
        self.by_id[link.id] = link
        for end in (link.subject, link.object):
            self._by_end.setdefault(end.casefold(), {})[link.id] = link

    def at(self, end: str) -> list[Link]:
        return [link for link in list(self._by_end.get(end.casefold(), {}).values()) if not link.archived]
