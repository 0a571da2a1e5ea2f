"""The cost of an import, and of a bare parse and bare writes of the same files."""

import json
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import lancedb
import psutil
import pyarrow as pa
import tantivy

from bench.processes import cpu_seconds
from bench.sandbox import drain, embedded
from imprint import api
from imprint.client.service import Client


class Cost(NamedTuple):
    seconds: float  # until the import returns, when a keyword search finds all of it
    cpu: float  # until both stores have it, in the service, its workers and in this client


def ingest(client: Client, folders: list[Path], *, embed: bool = False, project: str = "") -> Cost:
    """With `embed`, the CPU time covers every vector too."""
    service = psutil.Process(client.status().pid)

    def cpu() -> float:
        return cpu_seconds(service) + time.process_time()

    started, used = time.perf_counter(), cpu()
    client.call("ingest", api.Ingest(paths=list(map(str, folders)), project=project), api.Ingested)
    seconds = time.perf_counter() - started
    (embedded if embed else drain)(client)
    return Cost(seconds, cpu() - used)


def floor(folders: list[Path]) -> float:
    """CPU seconds."""
    with tempfile.TemporaryDirectory() as scratch:
        started = time.process_time()
        paths = (path for folder in folders for path in sorted(folder.glob("*.jsonl")))
        _write([text for path in paths for text in _texts(path)], Path(scratch))
        return time.process_time() - started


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
