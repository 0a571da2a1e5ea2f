"""A large import is scrubbed in a worker, with the same result as in the service."""

import os
import signal

from msgspec.structs import replace

from imprint.core import times
from imprint.core.events import Event
from imprint.stages.scrub import scrub
from imprint.stages.scrub.apart import ScrubbingApart
from tests.support.product import eventually
from tests.support.records import Claude, write_lines

SECRET = "Xq7!vB2#kL9z"


def test_the_worker_answers_as_the_stage_does_and_its_death_costs_nothing():
    said = Event(
        kind="prompt", source="transcript", time=times.now(), text=f"password={SECRET}", imported=True
    )
    apart = ScrubbingApart()
    assert apart([said] * 500) is None
    eventually(lambda: apart([said]))
    [scrubbed] = apart([said])
    assert (scrubbed.text, scrubbed.unscrubbed.text) == (scrub(said).text, said.text)
    assert SECRET not in scrubbed.text
    assert apart([replace(said, files=(7,))]) is None  # so that the service sets it aside
    os.kill(apart._worker.call("os", "getpid"), signal.SIGKILL)
    eventually(lambda: apart([said]) is None)


def test_an_import_of_many_files_keeps_every_event_and_no_secret(imprint, home):
    for file in range(30):
        claude = Claude(imprint.cwd)
        prompts = (claude.prompt(f"Try step {file}.{n} with password={SECRET}") for n in range(60))
        write_lines(home / f"old/{file}.jsonl", prompts)
    assert imprint.json("ingest", home / "old")["new"] == 1800
    assert SECRET.encode() not in imprint.stored_bytes()
    assert imprint.json("ingest", home / "old")["new"] == 0
