"""What the model stages together cost, on the published transcripts."""

import os
from collections.abc import Iterator
from pathlib import Path

from bench.live_play import SECONDS_FOR_A_MINUTE, play
from bench.results import Result
from bench.sandbox import PUBLISHED, drain, warm_service
from bench.stand_in import StandIn
from imprint import api
from imprint.client.service import Client
from imprint.core.config_file import change_setting
from imprint.core.settings import Settings
from imprint.sources.transcripts.in_order import History


def measure(home: Path) -> Iterator[Result]:
    for label, provider in {"Imported": "openai", "Live": "anthropic"}.items():
        with StandIn() as model:
            os.environ.update(IMPRINT_EMBEDDER="off", LLM_PROVIDER_ORDER=provider, ANTHROPIC_API_KEY="dummy")
            os.environ.update(ANTHROPIC_BASE_URL=model.url, OPENAI_BASE_URL=model.url)
            with warm_service(home / label) as client:
                if label == "Live":
                    _play_live(client, home / "sessions")
                yield from _spent(client, model, label)


def _play_live(client: Client, folder: Path) -> None:
    folder.mkdir()
    change_setting(client.data, ["watch"], [str(folder)])
    for name in ("pipeline_interval_min", "session_idle_min"):
        change_setting(client.data, [name], getattr(Settings(), name) * SECONDS_FOR_A_MINUTE / 60)
    drain(client)

    def finish(transcript: Path) -> None:
        session = next(History([str(transcript)]).events()).session
        client.call("consolidate", api.Consolidate(session_id=session), api.Consolidated)

    play([path for source in PUBLISHED for path in sorted(source.glob("*.jsonl"))], folder, finish)


def _spent(client: Client, model: StandIn, label: str) -> Iterator[Result]:
    tool_calls = _one_pass(client)
    calls, spent = len(model.requests), client.call("economy", api.Period(), api.Economy)
    if (spent.calls, spent.spent_tokens) != (calls, model.reported) or client.status().pending.enrich:
        raise SystemExit("The ledger differs from what the model reported, or work is left.")
    _one_pass(client)
    if len(model.requests) != calls:
        raise SystemExit("A second pass called the model again.")
    totals = {
        "calls": (calls, 4),
        "tokens in": (spent.input_tokens, 9000),
        "tokens out": (spent.output_tokens, None),
    }
    for name, (total, target) in totals.items():
        figures = f"{total:,} for {tool_calls:,}"
        yield Result(f"{label}: {name} for 100 tool calls", figures, 100 * total / tool_calls, "", target)


def _one_pass(client: Client) -> int:
    """Returns the number of tool calls."""
    found = client.call("ingest", api.Ingest(paths=list(map(str, PUBLISHED))), api.Ingested)
    client.call("enrich", api.Enrich(confirm=True), api.Estimate)
    drain(client)
    client.call("consolidate", api.Consolidate(), api.Consolidated)
    return found.tool_calls
