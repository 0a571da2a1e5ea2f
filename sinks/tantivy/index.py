"""The tantivy view: entries by word and by filter, and the state that the service needs to start."""

import shutil
import time
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path

import msgspec
import tantivy
from msgspec.structs import replace
from tantivy import Query, Searcher

from imprint.core.filters import Filter, Order
from imprint.core.ports import Matches
from imprint.core.records import Action, Activity, Entry, LedgerLine, Line, Record, State, Trail
from imprint.core.right_of_way import HOOKS_FIRST
from imprint.core.times import micros
from imprint.sinks.tantivy import layout, terms
from imprint.sinks.tantivy.files import check_room, is_intact, remove_uncommitted
from imprint.sinks.tantivy.layout import Described
from imprint.sinks.tantivy.matching import count_of, matches
from imprint.sinks.tantivy.recent_answers import Answers

Describe = Callable[[Entry], Described]
_MAPPED_SECONDS = 5  # every page that is read stays resident until the files are mapped anew
_ledger_decoder: msgspec.json.Decoder[LedgerLine] = msgspec.json.Decoder(LedgerLine)
_entry_decoder = msgspec.json.Decoder(Entry)
_state_decoder: msgspec.json.Decoder[State] = msgspec.json.Decoder(State)


class TextIndex:
    """One thread writes; any number may read."""

    def __init__(self, folder: Path, writer_id: str, journal_end: int, *, rebuild: bool = False) -> None:
        self._stamp = f"{layout.LAYOUT}/{writer_id}"
        self.applied = 0
        self.folder = folder
        self.had_lines = 0  # of this journal, before any reset
        self.was_reset = rebuild or not self._open_existing(folder, journal_end)
        if self.was_reset:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(mode=0o700)
            self._open(folder)
            self.applied = 0
        self._writer: tantivy.IndexWriter | None = None

    def _open_existing(self, folder: Path, journal_end: int) -> bool:
        if not is_intact(folder):
            return False
        try:
            self._open(folder)
            stamp, self.applied = msgspec.json.decode(_first(self._searcher, layout.term("mark", "applied")))
        except (ValueError, OSError, IndexError):
            return False
        self.had_lines = self.applied if stamp == self._stamp else 0
        return bool(stamp == self._stamp and self.applied <= journal_end)

    def _open(self, folder: Path) -> None:
        self._index = _configured(tantivy.Index(layout.SCHEMA, str(folder)))
        self._mapped = time.monotonic()
        # In one attribute, so that a reader gets a matching pair.
        self._commit = (self._index.searcher(), Answers())

    @property
    def _searcher(self) -> Searcher:
        return self._commit[0]

    def apply(
        self,
        lines: list[Line],
        through: int,
        describe: Describe = layout.described,
        before_commit: Callable[[], None] = lambda: None,
    ) -> None:
        """Index the lines and record `through` as the last one applied, in one commit."""
        rows: dict[int, tuple[Described | Record, int]] = {}
        for line in lines:
            for record in line.put:
                if isinstance(record, Entry):
                    found = describe(record)
                    rows[found.row] = (found, line.seq)
                else:
                    rows[layout.row(record)] = (record, line.seq)
        if not self._writer:
            remove_uncommitted(self.folder)
        writer = self._writer or opened(self.folder).writer(heap_size=16_000_000, num_threads=1)
        self._writer = None  # a writer that fails is dropped, with all that it had not committed
        replaced = set()
        try:
            for row, (item, seq) in HOOKS_FIRST.given(rows.items()):
                if self._searcher.doc_freq("row", row):
                    writer.delete_documents_by_term("row", row)
                    if isinstance(item, Described):
                        replaced.add(item.entry.version)
                if isinstance(item, Described):
                    for document in layout.entry_documents(item, seq):
                        writer.add_document(document)
                elif not isinstance(item, Trail) or item.waiting:
                    writer.add_document(layout.state_document(item))
            writer.delete_documents_by_term("mark", "applied")
            writer.add_document(layout.stored("applied", msgspec.json.encode([self._stamp, through])))
            before_commit()
            writer.commit()
        except BaseException:
            del writer  # the traceback would keep it alive, and with it the lock that the next one needs
            check_room(self.folder)
            raise
        if time.monotonic() - self._mapped > _MAPPED_SECONDS:
            self._index, self._mapped = opened(self.folder), time.monotonic()
        self._index.reload()
        changed = [item for item, _ in rows.values() if isinstance(item, Described)]
        self._commit = (self._index.searcher(), self._commit[1].after(changed, replaced))
        self._writer, self.applied = writer, through

    def close(self) -> None:
        if writer := self._writer:
            self._writer = None
            writer.wait_merging_threads()

    def rest(self) -> None:
        """Close the writer once its merges are done, and map the files anew."""
        self.close()
        index = opened(self.folder)
        if (searcher := index.searcher()).num_docs == self._searcher.num_docs:  # unless it was tampered with
            self._index, self._commit = index, (searcher, self._commit[1])

    def state(self) -> list[State]:
        """Every record that is held in memory."""
        return list(map(_state_decoder.decode, _every(self._searcher, layout.term("mark", "state"))))

    def actions(self, most: int, session: str = "") -> list[Action]:
        """The latest, oldest first."""
        mark = layout.ledger_mark(Action, session) if session else "action"
        latest = _records(self._searcher, layout.term("mark", mark), most, "since", tantivy.Order.Desc)
        return [msgspec.json.decode(record, type=Action) for record in latest][::-1]

    def activities(self, session: str) -> list[Activity]:
        found = _every(self._searcher, layout.term("mark", layout.ledger_mark(Activity, session)))
        return [msgspec.json.decode(record, type=Activity) for record in found]

    def versions(self, entry_id: str) -> list[Entry]:
        most = self._searcher.doc_freq("mark", entry_id)
        return _entries(self._searcher, layout.term("mark", entry_id), most, "newest") if most else []

    def find(self, mark: str) -> list[Entry]:
        """The newest few of the entries with this mark, each in its last revision."""
        if not self._searcher.doc_freq("mark", mark):
            return []
        return _entries(self._searcher, layout.latest_with(mark), 8, "newest")

    def select(self, wanted: Filter, order: Order, limit: int) -> list[Entry]:
        searcher, answers = self._commit
        if wanted.not_session and not searcher.doc_freq("tag", f"s:{wanted.not_session}"):
            wanted = replace(wanted, not_session="")  # so that each new session asks the same
        if (found := answers.selected((wanted, order, limit))) is None:
            found = _entries(searcher, layout.filtered(layout.HEADS, wanted), limit, order)
            answers.keep_selected((wanted, order, limit), found)
        return list(found)

    def count(self, wanted: Filter) -> int:
        searcher, answers = self._commit
        if (count := answers.counted(wanted)) is None:
            count = count_of(searcher, layout.filtered(layout.HEADS, wanted))
            answers.keep_counted(wanted, count)
        return count

    def at_row(self, row: int) -> Entry:
        """Raises IndexError if there is none."""
        return _entry_decoder.decode(
            _first(self._searcher, layout.all_of(layout.term("row", row), layout.HEADS))
        )

    def entries_of(self, project: str, after: int = 0) -> Iterator[Entry]:
        """Those written after that line, with old revisions, in the journal's order."""
        return map(_entry_decoder.decode, _every(self._searcher, layout.heads_of(project, after), "seq"))

    def count_entries_of(self, project: str, after: int = 0) -> int:
        return count_of(self._searcher, layout.heads_of(project, after))

    def ledger(self, mark: str, since: datetime | None = None) -> Iterator[LedgerLine]:
        """Oldest first."""
        searcher, query = self._searcher, layout.term("mark", mark)
        if not (most := searcher.doc_freq("mark", mark)):
            return iter(())
        if since:
            query = layout.all_of(query, layout.between("since", micros(since)))
        return map(_ledger_decoder.decode, _records(searcher, query, most, "since"))

    def match(self, text: str, wanted: Filter, limit: int, *, in_depth: bool = False) -> Matches:
        return matches(self._searcher, text, wanted, limit, in_depth=in_depth)


