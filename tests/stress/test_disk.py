"""A disk that is full, and files that are cut short."""

import os
import resource
import shutil
from datetime import timedelta

import pytest
import trio

from imprint.core import times
from imprint.core.datadir import DataDir
from imprint.core.errors import UnavailableError, is_out_of_room
from imprint.core.events import Event
from imprint.core.filters import Filter
from imprint.core.records import Entry
from imprint.flows.views import open_stores
from imprint.sinks.journal import Journal, all_lines, segments
from imprint.sinks.journal.files import damage, sizes_of
from imprint.sinks.journal.hold import Hold
from imprint.sources.hooks.spool import spooled, write_spool
from tests.support.product import eventually
from tests.support.records import Claude, write_lines


def limit_files(pid, size):
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux, to limit another process's files")
def test_a_full_disk_is_named_also_at_a_start_and_all_resumes_by_itself(rig, imprint, home):
    def problems():
        return " ".join(imprint.client.status().problems)

    claude, transcript = Claude(imprint.cwd, "s1"), write_lines(home / "s1.jsonl", [])
    rig.start()
    rig.hook(prompt="before", transcript_path=str(transcript))
    # The next line is torn: its start fits, and its end does not.
    limit_files(rig.process.pid, segments(imprint.client.data.journal)[-1].stat().st_size + 20)
    write_lines(transcript, [claude.reply("in the transcript")])
    with pytest.raises(UnavailableError, match=r"cannot write to .*File too large"):
        imprint.call("save", items=[{"text": "refused", "project": "shop"}])
    eventually(lambda: "journal: cannot write" in problems())

    shutil.rmtree(imprint.client.data.tantivy)  # so that the start has to write
    rig.start({"RLIMIT_FSIZE": 1}, wait=False)
    eventually(lambda: "File too large; make room" in problems())
    assert imprint.client.status().health == "stalled"
    assert "make room" in imprint.run("flow", "up", code=1).stderr
    assert "make room" in imprint.hook("SessionStart", session="s2")
    imprint.hook("UserPromptSubmit", prompt="in the spool")
    limit_files(rig.process.pid, resource.RLIM_INFINITY)
    eventually(lambda: imprint.client.status().ready)
    eventually(lambda: sorted(rig.texts()) == ["before", "in the spool", "in the transcript"])
    assert (imprint.client.status().pid, problems()) == (rig.process.pid, "")
    assert list(damage(sizes_of(imprint.client.data))) == []


def add(journal, number):
    known = {"kind": "fact", "layer": "refined", "project": "shop", "source": "save", "strength": 5}
    entry = Entry(id=f"{number:016x}", title="", text=f"note {number}", valid_from=times.now(), **known)
    journal.append([(entry,)], times.now())


def test_a_commit_that_failed_or_was_cut_off_can_be_made_again():
    (data := DataDir()).prepare()
    for number in (1, 2):
        add((stores := open_stores(data, rebuild=False)).journal, number)
        stores.close()
    before = shutil.copytree(data.tantivy, data.path.with_name("before"))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1, limits[1]))
    try:
        with pytest.raises(ValueError, match="too large") as failed:
            open_stores(data, rebuild=False)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert is_out_of_room(failed.value)
    open_stores(data, rebuild=False).close()
    shutil.copytree(before, data.tantivy, dirs_exist_ok=True)  # all was written but the list of segments
    stores = open_stores(data, rebuild=False)
    assert stores.live.count(Filter()) == 2
    stores.close()


def opened(data, more=()):
    """The number of entries in tantivy and in LanceDB, and of lines that are known to be lost."""

    async def read():
        for number in more:
            add(stores.journal, number)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(stores.feed_tantivy)
            nursery.start_soon(stores.feed_lancedb)
            await stores.tantivy.catch_up()
            counts = stores.live.count(Filter()), (await stores.tally("")).kinds.total(), stores.damaged_lines
            nursery.cancel_scope.cancel()
        return counts

    stores = open_stores(data, rebuild=False)
    try:
        return trio.run(read)
    finally:
        stores.close()


