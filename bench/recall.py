"""How often the product finds the right memory, and how often it keeps quiet."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from bench.recall_data import Dataset, just_before, read_datasets
from bench.results import Result
from bench.sandbox import PUBLISHED, SHARED_DATA, embedded, warm_service
from imprint import Memory

_FOR_SESSIONS = 150  # turns fetched, to rank ten sessions by their best
_TARGETS = {
    "Coding: recall@10": 80,
    "Coding: recall@10, gold older than 90 days": 65,
    "Coding: `relevant()` fires on answerable queries": 88,
    "Coding: `relevant()` fires on foreign queries": 6,
    "Conversations: recall@10": 81,
    "Conversations: session recall@10": 95,
    "Conversations: `relevant()` fires on answerable queries": 88,
}


def scores(memory: Memory, dataset: Dataset) -> Iterator[tuple[str, float]]:
    """A measure's name and value, for each query that it applies to."""
    kind = "Coding" if dataset.is_coding else "Conversations"
    for query in dataset.queries:
        text, gold, scope = (
            query["text"],
            set(query["gold"]),
            {"project": dataset.name, "as_of": just_before(query)},
        )

        def found(text: str, files: list[str], limit: int = 10, scope=scope) -> list[str]:
            hits = memory.search(text, files=files, limit=limit, detail="summary", **scope)
            return [dataset.source_id[hit.id] for hit in hits]

        picked = {dataset.source_id[hit.id] for hit in memory.relevant(text, **scope)}
        yield f"{kind}: `relevant()` fires on {'answerable' if gold else 'foreign'} queries", bool(picked)
        if not gold:
            continue
        if picked:
            yield f"{kind}: when it fires, a right memory is among its picks", bool(picked & gold)
        top = found(text, query["files"])
        for depth in (5, 10):
            yield f"{kind}: recall@{depth}", len(gold & set(top[:depth])) / len(gold)
        if dataset.is_coding:
            if dataset.is_old(query):
                yield f"{kind}: recall@10, gold older than 90 days", len(gold & set(top)) / len(gold)
            yield (
                f"{kind}: recall@10, first line and no files",
                len(gold & set(found(text.partition("\n")[0], []))) / len(gold),
            )
        else:
            ranked = dict.fromkeys(
                dataset.memories[known]["session"] for known in found(text, [], _FOR_SESSIONS)
            )
            wanted = {dataset.memories[known]["session"] for known in gold}
            yield f"{kind}: session recall@10", len(wanted & set(list(ranked)[:10])) / len(wanted)


def _published_questions(store: Path) -> Iterator[Result]:
    lines = (SHARED_DATA / "transcripts/public/questions.jsonl").read_text("utf-8").splitlines()
    with warm_service(store) as client, Memory(store) as memory:
        memory.ingest(*PUBLISHED)
        embedded(client)
        holds = [
            [
                asked["expect_substring"] in hit.text
                for hit in memory.search(asked["question"], all_projects=True, detail="full")
            ]
            for asked in map(json.loads, lines)
        ]
    for depth, target in {5: 9, 10: 11}.items():
        found = sum(any(hits[:depth]) for hits in holds)
        name = f"Published transcripts: answered in the top {depth}"
        yield Result(name, f"{len(holds)} questions", found, "", target, at_most=False)


def measure(home: Path) -> Iterator[Result]:
    datasets, values = read_datasets(SHARED_DATA / "recall"), defaultdict(list)
    with warm_service(home / "corpora") as client, Memory(home / "corpora") as memory:
        for dataset in datasets:
            dataset.load_into(memory)
        embedded(client)
        for dataset in datasets:
            for name, value in scores(memory, dataset):
                values[name].append(value)
    for name, found in sorted(values.items()):
        target = _TARGETS.get(name)
        yield Result(name, f"{len(found)} queries", 100 * mean(found), "%", target, at_most="foreign" in name)
    yield from _published_questions(home / "published")
