"""The readers of hooks, transcripts and exports on spoiled input, and what the fuzzer has found."""

import random
from pathlib import Path

import pytest

from tests.stress.readers import READERS, samples
from tests.stress.spoiling import spoiled

FOUND = sorted(Path(__file__).with_name("found").iterdir())


@pytest.mark.parametrize("path", FOUND, ids=lambda path: path.name)
def test_what_the_fuzzer_found(path, tmp_path):
    READERS[path.name.partition("-")[0]](path.read_bytes(), tmp_path)


@pytest.mark.parametrize(("kind", "count"), [("hook", 1500), ("transcript", 400), ("export", 400)])
def test_spoiled_input_gives_events_that_can_be_stored_or_a_named_refusal(kind, count, tmp_path):
    chance, sound = random.Random(kind), samples(kind)
    for _ in range(count):
        READERS[kind](spoiled(chance.choice(sound), chance), tmp_path)


def test_the_service_stores_whatever_the_readers_let_through(imprint, home):
    chance = random.Random(3)
    for kind, ending in (("transcript", "jsonl"), ("export", "json")):
        sound = samples(kind)
        for number in range(120):
            (path := home / f"spoiled/{number}.{ending}").parent.mkdir(exist_ok=True)
            path.write_bytes(spoiled(chance.choice(sound), chance))
    imported = imprint.call("ingest", paths=sorted(path.parent.iterdir()), cwd=imprint.cwd)
    assert imported["new"] > 50
    assert not [item for item in imported["skipped"] if ".py:" in item["reason"]]
    assert not imprint.client.data.set_aside.exists()
    assert imprint.client.status().problems == []
