"""python -m bench.latency: a lazy query by text in a large store, beside the three things that it must do."""

import argparse
import json
import random
import shutil
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import lancedb
import numpy as np
import pyarrow as pa
import tantivy

from bench.corpus import Corpus
from bench.sandbox import embedded, throw_away_home, warm_service
from imprint import Memory
from imprint.core.records import digest
from imprint.core.settings import Settings
from imprint.language.words import STOP_WORDS
from imprint.providers.embedder import load_embedder


def measure(store: Path, texts: list[str], projects: int, queries: list[str]) -> str:
    with warm_service(store) as client, Memory(store) as memory:
        if not memory.search("", all_projects=True, limit=1):
            memory.add_many(
                {"text": text, "project": f"p{number % projects}", "session": f"s{number // 200}"}
                for number, text in enumerate(texts)
            )
        embedded(client)
        memory.relevant(queries[0], project="p0")
        steps = {"lazy": lambda query: memory.relevant(query, project="p0"), **_floors(texts, projects)}
        taken: dict[str, list[float]] = {name: [] for name in steps}
        fired = 0
        for query in queries:  # in turns, so that a busy moment falls on all alike
            for name, step in steps.items():
                started = time.perf_counter()
                result = step(query)
                taken[name].append(time.perf_counter() - started)
                fired += name == "lazy" and bool(result)
    lazy, *parts = (1000 * statistics.median(seconds) for seconds in taken.values())
    cells = [
        f"{len(texts):,} in {projects}",
        f"{fired / len(queries):.0%}",
        *(f"{ms:.1f}" for ms in (lazy, *parts)),
    ]
    return f"| {' | '.join(cells)} | {lazy / sum(parts):.2f} |"


def _floors(texts: list[str], projects: int) -> dict[str, Callable[[str], object]]:
    embedder = load_embedder(Settings().embedder, print)
    builder = tantivy.SchemaBuilder().add_text_field("text", tokenizer_name="en_stem", index_option="freq")
    index = tantivy.Index(builder.add_text_field("project", tokenizer_name="raw").build())
    with index.writer(num_threads=1) as writer:
        for number, text in enumerate(texts):
            writer.add_document(tantivy.Document(text=text, project=f"p{number % projects}"))
    index.reload()
    searcher, stop_words = index.searcher(), set(STOP_WORDS.split())
    # A scan costs the same whatever the vectors hold.
    matrix = np.random.default_rng(0).standard_normal(
        (len(texts) // projects, embedder.dimensions), np.float32
    )

    def keyword(query: str) -> object:
        words = " ".join(word for word in query.lower().split() if word.isalpha() and word not in stop_words)
        return searcher.search(
            index.parse_query(f"+({words or 'none'}) +project:p0", ["text"]), 10, count=False
        ).hits

    return {
        "embed": embedder.embed,
        "tantivy": keyword,
        "scan": lambda _: np.argpartition(matrix @ matrix[0], -10),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=100_000)
    parser.add_argument(
        "--keep", type=Path, help="a folder for the stores, so that a later run embeds nothing"
    )
    options, corpus, chance = parser.parse_args(), Corpus(), random.Random(0)

    def phrase(length: int) -> str:
        words = corpus.prose(1).split()
        start = chance.randrange(max(len(words) - length, 1))
        return " ".join(words[start : start + length])

    # Short entries keep the embedding to minutes. Queries are as long as a typed prompt.
    texts = [f"{phrase(8)} {phrase(6)}" for _ in range(options.entries)]
    queries = [f"{phrase(10)} {phrase(10)}" for _ in range(300)]
    print("| Entries, projects | Fires | Lazy ms | Embed ms | tantivy ms | Scan ms | Lazy / their sum |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    with throw_away_home() as home:
        stores = (options.keep or home).absolute()
        print(measure(stores / "ten", texts, 10, queries), flush=True)
        _share_vectors(stores / "ten", stores / "one")
        print(measure(stores / "one", texts, 1, queries))


def _share_vectors(source: Path, target: Path) -> None:
    """The second store holds the same texts in one project, so it can start with the first one's vectors."""
    if target.exists():
        return
    shutil.copytree(source / "vectors", target / "vectors")
    database = lancedb.connect(target / "vectors")
    rows = database.open_table("vectors").to_arrow()
    _, first = np.unique(rows["key"].to_numpy(), return_index=True)
    rows = rows.take(first).set_column(0, "project", pa.array([digest("name", "p0")] * len(first)))
    database.create_table("vectors", rows, mode="overwrite")
    progress = json.loads((source / "vectors/embedded.json").read_text()) | {"embedded": 0, "rows": len(rows)}
    (target / "vectors/embedded.json").write_text(json.dumps(progress))


if __name__ == "__main__":
    main()
