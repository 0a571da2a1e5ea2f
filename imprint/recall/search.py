"""Search results, at a level of detail and within a number of tokens."""

import math
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from imprint import api
from imprint.code.staleness import Verdict
from imprint.core.filters import PERSONAL
from imprint.core.records import Entry, Project
from imprint.core.times import iso
from imprint.language import prose
from imprint.language.gist import best_stretch
from imprint.recall.ranker import Hit

_SNIPPET_LENGTH = 300
_HEADING_TOKENS = 12  # an id, a time and a kind


def tokens_of(entry: api.Entry) -> int:
    return _HEADING_TOKENS + prose.estimate_tokens(entry.title + entry.text + entry.conclusion)


def within(entries: Iterable[api.Entry], max_tokens: int) -> list[api.Entry]:
    """The first entries that fit. One that is too long at full detail is given as its snippet."""
    kept: list[api.Entry] = []
    for entry in entries:
        if max_tokens:
            room = max_tokens - sum(map(tokens_of, kept))
            shorter = (
                replace(entry, text=text, conclusion=entry.conclusion if text else "")
                for text in (entry.text, entry.snippet, *([] if kept else [""]))
            )
            if (fitting := next((form for form in shorter if tokens_of(form) <= room), None)) is None:
                break
            entry = fitting
        kept.append(entry)
    return kept


def present_hit(hit: Hit, query: str, projects: Mapping[str, Project], detail: str) -> api.Entry:
    snippet = "" if detail == "summary" else _snippet(hit, query)
    return replace(present(hit.entry, projects, detail, snippet), score=hit.score, signals=hit.signals)


def with_verdict(entry: api.Entry, verdict: Verdict) -> api.Entry:
    if not any(verdict):
        return entry
    renamed = dict(verdict.moved)
    files = [renamed.get(path, path) for path in entry.files]
    return replace(entry, stale=verdict.stale, unmerged=verdict.unmerged, renamed=renamed, files=files)


def quotations_last(hits: list[Hit]) -> list[Hit]:
    """A summary or lesson made by rule only repeats its sources, so beside one of them it adds little."""
    found = {hit.entry.id for hit in hits}
    return sorted(
        hits, key=lambda hit: hit.entry.source == "derived" and not found.isdisjoint(hit.entry.sources)
    )


def reranked(
    hits: list[Hit], verdicts: list[Verdict], weights: dict[str, float]
) -> list[tuple[Hit, Verdict]]:
    """Only the best candidates are checked against the code, so these two signals come last."""
    ranked, floor = [], math.inf
    for hit, verdict in zip(hits, verdicts, strict=True):
        floor = min(floor, hit.score)  # a near repeat stays where it was set back to
        flags = {"stale": float(bool(verdict.stale)), "unmerged": float(bool(verdict.unmerged))}
        if loss := sum(weights.get(name, 0) * value for name, value in flags.items()):
            hit = hit._replace(score=round(hit.score + loss, 4), signals=hit.signals | flags)
        ranked.append((floor + loss, hit, verdict))
    return [(hit, verdict) for _, hit, verdict in sorted(ranked, key=lambda found: -found[0])]


def _snippet(hit: Hit, query: str) -> str:
    """The stretch of the best chunk that holds the most of the query's words."""
    if len(hit.entry.text) <= _SNIPPET_LENGTH:
        return " ".join(hit.entry.text.split())
    chunks = prose.chunks(hit.entry.text[: (hit.chunk + 2) * prose.CHUNK_LENGTH])
    text = " ".join(chunks[min(hit.chunk, len(chunks) - 1)].split())
    start = best_stretch(text, query, _SNIPPET_LENGTH - 20)
    return ("…" if start or hit.chunk else "") + prose.shorten(text[start:], _SNIPPET_LENGTH - 1)


def present(
    entry: Entry, projects: Mapping[str, Project], detail: str = "full", snippet: str = ""
) -> api.Entry:
    snippet = "" if detail == "summary" else snippet or prose.shorten(entry.text, _SNIPPET_LENGTH)
    project = projects.get(entry.project)
    return api.Entry(
        id=entry.id,
        layer=entry.layer,
        kind=entry.kind,
        title=entry.title,
        text=entry.text if detail == "full" else snippet,
        project=project.name if project else entry.project,
        session=entry.session,
        time=iso(entry.valid_from),
        files=list(entry.files),
        snippet=snippet,
        strength=entry.strength,
        pinned=entry.pinned,
        revision=entry.revision,
        valid_to=iso(entry.valid_to) if entry.valid_to else None,
        key=entry.key,
        rewound=entry.rewound,
        topic=entry.topic,
        scope=PERSONAL if entry.project == PERSONAL else "project",
        agent=entry.agent,
        namespace=entry.namespace,
        branch=entry.branch,
        tool=entry.tool,
        outcome=entry.outcome,
        exit_code=entry.exit_code,
        concepts=list(entry.concepts),
        symbols=list(entry.symbols),
        urls=list(entry.urls),
        errors=list(entry.errors),
        refs=list(entry.refs),
        seen=entry.seen,
        last_seen=iso(entry.last_seen) if entry.last_seen else None,
        archived=entry.archived,
        reason=entry.reason,
        sources=list(entry.sources),
        confidence=entry.confidence,
        commit=entry.commit.strip("-"),
        source=entry.source,
        author=entry.author,
        category=entry.category,
        force=entry.force,
    )
