"""After a restart or a break, memory is read back from snapshots, and tells what it told before."""

import signal
from collections import Counter
from itertools import count

import psutil
import pytest

from imprint.core import times
from imprint.core.records import Entry
from imprint.history.catalog import Catalog
from tests.faults.support import Hooks
from tests.recall.support import Past
from tests.support.bytes_on_disk import holders
from tests.support.product import eventually

SAVED = "Customers were billed twice because every retry made a new idempotency key."
PARAPHRASE = "Clients are double charged on retries; fix the idempotent billing."


def workers(imprint):
    return psutil.Process(imprint.up().pid).children()


def end_workers(imprint):
    for worker in workers(imprint):
        worker.kill()
    eventually(lambda: not workers(imprint))


@pytest.mark.cold
def test_the_first_prompt_after_a_break_is_briefed_by_meaning(embedder, imprint, memory):
    memory.add(SAVED, kind="bug")
    memory.search(PARAPHRASE)
    memory.drain()
    sessions = map(str, count())

    def is_told_after(pause):
        pause()
        return SAVED in Hooks(imprint).ask(PARAPHRASE, session=next(sessions))

    # A starved machine may miss a hook's time, and each try starts as cold as the first.
    eventually(lambda: is_told_after(lambda: end_workers(imprint)))
    eventually(lambda: is_told_after(imprint.kill))


@pytest.mark.cold
def test_an_embedder_that_is_late_leaves_a_prompt_what_its_words_find(embedder, imprint, memory):
    memory.add(SAVED, kind="bug")
    Past(imprint).ask("Why were customers billed twice?").edit("pay.py").say(
        "Each retry had a new key."
    ).keep()
    memory.search("billed")
    memory.drain()
    end_workers(imprint)
    hooks, sessions = Hooks(imprint), map(str, count())
    hooks.start()
    [late] = eventually(lambda: workers(imprint))
    late.send_signal(signal.SIGSTOP)  # while it loads
    try:
        prompt = "Fix this: customers were billed twice because every retry made a new idempotency key."
        eventually(lambda: "- pay.py" in hooks.ask(prompt, session=next(sessions)))
        assert SAVED not in hooks.ask(PARAPHRASE, session=next(sessions))
    finally:
        late.send_signal(signal.SIGCONT)


@pytest.mark.cold
def test_a_restart_searches_by_meaning_without_lancedb(embedder, imprint, memory):
    for text in ("Dark mode colours are in the theme file.", SAVED):  # the second extends the copy
        memory.add(text)
        memory.drain()
    imprint.kill()
    before = memory.search(PARAPHRASE)[0]  # the project's very first
    assert before.text == SAVED and before.signals["cosine"] > 0.4
    assert not any("lance" in part.path for worker in workers(imprint) for part in worker.memory_maps())

    imprint.kill()
    [copy] = (imprint.data / "vectors/copies").iterdir()
    copy.write_bytes(copy.read_bytes()[:-50] + bytes(50))
    assert memory.search(PARAPHRASE)[0].signals == before.signals
    memory.erase(before.id)
    assert not copy.exists()


def test_a_catalog_has_an_amended_entry_as_a_new_catalog_would():
    def entry(id, turn, *files):
        known = {"project": "shop", "session": "s1", "valid_from": times.now(), "source": "hook"}
        return Entry(id=id, kind="edit", title="Edit", text="", strength=5, turn=turn, files=files, **known)

    catalog = Catalog("shop", Counter())
    for one in (entry("a", "t1", "cart.py"), entry("b", "t2", "tax.py"), entry("a", "t2", "pay.py")):
        catalog.put(one)
    paths = list(catalog.paths)
    touched = {(slot, paths[file]) for slot, file in zip(*catalog.touches(), strict=True)}
    assert touched == {(0, "pay.py"), (1, "tax.py")}
    assert catalog["turn"][0] == catalog["turn"][1]
    assert catalog["since"][0] >= catalog["since"][1]


def test_a_snapshot_gives_what_the_index_would_after_edits_moves_and_damage(imprint, memory):
    past = Past(imprint)
    for number in range(80):
        past.ask(f"Look at part {number} of the cart.").edit(f"part{number % 7}.py").say(
            f"Part {number} is fine."
        )
    past.keep()
    edited, moved = (memory.add(f"The cart {verb}.", files=["quokka.py"]) for verb in ("rounds", "expires"))

    def found_after_a_restart():
        imprint.client.stop()
        asked = ({"query": "cart part 7"}, {"query": "cart", "files": ["quokka.py", "part3.py"]})
        found = (imprint.call("search", cwd=str(imprint.cwd), limit=30, **one)["results"] for one in asked)
        return [[(hit["id"], hit["signals"]) for hit in hits] for hits in found]

    memory.drain()
    assert found_after_a_restart() == found_after_a_restart()
    [snapshot] = (imprint.data / "tantivy/catalogs").iterdir()
    for change in (
        lambda: memory.update(edited.id, files=["walrus.py"]),
        lambda: memory.review.resolve(moved.id, project="blog"),
    ):
        saved = snapshot.read_bytes()
        change()
        restored = found_after_a_restart()
        assert snapshot.read_bytes() == saved
        snapshot.write_bytes(saved[:-9] + b"x" * 9)
        assert restored == found_after_a_restart()
        imprint.client.stop()
        assert snapshot.read_bytes()[-9:] != b"x" * 9
    memory.erase(matching="quokka.py")
    assert holders(imprint.data, "quokka") == set()
