"""Fixes: when a failed command passes, what happened in between is kept under the error's fingerprint."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from imprint.core.filters import Filter
from imprint.core.records import Entry, digest, key_mark
from imprint.history.changes import Changes
from imprint.history.revisions import archived
from imprint.language import command_lines, prose
from imprint.language.conclusions import finding
from imprint.language.fingerprints import error_keys
from imprint.language.names import name_parts
from imprint.stages.merge import remedies

_LONGEST_WAIT = timedelta(hours=24)
_LONGEST_TURN = timedelta(hours=1)
_MOST_FAILURES = 30
_MOST_READ = 400
_STRENGTH = 6
_INHERITED = ("project", "source", "agent", "session", "turn", "branch")
_SAID = "\nThe agent said: "


def note_command(changes: Changes, entry: Entry, roots: Sequence[str]) -> list[Entry]:
    """For a command whose outcome has just become known. Returns the fixes that it proves."""
    if command_lines.has_failed(entry) and (run := command_lines.main_invocation(entry)):
        trail = _failures(entry, run.family)
        changes.set_waiting(trail, (*changes.waiting(trail), entry.id)[-_MOST_FAILURES:])
    fixes: list[Entry] = []
    for run in command_lines.invocations(entry) if command_lines.has_passed(entry) else ():
        if waiting := changes.waiting(trail := _failures(entry, run.family)):
            known = (failure for failure_id in waiting for failure in changes.find(failure_id))
            recent = [f for f in known if not f.archived and entry.valid_from - f.valid_from < _LONGEST_WAIT]
            earlier = (f for f in recent if f.valid_from <= entry.valid_from and f.branch == entry.branch)
            answered = [failure for failure in earlier if command_lines.answers(entry, failure)]
            changes.set_waiting(trail, (failure.id for failure in recent if failure not in answered))
            fixes += _fixes(changes, sorted(answered, key=lambda failure: failure.valid_from), entry, roots)
    return fixes


def note_reply(changes: Changes, reply: Entry) -> None:
    """A turn's closing reply explains the fixes that the turn made."""
    if waiting := changes.waiting(trail := _unexplained(reply)):
        changes.set_waiting(trail, ())
        for fix in (fix for fix_id in waiting for fix in changes.find(fix_id) if fix.turn == reply.turn):
            changes.put(_explained(fix, reply))


def rejudge(changes: Changes, old: Entry, now: datetime) -> None:
    """A fix that an earlier release made is made again from its evidence, or archived."""
    evidence = [entry for source in old.sources for entry in changes.find(source)]
    commands = [entry for entry in evidence if entry.kind == "command"]
    roots, fix = changes.store.projects[old.project].paths, None
    if len(commands) < 2 or commands[0].id != old.sources[0]:  # retention has taken the evidence
        fix = replace(old, basis="edit")
    else:
        failure, passed = commands[0], commands[-1]
        work = _work(changes, [failure], passed)
        if fix := _fix(old.key, [failure], passed, passed, work, roots):
            fix = replace(old, text=fix.text, files=fix.files, symbols=fix.symbols, basis=fix.basis)
    changes.relabel(
        fix or archived(replace(old, basis="none"), "demoted", "it does not bear on its error", now)
    )


def _failures(entry: Entry, family: str) -> str:
    return digest("failures", entry.project, family)


def _passing(project: str, key: str) -> str:
    """Of the trail that marks an error as one that goes by itself."""
    return digest("passing", project, key)


def _unexplained(entry: Entry) -> str:
    return digest("unexplained", entry.session, entry.namespace)


def _work(changes: Changes, failures: list[Entry], passed: Entry) -> list[Entry]:
    """From well before the first failure, which the turn's own edits may have brought about."""
    since = Filter(kinds=("edit", "command", "reply"), after=failures[0].valid_from - _LONGEST_TURN)
    sessions = {passed.session, *(failure.session for failure in failures)}
    work = (entry for name in sessions for entry in changes.select(replace(since, session=name), _MOST_READ))
    return sorted(work, key=lambda entry: entry.valid_from)


