"""The chat exports in a zip file, and in the zip files that it holds. Nothing is unpacked to disk."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO

from imprint.core.errors import ImprintError
from imprint.sources.files.file_text import LARGEST_EXPORT, SNIFFED, Problems, head_text, whole_text
from imprint.sources.files.formats import CONVERSATIONS_FILE, json_format

_DEEPEST = 4
_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OSError)
# The account's data, the chats once more as a page, and what a Mac adds.
_NO_MEMORY = re.compile(
    r"(?:^|/)(?:__MACOSX/.*|\.DS_Store|(?:chat|report)\.html|(?:users?|user_settings|message_feedback"
    r"|model_comparisons|shared_conversations|(?:export_)?manifest)\.json|)$"
)


def zipped_exports(path: str, problems: Problems) -> Iterator[tuple[str, Problems]]:
    """The text of each, and where to report its faults."""
    unpacking = _Unpacking()
    yield from unpacking.exports(path, problems, 1)
    if not unpacking.found and not problems.found:
        raise ImprintError("the zip file holds no Claude.ai or ChatGPT conversations")
    if unpacking.found and (others := unpacking.others):
        problems.give_up(None, f"left out: {others} of its files, which hold no conversations")


class _Unpacking:
    def __init__(self) -> None:
        self.found = self.others = 0
        self._room = LARGEST_EXPORT  # for all files together, since a small archive can unpack to any size

    def exports(
        self, file: str | IO[bytes], problems: Problems, depth: int
    ) -> Iterator[tuple[str, Problems]]:
        if depth > _DEEPEST:
            raise ImprintError(f"zip files are nested over {_DEEPEST} deep; unzip it first")
        try:
            archive = zipfile.ZipFile(file)
        except _FAULTS:
            raise ImprintError("the zip file is damaged or cut short; download it again") from None
        with archive:
            for member in (one for one in archive.infolist() if not _NO_MEMORY.search(one.filename)):
                inside, is_zip = problems.inside(member.filename), member.filename.lower().endswith(".zip")
                try:
                    if (raw := self._read(archive, member, is_zip)) is None:
                        self.others += 1
                    elif is_zip:
                        yield from self.exports(io.BytesIO(raw), inside, depth + 1)
                    else:
                        self.found += 1
                        yield whole_text(raw, inside), inside
                except _FAULTS:
                    inside.add(None, "it is damaged, or packed by a method that is not supported")
                except ImprintError as error:
                    inside.add(None, str(error))

    def _read(self, archive: zipfile.ZipFile, member: zipfile.ZipInfo, is_zip: bool) -> bytes | None:
        if member.flag_bits & 1:
            raise ImprintError("it is locked with a password; unzip it first")
        # The other methods unpack all that they are fed, however little is asked for.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ImprintError("it is packed by a method that is not supported; unzip it first")
        is_wanted = is_zip or CONVERSATIONS_FILE.search(member.filename)
        with archive.open(member) as file:
            head = file.read(64)
            if not is_wanted and not head_text(head).lstrip().startswith(("[", "{")):
                return None
            if self._room > 0:
                head += file.read(SNIFFED)
                if not is_wanted and json_format(head_text(head)) != "export":
                    self._room -= len(head)
                    return None
            if member.file_size > self._room:
                raise ImprintError(
                    f"the export unpacks to over {LARGEST_EXPORT >> 20} MB; unzip and split it"
                )
            self._room -= member.file_size
            return head + file.read(member.file_size)
