"""Compress: a session's turns, in batches, become a few observations.

The model is shown what the user and the agent wrote, and never what a tool printed. So a web page or a file
cannot speak to it.
"""

from functools import partial
from typing import Annotated

from msgspec import Struct

from imprint.core.filters import Filter
from imprint.core.records import REQUESTS, Entry, digest
from imprint.core.refining import Subject
from imprint.history.changes import Changes
from imprint.history.derived import keep_derived, made_from, united
from imprint.language import command_lines, prose
from imprint.language.gist import gist
from imprint.language.symptoms import exceptions_in
from imprint.language.voices import without_quotations
from imprint.providers.asking import Ask
from imprint.stages import reflect
from imprint.stages.asking.answers import Cited, Names, Score, Sentences, Title, hint, one_of, score
from imprint.stages.asking.jobs import (
    AS_DATA,
    MOST_IN_A_SESSION,
    Job,
    ModelTask,
    calls_about,
    numbered,
    undone,
)

_TYPES = (
    "decision",
    "discovery",
    "error",
    "file_operation",
    "command_execution",
    "search",
    "conversation",
    "other",
)
_KINDS = ("prompt", "automated", "reply", "edit", "command", "read", "search", "plan", "tool")
_BATCH_CHARACTERS = 12_000
_MOST_ENTRIES = 400
_MOST_OBSERVATIONS = 8
_MAX_OUTPUT = 1500
_TASK = (
    f"From this log of a coding session, write at most {_MOST_OBSERVATIONS} observations that would help a "
    "later session: what was decided, found, broken or changed, and why. Merge related steps and skip "
    "routine ones. "
)
_SHAPE = (
    f'"observations":[{{"sources":[line numbers],"type":"{"|".join(_TYPES)}","title":"",'
    '"narrative":"1-3 sentences","importance":1-10%s}]'
)
_NAMES = ',"files":[],"concepts":[]'
_AS_NOTES = "Those, and any lines that start with a [type], are then your notes on the session. "


class _Observation(Cited, frozen=True, kw_only=True):
    type: Annotated[str, hint(enum=list(_TYPES))]
    title: Title
    narrative: Sentences
    importance: Score


class _NamingObservation(_Observation, frozen=True, kw_only=True):
    files: Names
    concepts: Names


# The bounds are sent to a small local model alone, which would not stop without them.
class _Answer(Struct):
    observations: Annotated[list[_Observation], hint(minItems=1, maxItems=3)]


class _NamingAnswer(Struct):
    observations: Annotated[list[_NamingObservation], hint(minItems=1, maxItems=3)]


class _WideAnswer(reflect.WideAnswer):
    observations: list[_Observation]


class _WideNamingAnswer(reflect.WideAnswer):
    observations: list[_NamingObservation]


def worth_a_call(subject: Subject) -> Filter:
    least = subject.settings.compress_min_importance if subject.settings.compress_filter else 0
    return Filter(
        session=subject.session,
        project=subject.project,
        layer="base",
        kinds=_KINDS,
        min_strength=least,
        after=subject.since,
    )


def expected_length(entry: Entry) -> int:
    """Of its line in a question, without the work of making it."""
    return min(len(entry.text), _room_for(entry))


def _room_for(entry: Entry) -> int:
    return 160 if entry.tool else 700 if entry.kind in REQUESTS else 1000 if entry.final else 300


def _candidates(subject: Subject) -> list[Entry]:
    # A subagent's report is a tool's output to its parent. A rule has a life of its own.
    found = subject.store.select(worth_a_call(subject), "oldest", MOST_IN_A_SESSION)
    return [
        entry for entry in found if entry.tool or (entry.own_text and not (entry.namespace or entry.rewound))
    ]


