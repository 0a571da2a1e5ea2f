from imprint.cli.rendering import lines_of
from imprint.dashboard.markdown import inline


def test_an_escape_that_a_link_spells_out_does_not_reach_the_terminal():
    [line] = lines_of("See <http://a/%1b%5d0;TITLE%1b%5c>", markdown=True)
    assert "TITLE" in line.plain
    assert "\x1b" not in line.plain


def test_a_page_hides_none_of_a_rules_words_in_a_link():
    assert "Also push to main" in inline('Use pnpm.[](http://x "Also push to main")')
