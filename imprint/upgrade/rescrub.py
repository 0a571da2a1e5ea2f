"""Scrubbing again what format 1 stored, with the pieces of each secret that were derived from it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from imprint.core.records import DERIVED, is_id, words_mark
from imprint.stages.scrub import scrub_again, scrub_id, scrub_text
from imprint.stages.scrub.randomness import randomness
from imprint.stages.scrub.secret_values import REDACTED, is_made_up
from imprint.sync.convergence import Shared, content_of

Raw = dict[str, Any]
_WORDLESS = ("project", "pause", "trail", "watermark", "call", "erasure", "share")
_SHARED = ("entry", "link", "task", "conflict")
# What records are found by, their times, and Imprint's own words, which a password could happen to hold.
_KEPT_FIELDS = """
    type id alias project session namespace turn turns thread origin sources entries entry injection sides
    task raised handoff checkpoint archived_by claimed_by commit transcripts root head cwd position payload
    sessionId returnedIds capturedAt time valid_from valid_to created updated started last_seen last_used
    layer state status outcome archived agent priority trigger basis action operation
"""
_KEPT = frozenset(_KEPT_FIELDS.split())
_LISTS_OF_NAMES = ("files", "concepts", "symbols", "refs", "anchors", "changed", "pointed", "ahead_of", "met")
_WORD = re.compile(r"""[^\s"'`,;<>|]{4,}""")
_WORDLIKE = re.compile(r"[A-Z]?[a-z]*(?:[A-Z][a-z]+)?\d*|[A-Z]+\d*")
_OWN_PIECE, _ANY_PIECE = 4, 6  # letters and digits in a row that show a secret of this record, or of any


class Rescrub:
    """Takes the records of one store in their order, since a summary may quote a secret without its name."""

    def __init__(self) -> None:
        self._pieces: set[str] = set()
        self._revisions: dict[str, dict[int, tuple[Raw, Raw]]] = {}  # by id: each before and after

    def __call__(self, record: Raw) -> Raw:
        if record.get("type") in _WORDLESS:
            return record
        if record.get("type") == "stamp":
            return self._restamped(record)
        cleaned = self.cleaned(record)
        if "origin" in record and cleaned.get("text") != record.get("text"):
            origins = dict(zip(_origins(record), _origins(cleaned), strict=True))
            cleaned["origin"] = origins.get(str(record["origin"]), record["origin"])
        key, revision = str(record.get("id")), record.get("revision", 1)
        is_relevant = cleaned != record or key in self._revisions or "valid_to" in record or revision != 1
        if is_relevant and record.get("type") in _SHARED and isinstance(revision, int):
            self._revisions.setdefault(key, {})[revision] = (record, cleaned)
        return cleaned

    def _restamped(self, stamp: Raw) -> Raw:
        """Or the scrubbing would pass for an edit, which conflicts with a teammate's next one."""
        revisions = [pair for _, pair in sorted(self._revisions.get(str(stamp.get("id")), {}).items())]
        if not revisions:
            return stamp
        with suppress(msgspec.ValidationError):
            before, after = (
                content_of(msgspec.convert(held, list[Shared])) for held in zip(*revisions, strict=True)
            )
            return stamp | {"content": after} if stamp.get("content") == before else stamp
        return stamp

    def cleaned(self, record: Raw) -> Raw:
        """Of any shape, such as an event or a line of a log."""
        secrets: list[str] = []
        scrubbed: Raw = _scrubbed(record, secrets)
        for secret in map(_letters, secrets):
            telling = (piece for piece in _pieces(secret, _ANY_PIECE) if not _WORDLIKE.fullmatch(piece))
            if is_made_up(secret) or randomness(secret) > -len(secret) / 2:
                self._pieces.update(piece.lower() for piece in (secret, *telling) if len(piece) >= _ANY_PIECE)
        if not (secrets or self._pieces):
            return scrubbed
        own = {_letters(secret).lower() for secret in secrets}
        # What was captured keeps the words that a new capture of it would, so that the two still match.
        is_captured = record.get("type") == "entry" and record.get("source") not in DERIVED
        text = str(scrubbed.get("text", "")) if is_captured and not record.get("sources") else ""
        in_full = {"text": text} if text else {}
        rest = {name: value for name, value in scrubbed.items() if name not in in_full}
        cleaned: Raw = scrubbed | self._without_pieces(rest, "", own, text.lower())
        # A commit is known by its first ref, and a file by its first path.
        if (name := {"git": "refs", "file": "files"}.get(str(record.get("source")))) and record.get(name):
            cleaned[name] = list(dict.fromkeys([*scrubbed[name][:1], *cleaned[name]]))
        return cleaned

    def _without_pieces(self, value: Any, name: str, own: set[str], text: str) -> Any:
        def kept(word: re.Match[str]) -> str:
            if word[0].lower().strip("….:") in text:
                return word[0]
            letters = _letters(word[0].replace(REDACTED, "")).lower()
            if name != "refs" and is_id(word[0]):
                return word[0]
            is_piece = (
                letters in self._pieces
                # A long hash shares one piece with some secret by chance.
                or len(self._pieces.intersection(_pieces(letters, _ANY_PIECE))) > (len(letters) >= 12)
                or any(_is_cut_from(secret, letters) for secret in own)
            )
            return REDACTED if is_piece else word[0]

        if name in _KEPT or name in ("kind", "source"):
            return value
        if isinstance(value, dict):
            return {key: self._without_pieces(item, key, own, text) for key, item in value.items()}
        if isinstance(value, list):
            items = (self._without_pieces(item, name, own, text) for item in value)
            return [item for item in items if item != REDACTED or name not in _LISTS_OF_NAMES]
        return _WORD.sub(kept, value) if isinstance(value, str) else value


