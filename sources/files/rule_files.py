"""The rule files of a checkout, by names relative to its root, and which of them an agent loads by itself."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from itertools import islice
from pathlib import PurePosixPath
from typing import NamedTuple

from imprint.code.git import git_output
from imprint.core import times
from imprint.core.agents import agent_named
from imprint.language import prose
from imprint.language.rule_text import folder_of, paths_in_file

_CLAUDE = ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md")
_CLAUDE_FALLBACK = ("AGENTS.md", ".claude/AGENTS.md")
_CODEX = ("AGENTS.override.md", "AGENTS.md")  # the first that exists, even if it is empty
_IN_ANY_FOLDER = (*_CLAUDE, *reversed(_CODEX), "GEMINI.md")
_CODE = re.compile(
    r"^[ \t]*(```|~~~)(?s:.*?)(?:^[ \t]*\1|\Z)|<!--(?s:.*?)(?:-->|\Z)|`[^`\n]+`|^(?: {4}|\t).*", re.M
)
_INCLUDE = re.compile(r"(?<![^\s*\[])@((?:[\w./~-]|\\ )*\w)")
_INCLUDED_SUFFIXES = ("", ".md", ".txt", ".rst")  # not Cursor's .mdc
_INCLUDE_HOPS = 4
_CODEX_BYTES = 32_768  # for all of its files together
_LARGEST = 1 << 20
_MOST = 200
_GIT_SECONDS = 5


class RuleFile(NamedTuple):
    name: str
    text: str
    modified: datetime


def root_rule_files(root: str) -> list[str]:
    listed = _below(f"{root}/.claude/rules", ".md") + _below(f"{root}/.cursor/rules", ".md", ".mdc")
    names = [*_IN_ANY_FOLDER, ".cursorrules", *(path.removeprefix(f"{root}/") for path in listed)]
    return _existing(root, names)


def rule_files_above(root: str, paths: Iterable[str]) -> list[str]:
    """The nested ones in the folders that hold these relative paths, the outer ones first."""
    inside = (path for path in map(PurePosixPath, paths) if not path.is_absolute() and ".." not in path.parts)
    folders = dict.fromkeys(folder for path in inside for folder in reversed(path.parents[:-1]))
    names = dict.fromkeys(f"{folder}/{name}" for folder in islice(folders, _MOST) for name in _IN_ANY_FOLDER)
    return _existing(root, filter(folder_of, names))


def nested_rule_files(root: str) -> list[str]:
    listed = _listed_by_git(root, [f":(glob)*/**/{name}" for name in _IN_ANY_FOLDER])
    outer_first = sorted(filter(folder_of, listed), key=lambda name: (name.count("/"), name))
    return _existing(root, outer_first[:_MOST])


def not_ignored(root: str, names: Iterable[str]) -> list[str]:
    """The root's files always, since CLAUDE.local.md is meant to be ignored. Nested ones if git says so."""
    names = list(names)
    nested = [f":(literal){name}" for name in names if folder_of(name)]
    listed = _listed_by_git(root, nested) if nested else set()
    return [name for name in names if name in listed or not folder_of(name)]


def stamps(root: str, names: Iterable[str]) -> tuple[tuple[str, int, int, int], ...]:
    found = []
    for name in names:
        with suppress(OSError):
            stat = os.stat(f"{root}/{name}")
            # Unlike the time of modification, the time of change is never carried over by a copy.
            found.append((name, stat.st_ino, stat.st_ctime_ns, stat.st_size))
    return tuple(found)


def read_rule_files(root: str, names: Iterable[str]) -> list[RuleFile]:
    root = os.path.realpath(root)
    name_of: dict[str, str] = {}
    for name in names:
        real = os.path.realpath(f"{root}/{name}")
        if real not in name_of or real == f"{root}/{name}":
            name_of[real] = name
    files = []
    for real, name in name_of.items():
        with suppress(OSError):
            if (text := _text(root, real)) is not None:
                modified = datetime.fromtimestamp(min(os.path.getmtime(real), times.now().timestamp()), UTC)
                files.append(RuleFile(name, text, modified))
    return files


def loaded_by(agent: str, root: str, cwd: str, files: Sequence[RuleFile]) -> frozenset[str]:
    """Those that the agent loads in a session started in `cwd`, at once or when it touches their scope."""
    root, cwd = os.path.realpath(root), os.path.realpath(cwd)
    if agent == "codex":
        loaded = set(_loaded_by_codex(root, cwd))
    elif agent == "claude-code":
        loaded = set(_loaded_by_claude(root, cwd, files))
    else:
        loaded = set(_loaded_by_name(agent_named(agent).rule_files, root, cwd, files))
    return frozenset(file.name for file in files if os.path.realpath(f"{root}/{file.name}") in loaded)


