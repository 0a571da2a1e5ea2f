"""The sentence embedder, as the service calls it: in a worker, since it takes 100 MB."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from imprint.core.worker import Worker, WorkerError
from imprint.providers.vectors import Floats

# Longer than most pauses between two prompts, since the next one then waits for the model to load.
_WORKER = Worker("tokenizers", "onnxruntime", idle_seconds=480)

if TYPE_CHECKING:
    from imprint.providers import onnx_model
else:
    onnx_model = _WORKER.module("imprint.providers.onnx_model")


@dataclass(frozen=True, eq=False)
class Embedder:
    """Its calls block, and may come from several threads."""

    files: tuple[Path, Path]
    identity: str
    dimensions: int

    @property
    def is_awake(self) -> bool:
        return _WORKER.is_awake

    def embed(self, text: str) -> Floats:
        return onnx_model.embed(self.files, text)

    def embed_at_leisure(self, texts: list[str], *, may_hurry: bool) -> Floats:
        """A row for each text, at a low priority. In a hurry it takes two cores."""
        return onnx_model.embed_at_leisure(self.files, texts, may_hurry=may_hurry)


def start_worker() -> None:
    """In the background, ahead of `load_embedder`, which reports any failure."""

    def start() -> None:
        with suppress(WorkerError):
            onnx_model.use_variables({})

    threading.Thread(target=start, daemon=True).start()


def load_embedder(name: str, on_download: Callable[[], None]) -> Embedder:
    onnx_model.use_variables(dict(os.environ))  # the worker may be older than those of the login shell
    if not (found := onnx_model.load(name, may_download=False)):
        on_download()
        found = onnx_model.load(name, may_download=True)
    assert found
    return Embedder(*found)
