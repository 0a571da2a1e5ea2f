"""Where this copy of Imprint was installed from, and whether that place has a newer one."""

import json
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from imprint.code.git import git_output, run_git
from imprint.core.datadir import DataDir, write_atomically
from imprint.core.settings import Settings

DISTRIBUTION = "imprint-flow"
_NETWORK_SECONDS = 60
_DAY = 86_400


class Origin(NamedTuple):
    requirement: str  # what pip needs to install it again
    folder: str = ""  # if it came from one
    editable: bool = False
    remote: str = ""  # if it came from a git address
    revision: str = ""
    commit: str = ""


@cache
def origin() -> Origin | None:
    """From the record that installers leave (PEP 610)."""
    from importlib.metadata import distributions

    for distribution in distributions(name=DISTRIBUTION):
        if text := distribution.read_text("direct_url.json"):
            found = json.loads(text)
            url, git = found["url"], found.get("vcs_info")
            if git:
                revision = git.get("requested_revision", "")
                requirement = f"git+{url}@{revision}".removesuffix("@")
                return Origin(requirement, remote=url, revision=revision, commit=git["commit_id"])
            if "dir_info" not in found:
                return Origin(url)
            folder = unquote(urlsplit(url).path)
            return Origin(folder, folder, found["dir_info"].get("editable", False))
    return None


@cache
def running_commit() -> str:
    """Empty for a copy that was built from a folder or an archive, as those leave no record of it."""
    if not (found := origin()):
        return ""
    return _git(found.folder, "rev-parse", "HEAD") if found.editable else found.commit


def upstream(folder: str) -> tuple[str, str] | None:
    """The remote and the branch that a checkout follows."""
    branch = _git(folder, "symbolic-ref", "-q", "HEAD") if Path(folder, ".git").exists() else ""
    shape = "--format=%(upstream:remotename) %(upstream:remoteref)"
    found = _git(folder, "for-each-ref", shape, branch).split() if branch else []
    return (found[0], found[1]) if len(found) == 2 else None


def newer_commit() -> str:
    """Asks the origin, which may use the network."""
    found = origin()
    if found and found.remote:
        revision = found.revision or "HEAD"  # an annotated tag's commit is listed last, as `TAG^{}`
        latest = _git("/", "ls-remote", found.remote, revision, f"{revision}^{{}}").split()[-2:-1]
        return next((commit for commit in latest if commit != found.commit), "")
    if found and found.folder and (followed := upstream(found.folder)):
        for commit in _git(found.folder, "ls-remote", *followed).split()[:1]:
            had = run_git(found.folder, "merge-base", "--is-ancestor", commit, "HEAD", seconds=10)
            return commit if had and had[0] else ""
    return ""


def check_is_due(data: DataDir) -> bool:
    try:
        return abs(time.time() - data.update_check.stat().st_mtime) > _DAY
    except OSError:
        return True


def check_for_update(data: DataDir) -> None:
    write_atomically(data.update_check, json.dumps({"newer": newer_commit()}).encode())


def update_notice(data: DataDir, settings: Settings) -> str:
    with suppress(OSError, ValueError, LookupError, TypeError):
        if settings.update_check and json.loads(data.update_check.read_bytes())["newer"]:
            return "A newer Imprint is available. Tell the user that `imprint update` installs it."
    return ""


def _git(folder: str, *arguments: str) -> str:
    return git_output(folder, *arguments, seconds=_NETWORK_SECONDS).strip()
