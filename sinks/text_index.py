"""The tantivy view: entries by word and by filter, and the state that the service needs in order to start.

An entry is one document for each chunk of its text. The first of them, its head, stores the record.
"""

import shutil
from collections.abc import Iterable
from pathlib import Path

import msgspec
import tantivy
from tantivy import DocAddress, Document, FieldType, Occur, Query, Searcher

from imprint.ports import Filter, Match, Order
from imprint.prose import chunks
from imprint.records import Activity, Entry, Line, Record, State, digest
from imprint.sinks import entry_filter, terms
from imprint.sinks.index_files import is_intact
from imprint.times import micros

_LAYOUT = 1  # raise it when documents change shape; the index is then rebuilt
_FOREVER = 2**63 - 1
_LONGEST_QUERY = 20_000
_MOST_TERMS = 32
_entry_decoder = msgspec.json.Decoder(Entry)
_state_decoder: msgspec.json.Decoder[State] = msgspec.json.Decoder(State)


def _build_schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("body", tokenizer_name="code", index_option="freq")
    for name in ("tag", "mark"):
        builder.add_text_field(name, tokenizer_name="raw", index_option="basic")
    builder.add_integer_field("row", indexed=True, fast=True)  # shared by one record's documents
    for name in ("chunk", "since", "until", "strength", "rank"):
        builder.add_integer_field(name, fast=True)
    builder.add_bytes_field("record", stored=True)
    return builder.build()


_SCHEMA = _build_schema()


class TextIndex:
    """One thread writes; any number may read."""

    def __init__(self, folder: Path, writer_id: str, journal_end: int, *, rebuild: bool = False) -> None:
        self._stamp = f"{_LAYOUT}/{writer_id}"
        self.applied = 0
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
            stamp, self.applied = msgspec.json.decode(self._records(_term("mark", "applied"), 1)[0])
        except (ValueError, OSError, IndexError):
            return False
        return bool(stamp == self._stamp and self.applied <= journal_end)

    def _open(self, folder: Path) -> None:
        self._index = tantivy.Index(_SCHEMA, str(folder))
        self._index.register_tokenizer("code", terms.analyzer())
        self._index.config_reader("manual")
        self._searcher = self._index.searcher()

    def apply(self, lines: list[Line], through: int) -> None:
        """Index the lines and record `through` as the last one applied, in one commit."""
        records = {
            _row(record): record for line in lines for record in line.put if not isinstance(record, Activity)
        }
        writer = self._writer or self._index.writer(heap_size=32_000_000, num_threads=1)
        self._writer = None  # a writer that fails is dropped, with all that it had not committed
        for row, record in records.items():
            if self._searcher.doc_freq("row", row):
                writer.delete_documents_by_term("row", row)
            for document in (
                _entry_documents(record, row) if isinstance(record, Entry) else [_state(record, row)]
            ):
                writer.add_document(document)
        writer.delete_documents_by_term("mark", "applied")
        writer.add_document(_stored("applied", msgspec.json.encode([self._stamp, through])))
        writer.commit()
        self._index.reload()
        self._writer, self._searcher, self.applied = writer, self._index.searcher(), through

    def close(self) -> None:
        if writer := self._writer:
            self._writer = None
            writer.wait_merging_threads()

    def state(self) -> list[State]:
        """Every project, session and cursor."""
        searcher = self._searcher
        most = max(searcher.doc_freq("mark", "state"), 1)
        return [_state_decoder.decode(record) for record in self._records(_term("mark", "state"), most)]

    def versions(self, entry_id: str) -> list[Entry]:
        return self._entries(_term("mark", entry_id), 1000, "newest")

    def find(self, mark: str) -> list[Entry]:
        """The newest few of the current entries with this mark."""
        if not self._searcher.doc_freq("mark", mark):
            return []
        return self._entries(_filtered(_term("mark", mark), Filter()), 8, "newest")

    def select(self, wanted: Filter, order: Order, limit: int) -> list[Entry]:
        return self._entries(_filtered(_term("tag", "head"), wanted), limit, order)

    def count(self, wanted: Filter) -> int:
        return _count(self._searcher, _filtered(_term("tag", "head"), wanted))

    def match(self, text: str, wanted: Filter, limit: int) -> tuple[int, list[Match]]:
        searcher = self._searcher
        frequencies = {
            term: searcher.doc_freq("body", term) for term in terms.query_terms(text[:_LONGEST_QUERY])
        }
        rarest = sorted(filter(frequencies.get, frequencies), key=frequencies.__getitem__)[:_MOST_TERMS]
        if not rarest:
            return 0, []
        query = _filtered(_any(Query.term_query(_SCHEMA, "body", term, "freq") for term in rarest), wanted)
        fetched = max(limit * 2, 500)
        while True:
            hits = searcher.search(query, fetched, count=False).hits
            best = _best_chunks(searcher, hits)
            if len(hits) < fetched or len(best) >= limit:
                break
            fetched *= 8  # a few long entries hold all the best chunks
        total = (
            len(best) if len(hits) < fetched else max(len(best), round(searcher.cardinality(query, "row")))
        )
        matches = []
        for row, (score, chunk, address) in list(best.items())[:limit]:
            head = address if chunk == 0 else _head_of(searcher, row)
            matches.append(Match(_entry_decoder.decode(_record(searcher, head)), score, chunk))
        return total, matches

    def _entries(self, query: Query, limit: int, order: Order) -> list[Entry]:
        searcher = self._searcher
        field = "rank" if order == "strongest" else "since"
        direction = tantivy.Order.Asc if order == "oldest" else tantivy.Order.Desc
        hits = searcher.search(query, limit, count=False, order_by_field=field, order=direction).hits
        return [_entry_decoder.decode(_record(searcher, address)) for _, address in hits]

    def _records(self, query: Query, most: int) -> list[bytes]:
        searcher = self._searcher
        return [_record(searcher, address) for _, address in searcher.search(query, most, count=False).hits]


