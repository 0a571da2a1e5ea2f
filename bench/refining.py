"""python -m bench.refining: what the model stages together cost, on the published transcripts."""

import argparse
import os
from pathlib import Path

from bench.live_play import SECONDS_FOR_A_MINUTE, play
from bench.sandbox import SHARED_DATA, drain, throw_away_home, warm_service
from bench.stand_in import StandIn
from imprint import api
from imprint.client.service import Client
from imprint.core.config_file import change_setting
from imprint.core.settings import Settings
from imprint.sources.transcripts.in_order import History

_FOLDERS = [SHARED_DATA / "transcripts/public" / agent for agent in ("claude-code", "codex")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-live", action="store_true", help="leave out the live run, which takes minutes")
    runs = [
        ("anthropic", False),
        ("openai", False),
        *[("anthropic", True)] * (not parser.parse_args().no_live),
    ]
    if not all(folder.is_dir() for folder in _FOLDERS):
        print("Skipped the published transcripts: IMPRINT_TEST_DATA does not lead to them.")
        return
    for provider, live in runs:
        with throw_away_home() as home, StandIn() as model:
            os.environ.update(IMPRINT_EMBEDDER="off", LLM_PROVIDER_ORDER=provider, ANTHROPIC_API_KEY="dummy")
            os.environ.update(ANTHROPIC_BASE_URL=model.url, OPENAI_BASE_URL=model.url)
            with warm_service(home / "store") as client:
                if live:
                    _play_live(client, home / "sessions")
                _measure(client, model, f"{'Live' if live else 'Imported'}, through `{provider}`")


def _play_live(client: Client, folder: Path) -> None:
    folder.mkdir()
    change_setting(client.data, ["watch"], [str(folder)])
    for name in ("pipeline_interval_min", "session_idle_min"):
        change_setting(client.data, [name], getattr(Settings(), name) * SECONDS_FOR_A_MINUTE / 60)
    drain(client)

    def finish(transcript: Path) -> None:
        session = next(History([str(transcript)]).events()).session
        client.call("consolidate", api.Consolidate(session_id=session), api.Consolidated)

    play([path for source in _FOLDERS for path in sorted(source.glob("*.jsonl"))], folder, finish)


def _measure(client: Client, model: StandIn, label: str) -> None:
    found, estimate = _one_pass(client)
    calls, spent = len(model.requests), client.call("economy", api.Period(), api.Economy)
    if (spent.calls, spent.spent_tokens) != (calls, model.reported) or client.status().pending.enrich:
        raise SystemExit("The ledger differs from what the model reported, or work is left.")
    _one_pass(client)
    again, hundreds = model.requests[calls:], found.tool_calls / 100
    totals: dict[str, api.Totals | api.Estimate] = {**spent.by_stage, "all stages": spent}
    totals |= {"`imprint enrich`'s estimate": estimate} if label.startswith("Imported") else {}
    rows = {name: (one.calls, one.input_tokens, one.output_tokens) for name, one in totals.items()}
    rows["a second pass"] = (
        len(again),
        sum(request.tokens for request in again),
        model.reported - spent.spent_tokens,
    )
    print(
        f"| {label}, for 100 of {found.tool_calls:,} tool calls | Calls | Tokens in | Tokens out "
        "|\n|---|--:|--:|--:|"
    )
    for name, (count, read, written) in rows.items():
        print(f"| {name} | {count / hundreds:.1f} | {read / hundreds:,.0f} | {written / hundreds:,.0f} |")
    print()


def _one_pass(client: Client) -> tuple[api.Ingested, api.Estimate]:
    found = client.call("ingest", api.Ingest(paths=list(map(str, _FOLDERS))), api.Ingested)
    estimate = client.call("enrich", api.Enrich(confirm=True), api.Estimate)
    drain(client)
    client.call("consolidate", api.Consolidate(), api.Consolidated)
    return found, estimate


main()
