"""An erasure reads and rewrites only parts of the store, and must leave what a rebuild would."""

import json
import random
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest
from msgspec.structs import replace

from imprint.core import records as r
from imprint.core.datadir import DataDir
from imprint.operations import offline
from imprint.operations.erasure_by_id import survey_by_id
from imprint.operations.erasure_plan import Target
from imprint.operations.erasure_survey import Survey
from imprint.rules.weighing import OFFERED
from imprint.sinks.journal import Journal, all_lines, lines_in, segments
from imprint.sinks.journal.packing import content_of, packed
from imprint.sinks.tantivy import layout
from imprint.sinks.tantivy.files import committed
from imprint.sinks.tantivy.index import TextIndex, opened
from tests.support.bytes_on_disk import holders

NOW = datetime(2026, 1, 1, tzinfo=UTC)
MARKER = "quokka7741"


def entry(name, text="", **more):
    usual = {"kind": "reply", "project": "p", "valid_from": NOW, "strength": 5, "source": "hook"}
    return r.Entry(id=r.digest(name), title=text[:20], text=text, **usual | more)


def any_record(chance):
    def some(kind="entry", among=60):
        return r.digest(f"{kind}{chance.randrange(among)}")

    sessions = ["", 'a "é"', *(f"session {number}" for number in range(10))]
    own, words = chance.randrange(len(sessions)), f"Some words, number {chance.randrange(9)}."
    at = {"project": chance.choice("pq"), "session": sessions[own]}
    time, told = NOW + timedelta(hours=chance.randint(-9, 2)), (some(), some())
    made = partial(entry, f"entry{chance.randrange(60)}", words, revision=chance.randint(1, 2), **at)
    dated = {"title": words, "status": "todo", "created": time, "updated": time, **at}
    related = {"kind": "relation", "predicate": "is", "valid_from": time, **at}
    return chance.choice(
        [
            *(made(kind=kind) for kind in ("prompt", "reply", "edit")),
            made(layer="refined", source=chance.choice(r.DERIVED), sources=(some(),)),
            made(layer="refined", basis=OFFERED, origin=some()),
            r.Call(id=some("call"), time=time, stage="", provider="", model="", entries=told[:1], **at),
            r.Link(id=some("link", 9), subject=some(), object=some(), source=f"model:{some()}", **related),
            r.Task(id=some("task", 9), handoff=chance.choice(["", some()]), **dated),
            r.Action(id=some(f"action{own}", 2), kind="prompt", sources=(some(),), **dated),
            r.Activity(id=some(f"activity{own}", 2), kind="start", time=time, detail=words, **at),
            r.Conflict(id=some("c", 9), project="p", kind="", sides=told, summary="", created=time),
            r.Stamp(id=some(), project="p", content="", writer="w", count=1, time=time, clock={}),
            r.Use(id=some("use"), time=time, injection="", entry=some(), met=("a.py",), saved=1, **at),
            r.Injection(
                id=some("told"),
                time=time,
                trigger="",
                tokens=1,
                entries=told,
                text=f"- [reply id {told[0][:8]}] {words}\n- A list\n- [task id {some('task', 9)[:8]}]",
                **at,
            ),
            r.Session(
                id=sessions[own] or "s",
                agent="",
                project="p",
                started=time,
                last_seen=time,
                state="",
                root="/",
            ),
        ]
    )


def store_of(folder, changes, *, indexed=True):
    (data := DataDir(folder)).path.mkdir()
    journal = Journal(data.journal, data.claim(), segment_bytes=1)
    for group in changes:
        lines = journal.append(group, NOW)
        if indexed:
            (index := TextIndex(data.tantivy, journal.writer, journal.last)).apply(lines, journal.last)
            index.close()
    journal.close()
    return data


def any_store(folder, seed, *, indexed):
    chance = random.Random(seed)
    lines = [tuple(any_record(chance) for _ in range(chance.randint(1, 2))) for _ in range(90)]
    named = [one.id for line in lines for one in line if isinstance(one, r.Entry | r.Task | r.Link)]
    target = Target(how="erase", time=NOW, ids=frozenset(chance.sample(named, chance.randint(1, 2))))
    return store_of(folder, [lines[:30], lines[30:60], lines[60:]], indexed=indexed), target


