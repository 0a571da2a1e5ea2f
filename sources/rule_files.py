"""The rule files at a checkout's root, and which of them each agent loads by itself."""

import os
import re
from contextlib import suppress
from datetime import UTC, datetime
from glob import glob
from typing import NamedTuple

from msgspec.structs import replace

from imprint import prose, times
from imprint.events import Event
from imprint.sources.documents import note_document

_CLAUDE = ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md")
_NAMES = (*_CLAUDE, "AGENTS.md", "GEMINI.md", ".cursorrules")
_INCLUDE = re.compile(r"(?<!\S)@(?:\./)?([\w./-]*\w)")
_LARGEST = 1 << 20


class RuleFiles(NamedTuple):
    stamps: tuple[tuple[str, int, int], ...] = ()  # each file's name, time and size
    included: frozenset[str] = frozenset()  # by an `@path` in one of Claude Code's

    def loaded_by(self, agent: str) -> frozenset[str]:
        """Of those that exist: a deleted file keeps its rules, and no agent reads them by itself."""
        present = frozenset(name for name, _, _ in self.stamps)
        if agent == "codex":
            return present & {"AGENTS.md"}
        if agent != "claude-code":
            return frozenset()
        has_its_own = not present.isdisjoint(_CLAUDE)  # without one, it reads AGENTS.md
        return present & self.included.union(_CLAUDE if has_its_own else ["AGENTS.md"])


def rule_file_stamps(root: str) -> tuple[tuple[str, int, int], ...]:
    has_cursor = os.path.isdir(f"{root}/.cursor/rules")
    cursor = sorted(glob(".cursor/rules/**/*.md*", root_dir=root, recursive=True))[:50] if has_cursor else []
    stamps = []
    for name in (*_NAMES, *cursor):
        with suppress(OSError):
            stat = os.stat(f"{root}/{name}")
            stamps.append((name, stat.st_mtime_ns, stat.st_size))
    return tuple(stamps)


def read_rule_files(root: str, main_root: str) -> tuple[RuleFiles, list[Event]]:
    """All of a repository's worktrees share one entry for each file."""
    stamps, included, events = rule_file_stamps(root), set[str](), list[Event]()
    for name, modified, size in stamps:
        real = os.path.realpath(f"{root}/{name}")
        if size > _LARGEST or not real.startswith(f"{root}/") or not os.path.isfile(real):
            continue  # a link in a cloned repository must not lead to the user's other files
        with suppress(OSError), open(real, "rb") as file:
            text = prose.decoded(file.read())
            included.update(_INCLUDE.findall(text) if name in _CLAUDE else ())
            time = min(datetime.fromtimestamp(modified / 1e9, UTC), times.now())
            [document] = note_document(f"{main_root}/{name}", "instructions", text.strip() or "(empty)", time)
            events.append(replace(document.events[0], cwd=root, files=(name,)))
    return RuleFiles(stamps, frozenset(included)), events