def _row(record: Record) -> int:
    key = record.version if isinstance(record, Entry) else record.id
    return int(digest(type(record).__name__, key), 16) >> 1


def _stored(mark: str, record: bytes) -> Document:
    document = Document()
    document.add_text("mark", mark)
    document.add_bytes("record", record)
    return document


def _state(record: Record, row: int) -> Document:
    document = _stored("state", msgspec.json.encode(record))
    document.add_integer("row", row)
    return document


def _entry_documents(entry: Entry, row: int) -> Iterable[Document]:
    shared = {
        "tag": entry_filter.tags(entry),
        "row": row,
        "since": micros(entry.valid_from),
        "until": micros(entry.valid_to) if entry.valid_to else _FOREVER,
        "strength": entry.strength,
    }
    for number, chunk in enumerate(chunks(entry.text)):
        if number == 0:
            title = "" if entry.title.rstrip("…") in chunk else entry.title
            labels = (label for label in (*entry.files[:5], *entry.concepts) if label not in chunk)
            chunk = "\n".join([title, chunk, *labels])
        document = Document.from_dict({**shared, "chunk": number, "body": terms.expand(chunk)}, _SCHEMA)
        if number == 0:
            document.add_text("tag", "head")
            document.add_integer("rank", entry_filter.rank(entry))
            document.add_bytes("record", msgspec.json.encode(entry))
            for mark in entry.marks():
                document.add_text("mark", mark)
        yield document


def _term(field: str, value: str | int) -> Query:
    return Query.term_query(_SCHEMA, field, value, "basic")


def _any(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def _between(field: str, lowest: int, highest: int = _FOREVER) -> Query:
    return Query.range_query(_SCHEMA, field, FieldType.Integer, lowest, highest)


def _filtered(query: Query, wanted: Filter) -> Query:
    conditions = [_any(_term("tag", tag) for tag in choice) for choice in entry_filter.required_tags(wanted)]
    if wanted.min_strength:
        conditions.append(_between("strength", wanted.min_strength))
    if wanted.after:
        conditions.append(_between("since", micros(wanted.after) + 1))
    if wanted.as_of:
        moment = micros(wanted.as_of)
        conditions += [_between("since", -_FOREVER, moment), _between("until", moment + 1)]
    clauses = [(Occur.Must, query), *((Occur.Must, Query.const_score_query(part, 0)) for part in conditions)]
    if wanted.not_session:
        clauses.append((Occur.MustNot, _term("tag", f"s:{wanted.not_session}")))
    return Query.boolean_query(clauses)


def _count(searcher: Searcher, query: Query) -> int:
    return int(searcher.search(query, 1, count=True).count)  # type: ignore[attr-defined]


def _best_chunks(
    searcher: Searcher, hits: list[tuple[float, DocAddress]]
) -> dict[int, tuple[float, int, DocAddress]]:
    addresses = [address for _, address in hits]
    rows, numbers = (searcher.fast_field_values(field, addresses) for field in ("row", "chunk"))
    best: dict[int, tuple[float, int, DocAddress]] = {}
    for (score, address), row, number in zip(hits, rows, numbers, strict=True):
        best.setdefault(int(row or 0), (score, int(number or 0), address))
    return best


def _head_of(searcher: Searcher, row: int) -> DocAddress:
    query = Query.boolean_query([(Occur.Must, _term("row", row)), (Occur.Must, _term("tag", "head"))])
    return searcher.search(query, 1, count=False).hits[0][1]


def _record(searcher: Searcher, address: DocAddress) -> bytes:
    return bytes(searcher.doc(address)["record"][0])
