"""The names of a shared store's tables. Each says, in digests, its repository and its writer."""

import os
import re

from imprint.core.records import Project, digest

_NONE = "0"
_NAME = re.compile(r"imprint(?:-[0-9a-f]{1,16}){5}")


def new_table(project: Project) -> str:
    return "-".join(["imprint", *_identity(project), os.urandom(6).hex()])


def renamed_writer(table: str) -> str:
    return f"{table.rpartition('-')[0]}-{os.urandom(6).hex()}"


def same_project(own: str, other: str) -> bool:
    """By the remote. If one has none, by the first commit, else by the name."""
    if not _NAME.fullmatch(other):
        return False
    (remote, _, root, name), theirs = own.split("-")[1:5], other.split("-")[1:5]
    if _NONE not in (remote, theirs[0]):
        return remote == theirs[0]
    return root == theirs[2] if _NONE not in (root, theirs[2]) else name == theirs[3]


def may_be_a_fork(own: str, other: str) -> bool:
    """Another remote of the same name, with the same first commit. Another client's copy looks the same."""
    marks = own.split("-")[2:4]
    is_alike = _NAME.fullmatch(other) and _NONE not in marks and marks == other.split("-")[2:4]
    return bool(is_alike) and not same_project(own, other)


def is_made_for(table: str, project: Project) -> bool:
    """Stricter than `same_project`, since here nobody has said that the two belong together."""
    (remote, _, root, name), own = table.split("-")[1:5], _identity(project)
    return remote == own[0] if _NONE not in (remote, own[0]) else [root, name] == own[2:]


def _identity(project: Project) -> list[str]:
    remote = next(iter(project.remotes), "")
    marks = (remote, os.path.basename(remote), min(project.root_commits, default=""), project.name)
    return [digest(mark)[:10] if mark else _NONE for mark in marks]
