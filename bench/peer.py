"""MemPalace, in an environment of its own, with its defaults (MiniLM at full size) and no telemetry."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.sandbox import CHECKOUT

VERSION = "3.11.0"
_ENVIRONMENT = Path(os.environ.get("IMPRINT_BENCH_PEER") or CHECKOUT / ".peer")
_MODEL = "Xenova/all-MiniLM-L6-v2"
_MODEL_FILES = (
    "config.json",
    "special_tokens_map.json",
    "tokenizer_config.json",
    "tokenizer.json",
    "vocab.txt",
)
_SEARCHER = """
import sys
from mempalace.searcher import search_memories
for query in sys.stdin:
    found = search_memories(query.strip(), sys.argv[1], n_results=10)
    print(len(found["results"]), flush=True)
"""


def install() -> None:
    """Before the environment is cleaned, since pip needs it."""
    if not (_ENVIRONMENT / "bin/mempalace").exists():
        subprocess.run([sys.executable, "-m", "venv", _ENVIRONMENT], check=True)
        wanted = [f"mempalace=={VERSION}", "tokenizers<1"]
        subprocess.run([_ENVIRONMENT / "bin/pip", "install", "--quiet", *wanted], check=True)


class Peer:
    def __init__(self, home: Path) -> None:
        from huggingface_hub import hf_hub_download

        self.palace = home / "palace"
        self.variables = os.environ | {"HOME": str(home), "ANONYMIZED_TELEMETRY": "False"}
        # Chroma would fetch these from its own bucket.
        cache = home / ".cache/chroma/onnx_models/all-MiniLM-L6-v2/onnx"
        cache.mkdir(parents=True)
        for name in (*_MODEL_FILES, "onnx/model.onnx"):
            shutil.copy(hf_hub_download(_MODEL, name, token=False, cache_dir=CHECKOUT / ".models"), cache)

    def run(self, *arguments: str | Path) -> str:
        command = [_ENVIRONMENT / "bin/mempalace", "--palace", self.palace, *arguments]
        done = subprocess.run(
            command, env=self.variables, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        if done.returncode:
            raise SystemExit(f"mempalace {arguments[0]} failed: {done.stderr[-2000:]}")
        return done.stdout

    def mine(self, folders: list[Path]) -> float:
        """Seconds, less what the command takes to start."""

        def seconds(folder: Path) -> float:
            started = time.perf_counter()
            self.run("mine", folder, "--mode", "convos", "--direct")
            return time.perf_counter() - started

        (empty := self.palace.with_name("nothing")).mkdir()
        start = seconds(empty)
        return sum(seconds(folder) - start for folder in folders)

    @contextmanager
    def searcher(self) -> Iterator[Callable[[str], int]]:
        """A process that stays warm, and gives the number of results."""
        command = [_ENVIRONMENT / "bin/python", "-c", _SEARCHER, self.palace]
        with subprocess.Popen(
            command, env=self.variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as process:

            def search(query: str) -> int:
                assert process.stdin and process.stdout
                print(query, file=process.stdin, flush=True)
                return int(process.stdout.readline())

            yield search
