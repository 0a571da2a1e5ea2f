"""python -m bench.refining: what the model stages together cost, on the published transcripts."""

import os
from collections import Counter

from bench.sandbox import SHARED_DATA, drain, throw_away_home, warm_service
from bench.stand_in import StandIn
from imprint import api
from imprint.client import Client

_TARGETS = "| target | 8 | 20,000 | |"


def main() -> None:
    folders = [str(SHARED_DATA / "transcripts/public" / agent) for agent in ("claude-code", "codex")]
    if not all(map(os.path.isdir, folders)):
        print("Skipped the published transcripts: IMPRINT_TEST_DATA does not lead to them.")
        return
    for provider in ("anthropic", "openai"):
        with throw_away_home() as home, StandIn() as model:
            os.environ.update(IMPRINT_EMBEDDER="off", LLM_PROVIDER_ORDER=provider)
            os.environ.update(
                ANTHROPIC_API_KEY="dummy", ANTHROPIC_BASE_URL=model.url, OPENAI_BASE_URL=model.url
            )
            with warm_service(home / "store") as client:
                found, estimate = _one_pass(client, folders)
                first, spent = list(model.requests), client.call("economy", api.Period(), api.Economy)
                if spent.spent_tokens != model.reported or client.status().pending.enrich:
                    raise SystemExit("The ledger differs from what the model reported, or work is left.")
                _one_pass(client, folders)
            hundreds, calls = found.tool_calls / 100, Counter(request.stage for request in first)
            print(
                f"| Through `{provider}`, for 100 of {found.tool_calls:,} tool calls | Calls | Tokens in | "
                "Tokens out |"
            )
            print("|---|--:|--:|--:|")
            rows = {
                name: (calls[name], t.input_tokens, t.output_tokens) for name, t in spent.by_stage.items()
            }
            rows["all stages"] = (len(first), spent.input_tokens, spent.output_tokens)
            rows["`imprint enrich`'s estimate"] = (
                estimate.calls,
                estimate.input_tokens,
                estimate.output_tokens,
            )
            again = model.requests[len(first) :]
            rows["a second pass"] = (len(again), sum(request.tokens for request in again), 0)
            for name, (count, read, written) in rows.items():
                print(
                    f"| {name} | {count / hundreds:.1f} | {read / hundreds:,.0f} | "
                    f"{written / hundreds:,.0f} |"
                )
            print(_TARGETS, end="\n\n")


def _one_pass(client: Client, folders: list[str]) -> tuple[api.Ingested, api.Estimate]:
    found = client.call("ingest", api.Ingest(paths=folders), api.Ingested)
    estimate = client.call("enrich", api.Enrich(confirm=True), api.Estimate)
    drain(client)
    client.call("consolidate", api.Consolidate(), api.Consolidated)
    return found, estimate


main()
