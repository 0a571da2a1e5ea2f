"""The capture flow in this process, on real stores, where a stage can be made to fail or to wait."""

import json
import threading

import pytest
import trio
import trio.testing
from msgspec.structs import replace

from imprint.core import times
from imprint.core.batch import Batch
from imprint.core.datadir import DataDir
from imprint.core.errors import UnavailableError
from imprint.core.events import Event
from imprint.core.live_settings import LiveSettings
from imprint.core.records import Entry
from imprint.core.settings import Settings
from imprint.flows import capture as capture_module
from imprint.sinks.journal import all_lines
from imprint.sinks.stores import Stores
from imprint.sources.transcripts.in_flight import InFlight
from imprint.stages.extract import extract
from imprint.stages.merge import Merge


def prompt(text, source="hook"):
    return Event(kind="prompt", source=source, time=times.now(), session="s", cwd="/gone", text=text)


async def submit(capture, events):
    return await (await capture.lanes.hooks.send(Batch(events))).receipts()


@pytest.fixture
def start(nursery, monkeypatch):
    def start(before_extract):
        monkeypatch.setattr(
            capture_module, "extract", lambda seen: before_extract(seen.event) or extract(seen)
        )
        data = DataDir()
        data.prepare()
        stores = Stores(data, rebuild=False)
        capture = capture_module.Capture(data, stores, LiveSettings(data, Settings()))
        nursery.start_soon(stores.feed_tantivy)
        nursery.start_soon(capture.run)
        return capture

    return start


async def test_a_bad_event_is_set_aside_and_counted_and_the_stage_goes_on(start):
    def fail(event):
        if "poison" in event.text:
            raise ValueError(event.text)

    capture = start(fail)
    receipts = await submit(capture, [prompt("one"), prompt("poison PASSWORD=hunter22"), prompt("two")])
    receipts += await submit(capture, [prompt("three")])
    assert [receipt.entry.text for receipt in receipts] == ["one", "two", "three"]
    assert {meter.name: meter.failed for meter in capture.meters if meter.failed} == {"extract": 1}
    kept = json.loads(DataDir().set_aside.read_text())
    assert kept["event"]["text"] == "poison PASSWORD=[REDACTED]"
    assert "poison" not in kept["cause"]


async def test_files_that_share_a_batch_get_their_own_receipts_when_events_are_set_aside(start):
    def fail(event):
        if event.text == "poison":
            raise ValueError

    def event(text):  # the merge finds that no journal can hold a lone surrogate
        return replace(prompt(text, "transcript"), transcripts=("\ud800",) if text == "unwritable" else ())

    in_flight, told = InFlight(start(fail).lanes.bulk, lambda: 100), []
    for texts in (["poison", "a1"], ["b1", "unwritable", "b2"], [], ["poison"], ["c1"]):
        await in_flight.send(Batch(list(map(event, texts))), told.append)
    await in_flight.land()
    texts = [[receipt.entry.text for receipt in receipts] for receipts in told]
    assert texts == [["a1"], ["b1", "b2"], [], [], ["c1"]]


async def test_a_jammed_import_pushes_back_on_its_source_and_never_delays_a_hook(start):
    unjam = threading.Event()

    def jam(event):
        if event.source == "transcript":
            unjam.wait(60)

    capture, sent = start(jam), []

    async def import_many():
        for number in range(30):
            events = [prompt(f"old {number} {n}", "transcript") for n in range(10)]
            sent.append(await capture.lanes.bulk.send(Batch(events)))

    async with trio.open_nursery() as nursery:
        nursery.start_soon(import_many)
        await trio.testing.wait_all_tasks_blocked()
        [receipt] = await submit(capture, [prompt("live")])
        assert receipt.new
        assert 0 < len(sent) < 10
        assert not any(batch.done.is_set() for batch in sent)
        unjam.set()
    assert sum([len(await batch.receipts()) for batch in sent]) == 300


async def test_an_edit_passes_the_same_stages_and_is_all_or_nothing(start):
    def fail(event):
        if "poison" in event.text:
            raise ValueError("no")

    async def edit(*texts):
        def change(staged, records):
            records += [staged[0].project, *(seen.entry for seen in staged)]

        await (await capture.lanes.edits.send(Batch(list(map(prompt, texts)), change=change))).receipts()

    capture = start(fail)
    await edit("Use PASSWORD=hunter22 there.")
    assert [meter.done for meter in capture.meters] == [1] * len(capture.meters)
    with pytest.raises(ValueError, match="no"):
        await edit("Sound words.", "poison")
    stored = [put.text for line in all_lines(DataDir().journal) for put in line.put[1:]]
    assert stored == ["Use PASSWORD=[REDACTED] there."]
    assert not DataDir().set_aside.exists()


async def test_a_dry_run_that_waits_beside_hooks_takes_none_of_them_with_it(start):
    capture = start(lambda _: None)
    batches = [Batch([prompt(f"number {number}")], dry_run=number % 2 == 0) for number in range(6)]
    for batch in batches:
        await capture.lanes.hooks.send(batch)
    await batches[-1].receipts()
    stored = [put.text for line in all_lines(DataDir().journal) for put in line.put if isinstance(put, Entry)]
    assert stored == ["number 1", "number 3", "number 5"]


async def test_a_merge_that_fails_stalls_and_acknowledges_nothing_until_it_works_again(start, monkeypatch):
    capture = start(lambda _: None)
    with monkeypatch.context() as broken:
        broken.setattr(Merge, "changes", lambda _: 1 / 0)
        with pytest.raises(UnavailableError, match="cannot read the store"):
            await submit(capture, [prompt("one")])
    assert [meter.name for meter in capture.meters if meter.problem] == ["merge"]
    [receipt] = await submit(capture, [prompt("one")])
    assert receipt.new
    assert not any(meter.problem for meter in capture.meters)
