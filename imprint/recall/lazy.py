"""Of what was saved or learned, the few entries that bear on a prompt or a file. Wrong context does harm."""

from datetime import datetime
from itertools import islice
from os.path import basename

from imprint.code.blast_radius import Neighbours
from imprint.code.staleness import Verdict
from imprint.language import prose
from imprint.language.gist import gist
from imprint.language.words import subject_words
from imprint.recall.framing import Item, Section, noted
from imprint.recall.ranker import Candidate, Hit, Ranking
from imprint.recall.window import Window
from imprint.recall.wording import distinct, entry_item

LAZY_TOKENS = 400
# A match's evidence is its cosine plus this share of its keyword coverage. bench/fit.py sets the threshold.
COVERAGE_WEIGHT = 0.3
LEAST_EVIDENCE = 0.61
_LEAST_COVERAGE_ALONE = 0.6  # with no vector, most of the prompt's rare words must be there
_BEHIND_THE_BEST = 0.1
_CONSIDERED = 12
_CONSIDERED_WITH_FILES = 30
_MOST_INFERRED = 2  # for a file alone; saved entries have no such limit
_FOCUSED_FILES = 4  # an entry about more files than this says little about each one
_CHUNKS_IN_A_GIST = 8  # a gist reads this far; a match beyond it is quoted from its own chunk


def evidence(cosine: float | None, coverage: float) -> float:
    if cosine is None:
        return LEAST_EVIDENCE * min(coverage / _LEAST_COVERAGE_ALONE, 1.2)
    return cosine + COVERAGE_WEIGHT * min(coverage, 1)


def known_files(neighbours: Neighbours, touched: tuple[str, ...], named: tuple[str, ...]) -> list[str]:
    """The checkout's files for these paths. A name that fits several files stands for none."""
    endings = (f"/{name}" for name in named if name not in neighbours)
    fitting = ([path for path in neighbours if path.endswith(ending)] for ending in endings)
    return [*touched, *named, *(paths[0] for paths in fitting if len(paths) == 1)]


def relevant(
    ranking: Ranking, saved: Ranking | None, paths: tuple[str, ...], window: Window, most: int
) -> list[Hit]:
    """Matches for the text, then what was saved or learned about the files, then a model's memories of them.

    `saved` ranks the saved and learned entries alone, so that no number of others can crowd them out.
    """
    leading = list(ranking.leading(_CONSIDERED_WITH_FILES if paths else _CONSIDERED))
    bar = max(LEAST_EVIDENCE, max(map(evidence_of, leading), default=0) - _BEHIND_THE_BEST)
    chosen = list(islice(ranking.hits([seen for seen in leading if evidence_of(seen) >= bar]), most))
    if saved:
        hits = saved.hits(list(saved.leading(_CONSIDERED_WITH_FILES)))
        chosen += islice((hit for hit in hits if not window.holds(hit.entry)), most)
    about_files = ranking.hits([seen for seen in leading if seen.signals["files"]])
    # Those already told still take their places, so that a repeat is not replaced by something weaker.
    chosen += islice((hit for hit in about_files if _was_inferred_of(hit, paths)), _MOST_INFERRED)
    by_id = {hit.entry.id: hit for hit in reversed(chosen)}
    untold = (entry for entry in distinct([hit.entry for hit in chosen]) if not window.holds(entry))
    return [by_id[entry.id] for entry in untold][:most]


def evidence_of(seen: Candidate) -> float:
    return evidence(seen.cosine, seen.signals["coverage"])


def _was_inferred_of(hit: Hit, paths: tuple[str, ...]) -> bool:
    entry = hit.entry
    is_about = len(entry.files) <= _FOCUSED_FILES or any(basename(path) in entry.text for path in paths)
    return entry.source == "model" and entry.strength > 5 and is_about


def items(
    section: Section,
    hits: list[Hit],
    verdicts: list[Verdict],
    text: str,
    paths: tuple[str, ...],
    now: datetime,
) -> list[Item]:
    length = 360 if len(hits) <= 3 else 240
    about, asked = tuple(map(basename, paths)), tuple(subject_words(text)[:12])
    found = []
    for hit, verdict in sorted(zip(hits, verdicts, strict=True), key=lambda pair: bool(pair[1].stale)):
        entry = hit.entry
        passage = prose.chunks(entry.text[:20_000])[hit.chunk :][:1] if hit.chunk > _CHUNKS_IN_A_GIST else []
        excerpt = gist(passage[0] if passage else entry.own_text, length, about, asked)
        indirect = hit.signals["related_files"] and not hit.signals["files"]
        line = entry_item(section, entry, f"(on {entry.files[0]}) {excerpt}" if indirect else excerpt, now)
        found.append(noted(line, verdict.note))
    return found