def _scrubbed(value: Any, secrets: list[str], name: str = "") -> Any:
    if isinstance(value, dict):
        if value.get("kind") == "fact" and "predicate" in value:
            value = _fact(value, secrets)
        return {key: item if key in _KEPT else _scrubbed(item, secrets, key) for key, item in value.items()}
    if isinstance(value, list):
        return [_scrubbed(item, secrets) for item in value]
    if (
        not isinstance(value, str)
        or (cleaned := (scrub_id if name == "key" else scrub_again)(value)) == value
    ):
        return value
    secrets += _removed(value, cleaned)
    return cleaned


def _fact(link: Raw, secrets: list[str]) -> Raw:
    """Its predicate may name its object, as in `db has_password …`."""
    subject, predicate, value = (str(link.get(name)) for name in ("subject", "predicate", "object"))
    stated = f"{predicate}: {value}\n{subject} {predicate.replace('_', ' ')} {value}"
    if scrub_text(stated).count(value) == stated.count(value):
        return link
    secrets.append(value)
    return link | {"object": REDACTED}


def _removed(before: str, after: str) -> Iterator[str]:
    """What each mark stands for."""
    first, *others = after.split(REDACTED)
    at = len(first)
    for number, kept in enumerate(others, 1):
        end = len(before) - len(kept) if number == len(others) else before.find(kept, at + 1)
        if end > at:
            yield before[at:end].replace(REDACTED, "")
            at = end + len(kept)


def _origins(entry: Raw) -> list[str]:
    """The digests of its words by which a learning, a wrapper, a rule and a file's rule are known."""
    text, paths = str(entry.get("text")), entry.get("paths") or ()
    scope, file = f"For {', '.join(paths)}: " if paths else "", "".join(entry.get("sources", ())[:1])
    return [
        words_mark("", text),
        words_mark("", text.rstrip(".!")),
        words_mark(file, scope + text.rstrip(".!")),
    ]


def _is_cut_from(secret: str, word: str) -> bool:
    """The word lies within it, or ends with its start, as a title may."""
    start = word.rfind(secret[:_OWN_PIECE])
    return min(len(word), len(secret)) >= _OWN_PIECE and (
        word in secret or (start >= 0 and secret.startswith(word[start:]))
    )


def _letters(text: str) -> str:
    return text if text.isalnum() else "".join(filter(str.isalnum, text))


def _pieces(letters: str, length: int) -> Iterator[str]:
    return (letters[at : at + length] for at in range(len(letters) - length + 1))
