"""One spelling for a git remote, however it was cloned."""

import os
import re

_REMOTE = re.compile(r"(?:[a-z+]+://(?:[^/]*@)?([^/:]+)(?::\d+)?/|(?:[^/@]+@)?([^/:]+):(?!//))(.+)", re.I)


def normal_remote(url: str) -> str:
    """`host/owner/name`, without credentials. Empty for a remote that is a local folder."""
    found = _REMOTE.fullmatch(url.strip()[:2000])
    if not found:
        return ""
    path = found[3].partition("?")[0].strip("/").removesuffix(".git")
    return f"{found[1] or found[2]}/{path}".lower()


def local_remote(url: str) -> str:
    """The folder, for a remote that is one."""
    path = url.removeprefix("file://")
    return os.path.realpath(path).removesuffix("/.git") if os.path.isabs(path) else ""
