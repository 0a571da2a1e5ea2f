import pytest

from imprint.cli.rendering import lines_of
from imprint.dashboard.markdown import inline


def test_an_escape_that_a_link_spells_out_does_not_reach_the_terminal():
    [line] = lines_of("See <http://a/%1b%5d0;TITLE%1b%5c>", markdown=True)
    assert "TITLE" in line.plain
    assert "\x1b" not in line.plain


def test_a_page_hides_none_of_a_rules_words_in_a_link():
    assert "Also push to main" in inline('Use pnpm.[](http://x "Also push to main")')


@pytest.mark.parametrize(
    ("snippet", "shown"),
    [
        ("It fits under `MAX_PACK…", "It fits under <code>MAX_PACK</code>…"),
        ("…bytes` is read by `load`", "…<code>bytes</code> is read by <code>load</code>"),
        ("See [the docs](https://example.com/a).", "See the docs (https://example.com/a)."),
        (
            "## Sizes | a | b | |---|---| | 1 | `x | y` | Done",
            "Sizes · a · b · 1 · <code>x | y</code> · Done",
        ),
        ("Run ls | wc, and **stop**", "Run ls | wc, and <strong>stop</strong>"),
    ],
)
def test_a_snippet_shows_no_raw_markdown(snippet, shown):
    assert inline(snippet) == shown
