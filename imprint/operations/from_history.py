"""What plain history brings to a prompt or a touched file: one earlier turn, and a task's likely files."""

import os
from collections.abc import Set
from typing import NamedTuple

from msgspec.structs import replace

from imprint.core.filters import Filter
from imprint.history.catalog import Catalog
from imprint.language.instructions import ADDRESS
from imprint.language.requests import subject_of, words_of_subject
from imprint.operations.parts import Searcher
from imprint.operations.searching import rank
from imprint.recall.earlier_turns import Recalled, about_a_file, most_like
from imprint.recall.likely_files import MATCHED, MOST_LIKELY, MOST_MATCHES, Task, likely_files
from imprint.recall.query import Query
from imprint.recall.window import Window

_MOST_FINDINGS = 2  # on touched files, in one context window


class History(NamedTuple):
    """Each method blocks for a few milliseconds."""

    searcher: Searcher
    catalog: Catalog
    past: Filter

    def like(self, query: Query) -> Recalled | None:
        asked = ADDRESS.sub("", query.text)  # any two addresses of one site look alike
        if len(subject_of(asked)) < 2 or not self.catalog.count_tagged("exchange"):
            return None
        vector = query.vector if asked == query.text else None
        like = Query(asked, replace(self.past, flags=("exchange",)), vector, by_meaning=query.by_meaning)
        return most_like(
            self.searcher.store, rank(self.searcher, [self.catalog], like, 1, searching=False), asked
        )

    def about(self, query: Query, window: Window) -> Recalled | None:
        """A file that a prompt names is its subject. A name that fits several files stands for none."""
        if window.findings >= _MOST_FINDINGS or not self.catalog.count_tagged("exchange"):
            return None
        for tags in query.files[:_MOST_FINDINGS]:
            endings = tuple(f"/{tag[2:]}" for tag in tags if tag.startswith("e:"))
            with self.catalog.lock:
                paths = [tag[2:] for tag in tags if tag.startswith("f:") and self.catalog.count_tagged(tag)]
                fitting = [path for path in self.catalog.paths if path.endswith(endings)] if endings else []
            paths = paths or (fitting if len(fitting) == 1 else [])
            subjects = window.at_hand if window.was_prompted and not query.text else None
            if paths and (found := about_a_file(self.searcher.store, self.past, tuple(paths), subjects)):
                return found
        return None

    def files(self, text: str, branch: str, named: tuple[str, ...], root: str, told: Set[str]) -> list[str]:
        store, wanted = self.searcher.store, replace(self.past, kinds=MATCHED)
        if not self.catalog.paths:
            return []
        # If the history has no word of the subject, only words such as "update" would match.
        known = store.match(" ".join(words_of_subject(text)), wanted, 1)
        matches = store.match(text, wanted, MOST_MATCHES) if known.found else known
        task = Task(text, self.past, matches, branch, named, told)
        checks = self.searcher.settings.check_code and not self.past.as_of and os.path.isdir(root)
        found = likely_files(self.catalog, task)[: 3 * MOST_LIKELY]
        return [path for path in found if not checks or os.path.isfile(f"{root}/{path}")][:MOST_LIKELY]
