"""Hits and entries for a person: who said what, to which question."""

from collections.abc import Set

from rich.text import Text

from imprint import api
from imprint.api.as_text import local_time
from imprint.cli.output import call
from imprint.cli.rendering import excerpt, lines_of, put, roots, say
from imprint.cli.terminal import printable
from imprint.core.records import MESSAGES, REQUESTS
from imprint.language.one_line import one_line

_SPEAKERS = {"prompt": "You", "pasted": "You pasted", "automated": "A script", "reply": "Agent"}
_HIT_LINES, _CONTEXT_LINES, _NEIGHBOUR_LINES = 4, 2, 6
_LONGEST_RENDERED = 20_000  # characters; of a longer hit, the service's snippet is shown
_MOST_LOOKED_UP = 1000
_MOST_SOURCES = 12


def print_hits(
    hits: list[api.Entry], query: str, notes: list[str], *, everywhere: bool, whole: bool = False
) -> None:
    """Each hit is followed by its note."""
    wanted = roots(query)
    turns = {turn.id: turn for turn in _turns(hits[:_MOST_LOOKED_UP])}
    for hit, note in zip(hits, notes, strict=True):
        _heading(hit, with_project=everywhere)
        if hit.text and hit.kind not in REQUESTS and (turn := turns.get(hit.id)):
            _aside("Asked: ", turn.question, wanted)
        text = hit.text if whole or len(hit.text) <= _LONGEST_RENDERED else hit.snippet
        if _has_own_title(hit):
            put(excerpt(lines_of(hit.title, indent=4), _CONTEXT_LINES, wanted), "  ")
        body = _body(hit, text, indent=4)
        put(excerpt(body, len(body) if whole else _HIT_LINES, wanted), "  ")
        _aside("Answer: ", one_line(hit.conclusion), wanted, markdown=True)
        put(lines_of(note, indent=2), "  ")
        say("")


def print_answer(found: api.Answered, question: str, *, everywhere: bool) -> None:
    put(lines_of(found.answer or f"No answer: {found.skipped}. The best sources:", markdown=True))
    say("")
    numbered = enumerate(found.sources, 1)
    shown = {number: entry for number, entry in numbered if number in found.cited or not found.answer}
    notes = [f"Cited as [{number}]" if found.answer else "" for number in shown]
    print_hits(list(shown.values()), question, notes, everywhere=everywhere)


def print_entry(entry: api.Shown) -> None:
    """A captured entry stands between its turn's prompt and the reply that ended it."""
    if entry.layer != "base" or not entry.session:
        _whole(entry)
        _print_sources(entry)
        return
    around = call("timeline", api.Around, id=entry.id, before=4, after=4, detail="full")
    near = {one.id for one in (*around.before, entry, *around.after)}
    [turn] = _turns([entry])
    if turn.prompt and turn.prompt.id not in near:
        _said(turn.prompt)
        say("⋮\n", "dim")
    print_around(around, entry)
    if turn.ending and turn.ending.id not in near:
        say("⋮\n", "dim")
        _said(turn.ending)


def print_around(around: api.Around, focus: api.Entry, *, whole: bool = False) -> None:
    _in_order(around.before, whole)
    _whole(focus)
    _in_order(around.after, whole)


def _print_sources(entry: api.Entry) -> None:
    """Its evidence, so that the reader can judge it."""
    sources = call("lookup", api.Entries, ids=entry.sources[-_MOST_SOURCES:]).entries
    if sources:
        rest = len(entry.sources) - len(sources)
        say(f"Made from these, and {rest} more:\n" if rest else "Made from these:\n", "dim")
    wanted = roots(entry.text)
    for source in sources:
        _heading(source)
        put(excerpt(_titled(source, indent=3), _CONTEXT_LINES, wanted), "  ")
        say("")


def _turns(entries: list[api.Entry]) -> list[api.Turn]:
    ids = [entry.id for entry in entries if entry.layer == "base" and entry.session]
    return call("turns", api.Turns, ids=ids, detail="full").turns


def _in_order(entries: list[api.Entry], whole: bool) -> None:
    """A tool call takes one line, unless all is wanted whole."""
    for at, entry in enumerate(entries, 1):
        if whole or entry.kind in MESSAGES:
            _said(entry, whole=whole)
            continue
        failed = " (failed)" if entry.outcome == "failed" else ""
        put([Text(printable(f"{entry.id[:8]}{failed}  {entry.title}"), "dim")], "  ")
        if at == len(entries) or entries[at].kind in MESSAGES:
            say("")


def _said(entry: api.Entry, *, whole: bool = False) -> None:
    _heading(entry)
    lines = _titled(entry, indent=3)
    put(lines if whole else excerpt(lines, _NEIGHBOUR_LINES), "  ")
    say("")


def _whole(entry: api.Entry) -> None:
    _heading(entry, margin="┃ ")
    put(_titled(entry, indent=2), "┃ ", "green")
    say("")


def _titled(entry: api.Entry, *, indent: int) -> list[Text]:
    title = lines_of(entry.title, indent=indent) if _has_own_title(entry) else []
    return title + _body(entry, entry.text, indent=indent)


def _heading(entry: api.Entry, *, with_project: bool = False, margin: str = "") -> None:
    who = _SPEAKERS.get(entry.kind, entry.kind.capitalize())
    facts = [local_time(entry.time), entry.id[:8], entry.project if with_project else ""]
    facts += [entry.namespace, entry.author and f"by {entry.author}", "rewound" if entry.rewound else ""]
    facts += ["failed" if entry.outcome == "failed" else "", entry.archived]
    colour = "bold blue" if entry.kind in REQUESTS else "bold"
    rest = printable("  ".join(filter(None, facts)))
    put([Text.assemble((printable(who), colour), "  ", (rest, "dim"))], margin, "green")
    for line in lines_of(entry.caveat.strip(), indent=2):
        line.stylize("red")
        put([line], margin or "  ", "green")


def _aside(label: str, text: str, wanted: Set[str], *, markdown: bool = False) -> None:
    lines = excerpt(lines_of(text, indent=len(label) + 4, markdown=markdown), _CONTEXT_LINES, wanted)
    for at, line in enumerate(lines):
        line.stylize_before("dim")
        put([line], "  " + (" " * len(label) if at else label), "blue")


def _has_own_title(entry: api.Entry) -> bool:
    """A message's title is only a piece of its text."""
    if not entry.text:
        return True
    return entry.kind not in MESSAGES and not entry.text.startswith(entry.title.rstrip("…"))


def _body(entry: api.Entry, text: str, *, indent: int) -> list[Text]:
    """What a person typed or a tool printed is not Markdown."""
    is_prose = entry.kind in ("reply", "plan") or (entry.layer != "base" and entry.kind != "fix")
    return lines_of(text, indent=indent, markdown=is_prose)
