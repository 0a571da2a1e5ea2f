"""Pre-extract: the files, symbols, concepts, addresses, errors and git refs that an event names."""

from collections.abc import Iterable

from msgspec.structs import replace

from imprint.core.events import Facts, Place, Seen
from imprint.core.paths import in_project
from imprint.language import names, shell
from imprint.language.command_lines import shows_output
from imprint.language.error_lines import telling_errors
from imprint.language.names import MOST_NAMES, SCANNED


def extract(seen: Seen) -> Seen:
    event, call = seen.event, seen.event.call
    acted_on, text, errors = list(event.files), event.text, []
    if call:
        if call.action == "command":
            acted_on += _command_files(call.subject)
        if call.outcome == "failed" or (call.action == "command" and shows_output(call)):
            errors = telling_errors(call.output, 4, certain_only=call.outcome != "failed")
        text = "\n".join([call.subject, *errors])
    text = text[:SCANNED]
    named, symbols, refs = names.names_in(names.without_urls(text))
    if call and call.action == "edit":
        symbols = names.symbols_defined(call.detail)
    elif call and call.action == "command" and call.subject.startswith("git "):
        refs += names.names_in(call.output[:200]).refs[:1]
    # A command's paths start at its folder. People and models name files from the repository's root.
    place = Place(seen.project, seen.root)
    folder = event.cwd if call else seen.root
    files = _first([in_project(path, event.cwd, place) for path in acted_on], 100)
    mentioned = (in_project(path, folder, place) for path in named[:MOST_NAMES])
    files = _first([*files, *mentioned], max(len(files), MOST_NAMES))
    facts = Facts(
        files=files,
        symbols=_first(symbols),
        concepts=_first(names.concepts_of(files, symbols)),
        urls=_first(names.urls_in(text)),
        errors=_first(errors if call else filter(names.is_exception, symbols)),
        refs=_first(refs),
    )
    return replace(seen, facts=facts)


def _command_files(command: str) -> list[str]:
    steps = shell.steps(command)
    paths = [path for step in steps for path in (*step.writes, *step.reads)]
    paths = [path.rpartition(":")[2] for path in paths]  # as in HEAD:a.py
    return [path for path in paths if names.is_file(path) or ("/" in path and not set(path) & set("$*{ "))]


def _first(items: Iterable[str], most: int = MOST_NAMES) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, items)))[:most]
