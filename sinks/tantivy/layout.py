"""How records become tantivy documents, and filters become queries.

An entry is one document for each chunk of its text. The first of them, its head, stores the record.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import msgspec
import tantivy
from tantivy import Document, FieldType, Occur, Query

from imprint.core import filters
from imprint.core.filters import Filter
from imprint.core.records import Action, Activity, Call, Entry, LedgerLine, Record, digest, row_of
from imprint.core.times import micros
from imprint.history.tags import required_tags, tags_of
from imprint.language.prose import chunks
from imprint.sinks.tantivy import terms

LAYOUT = 13  # raise it when documents change shape; the index is then rebuilt
_FOREVER = 2**63 - 1


def _build_schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("body", tokenizer_name="code", index_option="freq")
    for name in ("tag", "mark"):
        builder.add_text_field(name, tokenizer_name="raw", index_option="basic")
    builder.add_integer_field("row", indexed=True, fast=True)  # shared by one record's documents
    for name in ("chunk", "since", "until", "strength", "rank", "seq"):
        builder.add_integer_field(name, fast=True)
    builder.add_bytes_field("record", stored=True)
    return builder.build()


SCHEMA = _build_schema()


class Described(NamedTuple):
    entry: Entry
    row: int
    marks: list[str]
    tags: frozenset[str]


def described(entry: Entry) -> Described:
    return Described(entry, entry.row, entry.marks(), frozenset(tags_of(entry)))


def row(record: Record) -> int:
    return record.row if isinstance(record, Entry) else row_of(type(record).__name__, record.id)


def ledger_mark(line_type: type, owner: str = "") -> str:
    """Of the lines of one type: all, or those of a session or a project."""
    return digest("ledger", line_type.__name__, owner)


def stored(mark: str, record: bytes) -> Document:
    document = Document()
    document.add_text("mark", mark)
    document.add_bytes("record", record)
    return document


def state_document(record: Record) -> Document:
    mark = "action" if isinstance(record, Action) else "ledger" if isinstance(record, LedgerLine) else "state"
    if isinstance(record, Activity):
        mark = ledger_mark(Activity, record.session)
    document = stored(mark, msgspec.json.encode(record))
    if isinstance(record, LedgerLine):
        document.add_integer("since", micros(record.time))
        for owner in {record.session, *(("", record.project) if isinstance(record, Call) else ())}:
            document.add_text("mark", ledger_mark(type(record), owner))
    if isinstance(record, Action):
        document.add_integer("since", micros(record.updated))
        document.add_text("mark", ledger_mark(Action, record.session))
    document.add_integer("row", row(record))
    return document


def entry_documents(found: Described, seq: int) -> Iterable[Document]:
    entry = found.entry
    until = micros(entry.valid_to) if entry.valid_to else _FOREVER
    numbers = {
        "row": found.row,
        "since": micros(entry.valid_from),
        "until": until,
        "strength": entry.strength,
    }
    for number, chunk in enumerate(chunks(entry.text)):
        document = Document()
        if number == 0:
            title = "" if entry.title.rstrip("…") in chunk else entry.title
            labels = (label for label in (*entry.files[:5], *entry.concepts) if label not in chunk)
            chunk = "\n".join([title, chunk, *labels])
            document.add_text("tag", "head")
            document.add_integer("seq", seq)
            document.add_integer("rank", filters.rank(entry))
            document.add_bytes("record", msgspec.json.encode(entry))
            for mark in found.marks:
                document.add_text("mark", mark)
        for tag in found.tags:
            document.add_text("tag", tag)
        for name, value in numbers.items():
            document.add_integer(name, value)
        document.add_integer("chunk", number)
        document.add_text("body", terms.expand(chunk))
        yield document


def term(field: str, value: str | int) -> Query:
    return Query.term_query(SCHEMA, field, value, "basic")


HEADS = term("tag", "head")


def any_of(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def all_of(*queries: Query) -> Query:
    return Query.boolean_query([(Occur.Must, query) for query in queries])


def between(field: str, lowest: int, highest: int = _FOREVER) -> Query:
    return Query.range_query(SCHEMA, field, FieldType.Integer, lowest, highest)


def filtered(query: Query, wanted: Filter) -> Query:
    return Query.boolean_query([(Occur.Must, query), *_clauses(wanted)])


@lru_cache(maxsize=16)
def _clauses(wanted: Filter) -> list[tuple[Occur, Query]]:
    conditions = [any_of(term("tag", tag) for tag in choice) for choice in required_tags(wanted)]
    if wanted.min_strength or wanted.max_strength:
        conditions.append(between("strength", wanted.min_strength, wanted.max_strength or _FOREVER))
    if wanted.after:
        conditions.append(between("since", micros(wanted.after)))
    if wanted.before:
        conditions.append(between("since", -_FOREVER, micros(wanted.before) - 1))
    if wanted.as_of:
        moment = micros(wanted.as_of)
        conditions += [between("since", -_FOREVER, moment), between("until", moment + 1)]
    clauses = [(Occur.Must, Query.const_score_query(part, 0)) for part in conditions]
    if wanted.not_session:
        clauses.append((Occur.MustNot, term("tag", f"s:{wanted.not_session}")))
    return clauses


def latest_with(mark: str) -> Query:
    return all_of(term("mark", mark), any_of(term("tag", tag) for tag in ("current", "archived")))


def heads_of(project: str, after: int) -> Query:
    return all_of(HEADS, term("tag", f"p:{project}"), between("seq", after + 1))
