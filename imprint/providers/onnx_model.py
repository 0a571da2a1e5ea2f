"""An ONNX model and its tokenizer, from a folder or the Hugging Face hub. Only a worker imports this."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from hashlib import blake2b, file_digest
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from imprint.core.errors import ImprintError
from imprint.core.heap import release_free_memory
from imprint.core.right_of_way import lower_priority
from imprint.providers.vectors import Floats

_MODEL_FILES = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_MOST_TOKENS = 256
_PAUSE_SECONDS = 2


class _Model:
    """Safe to use from several threads. Each call runs on the caller's thread alone."""

    def __init__(self, model: Path, tokenizer: Path) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        options.enable_cpu_mem_arena = False  # it would keep the longest text's buffers for good
        self._session = onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])
        self._inputs = [given.name for given in self._session.get_inputs()]
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MOST_TOKENS)
        self._giving_back = threading.Timer(0, release_free_memory)
        release_free_memory()

    def give_back_memory_later(self) -> None:
        """Long texts leave up to 60 MB free, which the next batch would only have to ask for again."""
        self._giving_back.cancel()
        self._giving_back = threading.Timer(_PAUSE_SECONDS, release_free_memory)
        self._giving_back.start()

    def embed(self, text: str) -> Floats:
        """One text at a time: on one thread a batch is no faster, and its padding changes int8 results."""
        ids = np.array([self._tokenizer.encode(text[: _MOST_TOKENS * 12]).ids], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output = self._session.run(None, {name: given[name] for name in self._inputs})[0][0]
        vector = output.mean(axis=0) if output.ndim == 2 else output
        return np.asarray(vector / max(float(np.linalg.norm(vector)), 1e-9), np.float32)


_AT_LEISURE = [ThreadPoolExecutor(threads, initializer=lower_priority) for threads in (1, 2)]
_LOADING = threading.Lock()
_last_model = lru_cache(1)(_Model)


def _model(files: tuple[Path, Path]) -> _Model:
    with _LOADING:
        return _last_model(*files)


def embed(files: tuple[Path, Path], text: str) -> Floats:
    return _model(files).embed(text)


def embed_at_leisure(files: tuple[Path, Path], texts: list[str], *, may_hurry: bool) -> Floats:
    model = _model(files)  # at the usual priority, since a query may wait for it
    longest_first = sorted(set(texts), key=len, reverse=True)  # so that the threads end together
    rows = dict(zip(longest_first, _AT_LEISURE[may_hurry].map(model.embed, longest_first), strict=True))
    model.give_back_memory_later()
    return np.stack([rows[text] for text in texts])


def use_variables(variables: dict[str, str]) -> None:
    os.environ.update(variables | dict(os.environ))


def load(name: str, *, may_download: bool) -> tuple[tuple[Path, Path], str, int] | None:
    """The model's files, their fingerprint and a vector's length, or None if it takes a download."""
    folder = Path(os.path.expanduser(name))
    try:
        files = _in_folder(folder) if folder.is_absolute() else _from_hub(name, may_download)
        _last_model.cache_clear()  # the files may have changed
        with ThreadPoolExecutor(1) as beside:
            fingerprints = beside.map(_fingerprint, files or ())
            dimensions = len(embed(files, "probe")) if files else 0
            return files and (files, "".join(fingerprints), dimensions)
    except ImprintError:
        raise
    except Exception as error:  # no captured text is involved, so the library's own words are safe to show
        cause = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        raise ImprintError(f"cannot load {name}: {cause}") from None


def _in_folder(folder: Path) -> tuple[Path, Path]:
    model = next((folder / name for name in _MODEL_FILES if (folder / name).is_file()), None)
    if model is None or not (folder / "tokenizer.json").is_file():
        raise ImprintError(f"{folder} must hold tokenizer.json and one of {', '.join(_MODEL_FILES)}")
    return model, folder / "tokenizer.json"


def _from_hub(name: str, may_download: bool) -> tuple[Path, Path] | None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    if files := _preferred_in_cache(name):
        return files
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import RemoteEntryNotFoundError

    # A path if the file is cached, None if the hub was never asked, and a marker if the hub lacks it.
    known = [try_to_load_from_cache(name, file) for file in _MODEL_FILES]
    best = next((found for found in known if found is None or isinstance(found, str)), None)
    tokenizer = try_to_load_from_cache(name, "tokenizer.json")
    if isinstance(best, str) and isinstance(tokenizer, str):
        return Path(best), Path(tokenizer)  # with no request at all
    # Another program may have cached the full-size model, which takes twice the time and far more memory.
    if not may_download:
        return None
    tokenizer_file = Path(
        tokenizer if isinstance(tokenizer, str) else hf_hub_download(name, "tokenizer.json", token=False)
    )
    for file in _MODEL_FILES:
        try:
            return Path(hf_hub_download(name, file, token=False)), tokenizer_file
        except RemoteEntryNotFoundError:
            continue
        except Exception:  # the hub is out of reach or refuses, so any cached one is better than none
            if cached := [found for found in known if isinstance(found, str)]:
                return Path(cached[0]), tokenizer_file
            raise
    raise ImprintError(f"{name} has none of {', '.join(_MODEL_FILES)}")


def _preferred_in_cache(name: str) -> tuple[Path, Path] | None:
    """The usual start, which this spares the hub's client and its 17 MB."""
    from huggingface_hub.constants import HF_HUB_CACHE

    folder = Path(HF_HUB_CACHE, f"models--{name.replace('/', '--')}")
    try:
        snapshot = folder / "snapshots" / (folder / "refs/main").read_text()
    except OSError:
        return None
    model, tokenizer = snapshot / _MODEL_FILES[0], snapshot / "tokenizer.json"
    return (model, tokenizer) if model.is_file() and tokenizer.is_file() else None


def _fingerprint(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, blake2b).hexdigest()[:12]
