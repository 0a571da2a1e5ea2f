"""A large import's pure stages run in a worker, with the same result as in the service."""

import os
import signal

import pytest
from msgspec.structs import replace

from imprint.core import times
from imprint.core.events import Event, Seen
from imprint.core.lane_worker import LaneWorker
from imprint.core.records import Project
from imprint.stages.extract import extract
from imprint.stages.importance import importance
from imprint.stages.scrub import scrub
from tests.support.product import eventually
from tests.support.records import Claude, write_lines

SECRET = "Xq7!vB2#kL9z"


def test_the_worker_answers_as_the_stages_do_and_its_death_costs_nothing():
    text = f"Why does src/cart.py fail with password={SECRET}"
    said = Event(kind="prompt", source="transcript", time=times.now(), text=text, imported=True)
    apart = LaneWorker([scrub, extract, importance])
    assert apart([scrub], [said] * 1000) is None
    eventually(lambda: apart([scrub], [said]))
    [scrubbed] = apart([scrub], [said])
    assert (scrubbed.text, scrubbed.unscrubbed.text) == (scrub(said).text, said.text)
    assert SECRET not in scrubbed.text
    seen = Seen(event=scrubbed, project=Project(id="1", name="shop"), root="/shop")
    [there], here = apart([extract, importance], [seen]), importance(extract(seen))
    assert there == here
    assert there.facts.files == ("src/cart.py",)
    assert apart([scrub], [replace(said, files=(7,))]) is None  # so that the service sets it aside
    os.kill(apart._worker.call("os", "getpid"), signal.SIGKILL)
    eventually(lambda: apart([scrub], [said]) is None)


def test_an_import_of_many_files_keeps_every_event_and_no_secret(imprint, home):
    for file in range(30):
        claude = Claude(imprint.cwd)
        prompts = (claude.prompt(f"Try step {file}.{n} with password={SECRET}") for n in range(60))
        write_lines(home / f"old/{file}.jsonl", prompts)
    assert imprint.json("ingest", home / "old")["new"] == 1800
    assert SECRET.encode() not in imprint.stored_bytes()
    assert imprint.json("ingest", home / "old")["new"] == 0


@pytest.mark.cold
def test_an_import_is_embedded_once_it_is_over_with_nobody_asking(embedder, imprint, home):
    claude = Claude(imprint.cwd)
    write_lines(home / "old/1.jsonl", (claude.prompt(f"Why is order {n} billed twice?") for n in range(30)))
    assert imprint.json("ingest", home / "old")["new"] == 30

    def embedded():
        return next(one["done"] for one in imprint.json("flow", "status")["stages"] if one["name"] == "embed")

    eventually(lambda: embedded() == 30)


def test_small_files_that_share_a_batch_keep_their_own_counts_and_cursors(imprint, home):
    for name, path in (("a", "cart.py"), ("b", ".env"), ("c", "tax.py")):
        claude = Claude(imprint.cwd)
        write_lines(
            home / f"old/{name}.jsonl",
            [claude.prompt(f"Look at file {name}"), *claude.call("Bash", {"command": f"cat {path}"}, "x")],
        )
    result = imprint.json("ingest", home / "old")
    assert (result["new"], [one["path"] for one in result["skipped"]]) == (5, [str(home / "old/b.jsonl")])
    stored = imprint.stored_bytes()
    assert all(f'"cursor","id":"{home}/old/{name}.jsonl"'.encode() in stored for name in "abc")