def documents(folder):
    searcher = opened(folder).searcher()
    found = searcher.search(layout.between("row", 0), 100_000).hits
    return sorted(searcher.doc(address)["record"] for _, address in found)


def test_the_lines_that_an_id_leads_to_give_the_same_plan_as_all(tmp_path, monkeypatch):
    monkeypatch.setattr("os.urandom", bytes)  # a tombstone's id
    taken = set()
    for seed in range(100):
        data, target = any_store(tmp_path / str(seed), seed, indexed=False)
        whole = Survey(partial(all_lines, data.journal), target)
        quick, changing = survey_by_id(data.journal, target)
        assert (quick.plan, quick.clues, quick.others) == (whole.plan, whole.clues, whole.others), seed
        rest = lines_in(set(segments(data.journal)) - set(changing))
        assert all(whole.plan.cleaned(one) == one for line in rest for one in line.put), seed
        taken |= whole.counts.keys()
    assert taken == {"entry", "link", "task", "action", "activity", "conflict", "stamp"}


@pytest.mark.parametrize("seed", range(3))
def test_the_index_is_kept_and_has_what_a_new_one_would(tmp_path, seed):
    data, target = any_store(tmp_path / "store", seed, indexed=True)
    before = documents(data.tantivy)
    offline.erase(data, target)
    lines = [line for line in all_lines(data.journal) if line.origin != "erasure"]
    TextIndex(tmp_path / "anew", "", 0).apply(lines, 1)
    assert before != documents(data.tantivy) == documents(tmp_path / "anew")


def test_only_the_segments_that_hold_a_state_of_the_entry_are_written_again(tmp_path):
    first = entry("mine", f"The host is {MARKER}.")
    many = tuple(entry(str(number)) for number in range(17_500))  # more than tantivy would merge with few
    changes = [many[at : at + 2500] for at in range(0, len(many), 2500)]
    later = [(entry("other", "It stays."),), (replace(first, text="The host has no name."),)]
    data = store_of(tmp_path / "store", [[change] for change in [(first,), *changes, *later]])
    sizes = [one["max_doc"] for one in json.loads((data.tantivy / "meta.json").read_text())["segments"]]
    assert (max(sizes) > len(many), holders(data.path, MARKER)) == (True, {"journal", "tantivy"})
    (data.tantivy / "catalogs").mkdir()
    (data.tantivy / "catalogs/snapshot").write_text(MARKER)
    names = {path.name for path in committed(data.tantivy)}
    offline.erase(data, Target(how="erase", time=NOW, ids=frozenset([first.id])))
    assert holders(data.path, MARKER) == set()
    assert len(documents(data.tantivy)) == len(many) + 1
    assert len({path.name.partition(".")[0] for path in data.tantivy.iterdir() if path.name in names}) == 1


@pytest.mark.parametrize(
    "fault", ["line lost", "frame cut", "damaged before packing", "end lost", "no merge"]
)
def test_an_index_that_cannot_be_cleaned_for_certain_is_dropped(tmp_path, monkeypatch, fault):
    mine = entry("mine", "The host is secret.")
    derived = entry("derived", f"It is {MARKER}.", source="derived", sources=(mine.id,))
    changes = [
        [(mine,)],
        [(derived,), (entry("next"),)],
        *([] if fault == "end lost" else [[(entry("last"),)]]),
    ]
    data = store_of(tmp_path / "store", changes)
    second = segments(data.journal)[1]
    if fault == "no merge":
        monkeypatch.setattr("imprint.sinks.tantivy.erasing._FILLERS", 1)
    elif fault == "frame cut":
        second.write_bytes(second.read_bytes()[:-9])
    elif fault == "damaged before packing":
        second.write_bytes(packed(content_of(second).replace(mine.id.encode(), b"?" * 16)))
    else:
        second.unlink()
    offline.erase(data, Target(how="erase", time=NOW, ids=frozenset([mine.id])))
    assert not data.tantivy.exists()
