"""What LanceDB counts, and what it must not keep."""

import json

import lancedb

from tests.support.bytes_on_disk import holders


def test_stats_count_the_current_entries_and_their_bytes_by_project(imprint):
    for text in ("Use tabs.", "Use spaces, café."):
        imprint.call("save", items=[{"text": text, "project": "shop", "key": "indent"}])
    imprint.call("save", items=[{"text": "Ship on Fridays.", "project": "o'brien's blog"}])
    shop, everything = imprint.call("stats", project="shop"), imprint.call("stats")
    assert (shop["entries"], shop["text_bytes"]) == (1, 18)
    assert (everything["projects"], everything["text_bytes"]) == ({"shop": 1, "o'brien's blog": 1}, 34)


def test_tables_of_another_layout_go_with_all_their_text(imprint):
    imprint.run("save", "Deploy through the quokka gateway.")
    imprint.call("drain")
    imprint.client.stop()
    folder = imprint.client.data.lancedb
    assert not holders(folder, "quokka")
    for name in ("entries", "tasks"):
        lancedb.connect(folder).create_table(name, [{"row": "1", "text": "quokka"}], mode="overwrite")
    progress = json.loads((folder / "applied.json").read_text())
    (folder / "applied.json").write_text(json.dumps(progress | {"stamp": "of another layout"}))
    assert holders(folder, "quokka") == {"entries.lance", "tasks.lance"}
    assert imprint.call("stats")["entries"] == 1
    assert not holders(folder, "quokka")
