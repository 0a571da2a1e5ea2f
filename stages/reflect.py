"""Reflect: new observations become the session's summary, memories, follow-ups and the profile."""

from functools import partial
from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace

from imprint.core import times
from imprint.core.filters import Filter
from imprint.core.records import Action, Entry, digest, profile_id, words_mark
from imprint.core.refining import Subject
from imprint.history.changes import Changes
from imprint.history.derived import keep_derived, made_from, united
from imprint.history.stays import summary_id_in
from imprint.language import prose
from imprint.providers.asking import Ask
from imprint.stages import graph
from imprint.stages.asking.answers import Cited, Names, Score, Sentences, Title, Words, hint, one_of, score
from imprint.stages.asking.jobs import AS_DATA, Job, ModelTask, numbered, observations, told

_TYPES = ("decision", "preference", "architecture", "bug", "workflow", "pattern", "lesson", "insight", "fact")
BATCH = 30
_MOST_MEMORIES = 6
_MOST_FOLLOW_UPS = 3
_MOST_KNOWN = 8
_MOST_SOURCES = 600  # a text must name all that it may repeat, so beyond this many it starts afresh
_STRONGEST = 8  # what the user says or saves can outrank all that a model writes
_TASK = (
    f"Update its summary. Write at most {_MOST_MEMORIES} memories "
    "that will still be true and useful in a month, each understandable alone, and none that is known. A "
    "lesson is what to do differently; an insight joins several notes; strength 7 or more is worth "
    "telling every session. List work that is left open. Rewrite the profile (what the project is, its "
    "stack) only if the notes add to it. "
)
_SHAPE = (
    '"title":"","summary":"2-4 sentences","memories":[{"sources":[line numbers],'
    f'"type":"{"|".join(_TYPES)}","title":"","text":"","concepts":["1-4 short topics"],"strength":1-10}}],'
    '"follow_ups":[{"sources":[line numbers],"title":""}],"profile":""'
)
_MAX_OUTPUT = 2000
# With the graph's work, which reads the same notes.
WIDE_TASK, WIDE_SHAPE, WIDE_OUTPUT = (
    _TASK + graph.TASK,
    f"{_SHAPE},{graph.SHAPE}",
    _MAX_OUTPUT + graph.MAX_OUTPUT,
)


class _Memory(Cited, frozen=True, kw_only=True):
    type: Annotated[str, hint(enum=list(_TYPES))]
    title: Title
    text: Sentences
    concepts: Names
    strength: Score


class _FollowUp(Cited, frozen=True, kw_only=True):
    title: Title


# Keyword-only fields come last in a schema, so a subclass can have others written before them.
class _Answer(Struct, kw_only=True):
    title: Title
    summary: Sentences
    memories: Annotated[list[_Memory], hint(maxItems=2)]
    follow_ups: Annotated[list[_FollowUp], hint(maxItems=2)] = []
    profile: Words = ""


class WideAnswer(_Answer, kw_only=True):
    relations: graph.Relations


class Reflection:
    """What is known of a session before its new notes, and how an answer carries that on."""

    def __init__(self, subject: Subject, about: list[Entry]) -> None:
        store, self._subject = subject.store, subject
        self._summary_id = summary_id_in(store, subject.session, subject.project)
        self._summary, self._profile = (
            [entry for entry in store.find(entry_id) if _may_go_on(entry)]
            for entry_id in (self._summary_id, profile_id(subject.project))
        )
        self._open = [
            action
            for action in list(store.actions.values())
            if (action.session, action.kind, action.status) == (subject.session, "follow_up", "pending")
            and action.project == subject.project
        ]
        self.known = [
            *(f"Profile: {entry.text}" for entry in self._profile),
            *(f"Summary so far: {entry.text}" for entry in self._summary),
            *(f"Open so far: {action.title}" for action in self._open),
            *(f"Known: {entry.title}" for entry in _known(subject, about)),
        ]

    def keep(self, answer: _Answer, changes: Changes, notes: list[Entry], lines: list[list[Entry]]) -> None:
        """`lines` has the entries that each numbered line stands for."""

        def continued(before: list[Entry], title: str, text: str, **fields: object) -> None:
            made = made_from([*before, *notes], title, text, strength=5, **fields)
            sources = (*(source for entry in before for source in entry.sources), *(e.id for e in notes))
            keep_derived(changes, replace(made, sources=sources))

        def evidence(item: Cited) -> list[Entry]:
            return [entry for line in item.cited(lines) for entry in line]

        continued(self._summary, answer.title, answer.summary, id=self._summary_id, kind="summary")
        about = {"id": profile_id(self._subject.project), "kind": "profile", "session": "", "files": ()}
        continued(self._profile, "Project profile", answer.profile, **about)
        for found in answer.memories[:_MOST_MEMORIES]:
            _remember(changes, found, evidence(found))
        for action in self._open:
            changes.keep(replace(action, status="dropped", updated=times.now()))
        for task in (task for task in answer.follow_ups[:_MOST_FOLLOW_UPS] if task.title):
            changes.keep(_follow_up(self._subject, task.title, evidence(task)))
        if isinstance(answer, WideAnswer):
            graph.keep_facts(changes, answer.relations, lines)


