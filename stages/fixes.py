"""Fixes: when a failed command passes, what happened in between is kept under the error's fingerprint."""

import re
from datetime import timedelta
from os.path import basename

from msgspec.structs import replace

from imprint import prose, runs, shell
from imprint.filters import Filter
from imprint.gist import finding, gist
from imprint.records import Entry, digest, key_mark
from imprint.stages.changes import Changes
from imprint.stages.fingerprints import error_keys

_LONGEST_WAIT = timedelta(hours=24)
_MOST_FAILURES = 30
_MOST_READ = 400
_MOST_STEPS = 3
_STRENGTH = 6
_SAID = "The agent said: "
_SAID_LENGTH = 300
_REMEDY = re.compile(
    r"(?:^|[\s/:_-])(?:install|uninstall|add|get|tidy|up|start|restart"
    r"|migrate|upgrade|update|generate|gen|seed|setup|init|sync"
    r"|clean|prune|rebuild|ci|fix|reset|revert|restore|checkout"
    r"|stash|pull|login|rm|mkdir|chmod|chown|cp|mv|ln"
    r"|touch|kill|pkill|createdb|venv|download|config)(?:$|[\s.:_-])"
)
_FORMATS = re.compile(r"fmt\b|format|--write")
_HARMLESS = re.compile(
    r"git (?:add|commit|push|fetch|diff|status)|gh |curl|echo|sleep|.*--(?:help|version)"
    r"|\S+ (?:mod )?(?:doc|list|view|show|env|version|ps|logs|graph|why|info|tree)\b"
)


def note_command(changes: Changes, entry: Entry) -> list[Entry]:
    """For a command whose outcome has just become known. Returns the fixes that it proves."""
    command = runs.command_of(entry)
    if runs.has_failed(entry) and (run := runs.main_run(command)):
        trail = _failures(entry, run.family)
        changes.set_waiting(trail, (*changes.waiting(trail), entry.id)[-_MOST_FAILURES:])
    fixes: list[Entry] = []
    for run in runs.runs(command) if runs.has_passed(entry) else ():
        if waiting := changes.waiting(trail := _failures(entry, run.family)):
            known = (failure for failure_id in waiting for failure in changes.find(failure_id))
            recent = [f for f in known if not f.archived and entry.valid_from - f.valid_from < _LONGEST_WAIT]
            answered = [
                f
                for f in recent
                if f.valid_from <= entry.valid_from and f.branch == entry.branch and runs.answers(entry, f)
            ]
            changes.set_waiting(trail, (failure.id for failure in recent if failure not in answered))
            fixes += _fixes(changes, sorted(answered, key=lambda failure: failure.valid_from), entry)
    return fixes


def note_reply(changes: Changes, reply: Entry) -> None:
    """A turn's closing reply explains the fixes that the turn made."""
    if waiting := changes.waiting(trail := _unexplained(reply)):
        changes.set_waiting(trail, ())
        for fix in (fix for fix_id in waiting for fix in changes.find(fix_id) if fix.turn == reply.turn):
            changes.put(_explained(fix, reply, is_last=fix.id == waiting[-1]))


def _failures(entry: Entry, family: str) -> str:
    return digest("failures", entry.project, family)


def _unexplained(entry: Entry) -> str:
    return digest("unexplained", entry.session, entry.namespace)


def _fixes(changes: Changes, failures: list[Entry], passed: Entry) -> list[Entry]:
    if not failures:
        return []
    since = Filter(kinds=("edit", "command", "reply"), after=failures[0].valid_from)
    sessions = {passed.session, *(failure.session for failure in failures)}
    work = [entry for name in sessions for entry in changes.select(replace(since, session=name), _MOST_READ)]
    work.sort(key=lambda entry: entry.valid_from)
    by_error: dict[str, list[Entry]] = {}
    for failure in failures:
        for key in error_keys(failure)[:1]:  # none if it said only that it failed
            by_error.setdefault(key, []).append(failure)
    made = []
    for key, same in by_error.items():
        # It is gone by the next run, whether that passed or met another error.
        gone = next((other for other in failures if other.valid_from > same[-1].valid_from), passed)
        if fix := _fix(key, same, gone, passed, work):
            made += _stored(changes, fix, work, passed)
    return made


def _fix(key: str, failures: list[Entry], gone: Entry, passed: Entry, work: list[Entry]) -> Entry | None:
    first, last = failures[0], failures[-1]
    helped, tried = _steps(work, last, gone), _steps(work, first, last)
    failed, rerun = runs.command_of(last), runs.command_of(gone)
    cure = _listed(helped) or (
        f"running `{prose.shorten(rerun, 160)}` instead" if _differs(failed, rerun) else ""
    )
    if not cure or (not helped and gone is not passed):
        return None  # it went away by itself
    said = [
        e
        for e in work
        if e.kind == "reply" and not e.final and last.valid_from < e.valid_from <= gone.valid_from
    ]
    reason = max(said, key=lambda reply: prose.insight(reply.text), default=None)
    error = prose.shorten(last.symptom.removeprefix("E "), 200)
    lines = [
        f"`{prose.shorten(failed, 120)}` failed: {error}",
        f"Fixed by: {cure}",
        *([f"Did not help: {_listed(tried)}"] if tried else []),
        *(
            [_SAID + (finding(reason.text, _SAID_LENGTH) or gist(reason.text, _SAID_LENGTH))]
            if reason
            else []
        ),
    ]
    edits = [step for step in helped if step.kind == "edit"]
    return Entry(
        id=digest("fix", key, first.id),
        kind="fix",
        layer="refined",
        key=key,
        title=prose.shorten(f"Fixed: {error}", 100),
        text="\n".join(lines),
        valid_from=passed.valid_from,
        strength=_STRENGTH,
        files=tuple(dict.fromkeys(path for edit in edits for path in edit.files))[:10],
        symbols=tuple(dict.fromkeys(name for edit in edits for name in edit.symbols))[:10],
        errors=(error,),
        sources=tuple(entry.id for entry in (last, *tried, *helped, *said, passed))[:40],
        **{
            name: getattr(passed, name)
            for name in ("project", "source", "agent", "session", "turn", "branch")
        },
    )


