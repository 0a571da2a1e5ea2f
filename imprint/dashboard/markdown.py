"""Messages as HTML. Their own HTML stays text, nothing is fetched, and links lead only to the web."""

from collections.abc import Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from imprint.language.one_line import one_line


class _Parser(MarkdownIt):
    def __init__(self) -> None:
        super().__init__("js-default", {"html": False, "breaks": True})
        self.disable(["image", "reference"])
        for tag in ("heading", "th", "td", "strong"):
            self.add_render_rule(f"{tag}_open", _tag)
            self.add_render_rule(f"{tag}_close", _tag)

    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("http://", "https://"))


def _tag(_renderer: object, tokens: Sequence[Token], at: int, *_: Any) -> str:
    """Bare, as pages allow no `style`. A message's headings rank below the page's own."""
    token = tokens[at]
    if token.markup == "__":  # far more often `__init__.py` than bold
        return "__"
    name = "h4" if token.type.startswith("heading") else token.tag
    return f"<{name}>" if token.nesting > 0 else f"</{name}>"


_BLOCKS = _Parser()
_LINE = _Parser().disable(["autolink", "link"])  # which would hide words that an agent is told


def markdown(text: str) -> Markup:
    return Markup(f'<div class="markdown">{_BLOCKS.render(text)}</div>')


def inline(text: str) -> Markup:
    """Code and emphasis alone, so that it fits in one line or inside a link."""
    return Markup(_LINE.renderInline(one_line(text)))
