"""What an erasure takes: the records that it names or matches, their versions, and what was derived."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from unicodedata import normalize

from msgspec.structs import asdict

from imprint.core import records as r
from imprint.core.records import Entry, Line, Record, record_key
from imprint.core.tombstones import EXPIRED, begun, can_expire, file_mark, own_marks, session_mark
from imprint.history.stays import stay_mark
from imprint.operations.erasing_told import lines_to_erase
from imprint.operations.erasure_plan import Plan, Target
from imprint.providers.vectors import content_key
from imprint.rules.weighing import OFFERED
from imprint.stages.budget.ceilings import day_of

Journal = Callable[[], Iterable[Line]]
_NAMED_BY_ID = (Entry, r.Link, r.Task, r.Conflict)
_JUDGED_FIRST = (*_NAMED_BY_ID, r.Project, r.Session)
_NO_TEXT = frozenset(
    {
        "id",
        "alias",
        "call",
        "project",
        "session",
        "turn",
        "origin",
        "sources",
        "entries",
        "sides",
        "injection",
        "entry",
    }
    | {
        "kind",
        "layer",
        "source",
        "status",
        "state",
        "outcome",
        "archived",
        "trigger",
        "priority",
        "agent",
        "tool",
    }
)
_SAMPLES, _MOST_OPENINGS = 20, 200
_CLUE_LENGTH, _LEAST_CLUE = 40, 8


class Survey:
    """Reads the journal for the entries, and then again for all that hangs on them."""

    def __init__(self, journal: Journal, target: Target) -> None:
        self.plan = Plan()
        self.samples: dict[str, Entry] = {}
        self.clues: set[str] = {target.text} - {""}  # by which its traces in the side logs are found
        self.openings: set[str] = set()  # of some of the texts, by which a stray copy is found
        self.others: dict[str, str] = {}  # tasks and facts, in a few words each
        self.files: set[str] = set()  # the user's own, from which some of it was read
        self._named: set[str] = set()
        self._target = target
        self._needle = folded(target.text)
        self._texts: defaultdict[str, list[str]] = defaultdict(list)  # by session
        self._sessions: set[str] = set()  # that began in what goes
        self._places: set[str] = set()  # the ids and folders of the projects that go
        self._offers: dict[str, Entry] = {}  # teammates' rules, by key
        self._marks: defaultdict[str, set[str]] = defaultdict(set)  # by project, as are the shared ids
        self._shared: defaultdict[str, set[str]] = defaultdict(set)
        self._captured: set[tuple[str, str]] = set()  # the projects and sessions of such entries that go
        self._latest = target.time
        self._find_entries(journal)
        if target.how == "purge":
            self._find_homes(journal)
        self._find_the_rest(journal)
        self._make_tombstones()
        if target.how != "reset" and (self.plan.drop or self.plan.blank):
            records = (record for line in journal() for record in line.put)
            gone = {key.partition("/")[2] for key in self.plan.drop}
            self.plan.unsaid = lines_to_erase(records, gone, self._captured, target.time, self._is_in)

    @property
    def counts(self) -> Counter[str]:
        return Counter(key.partition("/")[0] for key in self.plan.drop)

    @property
    def names(self) -> set[str]:
        """Ids and sessions. In an erasure by id, only injections and lines with one of these may count."""
        return {key.partition("/")[2] for key in self.plan.drop | self.plan.blank} | self._texts.keys()

    def _find_entries(self, journal: Journal) -> None:
        how, drop = self._target.how, self.plan.drop
        follows: defaultdict[str, set[str]] = defaultdict(set)
        named: dict[str, Record | None] = {}
        pinned: dict[str, bool] = {}
        for line in journal():
            # A model may repeat anything that it was shown, whatever it cites.
            shown = [one for put in line.put if isinstance(put, r.Call) for one in put.entries + put.shared]
            for record in line.put:
                key = record_key(record)
                if isinstance(record, _JUDGED_FIRST) and self._is_named(record):
                    named[key] = None if isinstance(record, Entry) else record
                elif how != "erase":  # words count in any state, but a pin or a project only in the last
                    named.pop(key, None)
                if isinstance(record, Entry) and record.basis == OFFERED:
                    self._offers[key] = record
                    follows[record.origin].update([key] if how == "erase" else [])
                elif isinstance(record, Entry) and _goes_with_its_sources(record, how):
                    for source in (*record.sources, *shown) if record.source == "model" else record.sources:
                        follows[source].add(key)
                        pinned[key] = record.pinned
                elif isinstance(record, r.Task):
                    follows[key] |= {f"entry/{said}" for said in (record.handoff, record.checkpoint) if said}
                elif isinstance(record, r.Link | r.Action) and how != "retention":
                    for source in shown:
                        follows[source].add(key)
        for key, kept in named.items():
            self._take_named(key, kept)
        self._named = set(waiting := list(drop))
        spared = {key for key, is_pinned in pinned.items() if is_pinned and how == "retention"}
        while waiting:
            derived = follows.pop(waiting.pop().removeprefix("entry/"), set()) - drop - spared
            drop |= derived
            waiting += derived

    def _find_homes(self, journal: Journal) -> None:
        """A session that also worked in a project that stays is that project's from now on."""
        plan, touched = self.plan, set(self._sessions)
        homes: dict[str, str] = {}
        began: dict[str, datetime] = {}  # of each session, its work in what goes
        staying: dict[
            str, tuple[str, str, str]
        ] = {}  # of each captured entry: its session, project and branch
        for record in (record for line in journal() for record in line.put):
            if isinstance(record, r.Session) and record.id not in self._sessions:
                homes[record.id] = record.project
            elif isinstance(record, Entry) and record.session and record_key(record) in self._named:
                touched.add(record.session)
                if record.layer == "base":
                    began.setdefault(record.session, record.valid_from)
            elif isinstance(record, Entry) and _retells_all_since(record, began.get(record.session)):
                plan.drop.add(record_key(record))
            elif isinstance(record, Entry) and record.layer == "base" and not plan.takes(record.id):
                staying[record.id] = (record.session, record.project, record.branch)
        plan.homes = {session: (homes[session], "") for session in touched & homes.keys()}
        for session, project, branch in staying.values():
            if session in touched and homes.setdefault(session, project) == project:
                plan.homes[session] = (project, branch)
        plan.drop -= {f"session/{session}" for session in plan.homes}

    def _is_named(self, record: Record) -> bool:
        target = self._target
        if target.how == "retention":
            return isinstance(record, Entry) and can_expire(record) and record.valid_from <= target.time
        if target.how == "erase":
            return (isinstance(record, _NAMED_BY_ID) and record.id in target.ids) or self._matches(record)
        project = record.id if isinstance(record, r.Project) else getattr(record, "project", "")
        return target.how == "reset" or project in target.projects

    def _take_named(self, key: str, record: Record | None) -> None:
        """An entry is given by its key alone."""
        if self._target.how != "erase" or not isinstance(record, r.Project | r.Session):
            self.plan.drop.add(key)
            if isinstance(record, r.Session):
                self._sessions.add(record.id)
            if isinstance(record, r.Project):
                self._places |= {record.id, *record.paths}
                self.clues |= self._places
        elif isinstance(record, r.Session):
            self.plan.blank.add(key)

    def _find_the_rest(self, journal: Journal) -> None:
        plan, others = self.plan, dict[str, Record]()
        for record in (record for line in journal() for record in line.put):
            key = record_key(record)
            if isinstance(record, Entry):
                if key in plan.drop:
                    self._note_entry(record)
            elif isinstance(record, r.Session) and record.id in self._sessions:
                self._marks[record.project].update(self._session_marks(record.id))
            elif isinstance(record, r.Injection | r.Use) and self._matches(record):
                plan.blank.add(key)
            elif isinstance(
                record, r.Cursor | r.Trail | r.Watermark | r.Stamp | r.Share
            ) and not self._matches(record):
                others[key] = record
            elif key in plan.drop or self._goes(record):
                self._note_other(record)
            elif isinstance(record, r.Activity | r.Action | r.Conflict):
                others[key] = record
        for record in filter(self._goes, others.values()):
            self._note_other(record)
        gone = {key.partition("/")[2] for key in plan.drop}
        for stamp in (stamp for stamp in others.values() if isinstance(stamp, r.Stamp) and stamp.id in gone):
            plan.drop.add(record_key(stamp))
            if f"entry/{stamp.id}" not in self._offers:
                self._shared[stamp.project].add(stamp.id)
        # To erase a teammate's rule by its id only turns it down.
        for offer in (offer for key, offer in self._offers.items() if key in self._named):
            if self._target.how != "erase" or self._matches(offer):
                self._shared[offer.project].add(offer.origin)

    def _session_marks(self, session: str) -> list[str]:
        if session in self.plan.homes:
            return [stay_mark(session, place) for place in self._places]
        return [session_mark(session)]

    def _note_other(self, record: Record) -> None:
        self.plan.drop.add(record_key(record))
        if self._target.how == "erase" and isinstance(
            record, r.Link | r.Task | r.Conflict | r.Action | r.Activity
        ):
            self._marks[record.project].add(record.id)
            self._latest = max(self._latest, begun(record))
        if isinstance(record, r.Task):
            self.others[record.id] = f"[task] {record.title}"
        elif isinstance(record, r.Link) and record.kind == "fact":
            self.others[record.id] = f"[fact] {record.subject} {record.predicate} {record.object}"

    def _note_entry(self, entry: Entry) -> None:
        self.plan.vectors.add(content_key(entry))
        if entry.layer == "base":
            self._captured.add((entry.project, entry.session))
        if len(self.samples) < _SAMPLES or entry.id in self.samples:
            self.samples[entry.id] = entry
        opening = {entry.text[:_CLUE_LENGTH]} if len(entry.text) >= _LEAST_CLUE else set()
        if len(self.openings) < _MOST_OPENINGS:
            self.openings |= opening
        if self._target.how in ("erase", "retention"):
            self.clues |= {entry.id, *opening}
        if self._target.how == "erase":
            self._marks[entry.project].update(own_marks(entry))
            if any(entry.id == r.copy_id_of(source, entry.title, entry.text) for source in entry.sources):
                self._shared[entry.project].add(entry.id)  # others have it, even if it never left here
            self._texts[entry.session].append(folded(entry.text))
            self._latest = max(self._latest, entry.valid_from)
            if entry.source == "file" and record_key(entry) in self._named:
                self._marks[entry.project].add(file_mark(entry))
                self.files.update(entry.files[:1] if entry.kind != "rule" else ())
            if entry.kind == "edit":
                self.plan.blank.add(f"session/{entry.session}")
        elif entry.source in ("file", "git"):  # the file is still there, and may be imported anew
            self.plan.drop |= {f"cursor/file:{path}" for path in entry.files[:1]}
        elif self._target.how == "purge" and entry.project not in self._target.projects:
            return  # another project's, which may be made anew from what stays
        elif entry.session in self.plan.homes and entry.source not in r.DERIVED:
            # By itself too, since what was said in a plain folder is filed under the session's project.
            self._marks[entry.project].update(own_marks(entry), self._session_marks(entry.session))
        else:
            self._marks[entry.project].update(
                self._session_marks(entry.session) if entry.session else [entry.id]
            )

    def _goes(self, record: Record) -> bool:
        """For what is no entry."""
        how, plan = self._target.how, self.plan
        if isinstance(record, r.Erasure | r.Pause) or (isinstance(record, r.Share) and how != "reset"):
            return False
        if isinstance(record, r.Call):  # it holds no words, and the day's ceiling rests on it
            return how == "reset" and record.time < day_of(self._target.time)
        if (
            how in ("purge", "reset")
            and not isinstance(record, (r.Stamp, *_JUDGED_FIRST))
            and self._is_named(record)
        ):
            return True
        match record:
            case r.Link():
                made_from = "" if how == "retention" else record.source.removeprefix("model:")
                return plan.takes(record.subject, record.object, made_from)
            case r.Conflict():
                return plan.takes(*record.sides) or f"task/{record.task}" in plan.drop
            case r.Action() | r.Activity():
                return self._repeats_what_goes(record)
            case r.Watermark():
                return record.id in self._sessions and record.id not in plan.homes
            case r.Cursor() if how == "purge":
                said = {record.id.removeprefix("git:"), *record.context.values()}
                folder = record.context.get("cwd", "")
                is_inside = record.context.get("session") in plan.homes and any(
                    folder.startswith(f"{place}/") for place in self._places
                )
                said.add(os.path.basename(record.id)[-42:-6])
                return is_inside or not said.isdisjoint(self._places | self._sessions)
            case r.Cursor():
                return self._matches(record)
        return how == "reset" and isinstance(record, r.Stamp)

    def _repeats_what_goes(self, record: r.Action | r.Activity) -> bool:
        words, time = (
            (record.title, record.updated) if isinstance(record, r.Action) else (record.detail, record.time)
        )
        if self._target.how == "retention":
            return time <= self._target.time
        if self._matches(record) or (isinstance(record, r.Action) and self.plan.takes(*record.sources)):
            return True
        end = folded(words).rstrip("…").rpartition(": ")[2][-_CLUE_LENGTH:]
        return len(end) >= _LEAST_CLUE and any(end in text for text in self._texts.get(record.session, ()))

    def _matches(self, record: Record) -> bool:
        return bool(self._needle) and any(map(self._is_in, _texts_of(record)))

    def _is_in(self, text: str) -> bool:
        return bool(self._needle) and self._needle in folded(text)

    def _make_tombstones(self) -> None:
        target = self._target
        if target.how == "retention":
            self.plan.tombstones = [r.Erasure(id=EXPIRED, time=target.time, how=target.how, marks=(EXPIRED,))]
            return
        told = set(target.pulled.shared if target.pulled else ())
        tells = target.tells_others and target.how != "reset"
        self.plan.tombstones = [
            r.Erasure(
                id=os.urandom(8).hex(),
                time=self._latest,
                how=target.pulled.how if target.pulled else target.how,
                marks=tuple(sorted(self._marks[project] | (set() if tells else self._shared[project]))),
                project=project,
                by=target.by,
                shared=tuple(sorted(self._shared[project] - told)) if tells else (),
            )
            for project in sorted({*self._marks, *self._shared})
        ]


def folded(text: str) -> str:
    """Without the differences of case, white space and composition."""
    return " ".join(normalize("NFC", text).casefold().split())


def _retells_all_since(entry: Entry, time: datetime | None) -> bool:
    """A compaction's summary has the whole session so far, in whichever project it is filed."""
    is_compaction = entry.kind == "summary" and entry.source in ("hook", "transcript")
    return is_compaction and time is not None and time <= entry.valid_from


def _goes_with_its_sources(entry: Entry, how: str) -> bool:
    if (
        how == "retention"
    ):  # rules, fixes and a model's memories are what is meant to outlast the captured text
        return entry.source == "derived" or entry.layer == "base"
    return how != "purge" or entry.source in r.DERIVED  # of another project's, only what may quote this one


def _texts_of(record: Record) -> Iterator[str]:
    if isinstance(record, r.Cursor):
        yield from record.context.values()
    elif not isinstance(record, r.Trail | r.Watermark | r.Stamp | r.Share | r.Erasure | r.Call):
        for name, value in asdict(record).items():
            if name not in _NO_TEXT and value:
                yield from (
                    text for text in (value if isinstance(value, tuple) else [value]) if isinstance(text, str)
                )
