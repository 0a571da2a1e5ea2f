"""Failures that a user can act on. Each message is one line with the cause and the fix."""

import errno
import os
import re
import traceback
from pathlib import Path


class ImprintError(Exception):
    status = 400

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field  # the argument at fault, where one is


class NotFoundError(ImprintError):
    status = 404


class ConflictError(ImprintError):
    status = 409


class TooLargeError(ImprintError):
    status = 413


class UnavailableError(ImprintError):
    """The request was sound but the service cannot carry it out now."""

    status = 503


class TimedOutError(UnavailableError):
    """The time that the caller allowed has run out. The work goes on."""

    status = 408


def is_out_of_room(error: BaseException) -> bool:
    return describe(error) in map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG))


def describe(error: BaseException) -> str:
    """Name an unexpected error without its message, which may quote captured text."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, ImprintError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    if native := re.search(r"\(os error (\d{1,3})\)|Os \{ code: (\d{1,3}),", str(error)[:2000]):
        return os.strerror(int(native[1] or native[2]))  # as tantivy and LanceDB report a full disk
    frames = list(traceback.extract_tb(error.__traceback__))
    frames = [frame for frame in frames if "/trio/" not in frame.filename] or frames
    place = f" at {Path(frames[-1].filename).name}:{frames[-1].lineno}" if frames else ""
    return type(error).__name__ + place
