"""Counting a project's commands: those that build, test and lint it, and the errors that keep coming back."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

from imprint import runs
from imprint.filters import Filter
from imprint.ports import Store
from imprint.records import Entry, Trail, commands_id, key_mark, traps_id
from imprint.stages.fingerprints import error_keys, is_a_failed_test

_READ = 3000
_HALF_LIFE = 15  # sessions, so that a holiday ages nothing
_LEAST_SHARE, _MAIN_SHARE = 0.05, 0.25  # of the commonest command's weight
_MOST_COMMANDS, _MOST_TRAPS = 8, 3
_LONGEST = 120
_LEAST_SESSIONS = 2
_CLEAN_SESSIONS = 3  # after so many in which the command simply passed, its trap is gone
_LASTS = 5  # sessions, for each one that met the trap
_OLD = 40  # sessions
# In the order in which they are told, which then stays the same from one session to the next.
_PURPOSES = tuple(
    re.compile(purpose)
    for purpose in (
        r"^(?:npm|pnpm|yarn|bun|bundle|poetry|uv|make|just|mise)(?: run)? (?:install|ci|sync|setup)$",
        r"fmt\b|\b(?:format|black|prettier)\b",
        r"lint|\b(?:vet|ruff|clippy|flake8|rubocop|biome)\b",
        r"typecheck|\b(?:tsc|mypy|pyright)\b",
        r"\b(?:build|compile|assemble)\b|^make$",
        r"test\b|\b(?:tests|jest|rspec|tox|nox|mocha|phpunit|e2e)\b",
        r"\b(?:check|verify|ci)\b",
    )
)
_NO_LONGER = re.compile(
    r"(?i)missing script|no rule to make|script not found|no task .* found|unknown (?:command|task|recipe)"
    r"|command not found|does not contain recipe"
)
_NOT_THERE = re.compile(rf"{_NO_LONGER.pattern}|ENOENT|no such file|could not find|not found")


class _Use(NamedTuple):
    entry: Entry
    number: int  # of its run in the command
    form: str
    how: tuple[str, ...]  # its folder, then its variables and launcher
    is_narrow: bool  # it names files or tests
    passed: bool | None  # a chain that failed says nothing of its other steps


def counted(store: Store, project: str) -> list[Trail]:
    commands = store.select(Filter(project=project, kinds=("command",)), "newest", _READ)
    ages = {session: age for age, session in enumerate(dict.fromkeys(entry.session for entry in commands))}
    return [
        Trail(id=commands_id(project), waiting=_commands(commands, ages, store.projects[project].paths)),
        Trail(id=traps_id(project), waiting=_traps(store, commands, ages)),
    ]


def _commands(commands: list[Entry], ages: dict[str, int], roots: tuple[str, ...]) -> tuple[str, ...]:
    uses: defaultdict[str, list[_Use]] = defaultdict(list)  # by head, the newest first
    for entry in commands:
        command = runs.command_of(entry)
        for number, run in enumerate(runs.runs(command)):
            folder = runs.folder_of(entry, run, roots)
            if _purpose(run.head) >= 0 and not (run.only_shows or folder.startswith(runs.OUTSIDE)):
                failed = runs.has_failed(entry) and run == runs.main_run(command)
                passed = True if runs.has_passed(entry) else False if failed else None
                how = (folder, *run.step.setting, run.launcher)
                uses[run.head].append(
                    _Use(entry, number, runs.written(run, folder), how, bool(run.targets), passed)
                )
    weights = {
        head: sum(0.5 ** (ages[session] / _HALF_LIFE) for session in {use.entry.session for use in found})
        for head, found in uses.items()
    }
    top = max(weights.values(), default=0)
    shown: list[tuple[str, _Use]] = []
    for head in sorted(uses, key=lambda head: -weights[head]):
        use = _passing_form(uses[head], ages) if weights[head] >= _LEAST_SHARE * top else None
        # One occasion's files are worth telling only as the example of a command that much work needs.
        if use and len(shown) < _MOST_COMMANDS and (not use.is_narrow or weights[head] >= _MAIN_SHARE * top):
            shown.append((head, use))
    shown.sort(key=lambda found: (_purpose(found[0]), found[0]))
    return tuple(f"{use.entry.id}/{use.number}" for _, use in shown)


def _purpose(head: str) -> int:
    name = head if head.startswith("./") or " " in head else head.rpartition("/")[2]
    is_tool = not head.startswith(("git ", "gh ", "docker ", "/", "~"))
    return next((at for at, purpose in enumerate(_PURPOSES) if is_tool and purpose.search(name)), -1)


def _passing_form(uses: list[_Use], ages: dict[str, int]) -> _Use | None:
    """The one that most sessions ran with success, but for a way to run it that has stopped working."""
    known = [use for use in uses if use.passed is not None]
    last = {use.how: use for use in reversed(known)}
    if not known or (not known[0].passed and _NO_LONGER.search(known[0].entry.symptom)):
        return None
    newest = next((use for use in known if use.passed), known[0])
    blamed = {how for how, use in last.items() if _is_to_blame(use, newest)}
    passing = [use for use in known if use.passed and use.how not in blamed and _can_be_told(use.form)]
    sessions = Counter(
        form for form, session in {(u.form, u.entry.session) for u in passing} if ages[session] < _OLD
    )

    def worth(use: _Use) -> tuple[float, int]:
        return sessions[use.form] * (0.2 if use.is_narrow else 1) * (0.5 if use.how[0] else 1), -len(use.form)

    return max(reversed(passing), key=worth, default=None)


def _is_to_blame(last: _Use, passed: _Use) -> bool:
    """Tests fail all the time. A way to run them is at fault only if another way has passed since."""
    if last.passed or last.entry.valid_from >= passed.entry.valid_from:
        return False
    return last.how[1:] != passed.how[1:] or bool(_NOT_THERE.search(last.entry.symptom))


def _can_be_told(form: str) -> bool:
    return len(form) <= _LONGEST and not re.search(r"[\n`…]|\$(?!PWD|HOME|PATH)", form)


def _traps(store: Store, commands: list[Entry], ages: dict[str, int]) -> tuple[str, ...]:
    failures: defaultdict[str, list[Entry]] = defaultdict(list)  # by error, the newest first
    for entry in filter(runs.has_failed, commands):
        for key in error_keys(entry)[:1]:
            failures[key].append(entry)
    found = []
    for key, met in failures.items():
        sessions, last = len({failure.session for failure in met}), met[0]
        if sessions >= _LEAST_SESSIONS and ages[last.session] < min(_LASTS * sessions, _OLD):
            for fix in store.find(key_mark(last.project, "", key)):
                # An edit stays in the code, so it is a remedy for others only if it was needed again.
                repeatable = fix.basis == "command" or (
                    fix.revision > 1 and not is_a_failed_test(last.symptom)
                )
                if repeatable and not fix.archived and not _has_stopped(last, fix, commands):
                    found.append((-sessions, fix.id))
    return tuple(f"{fix_id}/{-sessions}" for sessions, fix_id in sorted(found)[:_MOST_TRAPS])


def _has_stopped(last: Entry, fix: Entry, commands: list[Entry]) -> bool:
    """A session that used the remedy says nothing of whether it is still needed."""
    failed = runs.main_run(runs.command_of(last))
    remedies = set(re.findall(r"`([^`]+)`", fix.text.split("\n")[1])) if fix.basis == "command" else set()
    clean, helped = set(), {last.session}
    for entry in (entry for entry in commands if entry.valid_from > last.valid_from):
        for run in runs.runs(runs.command_of(entry)):
            if " ".join([*run.step.setting, *run.step.words]) in remedies:
                helped.add(entry.session)
            elif failed and runs.has_passed(entry) and _way(run, entry) == _way(failed, last):
                clean.add(entry.session)
    return len(clean - helped) >= _CLEAN_SESSIONS


def _way(run: runs.Run, entry: Entry) -> tuple[object, ...]:
    return run.head, run.launcher, run.step.setting, runs.folder_of(entry, run, ())