def _stored(changes: Changes, fix: Entry, work: list[Entry], passed: Entry) -> list[Entry]:
    known = max(
        changes.find(key_mark(fix.project, "", fix.key)), key=lambda old: old.valid_from, default=None
    )
    if known and (known.valid_to or known.valid_from) >= fix.valid_from:
        return []  # a later fix is known, or it was forgotten since
    # Codex's closing reply can arrive before the transcript tells that the command passed.
    closing = (e for e in work if e.final and e.valid_from > passed.valid_from and _same_turn(e, passed))
    reply = next(closing, None)
    fix = _explained(fix, reply, is_last=True) if reply else fix
    fix = changes.revise(known, fix) if known else changes.put(fix)
    if not reply:
        changes.set_waiting(_unexplained(passed), (*changes.waiting(_unexplained(passed)), fix.id)[-10:])
    return [fix]


def _same_turn(one: Entry, other: Entry) -> bool:
    return (one.session, one.namespace, one.turn) == (other.session, other.namespace, other.turn)


def _steps(work: list[Entry], after: Entry, until: Entry) -> list[Entry]:
    """What changed the code or its surroundings between two runs."""
    between = [
        e
        for e in work
        if after.valid_from < e.valid_from < until.valid_from and e.outcome in ("ok", "unknown")
    ]
    edits = [entry for entry in between if entry.kind == "edit"]
    commands = [
        entry
        for entry in between
        if entry.kind == "command" and _acts(entry, after, beside_edits=bool(edits))
    ]
    return [entry for entry in between if entry in edits or entry in commands]


def _acts(entry: Entry, failure: Entry, *, beside_edits: bool) -> bool:
    if runs.answers(entry, failure) or entry.errors:
        return False
    steps = [
        step
        for step in shell.steps(runs.command_of(entry))
        if step.role == "run" and not runs.only_shows(step)
    ]
    lines = {
        " ".join(step.words): step.is_check for step in steps if not _HARMLESS.match(" ".join(step.words))
    }
    if not beside_edits and any(map(_FORMATS.search, lines)):
        return True
    return any(
        _REMEDY.search(line[:80]) or not (is_check or beside_edits) for line, is_check in lines.items()
    )


def _differs(failed: str, rerun: str) -> bool:
    """In how it is run. Other targets, or other flags for its output, mend nothing."""

    def ways(command: str) -> set[str]:
        targets = {target for run in runs.runs(command) for target in run.targets}
        words = {
            word for word in command.partition("|")[0].split() if not re.fullmatch(r"-[vqxs]+|2>&1", word)
        }
        return {
            word
            for word in words
            if not any(target in word for target in targets) and word not in (".", "./...")
        }

    return ways(failed) != ways(rerun)


def _listed(steps: list[Entry]) -> str:
    found = list(dict.fromkeys(_described(step, brief=len(steps) > _MOST_STEPS) for step in steps))
    more = f"; and {len(found) - _MOST_STEPS} more" if len(found) > _MOST_STEPS else ""
    return "; ".join(found[:_MOST_STEPS]) + more


def _described(step: Entry, *, brief: bool) -> str:
    if step.text.startswith("$ "):
        return f"`{prose.shorten(runs.command_of(step), 120)}`"
    lines = step.text.splitlines()
    gone, come = ([line[1:].strip() for line in lines if line[:1] == sign] for sign in "-+")
    old, new = (
        prose.shorten(" ".join(line for line in ours if line not in theirs), 90)
        for ours, theirs in ((gone, come), (come, gone))
    )
    change = f"`{old}` to `{new}`" if old and new else f"added `{new}`" if new else f"removed `{old}`"
    return (
        step.title
        if brief or not (old or new) or step.title.startswith("Write")
        else f"{step.title} ({change})"
    )


def _explained(fix: Entry, reply: Entry, *, is_last: bool) -> Entry:
    """A long reply is about the whole task, so it must name the error, or be a diagnosis, to count."""
    asked = tuple(prose.subject_words(" ".join(fix.errors))[:8])
    is_short = len(reply.text) <= 2 * _SAID_LENGTH
    said = (
        gist(reply.text, _SAID_LENGTH, tuple(map(basename, fix.files)), asked)
        if is_short
        else finding(reply.text, _SAID_LENGTH)
    )
    names_it = sum(word in said.lower() for word in asked) >= 2
    head, _, earlier = fix.text.partition(f"\n{_SAID}")
    fits = names_it or (is_last and (is_short or prose.insight(said) == 3))
    if not said or not fits or prose.is_filler(said) or (earlier and prose.insight(said) < 2):
        return fix
    both = f"{earlier} … {said}" if prose.insight(earlier) >= 2 else said
    return replace(fix, text=f"{head}\n{_SAID}{both}", sources=(*fix.sources, reply.id))
