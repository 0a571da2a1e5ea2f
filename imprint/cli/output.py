"""Calling the service and printing its results. Stored text is printed as it is and never read as markup."""

import sys
from collections.abc import Callable
from functools import cache
from typing import Any, NoReturn, TypeVar

import msgspec

from imprint import api
from imprint.api.as_text import local_time
from imprint.cli.progress import waiting
from imprint.cli.terminal import fitted, is_watched
from imprint.client.service import Client, scoped
from imprint.core.errors import ImprintError
from imprint.language import prose

T = TypeVar("T")
Words = str | list[str]  # a text, or its lines


class _Watched(Client):
    def start(self) -> api.Status:
        with waiting(self, "Starting…"):
            return super().start()


@cache
def service() -> Client:
    return _Watched(typed=True)


def call(operation: str, result: type[T], /, **arguments: Any) -> T:
    """A command whose parameters are the request's fields passes its `locals()`."""
    arguments.pop("json", None)
    return service().call(operation, scoped(**arguments), result)


def run(
    operation: str, result: type[T], in_words: Callable[[T], Words], /, *, json: bool, **arguments: Any
) -> None:
    found = call(operation, result, **arguments)
    emit(found, json, in_words(found))


def emit(result: object, as_json: bool, words: Words) -> None:
    if as_json:
        sys.stdout.buffer.write(msgspec.json.encode(result) + b"\n")  # UTF-8, whatever the locale
    elif words:
        text = words if isinstance(words, str) else "\n".join(words)
        print(fitted(text) if is_watched() else text)


def hint(words: str, as_json: bool) -> None:
    """For a person alone: an agent would pay for it on every call."""
    if is_watched(as_json):
        print(fitted(words))


def undo_hint(command: str, as_json: bool) -> None:
    hint(f"To undo: `imprint {command}`", as_json)


def is_unknown(project: str) -> bool:
    """Whether none is named and nothing is known of this folder. Some commands then cover every project."""
    return not project and not call("project", api.Project, project="").entries


def agreed(question: str, otherwise: str) -> bool:
    if not sys.stdin.isatty():
        raise ImprintError(f"{otherwise}, as there is no terminal to ask in; add --yes")
    if not (yes := confirmed(question)):
        note(f"{otherwise.capitalize()}.")
    return yes


def confirmed(question: str) -> bool:
    return typed(f"{question} [y/N]").lower() in ("y", "yes")


def typed(question: str, at_the_end: str = "") -> str:
    """`at_the_end` is the answer once the input has ended."""
    print(f"{question} ", end="", file=sys.stderr, flush=True)
    return (sys.stdin.readline() or at_the_end).strip()


def joined(first: str, more: tuple[str, ...]) -> str:
    """Words that were typed with no quotes. A misspelt option must not be stored as the first of them."""
    if more and first.startswith("--"):
        usage_error(f"there is no option {first.partition('=')[0]}; put a text that starts so in quotes")
    return " ".join([first, *more])


def text_or_stdin(text: str) -> str:
    return prose.decoded(sys.stdin.buffer.read()) if text == "-" else text


def usage_error(message: str) -> NoReturn:
    note(f"imprint: {message}")
    sys.exit(2)


def note(message: str) -> None:
    print(fitted(message) if sys.stderr.isatty() else message, file=sys.stderr)


def counted(number: int, singular: str, plural: str = "") -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


def entry_count(number: int) -> str:
    return counted(number, "entry", "entries")


def tally(label: str, counts: dict[str, int]) -> list[str]:
    """One line, or none if nothing was counted."""
    return [f"{label}: " + ", ".join(f"{name} {count:,}" for name, count in counts.items())] if counts else []


def entry_line(entry: api.Entry, with_project: bool = False) -> str:
    where = f"{entry.project}  " if with_project else ""
    by = f" (by {entry.author})" if entry.author else ""
    return f"{entry.id}  {local_time(entry.time)}  {where}[{entry.label}] {entry.title}{by}{entry.caveat}"


def listed_words(found: api.Results, empty: str, with_project: bool = False) -> Words:
    lines = []
    for entry in found.results:
        key = entry.key if entry.kind != "fix" else ""  # a digest, which nobody chose
        marks = [key and f"key {key}", "pinned" if entry.pinned else "", entry.archived]
        lines.append(entry_line(entry, with_project) + "".join(f" ({mark})" for mark in marks if mark))
    return [*lines, f"Showing {len(lines)} of {found.total:,}."] if found.total else empty


def ingested_words(result: api.Ingested, dry_run: bool = False, git: bool = False) -> list[str]:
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
    return lines + skipped_lines(result.skipped)


def skipped_lines(skipped: list[api.Skipped]) -> list[str]:
    return [f"Skipped {item.path}{f':{item.line}' if item.line else ''}: {item.reason}" for item in skipped]
