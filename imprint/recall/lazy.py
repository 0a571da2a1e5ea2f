"""Lazy injection: the few entries that matter to a prompt or a file, or nothing. Wrong context does harm."""

from datetime import datetime
from itertools import islice
from os.path import basename

from imprint import prose
from imprint.gist import gist
from imprint.recall.blast_radius import Graph
from imprint.recall.framing import Framed, Section, frame, noted
from imprint.recall.ranker import Hit, Ranking, Sighting
from imprint.recall.staleness import Verdict
from imprint.recall.window import Window
from imprint.recall.wording import distinct, entry_item
from imprint.records import DERIVED, Entry

LAZY_TOKENS = 400
# A match's evidence is its cosine plus this share of its keyword coverage. bench/fit.py sets the threshold.
COVERAGE_WEIGHT = 0.3
LEAST_EVIDENCE = 0.61
_LEAST_COVERAGE_ALONE = 0.6  # with no vector, most of the prompt's rare words must be there
_BEHIND_THE_BEST = 0.1
_CONSIDERED = 12
_CONSIDERED_WITH_FILES = 30
_MOST_CAPTURED = 2  # for a file alone; saved entries have no such limit
_FOCUSED_FILES = 4  # an entry about more files than this says little about each one
_EXPLAINS = 7
_CHUNKS_IN_A_GIST = 8  # a gist reads this far; a match beyond it is quoted from its own chunk


def says_enough(text: str) -> bool:
    """Whether a prompt has a subject of its own. "Yes" and "run the tests again" have none."""
    return bool(prose.subject_words(text)) or (not text.isascii() and len(text) >= 8)


def evidence(cosine: float | None, coverage: float) -> float:
    if cosine is None:
        return LEAST_EVIDENCE * min(coverage / _LEAST_COVERAGE_ALONE, 1.2)
    return cosine + COVERAGE_WEIGHT * min(coverage, 1)


def in_graph(graph: Graph, touched: tuple[str, ...], named: tuple[str, ...]) -> list[str]:
    """The graph's files for these paths. A name that fits several files stands for none."""
    endings = (f"/{name}" for name in named if name not in graph)
    fitting = ([path for path in graph if path.endswith(ending)] for ending in endings)
    return [*touched, *named, *(paths[0] for paths in fitting if len(paths) == 1)]


def relevant(
    ranking: Ranking, saved: Ranking | None, paths: tuple[str, ...], window: Window, most: int
) -> list[Hit]:
    """Matches for the text, then what was saved about the files, then what was said about them.

    `saved` ranks the saved entries alone, so that no number of captured ones can crowd them out.
    """
    leading = list(ranking.leading(_CONSIDERED_WITH_FILES if paths else _CONSIDERED))
    bar = max(LEAST_EVIDENCE, max(map(_evidence, leading), default=0) - _BEHIND_THE_BEST)
    chosen = list(islice(ranking.hits([seen for seen in leading if _evidence(seen) >= bar]), most))
    if saved:
        untold = (
            hit
            for hit in saved.hits(list(saved.leading(_CONSIDERED_WITH_FILES)))
            if not window.holds(hit.entry)
        )
        chosen += islice(untold, most)
    about_files = ranking.hits(
        [seen for seen in leading if seen.signals["files"] or seen.signals["related_files"]]
    )
    # Those already told still take their places, so that a repeat is not replaced by something weaker.
    chosen += islice(
        (hit for hit in about_files if _was_not_saved(hit.entry) and _tells_of_file(hit, paths)),
        _MOST_CAPTURED,
    )
    by_id = {hit.entry.id: hit for hit in reversed(chosen)}
    return [by_id[entry.id] for entry in distinct([hit.entry for hit in chosen]) if not window.holds(entry)][
        :most
    ]


def _was_not_saved(entry: Entry) -> bool:
    return entry.layer == "base" or entry.source in DERIVED


def _evidence(seen: Sighting) -> float:
    return evidence(seen.cosine, seen.signals["coverage"])


def _tells_of_file(hit: Hit, paths: tuple[str, ...]) -> bool:
    entry = hit.entry
    focused = len(entry.files) <= _FOCUSED_FILES
    explains = entry.strength >= _EXPLAINS and prose.insight(entry.text) >= 2
    if not hit.signals["files"]:
        return bool(hit.signals["related_files"]) and focused and explains
    if entry.kind == "commit":
        return focused and explains  # every file has commits, and most say nothing that the code does not
    return entry.strength > 5 and (focused or any(basename(path) in entry.text for path in paths))


def framed(
    hits: list[Hit], verdicts: list[Verdict], text: str, paths: tuple[str, ...], now: datetime, tokens: int
) -> Framed:
    subject = ", ".join(paths[:3])[:200]
    section = Section(f"Known about {subject}" if paths and not text else "May be relevant", tokens)
    length = 360 if len(hits) <= 3 else 240
    about = tuple(map(basename, paths))
    items = []
    for hit, verdict in sorted(zip(hits, verdicts, strict=True), key=lambda pair: bool(pair[1].stale)):
        entry = hit.entry
        passage = prose.chunks(entry.text[:20_000])[hit.chunk :][:1] if hit.chunk > _CHUNKS_IN_A_GIST else []
        excerpt = gist(
            passage[0] if passage else entry.own_text, length, about, tuple(prose.subject_words(text)[:12])
        )
        indirect = hit.signals["related_files"] and not hit.signals["files"]
        line = entry_item(section, entry, f"(on {entry.files[0]}) {excerpt}" if indirect else excerpt, now)
        items.append(noted(line, verdict.note))
    return frame(items, [section], tokens)
