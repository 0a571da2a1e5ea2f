"""Which commands are runs of the same thing, and whether one that passed answers one that failed."""

import re
import shlex
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise
from os.path import basename, join, normpath
from typing import NamedTuple

from imprint.core.events import ToolCall
from imprint.core.records import Entry, digest
from imprint.language import shell

OUTSIDE = ("/", "~", "$", "..")
_LAUNCHERS = re.compile(
    r"(?:\S+ (?:run|exec|x)(?: -[\w-]\S*(?: [^\s-]\S*)?| \S+@\S+)* --"
    r"|(?:uv|poetry|pipx|pipenv|pdm|hatch) run(?: --(?:extra|group|with|package|python|project) \S+| -\S+)*"
    r"|docker[ -]compose (?:run|exec)(?: -\S+)* \S+|(?:bundle|pnpm|npm) exec|npx|bunx|python[\d.]* -m) "
)
_SCRIPT_RUNNERS = frozenset({"npm", "pnpm", "yarn", "bun"})
_INTERPRETERS = frozenset({"python", "node", "bash", "sh", "zsh", "ruby", "perl", "php", "tsx", "deno"})
_TOOLS_WITH_VERBS = (
    "go cargo git gh docker make mise just gradle gradlew mvn dotnet uv pip poetry kubectl terraform ruff "
    "golangci-lint rake mix swift alembic prisma"
)
_WITH_VERBS = _SCRIPT_RUNNERS.union(_TOOLS_WITH_VERBS.split())
_RUN_IS_THE_VERB = ("go", "cargo", "docker", "golangci-lint")
_SCOPES = ("--filter", "--workspace", "--prefix", "--cwd", "--dir", "-C")  # the verb may follow their value
_EVERYTHING = frozenset({".", "./...", "...", "./"})
_A_COUNT = re.compile(r"\d*[smh]?")
_INTERRUPTED = (130, 137, 143)
_ONLY_SHOWS = re.compile(
    r"--(?:help|co|collect-?only|list|list-?tests|dry-?run|no-run|just-print|fixtures|markers"
    r"|setup-(?:plan|only)|(?:show|print)-?config|show-(?:files|settings))(?:=(?!false|none).*)?"
    r"|-list(?:=.*)?|-help|--(?:ignore|deselect|exclude|skip|update-?snapshot)(?!-scripts).*|-D.*skip.*",
    re.I,
)
_SHOWS_WITHOUT_VALUE = ("-h", "-V", "--version", "-version")  # unlike `psql -h HOST`
_SHOWS_IN = {
    "make": ("-n", "-q"),
    "go": ("-n", "-c"),
    "gradle": ("-m",),
    "gradlew": ("-m",),
    "tox": ("-l",),
    "jest": ("-u",),
}


class Invocation(NamedTuple):
    family: str  # such as `go test`, or `python manage.py`
    targets: frozenset[str]
    is_check: bool
    only_shows: bool  # it lists, explains, rehearses or skips the work
    step: shell.Step
    head: str  # its program and verb as they were typed, such as `bun run test`
    launcher: str  # such as `uv run`


def command_of(entry: Entry) -> str:
    return "\n".join(entry.text.split("\n", entry.command_lines)[: entry.command_lines]).removeprefix("$ ")


def output_of(entry: Entry) -> str:
    return entry.text.split("\n", entry.command_lines)[-1]


def invocations(entry: Entry) -> list[Invocation]:
    return _invocations(command_of(entry))


def main_invocation(entry: Entry) -> Invocation | None:
    """The step that a failure is put down to: the last check, or else the last that runs anything."""
    found = reversed(invocations(entry))
    return max(found, key=lambda run: (run.is_check, run.is_check and not run.only_shows), default=None)


def has_failed(entry: Entry) -> bool:
    """A refusal, an interruption, and a failure that says nothing, such as `test -f`, are none."""
    if entry.kind != "command" or not entry.symptom or entry.exit_code in _INTERRUPTED:
        return False
    if entry.outcome == "ok":  # `pytest | tail` exits 0
        command = command_of(entry)
        return bool(entry.errors) and shell.is_check(command) and "|" in command
    return entry.outcome == "failed"


def has_passed(entry: Entry) -> bool:
    return entry.kind == "command" and entry.outcome == "ok" and not has_failed(entry)


