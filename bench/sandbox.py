"""A throw-away home, a clean environment and a service of its own for each measurement."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from imprint import api
from imprint.client import Client


@contextmanager
def throw_away_home() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="imprint-bench-") as folder:
        path = os.environ["PATH"]
        os.environ.clear()
        os.environ.update(HOME=folder, PATH=path, LANG="C.UTF-8")
        yield Path(folder)


@contextmanager
def warm_service(data_dir: Path) -> Iterator[Client]:
    """Running, with LanceDB imported, so that start-up is no part of what is measured."""
    client = Client(data_dir)
    try:
        drain(client)
        yield client
    finally:
        client.stop(drain=False)


def drain(client: Client) -> None:
    client.call("drain", api.Drain(), api.Status)
