"""Running a search and printing it. Nothing here imports the parser, which takes longer than the rest."""

from imprint import api
from imprint.cli.output import emit, entry_line
from imprint.client.service import Client, current_folder


def print_search(request: api.Search, as_json: bool, explain: bool = False) -> None:
    found = Client().call("search", request, api.Results)
    emit(found, as_json, lambda found: _results_words(found, request, explain))


def ran_plain_search(arguments: list[str]) -> bool:
    """Words, and after them at most --project NAME and --json. Anything else is left to the parser."""
    as_json = arguments[-1:] == ["--json"]
    words, project = arguments[: len(arguments) - as_json], ""
    if words[-2:-1] == ["--project"]:
        words, project = words[:-2], words[-1]
    if any(word.startswith("-") for word in (*words, project)):
        return False
    detail: api.Detail = "full" if as_json else "standard"
    request = api.Search(query=" ".join(words), project=project, cwd=current_folder(), detail=detail)
    print_search(request, as_json)
    return True


def entry_lines(entry: api.Entry, with_project: bool = False) -> list[str]:
    body = [] if entry.text == entry.title else entry.text.splitlines()
    body += [f"It ended: {entry.conclusion}"] * bool(entry.conclusion)
    return [entry_line(entry, with_project), *(f"    {line}" for line in body)]


def _results_words(found: api.Results, request: api.Search, explain: bool) -> str:
    everywhere = not request.project and not request.cwd
    if not found.total:
        return (
            "Nothing found."
            if everywhere
            else "Nothing found in this project. --all-projects searches them all."
        )
    lines = []
    if found.query and found.query != request.query.strip():
        lines.append(f"Searched for: {found.query}")
    if explain and found.query and not found.semantic:
        lines.append("By keyword alone, as there are no vectors here yet; see `imprint flow status`.")
    for hit in found.results:
        lines += entry_lines(hit, everywhere)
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
