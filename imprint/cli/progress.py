"""How far long work is, and what works meanwhile. On stderr, and only in a terminal."""

import shutil
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from imprint import api
from imprint.client.service import Client, OnProgress
from imprint.core.errors import ImprintError

SEARCHABLE_MEANWHILE = "What has been read can be searched at once, from another terminal."
_LOOK_EVERY = 0.7  # seconds; quicker work shows nothing
_CLEAR_LINE = "\r\x1b[K"


def under_way(status: api.Status) -> list[str]:
    """What the service is busy with. The first is what holds the most up."""
    if not status.ready:
        return ["Starting…"] if status.running else []
    pending, lines = status.pending, []
    if pending.events:
        lines.append(f"Storing: {pending.events:,} to go. The rest is searchable.")
    if status.embedder and status.embedder.state in ("loading", "downloading"):
        lines.append(f"{status.embedder.state.capitalize()} the search model. Keyword search works.")
    elif pending.embed and status.embedder and status.embedder.state != "failed":
        lines.append(f"Search by meaning: {pending.embed:,} to go. Keyword search works.")
    if pending.enrich and status.model and status.model.state == "ready":
        lines.append(f"Refining: {pending.enrich:,} to go. Search works.")
    return lines


def after_import(status: api.Status) -> str:
    if status.embedder and status.embedder.state not in ("off", "failed"):
        return "Keyword search works now. Search by meaning follows; `imprint status` shows how far it is."
    return "`imprint search WORDS` finds it now."


@contextmanager
def waiting(client: Client, otherwise: str) -> Iterator[None]:
    """One line that follows the service's status, and goes when the wait ends."""
    if not sys.stderr.isatty():
        yield
        return
    ended = threading.Event()

    def follow() -> None:
        with closing(Client(client.data.path)) as own, suppress(ImprintError):
            while not ended.wait(_LOOK_EVERY):
                line = [*under_way(own.status()), otherwise][0][: shutil.get_terminal_size().columns - 1]
                print(_CLEAR_LINE + line, end="", file=sys.stderr, flush=True)

    (follower := threading.Thread(target=follow, daemon=True)).start()
    try:
        yield
    finally:
        ended.set()
        follower.join(_LOOK_EVERY)  # a hung service holds its last look up
        print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)


@contextmanager
def progress_bar(label: str, in_bytes: bool = True, meanwhile: str = "") -> Iterator[OnProgress]:
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console, Group
    from rich.live import Live
    from rich.progress import DownloadColumn, MofNCompleteColumn, Progress
    from rich.text import Text

    console = Console(stderr=True)
    amount = DownloadColumn() if in_bytes else MofNCompleteColumn()
    bar = Progress(*Progress.get_default_columns(), amount, console=console)
    task = bar.add_task(label, total=None)
    with Live(Group(bar, Text(meanwhile, "dim")), console=console, transient=True):
        yield lambda progress: bar.update(task, completed=progress.done, total=progress.total)
