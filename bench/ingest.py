"""Ingest throughput per CPU second, beside a bare parse and bare writes of the same files."""

import json
import time
from pathlib import Path
from typing import NamedTuple

import lancedb
import psutil
import pyarrow as pa
import tantivy

from bench.sandbox import drain
from imprint import api
from imprint.client import Client


class Cost(NamedTuple):
    imprint: float
    parse: float
    parse_and_write: float
    result: api.Ingested


def measure(client: Client, folders: list[Path], scratch: Path) -> Cost:
    """CPU seconds in every thread of the service and of this client, until both views have it all."""
    service = psutil.Process(client.status().pid)

    def cpu() -> float:
        return float(sum(service.cpu_times()[:4])) + time.process_time()

    started = cpu()
    result = client.call("ingest", api.Ingest(paths=list(map(str, folders))), api.Ingested)
    drain(client)
    spent = cpu() - started

    started = time.process_time()
    texts = [text for folder in folders for path in sorted(folder.glob("*.jsonl")) for text in _texts(path)]
    parse = time.process_time() - started
    _write(texts, scratch)
    return Cost(spent, parse, time.process_time() - started, result)


def _texts(path: Path) -> list[str]:
    with path.open("rb") as file:
        records = [json.loads(line) for line in file]
    return [
        str(found)[:2000] for record in records if (found := record.get("message") or record.get("payload"))
    ]


def _write(texts: list[str], folder: Path) -> None:
    (folder / "tantivy").mkdir(parents=True)
    schema = tantivy.SchemaBuilder().add_text_field("text", stored=True, tokenizer_name="en_stem").build()
    writer = tantivy.Index(schema, str(folder / "tantivy")).writer(num_threads=1)
    for text in texts:
        writer.add_document(tantivy.Document(text=text))
    writer.commit()
    writer.wait_merging_threads()
    lancedb.connect(folder / "lancedb").create_table("texts", pa.table({"text": texts}))
