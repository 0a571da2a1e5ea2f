"""The shape that the manual draws is the one that runs, and nothing goes around it."""

import re

from tests.conftest import ROOT
from tests.support.manual import blocks

SOURCE = {
    path.relative_to(ROOT).as_posix(): path.read_text("utf-8")
    for folder in ("flows", "sources", "stages", "sinks", "imprint")
    for path in (ROOT / folder).rglob("*.py")
    if path == path.resolve()
}


def files_with(pattern):
    return {name for name, text in SOURCE.items() if re.search(pattern, text)}


def boxes(drawing):
    return set(re.findall(r"[a-z_]+", "\n".join(line for line in drawing.splitlines() if "─" in line)))


def test_the_manual_and_the_flows_draw_the_stages_that_run(imprint):
    stages = imprint.up().stages
    drawn = blocks((ROOT / "docs/architecture.md").read_text("utf-8"))[0].text
    in_the_flows = "".join(text for name, text in SOURCE.items() if name.startswith("flows/"))
    assert boxes(drawn) == boxes(in_the_flows) == {stage.name for stage in stages}
    arrows = re.findall(r"(\w+) ─> (?=(\w+))", drawn)
    assert len(arrows) > 10
    assert set(arrows) <= {(stage.name, fed) for stage in stages for fed in stage.feeds}


def test_only_the_journals_sink_writes_it_while_the_store_is_open():
    closed = {"imprint/operations/offline.py", "imprint/upgrade/migrations.py"}  # erasure and migration
    assert files_with(r"\bJournal\(") == {"sinks/stores.py", "imprint/operations/offline.py"}
    assert files_with(r"journal\.append\b") == {"sinks/journal/writer.py", "imprint/operations/offline.py"}
    assert files_with(r"\bsealed\(") == {"sinks/journal/__init__.py", *closed}
    assert files_with(r"live\.apply\b") == {"sinks/journal/writer.py"}


def test_only_the_merge_stage_feeds_the_journals_sink_and_only_the_lanes_feed_it():
    assert files_with(r"\bCommit\(") == {"stages/merge/stage.py"}
    assert files_with(r"\b(?:JournalWriter|MergeStage|Lane)\(|\.merged\(\[") == {"flows/capture.py"}
