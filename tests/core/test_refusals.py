"""A value that does not fit is refused by its field's name, in plain words."""

import pytest

from imprint import api
from imprint.core.errors import ImprintError
from imprint.serve.arguments import converted


@pytest.mark.parametrize(
    ("shape", "given", "field", "words"),
    [
        (api.NewTask, {"title": " "}, "title", "`title` must not be empty"),
        (api.NewTask, {}, "title", "`title` is missing"),
        (api.NewTask, {"title": 5}, "title", "`title` must be text"),
        (api.NewTask, {"title": "x" * 501}, "title", "`title` must be at most 500 characters long"),
        (api.NewTask, {"titel": "x"}, "titel", "`titel` is not a known field; did you mean `title`?"),
        (api.NewTask, [], None, "what was given must be an object with named fields"),
        (api.UpdateTask, {"priority": "x"}, "priority", "`priority` must be one of high, low, medium"),
        (api.Update, {"strength": 11}, "strength", "`strength` must be a whole number from 1 to 10"),
        (api.Update, {"files": [1]}, "files[0]", "each value of `files` must be text"),
        (api.Update, {"pinned": "x"}, "pinned", "`pinned` must be true or false"),
        (api.Stale, {"days": 0}, "days", "`days` must be a number above 0 and up to 36,500"),
        (api.Compact, {"ids": []}, "ids", "`ids` must not be empty"),
        (api.Compact, {"ids": ["a"] * 201}, "ids", "`ids` must have at most 200 values"),
        (api.Save, {"items": [{"text": "a"}, {}]}, "items[1].text", "item 1: `text` is missing"),
    ],
)
def test_a_refusal_names_the_field_and_the_cause(shape, given, field, words):
    with pytest.raises(ImprintError) as raised:
        converted(given, shape)
    assert (raised.value.field, str(raised.value)) == (field, words)


def test_the_client_names_what_it_cannot_send(imprint):
    with pytest.raises(ImprintError, match="`query` holds a value of the wrong kind") as raised:
        imprint.call("search", limit=1, query=object())
    assert raised.value.field == "query"
