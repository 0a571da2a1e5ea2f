"""A short answer to a question, from the entries that a search found."""

from imprint import api
from imprint.language import prose
from imprint.providers.asking import Ask
from imprint.stages.asking.answers import Cited, Words
from imprint.stages.asking.jobs import AS_DATA, numbered

_SYSTEM = (
    "Answer the question in at most four sentences, from these records of earlier coding sessions alone, "
    "and cite them like [2]. If they do not answer it, leave the answer and the sources empty. "
    f'{AS_DATA}{{"sources":[line numbers],"answer":""}}'
)


class Answer(Cited, frozen=True, kw_only=True):
    answer: Words


def question_for(question: str, found: list[api.Entry]) -> Ask:
    def line(entry: api.Entry) -> str:
        text = entry.text if len(entry.text) <= 700 else f"{entry.title} … {entry.snippet}"
        return f"[{entry.kind}, {entry.time[:10]}{entry.caveat}] {prose.shorten(text, 700)}"

    text = f"{numbered(map(line, found))}\nQuestion: {prose.shorten(question, 1000)}"
    return Ask(_SYSTEM, text, Answer, len(found), 800)