def _fixes(changes: Changes, failures: list[Entry], passed: Entry, roots: Sequence[str]) -> list[Entry]:
    if not failures:
        return []
    work = _work(changes, failures, passed)
    by_error: dict[str, list[Entry]] = {}
    for failure in failures:
        for key in error_keys(failure)[:1]:  # none if it said only that it failed
            by_error.setdefault(key, []).append(failure)
    made = []
    for key, same in by_error.items():
        # It is gone by the next run, whether that passed or met another error.
        gone = next((other for other in failures if other.valid_from > same[-1].valid_from), passed)
        if gone is passed and remedies.went_by_itself(same[-1], passed, work):
            changes.set_waiting(_passing(passed.project, key), [same[-1].id])
            for old in changes.find(key_mark(passed.project, "", key)):
                if not (old.archived or old.pinned):
                    changes.relabel(archived(old, "demoted", "its error goes by itself", passed.valid_from))
        elif (len(same) > 1 or not changes.waiting(_passing(passed.project, key))) and (
            fix := _fix(key, same, gone, passed, work, roots)
        ):
            changes.set_waiting(_passing(passed.project, key), ())  # this time it outlasted a rerun
            made += _stored(changes, fix, work, passed)
    return made


def _fix(
    key: str, failures: list[Entry], gone: Entry, passed: Entry, work: list[Entry], roots: Sequence[str]
) -> Entry | None:
    first, last = failures[0], failures[-1]
    remedy = remedies.remedy(failures, gone, work, roots)
    if not remedy:
        return None
    tried = remedies.bearing(work, first, last)
    error = prose.shorten(last.symptom.removeprefix("E "), 200)
    failed = command_lines.main_invocation(last)
    assert failed
    command = command_lines.written(failed, command_lines.folder_of(last, failed, roots))
    lines = [
        f"`{prose.shorten(command, 120)}` failed: {error}",
        f"Fixed by: {remedy.words}",
        *([f"Did not help: {remedies.listed(tried)}"] if tried else []),
    ]
    edits = [step for step in remedy.steps if step.kind == "edit"]
    fix = Entry(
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
        basis="edit" if edits else "command",
        sources=tuple(entry.id for entry in (last, *tried[:10], *remedy.steps[:10], passed)),
        **{name: getattr(passed, name) for name in _INHERITED},
    )
    for reply in work:
        if reply.kind == "reply" and last.valid_from < reply.valid_from <= gone.valid_from:
            fix = _explained(fix, reply)
    return fix


def _stored(changes: Changes, fix: Entry, work: list[Entry], passed: Entry) -> list[Entry]:
    known = max(
        changes.find(key_mark(fix.project, "", fix.key)), key=lambda old: old.valid_from, default=None
    )
    if known and (known.valid_to or known.valid_from) >= fix.valid_from:
        return []  # a later fix is known, or it was forgotten since
    if known and known.archived == "forgotten" and known.text.split("\n")[1:2] == fix.text.split("\n")[1:2]:
        return []  # the user has called this very remedy wrong
    # Codex's closing reply can arrive before the transcript tells that the command passed.
    closing = (e for e in work if e.final and e.valid_from > passed.valid_from and _same_turn(e, passed))
    reply = next(closing, None)
    fix = _explained(fix, reply) if reply else fix
    fix = changes.revise(known, fix) if known else changes.put(fix)
    if not reply:
        changes.set_waiting(_unexplained(passed), (*changes.waiting(_unexplained(passed)), fix.id)[-10:])
    return [fix]


def _same_turn(one: Entry, other: Entry) -> bool:
    return (one.session, one.namespace, one.turn) == (other.session, other.namespace, other.turn)


def _explained(fix: Entry, reply: Entry) -> Entry:
    """A reply is about the whole task, so its finding must name something of the error's or the fix's."""
    said = finding(reply.text)
    if _SAID in fix.text or not name_parts(said) & name_parts(" ".join(fix.errors + fix.files)):
        return fix
    return replace(fix, text=f"{fix.text}{_SAID}{said}", sources=(*fix.sources, reply.id))
