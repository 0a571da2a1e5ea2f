"""Taking records' bytes out of the closed index, at the cost of the segments that hold them.

A deleted document stays in its segment until a merge, and the binding cannot ask for one. But tantivy merges
any eight small segments. So the segment is listed alone and as almost empty, and seven fillers are committed.
Meanwhile `meta.json` is untrue, so after a failure or a crash the index must be dropped.
"""

import json
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from tantivy import Document

from imprint.core.datadir import write_atomically
from imprint.core.records import Record
from imprint.sinks.tantivy import layout
from imprint.sinks.tantivy.files import committed, remove_uncommitted
from imprint.sinks.tantivy.index import TextIndex, opened

Segment = dict[str, Any]
_FILLERS = 7
_META, _MANAGED = "meta.json", ".managed.json"  # the segments; the files that tantivy deletes once unlisted
_decoder: msgspec.json.Decoder[Record] = msgspec.json.Decoder(Record)


def erase_rows(
    folder: Path, writer_id: str, journal_end: int, rows: set[int], cleaned: Callable[[Record], Record | None]
) -> bool:
    """Whether every state of these records is gone, and what `cleaned` leaves of the last is put back."""
    with suppress(BaseException):  # a panic in the native library is no Exception
        if not folder.exists() or TextIndex(folder, writer_id, journal_end).was_reset:
            return False
        remove_uncommitted(folder)
        kept = list(filter(None, map(cleaned, _stored(folder, rows))))
        _commit(folder, [], "row", rows)
        others = opened(folder).searcher().num_docs
        _list(folder, [left for one in _segments(folder) for left in _without(folder, one, rows)])
        if _holds(folder, rows):
            return False
        _commit(folder, map(layout.state_document, kept), "mark", ["filler"])
        _remove_unlisted(folder)
        return opened(folder).searcher().num_docs == others + len(kept)
    return False


def _stored(folder: Path, rows: Collection[int]) -> Iterator[Record]:
    """An entry may be left out, since it goes whole."""
    searcher = opened(folder).searcher()
    for row in rows:
        for _, address in searcher.search(layout.term("row", row), 1).hits:
            yield from (_decoder.decode(bytes(raw)) for raw in searcher.doc(address)["record"])


def _holds(folder: Path, rows: Collection[int]) -> bool:
    """Also in a deleted document."""
    searcher = opened(folder).searcher()
    return any(searcher.doc_freq("row", row) for row in rows)


def _without(folder: Path, segment: Segment, rows: Collection[int]) -> list[Segment]:
    _list(folder, [segment])
    if _holds(folder, rows):
        segment["deletes"]["num_deleted_docs"] = segment["max_doc"] - 1
        _list(folder, [segment])
        for _ in range(_FILLERS):
            _commit(folder, [layout.stored("filler", b"")])
    return _segments(folder)


def _commit(folder: Path, added: Iterable[Document], field: str = "", deleted: Iterable[object] = ()) -> None:
    writer = opened(folder).writer(heap_size=16_000_000, num_threads=1)
    for value in deleted:
        writer.delete_documents_by_term(field, value)
    for document in added:
        writer.add_document(document)
    writer.commit()
    writer.wait_merging_threads()


def _segments(folder: Path) -> list[Segment]:
    return list(json.loads((folder / _META).read_bytes())["segments"])


def _list(folder: Path, segments: list[Segment]) -> None:
    """The files of all others stay."""
    (folder / _MANAGED).write_text("[]")
    (folder / _META).write_text(
        json.dumps(json.loads((folder / _META).read_bytes()) | {"segments": segments})
    )


def _remove_unlisted(folder: Path) -> None:
    """The old segments, the catalogs' snapshots, and whatever a crash once left."""
    listed = [folder / _META, *committed(folder)]
    for path in set(folder.iterdir()) - set(listed):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    write_atomically(folder / _MANAGED, json.dumps([path.name for path in listed]).encode())
