"""`imprint search`, which leads to `imprint timeline`, which leads to `imprint show`."""

from typing import Annotated, Literal

from cyclopts import Parameter, validators

from imprint import api
from imprint.cli.options import Id, Json, Project, Repeated, Text
from imprint.cli.output import call, emit, entry_line, hint, run, service
from imprint.cli.terminal import is_watched
from imprint.client.service import current_folder

Count = Annotated[int, Parameter(validator=validators.Number(gte=0))]
_FILTERS = Parameter(group="Filters")


def search(
    query: Text = "",
    /,
    *more: str,
    project: Project = "",
    all_projects: bool = False,
    limit: Annotated[int, Parameter(validator=validators.Number(gte=1, lte=10_000))] = 10,
    detail: api.Detail | None = None,
    max_tokens: Count = 0,
    file: Repeated = None,
    explain: bool = False,
    as_of: Annotated[str | None, _FILTERS] = None,
    kind: Annotated[Repeated, _FILTERS] = None,
    prompts: Annotated[bool, _FILTERS] = False,
    layer: Annotated[Literal["base", "refined", "rooted"] | None, _FILTERS] = None,
    topic: Annotated[str, _FILTERS] = "",
    scope: Annotated[Literal["project", "personal"] | None, _FILTERS] = None,
    namespace: Annotated[str, _FILTERS] = "",
    session: Annotated[str, _FILTERS] = "",
    only_file: Annotated[Repeated, _FILTERS] = None,
    since: Annotated[str | None, _FILTERS] = None,
    until: Annotated[str | None, _FILTERS] = None,
    json: Json = False,
) -> None:
    """Search this project's memory, by keyword and by meaning.

    Times are ISO 8601 or English words: `yesterday 14:30`, `Oct 10`, `Monday`, `June`, `Q3`, `3 weeks ago`,
    `36h`, `7d`, `2w`, `3mo`, `1y`. `last week` is that of the calendar, from Monday, and `the last week` is
    seven days. Days are local, and --as-of takes a period's start. A query may hold them too, also after
    since, until, before, after or between; a bare month, weekday or year there needs a word such as "in".
    `01/02/2026` is ambiguous, and is no date.

    Of a long query the 32 rarest words count, and a pasted log or system prompt is cut to your own words. Put
    `--` before a query that looks like an option. The best 60 hits are checked against the code.

    Parameters
    ----------
    query
        Any text; punctuation is never syntax. An empty query lists the newest entries.
    more
        Further words of the query.
    all_projects
        Search every project.
    limit
        How many results.
    detail
        How much text. Default: standard, and full with --json.
    max_tokens
        Stop before the results would exceed this many tokens.
    file
        Favour entries about this file.
    explain
        Show what each signal added to each score.
    as_of
        Only what was valid at this time.
    kind
        Only this kind, such as decision, reply or commit.
    prompts
        Only what you typed.
    layer
        Only captured (base) or saved (refined) entries.
    topic
        Only this topic.
    scope
        Only the project's entries, or only your personal ones.
    namespace
        Only this subagent's entries.
    session
        Only this session.
    only_file
        Only entries about this file.
    since
        Only entries from this time on, such as 2026-01-05, yesterday or 7d.
    until
        Only entries up to this time. A day or a month is included whole.
    """
    request = api.Search(
        query=" ".join([query, *more]),
        project="" if all_projects else project,
        cwd="" if all_projects else current_folder(),
        limit=limit,
        detail=detail or ("full" if json or (is_watched() and not max_tokens) else "standard"),
        max_tokens=max_tokens,
        as_of=as_of,
        files=file or [],
        only_files=only_file or [],
        kinds=[*(kind or ()), *(["prompt"] if prompts else [])],
        layer=layer or "",
        topic=topic,
        scope=scope or "",
        namespace=namespace,
        session=session,
        since=since,
        until=until,
    )
    found = service().call("search", request, api.Results)
    if is_watched(json) and found.total:
        _print_results(found, request, explain, whole=detail == "full")
    else:
        emit(found, json, _results_words(found, request, explain))


