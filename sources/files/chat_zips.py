"""The chat exports in a zip file, and in the zip files that it holds. Nothing is unpacked to disk."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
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
        with archive:
            for member in (one for one in archive.infolist() if not _NO_MEMORY.search(one.filename)):
                inside = problems.inside(member.filename)
                try:
                    yield from self._member(archive, member, inside, depth)
                except _FAULTS:
                    inside.add(None, "it is damaged, or packed by a method that is not supported")
                except ImprintError as error:
                    inside.add(None, str(error))

    def _member(
        self, archive: zipfile.ZipFile, member: zipfile.ZipInfo, problems: Problems, depth: int
    ) -> list[Document]:
        """All or nothing, since damage shows only in the checksum at its end."""
        if member.flag_bits & 1:
            raise ImprintError("it is locked with a password; unzip it first")
        # The other methods unpack all that they are fed, however little is asked for.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ImprintError("it is packed by a method that is not supported; unzip it first")
        is_zip = member.filename.lower().endswith(".zip")
        with archive.open(member) as file:
            if not (is_zip or CONVERSATIONS_FILE.search(member.filename) or self._is_export(file)):
                self.others += 1
                return []
            if member.file_size > self._room:
                raise ImprintError(
                    f"the export unpacks to over {LARGEST_EXPORT >> 20} MB; unzip and split it"
                )
            self._room -= member.file_size
            file.seek(0)
            if is_zip:
                return list(self.archive(io.BytesIO(file.read(member.file_size)), problems, depth + 1))
            self.found += 1
            text = json_text(iter(lambda: file.read(SNIFFED), b""), problems)
            return list(conversations(text, self._modified, problems))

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
