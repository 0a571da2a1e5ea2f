"""What a prompt states as a rule. Only the explicit forms are sure; the running agent reads the rest."""

import re
from typing import NamedTuple

from imprint.language import rule_forms as forms
from imprint.language.clauses import FOREIGN, OPENERS, OWN, Sentence, is_order, own_sentences, the_point
from imprint.language.rule_forms import CLAUSE
from imprint.language.words import stems

SURE, LIKELY, POSSIBLE = 3, 2, 1
_MOST = 12
_LONGEST = 400
_SHORT_IMPERATIVE = 25  # words
_KEPT_WHOLE = 12  # words
_SHORT_PROMPT = 8  # sentences; in a longer one, "never ..." is a line of a specification
_SAYS_SOMETHING = 4  # stems, of which "that worked great" has fewer

_CONDITION = re.compile(
    rf"{OPENERS}(?:(?:when\w*|if|unless|except|before|after|during|until|while|for|in|on|outside)\b"
    r"|[^,:]*\bonly:)"
)
_TASK = re.compile(
    rf"{CLAUSE}(?:can you |could you |let's )?(?:fix|add|implement|refactor|write|create|update"
    r"|build|change|rename|make|generate|design|i need) (?:an?|the|this|that|me)\b"
)
# Beside a task, these say what its program must do.
_OF_A_PROGRAM = re.compile(
    r"return|include|show|display|render|throw|raise|retry|send|exit|respond|redirect|print|fill|fail|default"
    r"|overwrite|cache|accept|reject|allow|sort|round|block|wait"
)
_SET_OFF = re.compile(r"\W*(?:also|btw|by the way|oh|one more thing)\b")
_REPORTED = re.compile(
    rf"(?!{OPENERS}(?:always|never|from now on|add|remember)\b).*"
    r"\b(?:says|(?<!i )(?<!we )said|claims|wrote|told (?:me|us)|according to|used to"
    r"|(?:text|label|title) to:)"
)
_LEANS_ON_CONTEXT = re.compile(r"(?i)(?:\S+ ){1,3}(?:it|them|that|those|this|these)\W*(?:again|way|too)?\W*$")
_OBLIGES = re.compile(r"(?i)\b(?:should|must|always|never|only|i want|we use)\b")
_FORETELLS = re.compile(r"(?i)(?:i|it|this|that|there|the \w+)(?:'ll|'m|'s| will| am| is| was)\b")
_PERMISSION = re.compile(r"\b(?:(?:you|we) can|feel free to)\b")
_NEXT_REQUEST = re.compile(
    r"[,;] (?:and )?(?:now|anyway|thanks|thank you)\b| (?:ok(?:ay)?,? )?now let'?s\b"
    r"|(?:,|,? and) (?:also |please |can you )*(?:(?:fix|implement|finish) th|continue|go ahead|carry on)"
)


class Stated(NamedTuple):
    text: str  # the instruction, without the chatter around it
    sureness: int
    said: tuple[str, ...] = ()  # the sentences that it comes from


def stated(typed: str) -> list[Stated]:
    sentences = own_sentences(typed)
    has_task = any(_TASK.search(sentence.plain) for sentence in sentences)
    found: dict[str, Stated] = {}
    led = OWN  # a list of rules is trusted as the line above it is
    for at, sentence in enumerate(sentences):
        led = led if sentence.lead else sentence.trust
        trust = OWN if forms.LIST_OF_RULES.search(sentence.lead) and led == OWN else sentence.trust
        if trust == FOREIGN or len(sentence.text) > _LONGEST or _REPORTED.match(sentence.plain):
            continue
        if pointer := forms.POINTS_BACK.search(sentence.plain):
            rule = _pointed_at(sentences[:at], sentence, pointer.start())
        elif sentence.is_question or sentence.is_for_once or sentence.plain.endswith(":"):
            continue
        else:
            rule = _announced(sentence, has_task or len(sentences) > _SHORT_PROMPT)
            if rule is None and len(sentences) <= _SHORT_PROMPT:
                rule = _unannounced(sentence, has_task, is_alone=len(sentences) <= 2)
        if rule and len(stems(rule.text)) >= 2:
            is_unsure = trust != OWN or _LEANS_ON_CONTEXT.match(rule.text)
            said = (*rule.said, sentence.text)
            found[said[0]] = Stated(rule.text, POSSIBLE if is_unsure else rule.sureness, said)
    return list(found.values())[:_MOST]


def without_rules(typed: str) -> str:
    """Without the sentences that are a rule and nothing else."""
    rules = stated(typed) if len(typed) <= _MOST * _LONGEST else []
    for sentence in (said for rule in rules if rule.sureness == SURE for said in rule.said):
        if not (_NEXT_REQUEST.search(sentence.lower()) or _TASK.search(sentence.lower())):
            typed = typed.replace(sentence, "")
    return typed


def reversals(typed: str) -> list[Stated]:
    """Sentences such as "use ruff instead of flake8", which are rules only where they overturn one."""
    return [
        Stated(_instruction(sentence), SURE, (sentence.text,))
        for sentence in own_sentences(typed if len(typed) <= _LONGEST else "")
        if sentence.trust == OWN
        and forms.REVERSAL.search(sentence.plain)
        and not (sentence.is_question or sentence.is_for_once)
    ]


