import errno
import os
from pathlib import Path
from tempfile import mkdtemp

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from imprint.core import times
from imprint.core.datadir import DataDir
from imprint.core.records import Project
from imprint.sinks.journal import Journal, JournalReader, segments
from imprint.sinks.journal.files import back_up, damage, sizes_of
from imprint.sinks.journal.tail import newest_first


def append(journal, *names):
    journal.append([(Project(id=name, name=name),) for name in names], times.now())


def names(journal, after=0):
    reader, found = JournalReader(journal, after), []
    while reader.position < journal.last:
        found += [line.put[0].name for line in reader.read(most_bytes=300)]
    return found


@settings(max_examples=40)
@given(st.lists(st.lists(st.text(max_size=30), max_size=4), max_size=8), st.integers(0, 30))
def test_a_reader_gets_exactly_what_follows_its_position_across_segments_and_restarts(groups, after):
    folder = Path(mkdtemp())
    journal = Journal(folder, "w", segment_bytes=400)
    for group in groups:
        append(journal, *group)
        journal.close()
        journal = Journal(folder, "w", segment_bytes=400)
    written = [name for group in groups for name in group]
    assert names(journal, min(after, journal.last)) == written[after:]
    journal.close()


def test_a_follower_sees_each_line_once_as_segments_turn_over(tmp_path):
    journal = Journal(tmp_path / "j", "w", segment_bytes=200)
    reader = JournalReader(journal, 0)
    for number in range(10):
        append(journal, str(number))
        assert [line.put[0].name for line in reader.read()] == [str(number)]
    assert len(list(journal.folder.iterdir())) > 2


@pytest.mark.parametrize("cut", [1, 2, 40])
def test_a_torn_last_line_is_dropped_and_writing_goes_on(tmp_path, cut):
    journal = Journal(tmp_path / "j", "w")
    append(journal, "kept", "torn")
    [segment] = journal.folder.iterdir()
    segment.write_bytes(segment.read_bytes()[:-cut])
    journal = Journal(journal.folder, "w")
    append(journal, "next")
    assert names(journal) == ["kept", "next"]


def test_a_damaged_line_is_counted_and_passed_over(tmp_path):
    journal = Journal(tmp_path / "j", "w")
    append(journal, "a", "b", "c")
    [segment] = journal.folder.iterdir()
    segment.write_bytes(segment.read_bytes().replace(b'"seq":2', b'"seq":9'))
    reader = JournalReader(Journal(journal.folder, "w"), 0)
    assert [line.put[0].name for line in reader.read()] == ["a", "c"]
    assert reader.damaged == 1


def test_a_write_that_fails_midway_leaves_nothing_behind(tmp_path, monkeypatch):
    journal, write = Journal(tmp_path / "j", "w"), os.pwrite
    append(journal, "a")

    def full_disk(descriptor, content, offset):
        write(descriptor, content[:-5], offset)
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "pwrite", full_disk)
        append(journal, "lost", "lost", "lost")
    append(journal, "b")
    assert names(Journal(journal.folder, "w")) == ["a", "b"]


def test_damage_to_a_compressed_segment_costs_only_the_lines_of_one_frame(tmp_path):
    journal = Journal(tmp_path / "j", "w", segment_bytes=1)
    append(journal, *(written := [f"{number} {'x' * 1000}" for number in range(200)]))
    append(journal, "last")
    first = segments(journal.folder)[0]
    stored = first.read_bytes()
    assert len(stored) < 20_000
    for at in (0, 4, len(stored) // 2, len(stored) - 1):
        first.write_bytes(stored[:at] + bytes([stored[at] ^ 0xFF]) + stored[at + 1 :])
        found = names(journal)
        assert 165 < len(found) < 200 and set(found) < {*written, "last"}
        assert [line.put[0].name for line in newest_first(journal.folder, 999, [(b"put",)])] == found[::-1]


def test_writing_goes_on_after_a_crash_between_compressing_a_segment_and_beginning_the_next(tmp_path):
    journal = Journal(tmp_path / "j", "w", segment_bytes=1)
    append(journal, "a", "b")
    append(journal, "never acknowledged")
    segments(journal.folder)[1].unlink()
    journal = Journal(journal.folder, "w")
    append(journal, "c")
    assert names(journal) == ["a", "b", "c"]


def test_a_backup_is_whole_if_its_last_segment_is_compressed_meanwhile():
    (data := DataDir()).prepare()
    journal = Journal(data.journal, data.claim(), segment_bytes=1000)
    append(journal, "a")
    sizes = sizes_of(data)
    append(journal, "b" * 1000)
    append(journal, "c")
    assert list(damage(sizes)) == []
    assert names(Journal(DataDir(back_up(data, sizes)).journal, "w")) == ["a"]
