"""python -m bench.dashboard: each view's time in a store of 100,000 entries, beside one of 1,000."""

import argparse
import statistics
import time
from contextlib import ExitStack
from pathlib import Path

import httpx

from bench.corpus import Corpus
from bench.sandbox import embedded, throw_away_home, warm_service
from imprint import Memory
from imprint.client.service import Client
from imprint.dashboard.pages import VIEWS

_ROUNDS = 21
_KINDS = ("decision", "lesson", "insight", "bug")


def fill(client: Client, folder: Path, entries: int) -> None:
    """Nine in ten are captured, in ten projects and sessions of 90; the rest are saved."""
    corpus = Corpus()
    corpus.write_sessions(folder, entries * 3 // 10, in_a_session=30)
    with Memory(client.data.path) as memory:
        memory.ingest(folder)
        texts = (corpus.prose(1) for _ in range(entries // 10))
        memory.add_many(
            {
                "text": f"{text} ({number})",
                "project": f"project-{number // 4 % 10}",
                "kind": _KINDS[number % 4],
                "concepts": [word.lower() for word in text.split() if word.isalpha() and len(word) > 7][:3],
            }
            for number, text in enumerate(texts)
        )


def _paths(client: Client) -> dict[str, str]:
    [entry] = client.call("list", {"limit": 1, "project": "project-0"}, dict)["results"]
    [session] = client.call("sessions", {"limit": 1, "project": "project-0"}, dict)["sessions"]
    return {view.title: f"{path}?" for path, view in VIEWS.items()} | {
        "Recall, with a question": "/recall?q=how+is+the+file+closed",
        "Memories, a week ago": "/memories?days=7",
        "One memory": f"/memories?id={entry['id']}",
        "Playback": f"/sessions?id={session['id']}",
        "Audit, redacted or flagged": "/audit?marked=1",
    }


def _milliseconds(browser: httpx.Client, path: str) -> float:
    started = time.perf_counter()
    browser.get(path).raise_for_status()
    return 1000 * (time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=100_000)
    parser.add_argument("--keep", type=Path, help="a folder for the stores, so that a later run fills none")
    parser.add_argument("--embed", action="store_true", help="with vectors, which takes a quarter of an hour")
    options = parser.parse_args()
    with throw_away_home() as home, ExitStack() as stack:
        sides = []
        for entries in (1000, options.entries):
            store = (options.keep or home).absolute() / str(entries)
            client = stack.enter_context(warm_service(store, embed=options.embed))
            if not client.call("projects", {}, dict)["projects"]:
                fill(client, home / f"sessions-{entries}", entries)
            client.call("consolidate", {}, dict)
            embedded(client) if options.embed else client.call("drain", {}, dict)
            browser = stack.enter_context(
                httpx.Client(base_url=client.start().url or "", trust_env=False, timeout=120)
            )
            browser.get(client.call("sign_in_link", {}, dict)["url"])
            sides.append((browser, _paths(client)))
        print(
            f"| View | First ms at 1,000 and {options.entries:,} | Then, all projects | Ratio | One "
            "project | Ratio |"
        )
        print("|---|--:|--:|--:|--:|--:|")
        for name in sides[0][1]:
            cells = [
                name,
                ", ".join(f"{_milliseconds(browser, paths[name]):.0f}" for browser, paths in sides),
            ]
            for scope in ("", "&project=project-0"):
                # In turns, so that a busy moment falls on both alike.
                rounds = [
                    [_milliseconds(browser, paths[name] + scope) for browser, paths in sides]
                    for _ in range(_ROUNDS)
                ]
                small, large = map(statistics.median, zip(*rounds, strict=True))
                cells += [f"{small:.0f}, {large:.0f}", f"{large / small:.1f}"]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
