"""A throw-away home, a clean environment and a service of its own for each measurement."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from imprint import api
from imprint.client.service import Client
from imprint.core.config_file import change_setting

CHECKOUT = Path(__file__).resolve().parent.parent
SHARED_DATA = Path(os.environ.get("IMPRINT_TEST_DATA") or CHECKOUT.parent / "shared/data").absolute()
PUBLISHED = [SHARED_DATA / "transcripts/public" / agent for agent in ("claude-code", "codex")]


def download_variables() -> dict[str, str]:
    """What a download of the embedding model may need from the environment: certificates and a proxy."""
    needed = re.compile(
        r"HF_HUB_(?!CACHE)\w+|HF_ENDPOINT|SSL_CERT_\w+|\w+_CA_BUNDLE|(?i:https_proxy|no_proxy)"
    )
    return {name: value for name, value in os.environ.items() if needed.fullmatch(name)}


@contextmanager
def throw_away_home() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="imprint-bench-") as folder:
        kept = download_variables() | {"PATH": os.environ["PATH"], "IMPRINT_PORT": "0"}
        os.environ.clear()
        os.environ.update(kept, HOME=folder, LANG="C.UTF-8", TZ="UTC", HF_HUB_CACHE=str(CHECKOUT / ".models"))
        yield Path(folder)


@contextmanager
def warm_service(data_dir: Path, *, embed: bool = True) -> Iterator[Client]:
    """Running, so that start-up is no part of what is measured."""
    client = Client(data_dir)
    change_setting(client.data, ["embedder"], None if embed else "off")
    try:
        drain(client)
        yield client
    finally:
        client.stop(drain=False)


def drain(client: Client) -> None:
    client.call("drain", api.Drain(), api.Status)


def embedded(client: Client) -> None:
    """Wait for every vector. Figures from a keyword search that stood in for the hybrid one would mislead."""
    drain(client)
    if (embedder := client.status().embedder) is None or embedder.state != "ready":
        raise SystemExit(f"The embedder is not ready: {embedder}")
