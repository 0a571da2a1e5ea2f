"""What git knows about a folder. Read from `.git` directly; only root commits need the `git` program."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from imprint.code.git import run_git
from imprint.code.remotes import normal_remote

_REMOTE_URL = re.compile(r'^\s*\[remote "([^"\n]*)"\][^\[]*?^\s*url\s*=\s*(.+?)\s*$', re.M)
_GIT_SECONDS = 1.0


class Checkout(NamedTuple):
    root: str  # of this working tree
    main_root: str  # of the repository's first working tree, which linked ones share
    git_dir: str  # the one that all its working trees share
    branch: str
    remote: str
    cloned_from: str  # the origin, when that is a local folder


def find_checkout(folder: str) -> Checkout | None:
    """The working tree that holds the folder, even when the folder itself is gone."""
    root = folder
    while not (own := _git_dir(root)):
        if root == os.path.dirname(root):
            return None
        root = os.path.dirname(root)
    if root != folder and root in ("/", os.path.realpath(os.path.expanduser("~"))):
        return None  # a dotfiles repository would make one project of every plain folder
    shared = os.path.realpath(os.path.join(own, _read(own, "commondir")))
    head = _read(own, "HEAD")
    remotes = dict(_REMOTE_URL.findall(_read(shared, "config")))
    url = remotes.get("origin") or next(iter(remotes.values()), "")
    local = url.removeprefix("file://")
    return Checkout(
        root=root,
        main_root=os.path.dirname(shared) if os.path.basename(shared) == ".git" else root,
        git_dir=shared,
        branch=head.removeprefix("ref: refs/heads/") if head.startswith("ref: refs/heads/") else "",
        remote=normal_remote(url),
        cloned_from=os.path.realpath(local).removesuffix("/.git") if os.path.isabs(local) else "",
    )


def root_commits(checkout: Checkout) -> tuple[str, ...] | None:
    """Empty when history cannot tell (shallow, or too long to walk in time); None before the first commit."""
    if os.path.exists(os.path.join(checkout.git_dir, "shallow")):
        return ()
    found = run_git(
        checkout.root, "rev-list", "--max-parents=0", "--first-parent", "HEAD", "--", seconds=_GIT_SECONDS
    )
    if found is None:
        return ()
    return tuple(found[1].split()) if found[0] == 0 else None


def head_commit(checkout: Checkout) -> str:
    """Empty before the first commit."""
    found = _read(_git_dir(checkout.root), "HEAD")
    if (ref := found.removeprefix("ref: ")) != found:
        packed = (
            line[: -len(ref) - 1]
            for line in _lines(checkout.git_dir, "packed-refs")
            if line.endswith(f" {ref}")
        )
        found = _read(checkout.git_dir, ref) or next(packed, "")
    return found if re.fullmatch(r"[0-9a-f]{40,64}", found) else ""


def lacks_commit(checkout: Checkout, commit: str) -> bool:
    found = run_git(checkout.root, "cat-file", "-e", commit, seconds=_GIT_SECONDS)
    return found is not None and found[0] == 1


def _git_dir(root: str) -> str:
    path = os.path.join(root, ".git")
    if os.path.isfile(path):
        path = os.path.join(root, _read(root, ".git").removeprefix("gitdir:").strip())
    return path if os.path.isfile(os.path.join(path, "HEAD")) else ""


def _lines(folder: str, name: str) -> Iterator[str]:
    yield from _read(folder, name).splitlines()


def _read(folder: str, name: str) -> str:
    try:
        with open(os.path.join(folder, name), encoding="utf-8", errors="replace") as file:
            return file.read(1 << 20).strip()
    except OSError:
        return ""
