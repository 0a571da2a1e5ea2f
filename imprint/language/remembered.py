"""The agent's `Remembered:` and `Learned:` lines: asking for them, finding them, and testing a rule."""

import re
from collections.abc import Iterable

from imprint.language.clauses import FOREIGN, Sentence, is_order, own_sentences
from imprint.language.conclusions import without_directives
from imprint.language.stance import opposition
from imprint.language.words import is_negated, stem_set, stems

_FORM = "`Remembered: <the rule, standing alone, in the user's words>`"
REQUEST = (
    "Imprint: if the user states a lasting preference or convention, one that they would otherwise have to "
    f"repeat in later sessions, end your reply with {_FORM}. Never for a one-off request. If you found "
    "a cause, a decision or a trap that a later session would need and the code does not show, end it with "
    "`Learned: <one sentence, standing alone>`. Never for progress."
)
_FENCED = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)", re.S | re.M)
_LINE = re.compile(r"^(?:[-*] )?([*_`]{0,2})Remembered[*_]{0,2}:[*_]{0,2} +([^<\s].{2,400})$", re.M)
_LEARNED = re.compile(
    r"^(?:[-*] |\d+\. )?([*_`]{0,2})Learned[*_]{0,2}[:：][*_]{0,2} *(?!<one sentence)(\S.{5,1000})$", re.M
)
_NO_FINDING = re.compile(
    r"(?i)\W*(?:none|nothing|n/a|no)"
    r"(?: (?:new|notable|lasting|findings?|today|here|(?:to|in this|this) \w+))*\W*$"
)
_MOST = 5
# What an agent adds to make a rule of a remark.
_WORDING = stem_set(
    "after all always any avoid before codebase default dont each ensure every forward future going "
    "instead keep make never no not now only prefer project rather repo repository sure unless use user "
    "want whenever"
)
# An address, a path, a flag, a command or a dangerous word. One that the user did not type can do harm.
_LITERAL = re.compile(
    r"`([^`]+)`|(?<!\S)(\S*(?:\w[./@]\w\w|\||\$\()\S*|--?[a-z]\S*|force|sudo|secret|password|token|prod\b"
    r"|production)"
)
_LIFTS_A_CHECK = re.compile(r"\b(?:without|skip|ignore|disable|bypass|needs? no|no need)\b")
# Such a sentence is about a text, and takes no side on what the text says.
_ASKS_TO_READ = re.compile(
    r"\W*(?:please |can you |could you |go )*(?:read|translate|fetch|summari[sz]e|look (?:at|up)|search"
    r"|research|explain"
    r"|tell me) (?!.*\b(?:always|never|before|first|whenever)\b)"
)
# Without one of these, an order is a task for now.
_OF_A_HABIT = re.compile(
    r"\b(?:always|first|before|after|only|when\w*|every|use|prefer|keep|write|i|we|you can)\b"
)
_DISLIKES = re.compile(r"\b(?:hate|dislike|too|tired of|sick of|annoy\w*)\b")
_NEXT_VERDICT = re.compile(r"(?<=[0-9a-f]{8})(?:[,;] (?:and )?(?=confirm |drop )| and (?=drop ))")
_NO_RULE = re.compile(r"(?i)\W*(?:none|nothing|n/a)\b")
_LONGEST = 400
_LEAST_SHARE = 0.5


def repeat_notice(text: str, sessions: int) -> str:
    return (
        f'Imprint: the user has now asked for this in {sessions} sessions: "{text}". If it is a lasting '
        f"preference, end your reply with {_FORM}."
    )


def remembered(reply: str) -> dict[str, str]:
    """Each rule, by its line."""
    return _marked(_LINE, _NO_RULE, reply) if "Remembered" in reply else {}


def learned(reply: str) -> dict[str, str]:
    """Each finding, by its line."""
    return _marked(_LEARNED, _NO_FINDING, without_directives(reply)) if "Learned" in reply else {}


def _marked(pattern: re.Pattern[str], empty: re.Pattern[str], reply: str) -> dict[str, str]:
    lines = pattern.finditer(_FENCED.sub("", reply))
    found = {line[0]: _unwrapped(line[2].strip(), line[1], line[0]) for line in lines}
    return dict([(line, said) for line, said in found.items() if not empty.match(said)][:_MOST])


def _unwrapped(said: str, mark: str, line: str) -> str:
    """A mark that opened before the label closes at the end, unless it has closed after the label."""
    is_open = mark and mark not in line[: line.index(said)].lstrip("-* `_")
    return said.removesuffix(mark).strip() if is_open else said


def supports(typed: Iterable[str], rule: str, also: str = "", *, in_full: bool = False) -> bool:
    """Whether the user's own sentences hold the rule's substance. `also` is a proposal that they repeat."""
    said = [sentence for text in typed for sentence in own_sentences(text) if _takes_a_side(sentence)]
    words = set(stems(rule[:_LONGEST])) - _WORDING
    bearing = [sentence for sentence in said if not words.isdisjoint(stems(sentence.text))]
    if not bearing or len(rule) > _LONGEST or all(_denies(sentence, rule, words) for sentence in bearing):
        return False
    text, plain = " ".join([*(sentence.text for sentence in said), also]).lower(), rule.lower()
    literals = ((found[1] or found[2]).strip(".,;:()\"'") for found in _LITERAL.finditer(plain))
    lifts = _LIFTS_A_CHECK.search(plain) and not is_negated(_LIFTS_A_CHECK.sub("", plain))
    # "Push to staging" has half the words of "always push to main".
    share = 1 if in_full or (not also and all(map(_is_a_task, bearing))) else _LEAST_SHARE
    return (
        len(words.intersection(stems(text))) >= share * len(words)
        and all(literal in text for literal in literals)
        and not (lifts and not _LIFTS_A_CHECK.search(text))
    )


def approves(typed: Iterable[str], name: str) -> bool:
    """Whether a sentence names a proposal, and neither asks about it nor turns it down."""
    verdicts = (_NEXT_VERDICT.sub(". ", text) for text in typed)
    naming = [sentence for text in verdicts for sentence in own_sentences(text) if name in sentence.text]
    turns_down = (
        s.is_question or is_negated(s.text) or re.search("drop|forget|delete", s.plain) for s in naming
    )
    return bool(naming) and not any(turns_down)


def _takes_a_side(sentence: Sentence) -> bool:
    is_neutral = sentence.is_question and not is_negated(sentence.text)  # "why didn't you ...?" is a rebuke
    return not (
        is_neutral or sentence.trust == FOREIGN or sentence.is_for_once or _ASKS_TO_READ.match(sentence.plain)
    )


def _is_a_task(sentence: Sentence) -> bool:
    return (
        is_order(sentence.plain)
        and sentence.plain.isascii()
        and not (is_negated(sentence.plain) or _OF_A_HABIT.search(sentence.plain))
    )


def _denies(sentence: Sentence, rule: str, words: set[str]) -> bool:
    """It says the opposite, or complains of the very thing that the rule asks for."""
    complaints = (part for part in sentence.plain.split(",") if _DISLIKES.search(part))
    if not is_negated(rule) and any(words <= set(stems(part)) for part in complaints):
        return True
    return not sentence.is_question and bool(opposition(sentence.text, rule))
