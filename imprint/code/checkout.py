"""What git knows about a folder.

Git is asked about a file only when that file has changed, so a hook in a known checkout starts no process.
The questions name the file or its git folder, so git also answers for another user's checkout.
"""

import os
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from imprint.code.git import run_git

_HISTORY_SECONDS = 1.0
_FILE_SECONDS = 10.0
_MOST_CACHED = 4096


class Checkout(NamedTuple):
    root: str  # of this working tree
    main_root: str  # of the repository's first working tree, which linked ones share
    own_dir: str  # this working tree's git folder
    git_dir: str  # the one that all its working trees share


def find_checkout(folder: str) -> Checkout | None:
    """The working tree that holds the folder, even when the folder itself is gone."""
    root = folder
    while not (own := _own_dir(root)):
        if root == os.path.dirname(root):
            return None
        root = os.path.dirname(root)
    if root != folder and root in ("/", os.path.realpath(os.path.expanduser("~"))):
        return None  # a dotfiles repository would make one project of every plain folder
    common = _ask_about(f"{own}/commondir", f"--git-dir={own}", "rev-parse", "--git-common-dir")
    shared = os.path.realpath(common.removesuffix("\n") if common else own)
    return Checkout(
        root=root,
        main_root=os.path.dirname(shared) if os.path.basename(shared) == ".git" else root,
        own_dir=own,
        git_dir=shared,
    )


def remote_url(checkout: Checkout) -> str | None:
    """That of `origin`, or else of the first remote. Empty if there is none, and None if git cannot tell."""
    config = f"{checkout.git_dir}/config"
    listed = _ask_about(config, "config", "--file", config, "-z", "--get-regexp", r"^remote\..*\.url$")
    if listed is None:
        return None
    urls: dict[str, str] = {}
    for name, _, url in (setting.partition("\n") for setting in listed.split("\0")):
        urls.setdefault(name, url)
    return urls.get("remote.origin.url") or next(iter(urls.values()))


def root_commits(checkout: Checkout) -> tuple[str, ...]:
    """Empty when history cannot tell: there is none yet, or it is shallow or too long to walk in time."""
    with suppress(LookupError):
        # A repository made anew at the same path has a new config file.
        return _root_commits(checkout, stamp(f"{checkout.git_dir}/config"))
    return ()


def lacks_commit(checkout: Checkout, commit: str) -> bool:
    found = run_git(checkout.root, "cat-file", "-e", commit, seconds=_HISTORY_SECONDS)
    return found is not None and found[0] == 1


def _own_dir(root: str) -> str:
    path = os.path.join(root, ".git")
    if os.path.isfile(path):  # a linked working tree or a submodule
        path = (_ask_about(path, "rev-parse", "--resolve-git-dir", path) or "").removesuffix("\n")
    return path if path and os.path.isfile(os.path.join(path, "HEAD")) else ""


def _ask_about(file: str, *arguments: str) -> str | None:
    with suppress(LookupError):
        return _answer(arguments, now) if (now := stamp(file)) else None
    return None


@lru_cache(maxsize=_MOST_CACHED)
def _answer(arguments: tuple[str, ...], _stamp: tuple[int, int]) -> str:
    found = run_git("/", *arguments, seconds=_FILE_SECONDS)
    if found is None or found[0] > 1:  # `git config` exits with 1 if nothing matches
        raise LookupError  # so that it is asked again
    return found[1]


@lru_cache(maxsize=_MOST_CACHED)
def _root_commits(checkout: Checkout, _stamp: tuple[int, int] | None) -> tuple[str, ...]:
    if os.path.exists(f"{checkout.git_dir}/shallow"):
        return ()
    shape = ("--max-parents=0", "--first-parent", "--ignore-missing")
    found = run_git(checkout.root, "rev-list", *shape, "HEAD", "--", seconds=_HISTORY_SECONDS)
    if found == (0, ""):
        raise LookupError  # so that it is asked again after the first commit
    return tuple(found[1].split()) if found else ()


def stamp(path: str) -> tuple[int, int] | None:
    """It changes with the file. None if there is none."""
    try:
        stat = os.stat(path)
    except OSError:
        return None
    return stat.st_ino, stat.st_ctime_ns