def _announced(sentence: Sentence, amid_work: bool) -> Stated | None:
    plain = sentence.plain
    if forms.LIST_OF_RULES.search(sentence.lead):
        return Stated(sentence.text, SURE)
    if marker := forms.HENCEFORTH.search(plain):
        text = _around(sentence, *marker.span())
        is_task = _TASK.match(plain) and sentence.text.startswith(text)  # "make the job hourly from now on"
        return Stated(text, POSSIBLE if is_task or _FORETELLS.match(text) else SURE)
    if marker := forms.LATER.search(plain):
        text = _around(sentence, *marker.span(marker.lastgroup or 0))
        if _directs(text):
            return Stated(text, SURE)
    if marker := forms.QUOTES.search(plain):
        return Stated(sentence.text[marker.start(1) + 1 : marker.end(1) - 1], SURE)
    if marker := forms.ANNOUNCES.search(plain):
        return Stated(_instruction(sentence, marker.end()), SURE)
    if marker := forms.REMEMBER.search(plain):
        text = _instruction(sentence, marker.end())
        return Stated(text, LIKELY if amid_work and not (_directs(text) or "we " in text) else SURE)
    return None


def _unannounced(sentence: Sentence, has_task: bool, *, is_alone: bool) -> Stated | None:
    plain = sentence.plain
    if (order := forms.ALWAYS.search(plain)) and not _continues_a_report(plain[: order.start("point")]):
        is_part = (has_task or sentence.lead) and not _SET_OFF.match(plain)
        if is_part and (_OF_A_PROGRAM.fullmatch(order["verb"]) or (has_task and sentence.trust != OWN)):
            return None
        text = _instruction(sentence, 0 if _CONDITION.match(plain) else order.start("point"))
        is_sure = len(text.split()) <= _SHORT_IMPERATIVE and not (has_task and sentence.lead)
        return Stated(text, SURE if is_sure else POSSIBLE)
    if plain.rstrip(".!").endswith(", always") and is_order(plain):
        return Stated(_instruction(sentence), SURE)
    if cue := forms.LIKELY_RULE.search(plain):
        return Stated(_instruction(sentence, cue.end() if cue["before"] else _clause_of(cue)), LIKELY)
    is_alone = is_alone and not has_task and len(plain.split()) <= _SHORT_IMPERATIVE
    cue = forms.POSSIBLE_RULE.search(plain) if is_alone else None
    return Stated(_instruction(sentence, _clause_of(cue)), POSSIBLE) if cue else None


def _pointed_at(earlier: list[Sentence], sentence: Sentence, pointer: int) -> Stated | None:
    """For "add this to AGENTS.md", which quotes nothing unless the prompt itself has the words."""
    text, said = "" if sentence.is_question else _instruction(sentence, 0, pointer), list[Sentence]()
    if len(stems(text)) < 2:
        said = [before for before in earlier[-2:] if not before.is_question]
        said = said[-1:] if said and _directs(_instruction(said[-1])) else said
        text = " ".join(map(_instruction, said))[:_LONGEST]
    is_sure = _directs(text) and not sentence.is_question and not _TASK.match(text.lower())
    if not is_sure and len(stems(text)) < _SAYS_SOMETHING:
        return None
    return Stated(text, SURE if is_sure else LIKELY, tuple(before.text for before in said))


def _directs(text: str) -> bool:
    return is_order(text.lower()) or bool(_OBLIGES.search(text))


def _continues_a_report(before: str) -> bool:
    """In "workers start but never pick up jobs", the second verb has the first one's subject."""
    joined = re.fullmatch(r"(.*\w) (?:and|but) ", before)
    return bool(joined and not is_order(joined[1]) and not re.fullmatch(OPENERS, joined[1]))


def _clause_of(cue: re.Match[str]) -> int:
    """Where the part of a long sentence begins that has the cue."""
    joints = [joint.end() for joint in re.finditer(r", | - ", cue.string[: cue.start() + 2])]
    return joints[-1] if joints and len(cue.string.split()) > _KEPT_WHOLE else 0


def _around(sentence: Sentence, start: int, end: int) -> str:
    """A marker may open the instruction, close it or stand inside it."""
    before, after = _instruction(sentence, 0, start), _instruction(sentence, end)
    opens = re.search(rf"{CLAUSE}$", sentence.plain[:start])
    if after and (not before or (opens and not _CONDITION.match(sentence.plain))):
        return after
    return _instruction(sentence) if stems(after) else before


def _instruction(sentence: Sentence, start: int = 0, end: int | None = None) -> str:
    end = len(sentence.plain) if end is None else end
    if following := _NEXT_REQUEST.search(sentence.plain, start, end):
        end = following.start()
    text = the_point(sentence, start, end)
    at = sentence.text.find(text, start)
    # Without its "you can", a permission would be an order.
    if text and (permits := _PERMISSION.search(sentence.plain, start, at)):
        text = sentence.text[permits.start() : at] + text
    return f"{text}." if text and sentence.text.endswith(f"{text}.") else text