def opened(folder: Path) -> tantivy.Index:
    """A writer needs its own, since each knows only the files that were there or that it made."""
    return _configured(tantivy.Index.open(str(folder)))


def _configured(index: tantivy.Index) -> tantivy.Index:
    index.register_tokenizer("code", terms.analyzer())
    index.config_reader("manual")
    return index


def _entries(searcher: Searcher, query: Query, limit: int, order: Order) -> list[Entry]:
    field = "rank" if order == "strongest" else "since"
    direction = tantivy.Order.Asc if order == "oldest" else tantivy.Order.Desc
    return list(map(_entry_decoder.decode, _records(searcher, query, limit, field, direction)))


def _first(searcher: Searcher, query: Query) -> bytes:
    found = list(_records(searcher, query, 1))
    return found[0]


def _every(searcher: Searcher, query: Query, by: str | None = None) -> Iterator[bytes]:
    return _records(searcher, query, max(count_of(searcher, query), 1), by)


def _records(
    searcher: Searcher,
    query: Query,
    most: int,
    by: str | None = None,
    order: tantivy.Order = tantivy.Order.Asc,
) -> Iterator[bytes]:
    hits = searcher.search(query, most, count=False, order_by_field=by, order=order).hits
    return (bytes(searcher.doc(address)["record"][0]) for _, address in hits)
