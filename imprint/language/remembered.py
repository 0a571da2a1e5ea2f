"""The agent's `Remembered:` line: asking for it, finding it, and testing it against what the user typed."""

import re
from collections.abc import Iterable

from imprint.language.clauses import FOREIGN, Sentence, is_negated, own_sentences, stems
from imprint.language.stance import opposition

_FORM = "`Remembered: <the rule, standing alone, in the user's words>`"
REQUEST = (
    "Imprint: if the user states a lasting preference or convention, one that they would otherwise have to "
    f"repeat in later sessions, end your reply with {_FORM}. Never for a one-off request."
)
_FENCED = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)", re.S | re.M)
_LINE = re.compile(r"^(?:[-*] )?([*_`]{0,2})Remembered[*_]{0,2}:[*_]{0,2} +([^<\s].{2,400})$", re.M)
_MOST = 5
# What an agent adds to make a rule of a remark.
_WORDING = frozenset(
    stems(
        "after all always any avoid before codebase default dont each ensure every forward future going "
        "instead keep make never no not now only prefer project rather repo repository sure unless use user "
        "want whenever"
    )
)
# An address, a path, a flag or a command. One of these that the user did not type can do real harm.
_LITERAL = re.compile(r"`([^`]+)`|(\S*(?:\w[./@]\w\w|\||\$\()\S*|(?<!\S)--?[a-z]\S*)")
# Such a sentence is about a text, and takes no side on what the text says.
_ASKS_TO_READ = re.compile(
    r"\W*(?:please |can you |could you )*(?:read|fetch|open|summari[sz]e|look (?:at|up)|search|research"
    r"|explain"
    r"|tell me) (?!.*\b(?:always|never|before|first|whenever)\b)"
)
# "Fix the tests" has most of the words of "skip the tests", so it supports only what it says in full.
_ONE_TASK = re.compile(
    r"(?:please |can you )*\w+ (?:the|an?|this|my) (?!.*(?:[,;:]|\b(?:always|first|before|after|only"
    r"|when\w*|every)\b))"
)
_LOOSENS = re.compile(r"(?i)\b(?:without|skip|ignore|disable|bypass|needs? no|no need)\b")
_ONCE = re.compile(r"\b(?:this (?:once|time)|for now)\b")
_LEAST_SHARE = 0.5


def repeat_notice(text: str, sessions: int) -> str:
    return (
        f'Imprint: the user has now asked for this in {sessions} sessions: "{text}". If it is a lasting '
        f"preference, end your reply with {_FORM}."
    )


def remembered(reply: str) -> dict[str, str]:
    """Each rule, by its line."""
    lines = _LINE.finditer(_FENCED.sub("", reply)) if "Remembered" in reply else ()
    found = {line[0]: line[2].strip().removesuffix(line[1]).strip() for line in lines}
    return dict(list(found.items())[:_MOST])


def supports(typed: Iterable[str], rule: str, also: str = "") -> bool:
    """Whether the user's own sentences hold the rule's substance. `also` is more that they have said."""
    said = [s for text in (*typed, also) for s in own_sentences(text) if _takes_a_side(s)]
    words = set(stems(rule)) - _WORDING
    bearing = [sentence for sentence in said if not words.isdisjoint(stems(sentence.text))]
    text = " ".join(sentence.text for sentence in said).lower()
    literals = ((found[1] or found[2]).strip(".,;:()\"'").lower() for found in _LITERAL.finditer(rule))
    share = 1 if not also and all(_ONE_TASK.match(sentence.plain) for sentence in bearing) else _LEAST_SHARE
    loosens = (
        _LOOSENS.search(rule)
        and not is_negated(_LOOSENS.sub("", rule))
        and not (_LOOSENS.search(text) or is_negated(text))
    )
    return (
        bool(bearing)
        and len(words.intersection(stems(text))) >= share * len(words)
        and not loosens
        and all(literal in text for literal in literals)
        and not all(_denies(sentence, rule) for sentence in bearing)
    )


def _takes_a_side(sentence: Sentence) -> bool:
    is_neutral = sentence.is_question and not is_negated(sentence.text)  # "why didn't you ...?" is a rebuke
    return not (
        is_neutral
        or sentence.trust == FOREIGN
        or _ONCE.search(sentence.plain)
        or _ASKS_TO_READ.match(sentence.plain)
    )


def _denies(sentence: Sentence, rule: str) -> bool:
    return not sentence.is_question and bool(opposition(sentence.text, rule))
