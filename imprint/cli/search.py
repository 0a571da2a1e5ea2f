"""`imprint search`, which leads to `imprint timeline`, which leads to `imprint show`."""

from typing import Annotated, Literal

from cyclopts import Parameter, validators

from imprint import api
from imprint.cli.options import Files, Json, Project, Text
from imprint.cli.output import emit
from imprint.cli.searching import entry_lines, print_search
from imprint.client.service import Client, current_folder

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
    file: Files = None,
    explain: bool = False,
    as_of: Annotated[str | None, _FILTERS] = None,
    kind: Annotated[Files, _FILTERS] = None,
    prompts: Annotated[bool, _FILTERS] = False,
    layer: Annotated[Literal["base", "refined", "rooted"] | None, _FILTERS] = None,
    topic: Annotated[str, _FILTERS] = "",
    scope: Annotated[Literal["project", "personal"] | None, _FILTERS] = None,
    namespace: Annotated[str, _FILTERS] = "",
    session: Annotated[str, _FILTERS] = "",
    only_file: Annotated[Files, _FILTERS] = None,
    since: Annotated[str | None, _FILTERS] = None,
    until: Annotated[str | None, _FILTERS] = None,
    json: Json = False,
) -> None:
    """Search this project's memory, by keyword and by meaning.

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
        detail=detail or ("full" if json else "standard"),
        max_tokens=max_tokens,
        as_of=as_of,
        files=file or [],
        only_files=only_file or [],
        kinds=[*(kind or ()), *["prompt"] * prompts],
        layer=layer or "",
        topic=topic,
        scope=scope or "",
        namespace=namespace,
        session=session,
        since=since,
        until=until,
    )
    print_search(request, json, explain)


def timeline(
    id: str, /, *, before: Count = 5, after: Count = 5, detail: api.Detail = "standard", json: Json = False
) -> None:
    """Show what happened around an entry, in its session.

    Parameters
    ----------
    id
        An entry's id, or its first eight characters.
    before
        How many earlier entries.
    after
        How many later entries.
    detail
        How much text.
    """
    request = api.Timeline(id=id, before=before, after=after, detail=detail)
    emit(Client().call("timeline", request, api.Around), json, _timeline_words)


def _timeline_words(around: api.Around) -> str:
    entries, lines = [*around.before, around.entry, *around.after], list[str]()
    for entry in entries:
        first, *body = entry_lines(entry)
        lines += [f"{'>' if entry is around.entry else ' '} {first}", *body]
    where = "session" if around.entry.session else "project"
    footer = f"Showing {len(entries)} of {around.total:,} in this {where}, about {around.tokens:,} tokens."
    return "\n".join([*lines, f"{footer} `imprint show ID` prints one whole."])
