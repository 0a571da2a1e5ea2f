"""What, of all that happened between a failure and its end, bears on the error."""

from collections.abc import Sequence
from datetime import timedelta
from os.path import basename
from typing import NamedTuple

from imprint.core.records import Entry
from imprint.language import command_lines, names, prose, purposes, symptoms
from imprint.language.fingerprints import is_a_failed_test
from imprint.language.names import name_parts

_AT_ONCE = timedelta(minutes=2)
_MOST_LISTED = 3
_MOST_COMMANDS = 2  # of more, nobody can tell which one helped


class Remedy(NamedTuple):
    words: str
    steps: Sequence[Entry] = ()


def remedy(failures: list[Entry], gone: Entry, work: list[Entry], roots: Sequence[str]) -> Remedy | None:
    """`gone` is the next run. Nothing if the error went by itself, or told the agent what to do."""
    last = failures[-1]
    steps = bearing(work, last, gone)
    edits = [step for step in steps if step.kind == "edit"]
    if symptoms.says_what_to_do(last.symptom, last.title) and (not steps or _edits(work, last, gone)):
        return None
    if edits:
        only_tests = is_a_failed_test(last.symptom) and all(names.has_a_test(edit.files) for edit in edits)
        is_vague = not (is_a_failed_test(last.symptom) or symptoms.names_something(last.symptom))
        if only_tests or is_vague or _is_of_own_making(failures[0], work):
            return None
        return Remedy(listed(steps), steps)
    if other_way := _other_way(last, gone, roots, beside_others=bool(steps or _edits(work, last, gone))):
        return Remedy(f"running `{prose.shorten(other_way, 160)}` instead")
    is_clear = 0 < len(steps) <= _MOST_COMMANDS and not _was_advised(steps, last)
    return Remedy(listed(steps), steps) if is_clear else None


def went_by_itself(failure: Entry, passed: Entry, work: list[Entry]) -> bool:
    """Whether the same command passed at once, with no chance for anyone to do anything about it."""
    return (
        (failure.session, failure.turn, failure.folder) == (passed.session, passed.turn, passed.folder)
        and command_lines.command_of(failure) == command_lines.command_of(passed)
        and passed.valid_from - failure.valid_from < _AT_ONCE
        and not any(
            entry.kind == "edit" or command_lines.invocations(entry)
            for entry in _between(work, failure, passed)
        )
    )


def bearing(work: list[Entry], failure: Entry, until: Entry) -> list[Entry]:
    """Edits of the error's files or symbols, and commands that change the surroundings."""
    edits = _edits(work, failure, until)

    def bears(step: Entry) -> bool:
        if step.kind == "edit":
            return _edit_bears(step, failure)
        line = "" if step.errors or command_lines.answers(step, failure) else _setting_up(step)
        is_general = not edits and not purposes.only_handles_files(line)
        return bool(line and (is_general or name_parts(line) & name_parts(failure.symptom)))

    return list(filter(bears, _between(work, failure, until)))


def listed(steps: Sequence[Entry]) -> str:
    found = list(dict.fromkeys(map(_described, steps)))
    more = f"; and {len(found) - _MOST_LISTED} more" if len(found) > _MOST_LISTED else ""
    return "; ".join(found[:_MOST_LISTED]) + more


def _between(work: list[Entry], after: Entry, until: Entry) -> list[Entry]:
    done = (entry for entry in work if entry.outcome in ("ok", "unknown"))
    return [entry for entry in done if after.valid_from < entry.valid_from < until.valid_from]


def _edits(work: list[Entry], after: Entry, until: Entry) -> list[Entry]:
    return [entry for entry in _between(work, after, until) if entry.kind == "edit"]


def _edit_bears(edit: Entry, failure: Entry) -> bool:
    error = " ".join([failure.symptom, *failure.errors])
    named = " ".join(map(basename, names.files_named(failure.text)))
    # A test is named after what it tests.
    subject = name_parts(f"{failure.symptom} {named if is_a_failed_test(failure.symptom) else ''}")
    if any((stem := name_parts(basename(path).partition(".")[0])) and stem <= subject for path in edit.files):
        return True
    symbols = (name for name in names.symbols_named(error) if not names.is_exception(name))
    return any(basename(path) in named.split() for path in edit.files) or any(
        name in edit.text for name in (*symbols, *names.quoted_names(error))
    )


def _is_of_own_making(failure: Entry, work: list[Entry]) -> bool:
    """Code that is half written fails in ways that no later session will meet."""
    turn = (failure.session, failure.turn)
    edits = (entry for entry in work if entry.kind == "edit" and (entry.session, entry.turn) == turn)
    earlier = (edit for edit in edits if edit.valid_from < failure.valid_from)
    return any(is_a_failed_test(failure.symptom) or _edit_bears(edit, failure) for edit in earlier)


def _setting_up(command: Entry) -> str:
    runs = command_lines.invocations(command)
    return " && ".join(run.step.line for run in runs if purposes.sets_up(run))


def _was_advised(commands: list[Entry], failure: Entry) -> bool:
    return all(_setting_up(command) in command_lines.output_of(failure) for command in commands)


def _other_way(failure: Entry, rerun: Entry, roots: Sequence[str], *, beside_others: bool) -> str:
    """The rerun, if it has a variable, a launcher, a folder or a flag that the failed run lacked.

    `beside_others`, which may have helped as well, only the first two are deliberate enough to count.
    """
    failed = command_lines.main_invocation(failure)
    reruns = (run for run in command_lines.invocations(rerun) if failed and run.family == failed.family)
    again = next(reruns, None)
    if not (failed and again and command_lines.has_passed(rerun)) or failed.step.program in ("git", "gh"):
        return ""
    folder = command_lines.folder_of(rerun, again, roots)
    if folder.startswith(command_lines.OUTSIDE):
        return ""
    if {*again.step.setting, again.launcher} - {*failed.step.setting, failed.launcher, ""}:
        return command_lines.written(again, folder)
    # An error that names a path or a flag of its own command says what to change.
    own = [word for word in (*failed.step.words, failed.step.folder) if "/" in word or word[:2] == "--"]
    if beside_others or any(
        word.removesuffix("/...").lstrip("./") in failure.symptom for word in own if word != "./..."
    ):
        return ""
    before = _way(failed, command_lines.folder_of(failure, failed, roots))
    return command_lines.written(again, folder) if _way(again, folder) - before else ""


def _way(run: command_lines.Invocation, folder: str) -> set[str]:
    return {f"cd {folder}", run.head, *purposes.working_flags(run)}


def _described(step: Entry) -> str:
    if step.kind == "command":
        return f"`{prose.shorten(_setting_up(step), 120)}`"
    lines = step.text.splitlines()
    gone, come = ([line[1:].strip() for line in lines if line[:1] == sign] for sign in "-+")
    old, new = (
        " ".join(line for line in ours if line not in theirs) for ours, theirs in ((gone, come), (come, gone))
    )
    change = f"`{old}` to `{new}`" if old and new else f"added `{new}`" if new else f"removed `{old}`"
    is_quoted = (old or new) and len(change) <= 200 and not step.title.startswith("Write")
    return f"{step.title} ({change})" if is_quoted else step.title
