"""python -m bench.recall: how often the product finds the right memory, and how often it keeps quiet."""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from bench.recall_data import Dataset, just_before, read_datasets
from bench.sandbox import SHARED_DATA, embedded, throw_away_home, warm_service
from imprint import Memory

_FOR_SESSIONS = 150  # turns fetched, to rank ten sessions by their best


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


def published_questions(store: Path) -> Iterator[str]:
    folder = SHARED_DATA / "transcripts/public"
    questions = [json.loads(line) for line in (folder / "questions.jsonl").read_text("utf-8").splitlines()]
    with warm_service(store) as client, Memory(store) as memory:
        memory.ingest(folder / "claude-code", folder / "codex")
        embedded(client)
        for detail in ("full", "standard"):
            ranks = []
            for question in questions:
                hits = memory.search(question["question"], all_projects=True, detail=detail)
                ranks.append(
                    next(
                        (at for at, hit in enumerate(hits, 1) if question["expect_substring"] in hit.text), 99
                    )
                )
            found = ", ".join(
                f"{sum(rank <= depth for rank in ranks)} in the top {depth}" for depth in (5, 10)
            )
            yield f"| Published transcripts, `{detail}` detail | {found} | {len(questions)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--keep", type=Path, help="a folder for the stores, so that a later run embeds nothing"
    )
    keep = parser.parse_args().keep
    datasets, values = read_datasets(SHARED_DATA / "recall"), defaultdict(list)
    with throw_away_home() as home:
        stores = (keep or home).absolute()
        with warm_service(stores / "corpora") as client, Memory(stores / "corpora") as memory:
            for dataset in datasets:
                dataset.load_into(memory)
            embedded(client)
            for dataset in datasets:
                for measure, value in scores(memory, dataset):
                    values[measure].append(value)
        print("| Measure | % | Queries |\n|---|--:|--:|")
        for measure, found in sorted(values.items()):
            print(f"| {measure} | {100 * mean(found):.1f} | {len(found)} |")
        print("\n".join(published_questions(stores / "published")))


if __name__ == "__main__":
    main()