def answers(later: Entry, failure: Entry) -> bool:
    """Whether the later command ran what had failed."""
    failed = main_invocation(failure)
    same = (run for run in invocations(later) if failed and run.family == failed.family)
    return failed is not None and any(_covers(run, failed, " ".join(failure.errors)) for run in same)


def folder_of(entry: Entry, run: Invocation, roots: Iterable[str]) -> str:
    """Where it ran, from the repository's root. Elsewhere, it starts with one of OUTSIDE."""
    folder = run.step.folder
    folder = normpath(folder if folder.startswith(("~", "$")) else join(entry.folder, folder))
    inside = (folder[len(root) + 1 :] for root in roots if f"{folder}/".startswith(f"{root}/"))
    return min(inside, key=len, default="" if folder == "." else folder)


def written(run: Invocation, folder: str) -> str:
    """As it can be run again from the repository's root."""
    return f"cd {shlex.quote(folder)} && {run.step.line}" if folder else run.step.line


def shows_output(call: ToolCall) -> bool:
    """False when the output holds the contents of files that were merely read."""
    if call.action == "command":
        steps = shell.steps(call.subject)
        written = {path for step in steps for path in step.writes}  # reading those back is reading its output
        return all(written.intersection(step.reads) for step in steps if step.role in ("read", "search"))
    return call.action not in ("read", "search")


def _only_shows(step: shell.Step) -> bool:
    """As `pytest --collect-only` does, or `make -n`."""
    words = [shell.unquote(word) for word in step.words]
    return any(
        _ONLY_SHOWS.fullmatch(word)
        or any(word in _SHOWS_IN.get(program, ()) for program in (step.program, *words[1:2]))
        or (word in _SHOWS_WITHOUT_VALUE and following.startswith("-"))
        or (word, following) == ("vitest", "list")
        or (word, following) == (words[0], "version")
        for word, following in pairwise([*words, "-"])
    )


def _covers(run: Invocation, failed: Invocation, errors: str) -> bool:
    if run.only_shows and not failed.only_shows:
        return False
    if run.targets == failed.targets or not (run.is_check and failed.is_check):
        return run.targets == failed.targets
    paths, failed_paths = _paths(run), _paths(failed)
    if any(basename(target) in errors for target in run.targets - {*paths} or paths if len(target) > 3):
        return True  # narrowed to what failed
    wider = not paths or (bool(failed_paths) and all(path.startswith(paths) for path in failed_paths))
    names, failed_names = run.targets - {*paths}, failed.targets - {*failed_paths}
    return wider and (not names or (bool(failed_names) and names >= failed_names))


def _paths(run: Invocation) -> tuple[str, ...]:
    return tuple(one for one in run.targets if "/" in one or "." in one or one in ("tests", "test", "src"))


@lru_cache(maxsize=256)
def _invocations(command: str) -> list[Invocation]:
    return [_invocation(step, command) for step in shell.steps(command) if step.role == "run"]


def _invocation(step: shell.Step, command: str) -> Invocation:
    words, launcher = [shell.unquote(word) for word in step.words], ""
    if found := _LAUNCHERS.match(" ".join([basename(words[0]), *words[1:10]]) + " "):
        words, launcher = words[len(found[0].split()) :] or words, found[0].strip()
    program = basename(words[0]).rstrip("0123456789.") or words[0]
    head, operands = [words[0]], _operands(words[1:])
    if program in _INTERPRETERS and (not operands or {"-c", "-e", "-"} & set(words)):
        return Invocation(f"{program} {digest(command)}", frozenset(), False, False, step, program, launcher)
    if operands and (program in _INTERPRETERS or program in _WITH_VERBS):
        if operands[0] == "run" and program not in _RUN_IS_THE_VERB and operands[1:]:
            head.append(operands.pop(0))
        head.append(operands.pop(0))
        program = f"{'npm' if program in _SCRIPT_RUNNERS else program} {basename(head[-1])}"
    targets = (
        part.removeprefix("./").removesuffix("/...").rstrip("/")
        for word in operands
        if word not in _EVERYTHING
        for part in word.split("|")
    )
    named = frozenset(target for target in targets if not _A_COUNT.fullmatch(target))
    is_check = step.is_check or (bool(launcher) and step._replace(words=tuple(words)).is_check)
    return Invocation(program, named, is_check, _only_shows(step), step, " ".join(head), launcher)


def _operands(words: list[str]) -> list[str]:
    return [word for before, word in pairwise(["", *words]) if word[:1] != "-" and before not in _SCOPES]
