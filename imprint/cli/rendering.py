"""Stored text as styled lines of the terminal's width. Slow to import, so a pipe never gets here."""

import re
from collections.abc import Iterator, Set
from typing import ClassVar

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, JustifyMethod, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown
from rich.text import Text
from rich.theme import Theme

from imprint.cli.terminal import printable
from imprint.language.words import stem_set, stems_in_names

_WIDEST = 120  # longer lines are hard to read
_MATCH = "bold underline yellow"
_WORD = re.compile(r"\w+")
_SUFFIX = re.compile(r"(?<=\w{4})(?:y|ion|ment)$")
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])

console = Console(theme=Theme({"markdown.code": "cyan"}), markup=False, emoji=False, highlight=False)


class _Heading(Heading):
    LEVEL_ALIGN: ClassVar[dict[str, JustifyMethod]] = {}


class _Code(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Text(self.text.plain.rstrip(), "markdown.code")


class _Markdown(Markdown):
    """`List<T>` stays text, and so does a line break."""

    elements: ClassVar = Markdown.elements | {"heading_open": _Heading, "fence": _Code, "code_block": _Code}

    def __init__(self, text: str) -> None:
        super().__init__("", hyperlinks=False)
        self.parsed = _PARSER.parse(text)
        for token in (token for block in self.parsed for token in block.children or ()):
            if token.type == "softbreak":
                token.type = "hardbreak"


def roots(text: str) -> set[str]:
    """Cut as short as the index cuts them, so that "migration" marks "migrate"."""
    return {_SUFFIX.sub("", stem) for stem in stem_set(text) | stems_in_names(text)}


def width() -> int:
    return min(console.width, _WIDEST)


def lines_of(text: str, *, indent: int = 0, markdown: bool = False) -> list[Text]:
    room, text = max(width() - indent, 10), printable(text).expandtabs(4)
    rows = console.render_lines(
        _Markdown(text) if markdown else Text(text), console.options.update_width(room), pad=False
    )
    # Again, since Markdown decodes the escapes in a link.
    lines = [Text.assemble(*((printable(part.text), part.style or "") for part in row)) for row in rows]
    for line in lines:
        line.rstrip()
    return lines[next((at for at, line in enumerate(lines) if line), len(lines)) :]


def excerpt(lines: list[Text], most: int, wanted: Set[str] = frozenset()) -> list[Text]:
    """The stretch with most of the wanted roots, which are marked. An ellipsis stands for the rest."""
    lines = [line for line in lines if line]
    held = [_marked(line, wanted) for line in lines]
    starts = range(max(len(lines) - most, 0) + 1)
    start = max(starts, key=lambda at: len(set[str]().union(*held[at : at + most])))
    if start:  # the earliest such stretch ends on its match, which reads better near the top
        start = min(next(at for at in range(start, len(lines)) if held[at]), starts[-1])
    kept = lines[start : start + most]
    if start:
        kept[0] = Text.assemble(("…", "dim"), kept[0])
    if start + most < len(lines):
        kept[-1] = Text.assemble(kept[-1], ("…", "dim"))
    return kept


def put(lines: list[Text], margin: str = "", style: str = "") -> None:
    for line in lines:
        console.print(Text.assemble((margin, style), line), no_wrap=True, overflow="ellipsis", width=width())


def say(text: str, style: str = "") -> None:
    console.print(Text(printable(text), style), width=width())


def _marked(line: Text, wanted: Set[str]) -> set[str]:
    found = set[str]()
    for word, stems in _matches(line.plain, wanted):
        line.stylize(_MATCH, *word.span())
        found |= stems
    return found


def _matches(text: str, wanted: Set[str]) -> Iterator[tuple[re.Match[str], Set[str]]]:
    for word in _WORD.finditer(text if wanted else ""):
        if stems := roots(word[0]) & wanted:
            yield word, stems
