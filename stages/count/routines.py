"""Counting a project's commands: those that build, test and lint it, and the errors that keep coming back."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

from imprint.core.filters import Filter
from imprint.core.ports import Store
from imprint.core.records import Entry, Trail, commands_id, digest, key_mark, traps_id, wrong_commands_id
from imprint.core.right_of_way import HOOKS_FIRST
from imprint.language import command_lines
from imprint.language.fingerprints import error_keys, is_a_failed_test
from imprint.language.purposes import is_narrow, purpose_of
from imprint.language.symptoms import lacks_a_file, lacks_the_command

_READ = 3000
_HALF_LIFE = 15  # sessions, so that a holiday ages nothing
_LEAST_SHARE, _MAIN_SHARE = 0.05, 0.25  # of the commonest command's weight
_MOST_COMMANDS, _MOST_TRAPS = 8, 3
_LONGEST = 120
_LEAST_SESSIONS = 2
_CLEAN_SESSIONS = 3  # after so many in which the command simply passed, its trap is gone
_LASTS = 5  # sessions, for each one that met the trap
_RECENT, _AT_HAND = 10, 0.3  # sessions, and the share of them that ran a trap's command
_UNUSED = 15  # sessions, after which a command has gone out of use
_OLD = 40  # sessions
_Name = tuple[int, str, str]  # a command's purpose, its name, and its folder if it needs one


class _Attempt(NamedTuple):
    entry: Entry
    number: int  # of its run in the command
    form: str
    how: tuple[str, ...]  # its folder, then its variables and launcher
    is_narrow: bool  # it names files or tests
    passed: bool | None


def counted(store: Store, project: str) -> list[Trail]:
    commands = store.select(Filter(project=project, kinds=("command",)), "newest", _READ)
    ages = {session: age for age, session in enumerate(dict.fromkeys(entry.session for entry in commands))}
    attempts = _attempts(commands, store.projects[project].paths, _wrong(store, project))
    return [
        Trail(id=commands_id(project), waiting=_commands(attempts, ages)),
        Trail(id=traps_id(project), waiting=_traps(store, commands, ages, store.projects[project].paths)),
    ]


def forgotten_commands(store: Store, project: str) -> list[str]:
    """Only their digests are kept, so that an erasure leaves no words. Their runs have those."""
    if not (wrong := _wrong(store, project)):
        return []
    commands = store.select(Filter(project=project, kinds=("command",)), "newest", _READ)
    attempts = _attempts(commands, store.projects[project].paths, ())
    return sorted({one.form for found in attempts.values() for one in found if digest(one.form) in wrong})


def _wrong(store: Store, project: str) -> tuple[str, ...]:
    trail = store.trails.get(wrong_commands_id(project))
    return trail.waiting if trail else ()


def _commands(attempts: dict[_Name, list[_Attempt]], ages: dict[str, int]) -> tuple[str, ...]:
    weights = {
        name: sum(0.5 ** (ages[session] / _HALF_LIFE) for session in _sessions(found))
        for name, found in attempts.items()
        if ages[found[0].entry.session] < _UNUSED
    }
    top, shown, habitual = max(weights.values(), default=0), dict[_Name, _Attempt](), set[int]()
    for name in sorted(weights, key=lambda name: -weights[name]):
        one = _passing_form(attempts[name], ages) if weights[name] >= _LEAST_SHARE * top else None
        # One occasion's files are worth telling only as the example of a command that much work needs.
        if not one or len(shown) >= _MOST_COMMANDS or (one.is_narrow and weights[name] < _MAIN_SHARE * top):
            continue
        alike = [other for other in attempts[name] if not one.is_narrow or other.form == one.form]
        # Beside a habit for the same purpose, what only one session ran is an experiment.
        if (is_repeated := len(_sessions(alike)) >= _LEAST_SESSIONS) or name[0] not in habitual:
            shown[name] = one
        if is_repeated and not one.is_narrow:
            habitual.add(name[0])
    return tuple(f"{shown[name].entry.id}/{shown[name].number}" for name in sorted(shown))


def _sessions(attempts: list[_Attempt]) -> set[str]:
    return {one.entry.session for one in attempts}


def _attempts(
    commands: list[Entry], roots: tuple[str, ...], wrong: tuple[str, ...]
) -> dict[_Name, list[_Attempt]]:
    """The newest first. A command that never passes at the root is another one in each folder."""
    found: list[tuple[tuple[int, str], _Attempt]] = []
    for entry in HOOKS_FIRST.given(commands):
        for number, run in enumerate(command_lines.invocations(entry)):
            folder = command_lines.folder_of(entry, run, roots)
            if (name := purpose_of(run)) and not (run.only_shows or folder.startswith(command_lines.OUTSIDE)):
                form, how = command_lines.written(run, folder), (folder, *run.step.setting, run.launcher)
                found.append((name, _Attempt(entry, number, form, how, is_narrow(run), _passed(entry, run))))
    found = [(name, one) for name, one in found if digest(one.form) not in wrong]
    at_the_root, attempts = {name for name, one in found if one.passed and not one.how[0]}, defaultdict(list)
    for name, one in found:
        attempts[(*name, "" if name in at_the_root else one.how[0])].append(one)
    return attempts


def _passed(entry: Entry, run: command_lines.Invocation) -> bool | None:
    """None if the command's outcome does not tell this step's."""
    if command_lines.has_passed(entry) and not lacks_the_command(command_lines.output_of(entry)):
        return run.step.decides or None
    if entry.outcome in ("ok", "failed") and run == command_lines.main_invocation(entry):
        return False
    return None


def _passing_form(attempts: list[_Attempt], ages: dict[str, int]) -> _Attempt | None:
    """The one that most sessions ran with success, but for a way to run it that has stopped working."""
    if (newest := next((one for one in attempts if one.passed), None)) is None:
        return None
    last = {one.how: one for one in reversed(attempts) if one.passed is not None}
    blamed = {how for how, one in last.items() if not one.passed and _is_to_blame(one, newest)}
    passing = [one for one in attempts if one.passed and one.how not in blamed and _can_be_told(one.form)]
    ran = {(one.form, one.entry.session) for one in passing if ages[one.entry.session] < _OLD}
    sessions = Counter(form for form, _ in ran)

    def worth(one: _Attempt) -> tuple[float, int]:
        return sessions[one.form] * (0.2 if one.is_narrow else 1) * (0.5 if one.how[0] else 1), -len(one.form)

    return max(reversed(passing), key=worth, default=None)


def _is_to_blame(failed: _Attempt, passed: _Attempt) -> bool:
    """Tests fail all the time. A way to run them is at fault if it is gone, or another has passed since."""
    if lacks_the_command(command_lines.output_of(failed.entry)):
        return True
    is_other_way = failed.how[1:] != passed.how[1:] or lacks_a_file(failed.entry.symptom)
    return is_other_way and failed.entry.valid_from < passed.entry.valid_from


def _can_be_told(form: str) -> bool:
    return len(form) <= _LONGEST and not re.search(r"[\n`…]|\$(?!PWD|HOME|PATH)", form)


def _traps(
    store: Store, commands: list[Entry], ages: dict[str, int], roots: tuple[str, ...]
) -> tuple[str, ...]:
    failures: defaultdict[str, list[Entry]] = defaultdict(list)  # by error, the newest first
    for entry in filter(command_lines.has_failed, HOOKS_FIRST.given(commands)):
        for key in error_keys(entry)[:1]:
            failures[key].append(entry)
    found = []
    for key, met in failures.items():
        sessions, last = len({failure.session for failure in met}), met[0]
        if sessions >= _LEAST_SESSIONS and ages[last.session] < min(_LASTS * sessions, _OLD):
            for fix in store.find(key_mark(last.project, "", key)):
                # An edit stays in the code, so it is a remedy for others only if it was needed again.
                was_needed_again = fix.revision > 1 and not is_a_failed_test(last.symptom)
                repeatable = fix.basis == "command" or was_needed_again
                is_live = repeatable and not fix.archived and _is_at_hand(last, commands, ages, roots)
                if is_live and not _has_stopped(last, fix, commands):
                    found.append((-sessions, fix.id))
    return tuple(f"{fix_id}/{-sessions}" for sessions, fix_id in sorted(found)[:_MOST_TRAPS])


def _is_at_hand(failure: Entry, commands: list[Entry], ages: dict[str, int], roots: tuple[str, ...]) -> bool:
    """The trap of a command that is seldom run in its folder waits for its error."""
    failed = command_lines.main_invocation(failure)
    recent = (entry for entry in commands if ages[entry.session] < _RECENT)
    ran = {
        entry.session
        for entry in recent
        for run in command_lines.invocations(entry)
        if failed and _where(run, entry, roots) == _where(failed, failure, roots)
    }
    return len(ran) >= _AT_HAND * min(len(ages), _RECENT)


def _has_stopped(last: Entry, fix: Entry, commands: list[Entry]) -> bool:
    """A session that used the remedy says nothing of whether it is still needed."""
    failed = command_lines.main_invocation(last)
    remedies = set(re.findall(r"`([^`]+)`", fix.text.split("\n")[1])) if fix.basis == "command" else set()
    clean, helped = set(), {last.session}
    for entry in (entry for entry in commands if entry.valid_from > last.valid_from):
        for run in command_lines.invocations(entry):
            if run.step.line in remedies:
                helped.add(entry.session)
            elif failed and command_lines.has_passed(entry) and _way(run, entry) == _way(failed, last):
                clean.add(entry.session)
    return len(clean - helped) >= _CLEAN_SESSIONS


def _where(run: command_lines.Invocation, entry: Entry, roots: tuple[str, ...]) -> tuple[str, ...]:
    return run.family, run.launcher, command_lines.folder_of(entry, run, roots)


def _way(run: command_lines.Invocation, entry: Entry) -> tuple[object, ...]:
    return run.head, run.launcher, run.step.setting, command_lines.folder_of(entry, run, ())
