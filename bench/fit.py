"""python -m bench.fit: fit the ranker's weights and the abstention threshold, from the product's own signals.

It prints values for core/weights.py and recall/lazy.py, and what each corpus scores with weights
that were fitted without it.
"""

import argparse
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.recall_data import Dataset, just_before, read_datasets
from bench.sandbox import SHARED_DATA, embedded, throw_away_home, warm_service
from imprint import Memory, api
from imprint.client.service import Client
from imprint.core.weights import BY_JUDGEMENT, SIGNALS
from imprint.recall.lazy import evidence as evidence_of

_CANDIDATES = 250
# Recency would otherwise buy the total at the cost of old memories, which are the ones that people forget.
_OLD_GOLD_WEIGHT = 5.0
_RIDGE = 0.01
_STEPS = 200
_START = {"cosine": 1.3, "files": 0.9}
_NAMES = [name for name in SIGNALS if name != "coverage"]


class Example(NamedTuple):
    corpus: str
    signals: NDArray[np.float64]  # a row for each candidate
    gold: NDArray[np.bool_]
    gold_count: int
    old: bool


def collect(
    client: Client, dataset: Dataset, examples: dict[str, list[Example]], evidence: dict[bool, list[float]]
) -> None:
    for query in dataset.queries:
        scope = {
            "project": dataset.name,
            "as_of": just_before(query),
            "detail": "summary",
            "query": query["text"],
        }
        if dataset.is_coding:
            alone = client.call("search", scope | {"limit": 50}, api.Results).results
            strengths = (evidence_of(hit.signals["cosine"], hit.signals["coverage"]) for hit in alone)
            evidence[bool(query["gold"])].append(max(strengths, default=0))
        if query["gold"]:
            found = client.call(
                "search", {**scope, "files": query["files"], "limit": _CANDIDATES}, api.Results
            )
            signals = np.array([[hit.signals[name] for name in _NAMES] for hit in found.results]).reshape(
                -1, len(_NAMES)
            )
            gold = np.array([dataset.source_id[hit.id] in query["gold"] for hit in found.results], bool)
            old = dataset.is_coding and dataset.is_old(query)
            examples[found.profile].append(Example(dataset.name, signals, gold, len(query["gold"]), old))


def fit(examples: list[Example]) -> NDArray[np.float64]:
    """Gradient ascent on a smooth recall@10, from plain score fusion. Those set by judgement stay."""
    pairs = [(example, at) for example in examples for at in np.flatnonzero(example.gold)]
    # For each gold candidate: how far every other one is ahead of it, signal by signal.
    ahead, rival = (
        np.zeros((len(pairs), _CANDIDATES, len(_NAMES)), np.float32),
        np.zeros((len(pairs), _CANDIDATES)),
    )
    for number, (example, at) in enumerate(pairs):
        ahead[number, : len(example.gold)] = example.signals - example.signals[at]
        rival[number, : len(example.gold)] = np.arange(len(example.gold)) != at
    shares = np.array([(_OLD_GOLD_WEIGHT if example.old else 1) / example.gold_count for example, _ in pairs])
    start = np.array([(_START | BY_JUDGEMENT).get(name, 0.0) for name in _NAMES])
    free = np.array([name not in BY_JUDGEMENT for name in _NAMES])
    weights, spread = start.copy(), np.full(len(_NAMES), 1e-8)
    for step in range(_STEPS):
        softness = 0.05 * float(np.abs(weights).sum()) ** 0.5
        beaten = rival / (1 + np.exp(np.clip(-(ahead @ weights.astype(np.float32)) / softness, -50, 50)))
        ranks = 1 + beaten.sum(axis=1)
        found = 1 / (1 + (ranks / 10) ** 2)
        pull = (shares * found * (1 - found) / ranks)[:, None] * beaten * (1 - beaten) / softness
        gradient = -2 * np.tensordot(pull.astype(np.float32), ahead, 2) / shares.sum() - _RIDGE * (
            weights - start
        )
        spread = 0.95 * spread + 0.05 * gradient**2
        weights += 0.02 * free * (1 - step / _STEPS) * gradient / np.sqrt(spread)
        np.maximum(weights, [-np.inf if name in ("length", "asks") else 0 for name in _NAMES], out=weights)
    return np.round(weights, 2)


def recall_at_10(examples: list[Example], weights: NDArray[np.float64]) -> str:
    def recall(chosen: list[Example]) -> float:
        return 100 * float(
            np.mean([e.gold[np.argsort(-e.signals @ weights)[:10]].sum() / e.gold_count for e in chosen])
        )

    old = [example for example in examples if example.old]
    return f"{recall(examples):.1f}" + (f" (older {recall(old):.1f})" if old else "")


def report(examples: dict[str, list[Example]], evidence: dict[bool, list[float]]) -> None:
    for profile, all_of_them in examples.items():
        weights = fit(all_of_them)
        fitted = {name: float(weight) for name, weight in zip(_NAMES, weights, strict=True) if weight}
        print(profile, {name: weight for name, weight in fitted.items() if name not in BY_JUDGEMENT})
        print(f"  recall@10 of all {len(all_of_them)} queries: {recall_at_10(all_of_them, weights)}")
        for corpus in dict.fromkeys(example.corpus for example in all_of_them):
            own = [example for example in all_of_them if example.corpus == corpus]
            if len(own) >= 20:
                others = fit([example for example in all_of_them if example.corpus != corpus])
                print(f"  {corpus}, fitted without it: {recall_at_10(own, others)}")
    # Midway between admitting 6% of foreign queries and losing 12% of answerable ones.
    lowest, highest = np.quantile(evidence[False], 0.94), np.quantile(evidence[True], 0.12)
    print(f"LEAST_EVIDENCE = {(lowest + highest) / 2:.2f}, from {lowest:.3f} to {highest:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--keep", type=Path, help="a folder for the store, so that a later run embeds nothing"
    )
    keep, datasets = parser.parse_args().keep, read_datasets(SHARED_DATA / "recall")
    examples: dict[str, list[Example]] = defaultdict(list)
    evidence: dict[bool, list[float]] = defaultdict(list)
    with throw_away_home() as home, warm_service((keep or home).absolute() / "corpora") as client:
        with Memory(client.data.path) as memory:
            for dataset in datasets:
                dataset.load_into(memory)
        embedded(client)
        for dataset in datasets:
            collect(client, dataset, examples, evidence)
    report(examples, evidence)


if __name__ == "__main__":
    main()