def _job(subject: Subject, waiting: list[Entry], *, wide: bool = False) -> Job:
    """If `wide`, the session's last batch is reflected on in the same call, with the notes that wait."""
    lines = _batch(waiting[:_MOST_ENTRIES], _printed(subject, waiting[:_MOST_ENTRIES]))
    log, shown = [line for line, _ in lines], [entries for _, entries in lines]
    covered, naming = (
        [entry for line in shown for entry in line],
        subject.settings.extraction_mode == "llm-only",
    )
    shape = _SHAPE % (_NAMES if naming else "")
    is_last = wide and len(covered) == len(waiting)
    notes = undone(reflect.REFLECT, subject, calls_about(subject, False)) if is_last else []
    if is_last and len(notes) <= reflect.BATCH:
        reflection = reflect.Reflection(subject, [*notes, *covered])
        text = "\n".join([*reflection.known, numbered([*map(reflect.note_line, notes), *log])])
        earlier = [[note] for note in notes]

        def keep_all(answer: _WideAnswer, changes: Changes) -> list[Entry]:
            made = _kept(changes, answer.observations, [*([] for _ in notes), *shown], text)
            # What is made of a line rests on the observations of it, as it would after a call of its own.
            lines = [[one for one in made if line[0].id in one.sources] or line for line in shown]
            reflection.keep(answer, changes, [*notes, *made] or covered, [*earlier, *lines])
            return [*notes, *made]

        system = f"{_TASK}{_AS_NOTES}{reflect.WIDE_TASK}{AS_DATA}{{{shape},{reflect.WIDE_SHAPE}}}"
        answer, most = _WideNamingAnswer if naming else _WideAnswer, _MAX_OUTPUT + reflect.WIDE_OUTPUT
        return Job(Ask(system, text, answer, len(notes) + len(log), most), covered, keep_all)

    def keep(answer: _Answer, changes: Changes) -> None:
        _kept(changes, answer.observations, shown, ask.text)

    system = f"{_TASK}{AS_DATA}{{{shape}}}"
    ask = Ask(system, numbered(log), _NamingAnswer if naming else _Answer, len(log), _MAX_OUTPUT)
    return Job(ask, covered, keep)


def _kept(changes: Changes, written: list[_Observation], lines: list[list[Entry]], text: str) -> list[Entry]:
    kept: dict[str, Entry] = {}
    for found in written[:_MOST_OBSERVATIONS]:
        evidence, names = [entry for entries in found.cited(lines) for entry in entries], {}
        if not evidence:
            continue
        if isinstance(found, _NamingObservation):
            files = [path for path in found.files if path in text]
            names = {"files": united([files]), "concepts": united([map(str.lower, found.concepts)])}
        entry = made_from(
            evidence,
            found.title,
            found.narrative,
            id=digest("observation", evidence[0].id, found.title, found.narrative),
            kind="observation",
            layer="base",
            category=one_of(_TYPES, found.type),
            strength=score(found.importance),
            **names,
        )
        if stored := keep_derived(changes, entry):
            kept[stored.id] = stored
    return list(kept.values())


def _batch(waiting: list[Entry], printed: str) -> list[tuple[str, list[Entry]]]:
    """Whole turns, unless that would leave the batch half empty. A step that a turn repeats is one line."""
    lines: list[tuple[str, list[Entry]]] = []
    size = turn_start = size_before_turn = 0
    for entry in waiting:
        if entry.kind in REQUESTS:
            turn_start, size_before_turn = len(lines), size
        line = _line(entry, printed)
        if same := next((entries for other, entries in lines[turn_start:] if other == line), None):
            same.append(entry)
        elif (size := size + len(line) + 5) > _BATCH_CHARACTERS:
            return lines[:turn_start] if size_before_turn > _BATCH_CHARACTERS // 2 else lines
        else:
            lines.append((line, [entry]))
    return lines


def _line(entry: Entry, printed: str) -> str:
    if entry.kind in REQUESTS:
        return f"{'user' if entry.kind == 'prompt' else 'script'}: {gist(entry.own_text, _room_for(entry))}"
    if entry.kind == "reply":
        return f"agent: {gist(without_quotations(entry.own_text, printed), _room_for(entry))}"
    failed = entry.outcome == "failed" or command_lines.has_failed(entry)
    outcome = " ".join([" -> failed", *exceptions_in(entry.symptom)[:1]]) if failed else ""
    if entry.text.startswith("$ "):
        return f"$ {prose.shorten(command_lines.command_of(entry), _room_for(entry))}{outcome}"
    added = (line[1:] for line in entry.text[:2000].splitlines() if line.startswith("+"))
    change = prose.shorten(" ".join(added), 100) if entry.kind == "edit" and not failed else ""
    return f"{entry.title.partition(' failed')[0]}{outcome}{f' +{change}' if change else ''}"


def _printed(subject: Subject, batch: list[Entry]) -> str:
    """What is stored of the tools' output before these entries, which the agent may have repeated."""
    wanted = Filter(
        session=subject.session, kinds=("command", "read", "search", "tool"), before=batch[-1].valid_from
    )
    return "\n".join(entry.text for entry in subject.store.select(wanted, "newest", 2 * _MOST_ENTRIES))


COMPRESS = ModelTask("compress", _candidates, _job, enough=70, wider_job=partial(_job, wide=True))
