"""A checkout's dependencies: files are tied by imports, and by being changed in the same commits."""

import os
import posixpath
import stat
from collections import Counter, defaultdict
from functools import partial
from itertools import combinations

from imprint.code.git import git_output
from imprint.code.imports import SOURCE_ENDINGS, ImportResolver, imported_names

_MOST_FILES = 50_000
_READ_BYTES = 64 << 10
_COMMITS = 2000
_LARGEST_COMMIT = 15  # a sweep across many files ties none of them
_LEAST_SHARED_COMMITS = 2
_LEAST_SHARE = 0.3
_IMPORTER_TIE = 0.8  # what a file imports matters a little more to it than what imports it


class Dependencies:
    """`refresh` reads again only what has changed. Only names are kept, and nothing is stored."""

    def __init__(self, root: str) -> None:
        self.ties: dict[str, dict[str, float]] = {}
        self._root = root
        self._git = partial(git_output, root)
        self._imports: dict[str, tuple[int, list[str]]] = {}
        self._head = ""
        self._changed_together: dict[tuple[str, str], float] = {}

    def refresh(self) -> None:
        before = (self._imports, self._head)
        self._imports = {path: found for path in self._source_files() if (found := self._imports_of(path))}
        if (head := self._git("rev-parse", "HEAD")) != self._head:
            self._head, self._changed_together = head, self._read_history()
        if (self._imports, self._head) != before:
            self.ties = self._tie()

    def _source_files(self) -> list[str]:
        listed = self._git("ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
        wanted = (path for path in listed if path.endswith(SOURCE_ENDINGS) and "node_modules/" not in path)
        return list(wanted)[:_MOST_FILES]

    def _imports_of(self, path: str) -> tuple[int, list[str]] | None:
        try:
            found = os.lstat(full := os.path.join(self._root, path))
            if not stat.S_ISREG(found.st_mode):
                return None
            if (known := self._imports.get(path)) and known[0] == found.st_mtime_ns:
                return known
            with open(full, "rb") as file:
                return found.st_mtime_ns, imported_names(
                    path, file.read(_READ_BYTES).decode("utf-8-sig", "replace")
                )
        except OSError:
            return None

    def _read_history(self) -> dict[tuple[str, str], float]:
        log = self._git(
            "log", f"-{_COMMITS}", "--no-merges", "--no-renames", "--name-only", "-z", "--format=%x01"
        )
        changes, together = Counter[str](), Counter[tuple[str, str]]()
        for commit in log.split("\x01"):
            files = sorted({name for field in commit.split("\0") if (name := field.strip("\n"))})
            if len(files) <= _LARGEST_COMMIT:
                changes.update(files)
                together.update(combinations(files, 2))
        ties = {}
        for (one, other), count in together.items():
            if count >= _LEAST_SHARED_COMMITS:
                ties[one, other], ties[other, one] = count / changes[one], count / changes[other]
        return {pair: share for pair, share in ties.items() if share >= _LEAST_SHARE}

    def _tie(self) -> dict[str, dict[str, float]]:
        modules = {
            names[0]: posixpath.dirname(path)
            for path, (_, names) in self._imports.items()
            if path.endswith("go.mod") and names
        }
        resolver = ImportResolver(self._imports, modules)
        ties: defaultdict[str, dict[str, float]] = defaultdict(dict)

        def tie(one: str, other: str, strength: float) -> None:
            if one != other:
                ties[one][other] = max(ties[one].get(other, 0), strength)

        for path, (_, names) in self._imports.items():
            imported = [] if path.endswith("go.mod") else [resolver.resolve(path, name) for name in names]
            for targets in [resolver.implied(path), *imported]:
                for target in targets:  # several for a Go package, which share the tie
                    tie(path, target, len(targets) ** -0.5)
                    tie(target, path, _IMPORTER_TIE * len(targets) ** -0.5)
        for (one, other), share in self._changed_together.items():
            tie(one, other, share)
        return dict(ties)
