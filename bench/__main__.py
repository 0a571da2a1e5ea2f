"""python -m bench: hook cost, MCP start-up and ingest throughput, each beside its floor in the same run."""

import argparse
import os
import platform

from bench import hooks, ingest, relay
from bench.corpus import Corpus
from bench.sandbox import SHARED_DATA, throw_away_home, warm_service


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--exchanges", type=int, default=5000, help="a multiple of 100")
    parser.add_argument("--rounds", type=int, default=300, help="runs of each hook")
    options = parser.parse_args()
    published = [SHARED_DATA / "transcripts/public" / agent for agent in ("claude-code", "codex")]
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores\n")

    with throw_away_home() as home:
        os.environ["IMPRINT_EMBEDDER"] = "off"  # ingest is measured until it can be searched by keyword
        corpus = Corpus()
        corpus.write_sessions(home / "sessions", options.exchanges)
        with warm_service(home / "generated") as client:
            _print_ingest("generated sessions", ingest.measure(client, [home / "sessions"], home / "floor-1"))
            print("\n".join(hooks.measure(client, corpus, options.rounds)), end="\n\n")
            print("\n".join(relay.measure(client)), end="\n\n")
        if not all(folder.is_dir() for folder in published):
            print("Skipped the published transcripts: IMPRINT_TEST_DATA does not lead to them.")
            return
        with warm_service(home / "published") as client:
            _print_ingest("published transcripts", ingest.measure(client, published, home / "floor-2"))


def _print_ingest(label: str, cost: ingest.Cost) -> None:
    found = cost.result
    print(f"| Ingest of {label}: {found.prompts:,} exchanges, {found.tool_calls:,} tool calls ", end="")
    print("| CPU s | Exchanges per CPU s | Entries per CPU s | Cost / floor |\n|---|--:|--:|--:|--:|")
    rows = {
        "bare parse": cost.parse,
        "floor: bare parse, tantivy and LanceDB writes": cost.parse_and_write,
        "Imprint": cost.imprint,
    }
    for name, seconds in rows.items():
        rates = f"{found.prompts / seconds:,.0f} | {found.new / seconds:,.0f}"
        print(f"| {name} | {seconds:.2f} | {rates} | {seconds / cost.parse_and_write:.1f} |")
    print()


main()
