"""What makes the service quick must never change what it says."""

import random
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from imprint.core import filters
from imprint.core.filters import Filter
from imprint.core.records import Entry, Line, digest
from imprint.history.tags import passes, required_tags, tags_of
from imprint.sinks.tantivy.index import TextIndex

START = datetime(2026, 1, 1, tzinfo=UTC)
ASKED = [
    Filter(),
    Filter(project="a", kinds=("prompt",), min_strength=5),
    Filter(project="b", not_session="s2"),
    Filter(flags=("pinned",)),
    Filter(flags=("archived",)),
    Filter(session="s1", before=START + timedelta(hours=1)),
    Filter(as_of=START + timedelta(hours=1)),
]


def test_answers_that_are_carried_across_commits_equal_fresh_ones(tmp_path):
    dice, index, stored = random.Random(4), TextIndex(tmp_path / "index", "writer", 0), {}
    for seq in range(1, 41):
        put = []
        for number in dice.sample(range(90), dice.choice([0, 1, 1, 2, 5, 70])):
            entry = Entry(
                id=digest(str(number)),
                kind=dice.choice(["prompt", "reply"]),
                title="A title",
                text="A text",
                project=dice.choice("ab"),
                session=f"s{dice.randrange(1 + seq // 10)}",
                valid_from=START + timedelta(minutes=number),
                strength=dice.randint(1, 10),
                pinned=dice.random() < 0.2,
                source="hook",
            )
            ended = replace(entry, archived="forgotten", valid_to=START + timedelta(hours=2))
            put.append(ended if dice.random() < 0.2 else entry)
        stored |= {entry.id: entry for entry in put}
        index.apply([Line(1, seq, "writer", START, tuple(put))], seq)
        for wanted in ASKED:
            required = required_tags(wanted)
            right = [e for e in stored.values() if passes(e, frozenset(tags_of(e)), wanted, required)]
            assert index.count(wanted) == len(right)
            for order in ("newest", "oldest", "strongest"):
                assert (
                    index.select(wanted, order, 3)
                    == sorted(right, key=lambda e: filters.sort_key(order, e))[:3]
                )
