"""The chat exports in a zip file, and in the zip files that it holds. Nothing is unpacked to disk."""

import re
import zipfile
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import IO

from imprint.core.errors import ImprintError
from imprint.sources.files.chats import Document, conversations, is_chat_export
from imprint.sources.files.file_text import LARGEST_EXPORT, SNIFFED, Problems, head_text, json_text
from imprint.sources.files.formats import CONVERSATIONS_FILE
from imprint.sources.json_input.head import JsonHead

_DEEPEST = 4
_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OSError)
# The account's data, the chats once more as a page, and what a Mac adds.
_NO_MEMORY = re.compile(
    r"(?:^|/)(?:__MACOSX/.*|\.DS_Store|(?:chat|report)\.html|(?:users?|user_settings|message_feedback"
    r"|model_comparisons|shared_conversations|(?:export_)?manifest)\.json|)$"
)


def zipped_conversations(path: str, modified: datetime, problems: Problems) -> Iterator[Document]:
    unpacking = _Unpacking(modified)
    yield from unpacking.archive(path, problems, 1)
    if not unpacking.found and not problems.found:
        raise ImprintError("the zip file holds no Claude.ai or ChatGPT conversations")
    if unpacking.found and (others := unpacking.others):
        problems.give_up(None, f"left out: {others} of its files, which hold no conversations")


class _Unpacking:
    def __init__(self, modified: datetime) -> None:
        self.found = self.others = 0
        self._modified = modified
        self._room = LARGEST_EXPORT  # for all files together, since a small archive can unpack to any size

    def archive(self, file: str | IO[bytes], problems: Problems, depth: int) -> Iterator[Document]:
        if depth > _DEEPEST:
            raise ImprintError(f"zip files are nested over {_DEEPEST} deep; unzip it first")
        try:
            archive = zipfile.ZipFile(file)
        except _FAULTS:
            raise ImprintError("the zip file is damaged or cut short; download it again") from None
        # Damage shows only in a member's checksum, so all are checked before any is read. Both rounds go
        # forward, since an inner zip is unpacked again from its start for each step back.
        with archive:
            members = [one for one in archive.infolist() if not _NO_MEMORY.search(one.filename)]
            wanted: list[zipfile.ZipInfo] = []
            for member in sorted(members, key=lambda one: one.header_offset):
                with _reported(problems.inside(member.filename)):
                    wanted += [member] if self._is_wanted(archive, member) else []
            for member in wanted:
                with _reported(inside := problems.inside(member.filename)), archive.open(member) as packed:
                    if _is_zip(member):
                        yield from self.archive(packed, inside, depth + 1)
                    else:
                        self.found += 1
                        yield from conversations(json_text(_blocks(packed), inside), self._modified, inside)

    def _is_wanted(self, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bool:
        """Raises for one that cannot be read to its end."""
        if member.flag_bits & 1:
            raise ImprintError("it is locked with a password; unzip it first")
        # The other methods unpack all that they are fed, however little is asked for.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ImprintError("it is packed by a method that is not supported; unzip it first")
        with archive.open(member) as file:
            if not (_is_zip(member) or CONVERSATIONS_FILE.search(member.filename) or self._is_export(file)):
                self.others += 1
                return False
            if member.file_size > self._room:
                raise ImprintError(
                    f"the export unpacks to over {LARGEST_EXPORT >> 20} MB; unzip and split it"
                )
            self._room -= member.file_size
            deque(_blocks(file), maxlen=0)
        return True

    def _is_export(self, file: IO[bytes]) -> bool:
        head = file.read(64)
        if not head_text(head).lstrip().startswith(("[", "{")):
            return False
        if self._room <= 0:
            return True  # so that it is reported as one too many
        head += file.read(SNIFFED)
        if is_chat_export(JsonHead(head_text(head))):
            return True
        self._room -= len(head)
        return False


def _is_zip(member: zipfile.ZipInfo) -> bool:
    return member.filename.lower().endswith(".zip")


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: file.read(SNIFFED), b"")


@contextmanager
def _reported(problems: Problems) -> Iterator[None]:
    try:
        yield
    except _FAULTS:
        problems.add(None, "it is damaged, or packed by a method that is not supported")
    except ImprintError as error:
        problems.add(None, str(error))