def _loaded_by_name(names: Sequence[str], root: str, cwd: str, files: Sequence[RuleFile]) -> Iterator[str]:
    """At the start those of one name, from the root down. Below, each folder's first, when it is touched."""
    at_start = _folders(root, cwd)
    found = [name for name in names if any(_existing(folder, [name]) for folder in at_start)]
    for folder in {*at_start, *(os.path.normpath(f"{root}/{folder_of(file.name)}") for file in files)}:
        wanted = found[:1] if folder in at_start else names if _is_within(folder, cwd) else ()
        yield from (os.path.realpath(f"{folder}/{name}") for name in _existing(folder, wanted)[:1])


def _loaded_by_codex(root: str, cwd: str) -> Iterator[str]:
    room = _CODEX_BYTES
    for folder in _folders(root, cwd):
        for name in _existing(folder, _CODEX)[:1]:
            with suppress(OSError):
                room -= os.path.getsize(f"{folder}/{name}")
                if room >= 0:
                    yield os.path.realpath(f"{folder}/{name}")


def _loaded_by_claude(root: str, cwd: str, files: Sequence[RuleFile]) -> Iterator[str]:
    # One file of its own, in or anywhere above the start, and it reads no AGENTS.md at all.
    falls_back = not any(_has_claude_file(root, folder) for folder in _folders("/", cwd))

    @cache
    def loaded_in(folder: str) -> set[str]:
        names = _CLAUDE_FALLBACK if falls_back and not _has_claude_file(root, folder) else _CLAUDE
        own = {os.path.realpath(f"{folder}/{name}") for name in _existing(folder, names)}
        rules = {
            real
            for path in _below(f"{folder}/.claude/rules", ".md")
            if (real := os.path.realpath(path)) == path or _is_within(real, cwd)
        }
        in_reach = {rule for rule in rules if _is_in_reach(root, rule, folder, cwd)}
        return own | in_reach | _included(root, cwd, own | rules)

    at_start = _folders(root, cwd)
    for file in files:
        real = os.path.realpath(f"{root}/{file.name}")
        when_touched = _folders(cwd, f"{root}/{folder_of(file.name)}")
        if any(real in loaded_in(folder) for folder in at_start + when_touched):
            yield real


def _has_claude_file(root: str, folder: str) -> bool:
    """A blank one does not count, nor does the user's own in the home folder."""
    paths = {f"{folder}/{name}" for name in _existing(folder, _CLAUDE)}
    paths.discard(os.path.realpath(os.path.expanduser("~")) + "/.claude/CLAUDE.md")
    texts = (_text(root, os.path.realpath(path)) for path in paths)
    return any(text is None or text.strip() for text in texts)


def _is_in_reach(root: str, rule: str, folder: str, cwd: str) -> bool:
    """Claude Code loads a rule with `paths` only for a file below the folder that it started in."""
    if _is_within(folder, cwd):
        return True
    paths = paths_in_file(_text(root, rule) or "") or ()
    return all(_is_within(f"{folder}/{path.lstrip('/')}", cwd) for path in paths)


def _included(root: str, cwd: str, sources: set[str]) -> set[str]:
    """By `@path`. One that leads out of the starting folder waits for an approval that we cannot see."""
    found = set[str]()
    for _ in range(_INCLUDE_HOPS):
        named = (
            os.path.join(os.path.dirname(source), os.path.expanduser(path.replace("\\ ", " ")))
            for source in sources
            for path in _INCLUDE.findall(_CODE.sub("`", _text(root, source) or ""))
            if os.path.splitext(path)[1] in _INCLUDED_SUFFIXES
        )
        real = map(os.path.realpath, filter(os.path.isfile, islice(named, _MOST)))
        sources = {path for path in real if _is_within(path, cwd)} - found
        found |= sources
    return found


def _text(root: str, real: str) -> str | None:
    # A link in a cloned repository must not lead to the user's other files.
    with suppress(OSError):
        if _is_within(real, root) and os.path.isfile(real) and os.path.getsize(real) <= _LARGEST:
            with open(real, "rb") as file:
                return prose.decoded(file.read())
    return None


def _listed_by_git(root: str, pathspecs: list[str]) -> set[str]:
    options = ("-z", "--cached", "--others", "--exclude-standard")
    return set(git_output(root, "ls-files", *options, "--", *pathspecs, seconds=_GIT_SECONDS).split("\0"))


def _existing(folder: str, names: Iterable[str]) -> list[str]:
    return [name for name in names if os.path.isfile(f"{folder}/{name}")]


def _below(top: str, *suffixes: str) -> list[str]:
    walk = islice(os.walk(top, followlinks=True), _MOST)  # a link may lead in a circle, or to a whole disk
    paths = (f"{folder}/{name}" for folder, _, names in walk for name in names if name.endswith(suffixes))
    return sorted(paths)[:_MOST]


def _folders(top: str, bottom: str) -> list[str]:
    """From one down to the other, both included, or none if it lies elsewhere."""
    path = PurePosixPath(bottom)
    return [folder for folder in map(str, (*reversed(path.parents), path)) if _is_within(folder, top)]


def _is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")
