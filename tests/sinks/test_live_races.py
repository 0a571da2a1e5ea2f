from msgspec.structs import replace

from imprint.core import times
from imprint.core.filters import Filter
from imprint.core.records import Entry, Line
from imprint.sinks.live import Live
from imprint.sinks.tantivy.index import TextIndex


def line(seq, *records):
    return Line(v=2, seq=seq, writer="w", time=times.now(), put=list(records))


def test_an_entry_that_changes_while_the_index_is_asked_is_found_once(tmp_path, monkeypatch):
    said = {"kind": "fact", "title": "Cents", "text": "Prices are cents.", "source": "save"}
    entry = Entry(id="a1b2c3d4e5f60718", project="p", valid_from=times.now(), strength=7, **said)
    index, pinned = TextIndex(tmp_path / "index", "w", 0), replace(entry, pinned=True)
    index.apply([line(1, entry)], 1)
    reads = {"find": [entry.id], "versions": [entry.id], "select": [Filter(project="p"), "newest", 5]}
    for name, arguments in reads.items():
        live = Live(index)

        def interrupted(*given, ask=getattr(index, name), live=live):  # noqa: B008
            found = ask(*given)
            live.apply([line(2, pinned)], edited=True)
            return found

        monkeypatch.setattr(index, name, interrupted)
        assert getattr(live, name)(*arguments) == [pinned]
    index.close()
