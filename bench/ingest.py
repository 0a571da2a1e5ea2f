"""The cost of an import, and of a bare parse and bare writes of the same files."""

import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import lancedb
import psutil
import pyarrow as pa
import tantivy

from bench.sandbox import drain, embedded
from imprint import api
from imprint.client import Client


class Cost(NamedTuple):
    seconds: float
    cpu: float  # in every thread of the service, and in this client


def cost_of(client: Client, work: Callable[[], object]) -> Cost:
    service = psutil.Process(client.status().pid)

    def now() -> Cost:
        return Cost(time.perf_counter(), sum(service.cpu_times()[:4]) + time.process_time())

    before = now()
    work()
    return Cost(*(later - earlier for later, earlier in zip(now(), before, strict=True)))


def ingest(client: Client, folders: list[Path], *, embed: bool = False, project: str = "") -> Cost:
    """Until tantivy and LanceDB have everything, and with `embed` every vector too."""

    def work() -> None:
        client.call("ingest", api.Ingest(paths=list(map(str, folders)), project=project), api.Ingested)
        (embedded if embed else drain)(client)

    return cost_of(client, work)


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
