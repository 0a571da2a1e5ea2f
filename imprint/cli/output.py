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


Text = Annotated[str, Parameter(allow_leading_hyphen=True)]
Files = Annotated[list[str] | None, Parameter(json_list=False)]


def emit(result: T, as_json: bool, in_words: Callable[[T], str]) -> None:
    if text := msgspec.json.encode(result).decode() if as_json else in_words(result):
        print(text)


def note(message: str) -> None:
    print(message, file=sys.stderr)


def counted(number: int, singular: str, plural: str = "") -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


def local_time(time: str) -> str:
    return parse_time(time).astimezone().strftime("%Y-%m-%d %H:%M")


def entry_line(entry: api.Entry, with_project: bool = False) -> str:
    where = f"{entry.project}  " if with_project else ""
    return f"{entry.id}  {local_time(entry.time)}  {where}[{entry.kind}] {entry.title}"


def ingested_words(result: api.Ingested, dry_run: bool = False, git: bool = False) -> str:
    found = [
        counted(result.sessions, "session"),
        counted(result.prompts, "prompt"),
        f"{counted(result.tool_calls, 'tool call')} ({result.failed_tool_calls:,} failed)",
    ]
    lines = [
        f"Read {counted(result.commits, 'commit')}."
        if git
        else f"Read {counted(result.files, 'file')}: {', '.join(found)}.",
        f"{'Would store' if dry_run else 'Stored'} {counted(result.new, 'new entry', 'new entries')}.",
    ]
    lines += [
        f"Skipped {item.path}{f':{item.line}' if item.line else ''}: {item.reason}" for item in result.skipped
    ]
    return "\n".join(lines)


@contextmanager
def progress_bar(label: str, in_bytes: bool = True) -> Iterator[OnProgress]:
    """On stderr, and only in a terminal."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import DownloadColumn, MofNCompleteColumn, Progress

    with Progress(
        *Progress.get_default_columns(),
        DownloadColumn() if in_bytes else MofNCompleteColumn(),
        console=Console(stderr=True),
        transient=True,
    ) as bar:
        task = bar.add_task(label, total=None)
        yield lambda progress: bar.update(task, completed=progress.done, total=progress.total)