def cut_copies(data):
    """For each file, a copy of the store in which it is cut short."""
    paths = sorted(path for path in data.path.rglob("*") if path.is_file() and path.stat().st_size)
    assert paths
    for path in paths:
        for size in (path.stat().st_size // 2, 0):
            copy = DataDir(shutil.copytree(data.path, data.path.with_name("copy")))
            (copy.path / path.relative_to(data.path)).write_bytes(path.read_bytes()[:size])
            yield path, copy
            shutil.rmtree(copy.path)


def test_every_file_of_the_journal_and_the_views_cut_short_in_turn():
    (data := DataDir()).prepare()
    journal = Journal(data.journal, data.claim(), segment_bytes=1000)
    for number in range(11):
        add(journal, number)
    journal.close()
    assert opened(data) == (11, 11, 0)
    assert opened(data, [11]) == (12, 12, 0)  # so that each view has an older version too
    for path, copy in cut_copies(data):
        whole = sum(1 for _ in all_lines(copy.journal))
        # So many new lines that a view cannot tell by their count that some were lost.
        indexed, stored, lost = opened(copy, range(100, 106))
        assert indexed == stored, path
        if path == segments(data.journal)[-1]:
            assert (indexed, lost) == (whole + 6, 12 - whole), path
        else:
            assert indexed == 18, path
        assert bool(list(damage(sizes_of(copy)))) == (whole < 12), path


def test_every_file_of_the_vectors_cut_short_in_turn():
    import numpy as np
    from msgspec.structs import replace

    from imprint.sinks.lance import vectors
    from imprint.sinks.lance.vector_files import note_progress, progress_of, read_copy

    (data := DataDir()).prepare()
    vectors.prepare(data.vectors, "model", 4)
    vectors.add(data.vectors, [("shop", key, np.ones((1, 4), np.int8)) for key in (1, 2)])
    vectors.copy(data.vectors, "shop")
    note_progress(data.vectors, replace(progress_of(data.vectors), embedded=9))
    assert vectors.prepare(data.vectors, "model", 4).embedded == 9
    for path, copy in cut_copies(data):
        if vectors.prepare(copy.vectors, "model", 4).embedded:
            found = read_copy(copy.vectors, "shop", 2, 4) or vectors.load(copy.vectors, "shop")
            assert all(found.rows_of(key).tolist() == [[1] * 4] for key in (1, 2)), path
        vectors.add(copy.vectors, [("shop", 3, np.ones((1, 4), np.int8))])


@pytest.mark.parametrize("share", [0, 0.3])
def test_the_small_files_cut_short_cost_no_entry(rig, imprint, share, monkeypatch):
    data = imprint.client.data
    monkeypatch.delenv("IMPRINT_SECRET")
    rig.start()
    rig.hook(prompt="kept")
    rig.stop()
    Hold(data).set(times.real_now() + timedelta(hours=1))
    for text in ("cut", "spooled"):
        write_spool(data.spool, [Event(kind="prompt", source="hook", time=times.now(), cwd="/a", text=text)])
    data.identity.write_text("é" * 15)
    for path in (data.update_check, data.installed, data.evals, data.set_aside):
        path.write_text('{"newer": "something"}\n')
    small = [path for path in data.path.iterdir() if path.is_file()]
    assert {data.manifest, data.secret, data.program, data.hold, data.lock} < set(small)
    for path in (*small, data.log, spooled(data.spool)[0]):
        os.truncate(path, int(path.stat().st_size * share))

    rig.start()
    assert "kept" in rig.hook("SessionStart", "next")
    assert rig.texts() == ["kept", "spooled"]
    assert (imprint.stage("spool").failed, imprint.client.status().problems) == (1, [])
    assert len(data.secret.read_text()) == 64
    assert data.program.read_text().endswith("hook.py\n")


def test_an_erasure_whose_plan_is_cut_short_is_not_taken_for_done():
    (data := DataDir()).prepare()
    data.erasing.write_text('{"": {"dr')
    with pytest.raises(UnavailableError, match="delete it and erase again"):
        open_stores(data, rebuild=False)