def note_line(entry: Entry) -> str:
    return f"[{entry.category}] {told(entry, 420)}"


def _job(subject: Subject, waiting: list[Entry], *, wide: bool = False) -> Job:
    reflection = Reflection(subject, shown := waiting[:BATCH])

    def keep(answer: _Answer, changes: Changes) -> list[Entry]:
        reflection.keep(answer, changes, shown, [[entry] for entry in shown])
        return shown if wide else []

    task, shape, most = (WIDE_TASK, WIDE_SHAPE, WIDE_OUTPUT) if wide else (_TASK, _SHAPE, _MAX_OUTPUT)
    system = f"These are notes on one coding session. {task}{AS_DATA}{{{shape}}}"
    text = "\n".join([*reflection.known, numbered(map(note_line, shown))])
    return Job(Ask(system, text, WideAnswer if wide else _Answer, len(shown), most), shown, keep)


def _may_go_on(entry: Entry) -> bool:
    return entry.source == "model" and not entry.archived and len(entry.sources) < _MOST_SOURCES


def _known(subject: Subject, shown: list[Entry]) -> list[Entry]:
    files = tuple(dict.fromkeys(path for entry in shown for path in entry.files[:3]))
    wanted = Filter(
        project=subject.project, kinds=("memory", "lesson", "insight"), flags=("telling",), files=files
    )
    return [entry for entry in subject.store.select(wanted, "newest", _MOST_KNOWN) if entry.source == "model"]


def _remember(changes: Changes, found: _Memory, evidence: list[Entry]) -> None:
    category, mark = one_of(_TYPES, found.type), words_mark(evidence[0].project, found.text)
    memory = made_from(
        evidence,
        found.title,
        found.text,
        id=digest("memory", mark),
        kind=category if category in ("lesson", "insight") else "memory",
        category=category,
        strength=min(score(found.strength), _STRONGEST),
        concepts=united([map(str.lower, found.concepts[:4]), *(entry.concepts for entry in evidence)]),
    )
    same = changes.find(mark)
    if known := next((entry for entry in same if entry.id == memory.id and not entry.archived), None):
        sources = tuple(dict.fromkeys(known.sources + memory.sources))[:_MOST_SOURCES]
        changes.put(replace(known, seen=known.seen + 1, last_seen=memory.valid_from, sources=sources))
    elif all(entry.source in ("model", "derived") for entry in same):
        keep_derived(changes, memory)


def _follow_up(subject: Subject, title: str, evidence: list[Entry]) -> Action:
    return Action(
        id=digest("action", subject.session, "follow_up", subject.project, title.lower()),
        project=subject.project,
        session=subject.session,
        kind="follow_up",
        title=prose.shorten(title, 80),
        status="pending",
        sources=tuple(entry.id for entry in evidence),
        created=times.now(),
        updated=times.now(),
    )


REFLECT = ModelTask(
    "reflect", observations, _job, enough=BATCH, wider_job=partial(_job, wide=True), done_by=("compress",)
)
