"""Printing results. Stored text is printed as it is and never read as markup."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, TypeVar

import msgspec
from cyclopts import Parameter

from imprint import api
from imprint.client import OnProgress
from imprint.times import parse_time

T = TypeVar("T")
Json = Annotated[bool, Parameter(name="--json", help="Print one JSON document.", show_default=False)]
Project = Annotated[
    str, Parameter(help="A name or a path. Default: the current directory's project.", show_default=False)
]


def emit(result: T, as_json: bool, in_words: Callable[[T], str]) -> None:
    if text := msgspec.json.encode(result).decode() if as_json else in_words(result):
        print(text)


def note(message: str) -> None:
    print(message, file=sys.stderr)


def counted(number: int, singular: str, plural: str = "") -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


def local_time(time: str) -> str:
    return parse_time(time).astimezone().strftime("%Y-%m-%d %H:%M")


def ingested_words(result: api.Ingested, dry_run: bool = False) -> str:
    found = [
        counted(result.sessions, "session"),
        counted(result.prompts, "prompt"),
        counted(result.tool_calls, "tool call"),
    ]
    lines = [
        f"Read {counted(result.files, 'file')}: {', '.join(found)} ({result.failed_tool_calls:,} failed).",
        f"{'Would store' if dry_run else 'Stored'} {counted(result.new, 'new entry', 'new entries')}.",
    ]
    lines += [
        f"Skipped {item.path}{f':{item.line}' if item.line else ''}: {item.reason}" for item in result.skipped
    ]
    return "\n".join(lines)


@contextmanager
def progress_bar(label: str) -> Iterator[OnProgress]:
    """On stderr, and only in a terminal."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import DownloadColumn, Progress

    with Progress(
        *Progress.get_default_columns(), DownloadColumn(), console=Console(stderr=True), transient=True
    ) as bar:
        task = bar.add_task(label, total=None)
        yield lambda progress: bar.update(task, completed=progress.done, total=progress.total)
