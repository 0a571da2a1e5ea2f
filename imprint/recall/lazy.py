"""Lazy injection: the few entries that matter to a prompt or a file, or nothing. Wrong context does harm."""

from datetime import datetime
from os.path import basename

from imprint import prose
from imprint.recall.blast_radius import Graph
from imprint.recall.framing import Framed, Section, frame
from imprint.recall.gist import gist
from imprint.recall.ranker import Hit, Ranking, Sighting
from imprint.recall.wording import distinct, entry_item

LAZY_TOKENS = 400
# A match's evidence is its cosine plus this share of its keyword coverage. bench/fit.py sets the threshold.
COVERAGE_WEIGHT = 0.3
LEAST_EVIDENCE = 0.61
_LEAST_COVERAGE_ALONE = 0.6  # with no vector, most of the prompt's rare words must be there
_BEHIND_THE_BEST = 0.1
_LEAST_WORDS = 2
_CONSIDERED = 12
_CONSIDERED_WITH_FILES = 30
_MOST_CAPTURED = 2  # for a file alone; saved entries have no such limit
_FOCUSED_FILES = 4  # an entry about more files than this says little about each one
_EXPLAINS = 7


def says_enough(text: str) -> bool:
    """Whether a prompt has a subject of its own. "Yes" and "run the tests again" have none."""
    return len(prose.subject_words(text)) >= _LEAST_WORDS or (not text.isascii() and len(text) >= 8)


def evidence(cosine: float | None, coverage: float) -> float:
    if cosine is None:
        return LEAST_EVIDENCE * min(coverage / _LEAST_COVERAGE_ALONE, 1.2)
    return cosine + COVERAGE_WEIGHT * min(coverage, 1)


def in_graph(graph: Graph, touched: tuple[str, ...], named: tuple[str, ...]) -> list[str]:
    """The graph's files for these paths. A name that fits several files stands for none."""
    endings = (f"/{name}" for name in named if name not in graph)
    fitting = ([path for path in graph if path.endswith(ending)] for ending in endings)
    return [*touched, *named, *(paths[0] for paths in fitting if len(paths) == 1)]


def relevant(ranking: Ranking, paths: tuple[str, ...], most: int) -> list[Hit]:
    """The same whatever was told before, so that a repeat is never replaced by something weaker."""
    leading = list(ranking.leading(_CONSIDERED_WITH_FILES if paths else _CONSIDERED))
    bar = max(LEAST_EVIDENCE, max(map(_evidence, leading), default=0) - _BEHIND_THE_BEST)
    chosen: list[Hit] = []
    captured = 0
    for hit in ranking.hits([seen for seen in leading if _evidence(seen) >= bar or _is_about(seen)]):
        if _evidence(hit) >= bar or (hit.entry.layer != "base" and _is_about(hit)):
            chosen.append(hit)
        elif captured < _MOST_CAPTURED and _tells_of_file(hit, paths):
            chosen.append(hit)
            captured += 1
        if len(chosen) >= most:
            break
    kept = {entry.id for entry in distinct([hit.entry for hit in chosen])}
    return [hit for hit in chosen if hit.entry.id in kept][:most]


def _evidence(seen: Sighting | Hit) -> float:
    return evidence(seen.cosine, seen.signals["coverage"])


def _is_about(seen: Sighting | Hit) -> bool:
    return bool(seen.signals["files"] or seen.signals["related_files"] or seen.signals["concepts"])


def _tells_of_file(hit: Hit, paths: tuple[str, ...]) -> bool:
    entry = hit.entry
    focused = len(entry.files) <= _FOCUSED_FILES
    explains = entry.strength >= _EXPLAINS and prose.insight(entry.text) >= 2
    if not hit.signals["files"]:
        return bool(hit.signals["related_files"]) and focused and explains
    if entry.kind == "commit":
        return focused and explains  # every file has commits, and most say nothing that the code does not
    return entry.strength > 5 and (focused or any(basename(path) in entry.text for path in paths))


def framed(hits: list[Hit], text: str, paths: tuple[str, ...], now: datetime, tokens: int) -> Framed:
    subject = ", ".join(paths[:3])[:200]
    section = Section(f"Known about {subject}" if paths and not text else "May be relevant", tokens)
    length = 360 if len(hits) <= 3 else 240
    about = tuple(map(basename, paths))
    items = []
    for hit in hits:
        entry = hit.entry
        passage = prose.chunks(entry.text[:20_000])[hit.chunk :][:1] if hit.chunk else []
        excerpt = gist(
            passage[0] if passage else entry.text, length, about, tuple(prose.subject_words(text)[:12])
        )
        indirect = hit.signals["related_files"] and not hit.signals["files"]
        items.append(
            entry_item(section, entry, f"(on {entry.files[0]}) {excerpt}" if indirect else excerpt, now)
        )
    return frame(items, [section], tokens)
