"""Two machines at one table of a shared store."""

import shutil
import subprocess
import sys
import time

import lancedb
import pyarrow as pa
import pytest

from imprint.sinks.lance import table_turns
from imprint.sinks.lance.rows import Row
from imprint.sinks.lance.shared_store import SharedStore
from tests.support.bytes_on_disk import has_hidden_rows, holders

MINE, THEIRS = "imprint-0-0-0-0-aa", "imprint-0-0-0-0-bb"
MARKER = "quokka7741"
ROUNDS = 5
TEAMMATE = f"""
import sys
from imprint.sinks.lance.shared_store import SharedStore
from imprint.sinks.lance import table_turns
table_turns._PATIENCE_SECONDS = 120
store = SharedStore(sys.argv[1], {{}})
print(flush=True)
for number in range({ROUNDS}):
    store.erase("{MINE}", [f"secret{{number}}"], 1, own_table="{THEIRS}", again=False)
"""

pytestmark = pytest.mark.filterwarnings("ignore:optimize")


@pytest.fixture
def store(home):
    store = SharedStore(str(home), {})
    rows = [Row(f"secret{number}", 0, MARKER) for number in range(ROUNDS)]
    store.append(MINE, [*rows, Row("kept", 0, "{}")], 0, again=False)
    return store


def test_a_table_that_is_cleaned_while_a_teammate_erases_loses_only_what_was_erased(store, home, monkeypatch):
    monkeypatch.setattr(table_turns, "_PATIENCE_SECONDS", 120)
    kept, last = ["kept"], 0
    with subprocess.Popen([sys.executable, "-c", TEAMMATE, home], stdout=subprocess.PIPE) as teammate:
        teammate.stdout.readline()
        while teammate.poll() is None:
            kept.append(f"new{len(kept)}")
            last = store.append(MINE, [Row(kept[-1], 0, "{}")], last, again=True)
            time.sleep(0.1)
    assert teammate.returncode == 0
    assert [row.id for row in store.read(MINE, (0, 0)).rows] == kept
    assert (holders(home, MARKER), has_hidden_rows(home)) == (set(), False)
    assert [path.name for path in home.iterdir()] == [f"{MINE}.lance"]


@pytest.mark.parametrize(
    ("writer", "age", "outcome"),
    [("bb", 0, "waits"), ("bb", 3600, "spares"), ("bb", 8 * 86400, "sweeps"), ("aa", 0, "sweeps")],
)
def test_a_file_of_no_version_is_removed_unless_it_may_be_anothers_write(
    store, home, monkeypatch, writer, age, outcome
):
    monkeypatch.setattr(table_turns, "_PATIENCE_SECONDS", 0.01)
    [written] = (home / f"{MINE}.lance/data").iterdir()
    uncommitted = shutil.copy(written, written.with_stem("uncommitted"))
    claim = f"claim-{MINE}-{writer}-{int(time.time()) - age}"
    lancedb.connect(home).create_table(claim, schema=pa.schema({"nothing": pa.bool_()}))
    assert store.tables() == [MINE]
    if outcome == "waits":
        with pytest.raises(TimeoutError, match="another machine is writing"):
            store.erase(MINE, ["secret0"], 1, own_table=MINE, again=False)
    else:
        store.erase(MINE, ["secret0"], 1, own_table=MINE, again=False)
    assert uncommitted.exists() == (home / f"{claim}.lance").exists() == (outcome != "sweeps")
    assert written.exists() == (outcome == "waits")


def test_the_empty_folder_of_a_claim_that_was_given_up_keeps_nobody_waiting(store, home, monkeypatch):
    monkeypatch.setattr(table_turns, "_PATIENCE_SECONDS", 0.01)
    (home / f"claim-{MINE}-bb-{int(time.time())}.lance/_transactions").mkdir(parents=True)
    store.erase(MINE, ["secret0"], 1, own_table=MINE, again=False)
    assert "secret0" not in [row.id for row in store.read(MINE, (0, 0)).rows]
