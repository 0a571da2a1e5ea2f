"""Search: BM25 over chunks, leaning towards stronger entries."""

from collections.abc import Mapping
from datetime import datetime

from imprint import api, prose
from imprint.ports import Filter, Match, Store
from imprint.records import Entry, Project
from imprint.times import iso

_CANDIDATES = 50
_SNIPPET_LENGTH = 300
_FILE_WEIGHT = 0.5


def search(
    store: Store,
    query: str,
    project: str,
    files: tuple[str, ...],
    as_of: datetime | None,
    limit: int,
    detail: str,
) -> api.Results:
    """An empty query lists the newest entries, about `files` if any are given."""
    if not query.strip():
        wanted = Filter(project=project, as_of=as_of, file_endings=files)
        newest = store.select(wanted, "newest", limit)
        return api.Results(store.count(wanted), [present(entry, store.projects, detail) for entry in newest])
    total, matches = store.match(query, Filter(project=project, as_of=as_of), max(limit, _CANDIDATES))
    if files:
        _, about_files = store.match(query, Filter(project=project, as_of=as_of, file_endings=files), limit)
        matches = list({match.entry.id: match for match in matches + about_files}.values())
    best = max((match.bm25 for match in matches), default=0) or 1
    scored = [(_signals(match, best, files), match) for match in matches]
    scored.sort(key=lambda pair: (_score(pair[0]), pair[1].entry.valid_from), reverse=True)
    hits = [
        present(match.entry, store.projects, detail, _snippet(match, query), signals)
        for signals, match in scored[:limit]
    ]
    return api.Results(total, hits)


def _signals(match: Match, best: float, files: tuple[str, ...]) -> dict[str, float]:
    shared = sum(any(f"/{path}".endswith(f"/{wanted}") for path in match.entry.files) for wanted in files)
    return {
        "bm25": round(match.bm25 / best, 4),
        "strength": match.entry.strength / 10,
        "files": round(shared / len(files), 4) if files else 0,
    }


def _score(signals: dict[str, float]) -> float:
    return round(signals["bm25"] * (0.6 + 0.4 * signals["strength"]) + _FILE_WEIGHT * signals["files"], 4)


def _snippet(match: Match, query: str) -> str:
    """The stretch of the best chunk that holds the most of the query's words."""
    text = " ".join(prose.chunks(match.entry.text)[match.chunk].split())
    lowered = text.lower()
    stems = {word.strip("?.,:;!\"'`()")[:6] for word in query[:500].lower().split()}
    stems = {stem for stem in stems if (len(stem) > 3 or not stem.isascii()) and stem in lowered}
    starts = {0, *(text.rfind(" ", 0, max(lowered.find(stem) - 40, 0)) + 1 for stem in stems)}
    start = max(
        sorted(starts), key=lambda at: sum(stem in lowered[at : at + _SNIPPET_LENGTH - 20] for stem in stems)
    )
    return ("…" if start or match.chunk else "") + prose.shorten(text[start:], _SNIPPET_LENGTH)


def present(
    entry: Entry,
    projects: Mapping[str, Project],
    detail: str = "full",
    snippet: str = "",
    signals: dict[str, float] | None = None,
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
        score=_score(signals) if signals else 0,
        signals=signals or {},
        snippet=snippet,
        strength=entry.strength,
        pinned=entry.pinned,
        revision=entry.revision,
        valid_to=iso(entry.valid_to) if entry.valid_to else None,
        key=entry.key,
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
    )
