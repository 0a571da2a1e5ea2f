"""A boundary's work with no model: summaries, lessons and memories, all in the sessions' own words."""

from collections.abc import Iterator

from msgspec.structs import replace

from imprint.core.filters import Filter
from imprint.core.ports import Store
from imprint.core.records import Entry, digest
from imprint.history.derived import made_from, united
from imprint.history.recurrences import recurrences
from imprint.history.reversals import reversals_in
from imprint.history.stays import summary_id_in
from imprint.history.work_done import work_done
from imprint.language import prose
from imprint.language.conclusions import finding

_LEAST_TIMES = {"repeated_failure": 3, "changed_together": 5}
_MOST_LESSONS = 10
_EXPLAINS = 7
_MOST_FINDINGS = 200
_LEAST_FINDINGS, _MOST_QUOTED = 2, 5
_MOST_MEMORIES = 12


def summary(store: Store, session: str, project: str) -> Iterator[Entry]:
    """What was done in that project, the goal, the findings and the files changed."""
    wanted = Filter(session=session, project=project, layer="base")
    done = work_done(store, wanted)
    if not (done.edits or done.evidence):
        return
    said = replace(wanted, flags=("main", "final"), min_strength=_EXPLAINS)
    findings = [e for e in store.select(said, "strongest", 3) if finding(e.own_text) not in ("", done.title)]
    findings = [entry for entry in findings if not reversals_in(store, entry.project).of(entry)]
    files = united([done.changed])
    text = done.summary([finding(entry.own_text) for entry in findings])
    evidence = [*filter(None, [done.goal, done.evidence]), *findings, *done.edits[:20], *done.commits[:3]]
    own = {"kind": "summary", "source": "derived", "strength": 5, "files": files}
    yield made_from(
        evidence, f"Session: {done.title}", text, id=summary_id_in(store, session, project), **own
    )


def lessons(store: Store, project: str) -> Iterator[Entry]:
    """The count is taken anew each time, so the same evidence never adds up twice."""
    often = [one for one in recurrences(store, project) if len(one.entries) >= _LEAST_TIMES[one.kind]]
    for kind, names, entries in often[:_MOST_LESSONS]:
        if kind == "changed_together":
            text, files = f"{' and '.join(names)} were changed together {len(entries)} times.", names
        else:
            text, files = f"This has happened {len(entries)} times: {names[0]}", entries[0].files
        own = {"kind": "lesson", "category": kind, "source": "derived", "files": files, "session": ""}
        strength = min(4 + len(entries) // _LEAST_TIMES[kind], 6)
        yield made_from(
            entries[:20], "", text, id=digest("lesson", project, *names), strength=strength, **own
        )


def memories(store: Store, project: str) -> Iterator[Entry]:
    """The diagnoses and decisions about one file or concept, gathered from the turns that made them."""
    said = Filter(
        project=project, kinds=("prompt", "reply"), layer="base", flags=("main",), min_strength=_EXPLAINS
    )
    by_subject: dict[str, dict[str, Entry]] = {}
    later = reversals_in(store, project)
    for entry in store.select(said, "newest", _MOST_FINDINGS):
        if (words := finding(entry.own_text)) and not later.of(entry):
            for subject in entry.files[:1] or entry.concepts[:1]:
                by_subject.setdefault(subject, {}).setdefault(words, entry)
    groups = [(subject, found) for subject, found in by_subject.items() if len(found) >= _LEAST_FINDINGS]
    for subject, found in groups[:_MOST_MEMORIES]:
        quotes = list(found)[:_MOST_QUOTED][::-1]
        text = "\n".join(f"{found[words].valid_from:%Y-%m-%d}: {words}" for words in quotes)
        own = {"kind": "memory", "category": prose.cue(text) or "fact", "source": "derived", "session": ""}
        evidence, entry_id = [found[words] for words in quotes], digest("findings", project, subject)
        yield made_from(evidence, f"Findings on {subject}", text, id=entry_id, strength=6, **own)