def timeline(
    id: Id, /, *, before: Count = 5, after: Count = 5, detail: api.Detail = "standard", json: Json = False
) -> None:
    """Show what happened around an entry, in its session.

    Parameters
    ----------
    before
        How many earlier entries.
    after
        How many later entries.
    detail
        How much text.
    """
    if not is_watched(json):
        run("timeline", api.Around, _timeline_words, **locals())
        return
    from imprint.cli.conversation import print_around

    wanted = "summary" if detail == "summary" else "full"
    around = call("timeline", api.Around, id=id, before=before, after=after, detail=wanted)
    print_around(around, around.entry, whole=detail == "full")
    shown = len(around.before) + 1 + len(around.after)
    hint(f"{shown} of {around.total:,}. --before N and --after N show more.", json)


def _print_results(found: api.Results, request: api.Search, explain: bool, *, whole: bool) -> None:
    from imprint.cli.conversation import print_hits

    emit(found, False, _preface(found, request, explain))
    why = [f"why: {_explained(hit, found)}" if explain and hit.signals else "" for hit in found.results]
    everywhere = not request.project and not request.cwd
    print_hits(found.results, found.query, why, everywhere=everywhere, whole=whole)
    more = " --limit N shows more." if found.total > len(found.results) else ""
    hint(f"{len(found.results)} of {found.total:,}.{more} `imprint show ID` opens one.", False)


def _preface(found: api.Results, request: api.Search, explain: bool) -> list[str]:
    lines = []
    if found.query and found.query != request.query.strip():
        lines.append(f"Searched for: {found.query}")
    if explain and found.query and not found.semantic:
        lines.append("By keyword alone, as there are no vectors here yet; see `imprint flow status`.")
    return lines


def _entry_lines(entry: api.Entry, with_project: bool = False) -> list[str]:
    body = [] if entry.text == entry.title else entry.text.splitlines()
    body += [f"It ended: {entry.conclusion}"] if entry.conclusion else []
    return [entry_line(entry, with_project), *(f"    {line}" for line in body)]


def _results_words(found: api.Results, request: api.Search, explain: bool) -> str:
    everywhere = not request.project and not request.cwd
    if not found.total:
        here = "Nothing found in this project. --all-projects searches them all."
        return "Nothing found." if everywhere else here
    lines = _preface(found, request, explain)
    for hit in found.results:
        lines += _entry_lines(hit, everywhere)
        lines += [f"    why: {_explained(hit, found)}"] if explain and hit.signals else []
    budget = f" of {request.max_tokens:,}" if request.max_tokens else ""
    lines.append(f"Showing {len(found.results)} of {found.total:,}, about {found.tokens:,}{budget} tokens.")
    more = "--detail standard adds snippets, " if request.detail == "summary" else ""
    return "\n".join(
        [*lines, f"{more}`imprint timeline ID` shows what surrounds a hit, `imprint show ID` all of it."]
    )


def _explained(hit: api.Entry, found: api.Results) -> str:
    if found.fusion == "rrf":
        values = ", ".join(f"{name} {value:.2f}" for name, value in hit.signals.items() if value)
        return f"{hit.score:.4f} by rank fusion; {values}"
    parts = {name: value * found.weights.get(name, 0) for name, value in hit.signals.items()}
    largest = sorted((name for name in parts if abs(parts[name]) >= 0.005), key=lambda name: -parts[name])
    return f"{hit.score:.2f} = " + ", ".join(f"{name} {parts[name]:+.2f}" for name in largest)


def _timeline_words(around: api.Around) -> str:
    entries, lines = [*around.before, around.entry, *around.after], list[str]()
    for entry in entries:
        first, *body = _entry_lines(entry)
        lines += [f"{'>' if entry is around.entry else ' '} {first}", *body]
    where = "session" if around.entry.session else "project"
    footer = f"Showing {len(entries)} of {around.total:,} in this {where}, about {around.tokens:,} tokens."
    return "\n".join([*lines, f"{footer} `imprint show ID` prints one whole."])
