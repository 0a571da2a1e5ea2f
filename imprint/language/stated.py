"""What a prompt states as a rule. Only the explicit forms are sure; the running agent reads the rest."""

import re
from typing import NamedTuple

from imprint.language.clauses import (
    FOREIGN,
    OPENERS,
    OWN,
    Sentence,
    is_order,
    own_sentences,
    stems,
    the_point,
)

SURE, LIKELY, POSSIBLE = 3, 2, 1
_MOST = 12
_LONGEST = 400
_SHORT_IMPERATIVE = 25  # words
_WHOLE = 12  # words
_SHORT_PROMPT = 8  # sentences; in a longer one, "never ..." is a line of a specification

_CLAUSE = rf"(?:^|[,;:(] ?| [-–—] |\b(?:and|but|also|btw) ){OPENERS}"
_MEMORY = (
    r"(?:(?:the|your|our|my) )?[`@./]*(?:(?:claude|agents?|gemini)\W?md|cursorrules|(?:your|to) memory)`?"
)
_HENCEFORTH = re.compile(
    r"\b(?:fro?m (?:now|here) on(?: out|wards?)?|henceforth|(?:in|for) (?:all )?future sessions"
    r"|a partir de (?:ahora|agora|maintenant)|de (?:ahora|agora) e[nm] (?:adelante|diante)|désormais"
    r"|dorénavant"
    r"|ab (?:jetzt|sofort)|von (?:nun|jetzt) an|d'ora in (?:poi|avanti)|vanaf nu|voortaan|отныне|впредь)\b"
    r"|^(?:今後は?|これからは|从现在[开起]始?|今后|以后|앞으로는?)"
)
# These are as often about the work's future, so they need an order beside them.
_LATER = re.compile(
    rf"{_CLAUSE}(?P<marker>(?:going|moving) forwards?(?! with)|(?:in|for) (?:the )?future)\b"
    r"|(?<!keep )(?<!before )\b(?P<closing>(?:going|moving) forwards?)\W*$"
)
# The instruction follows one of these.
_ANNOUNCES = re.compile(
    rf"{_CLAUSE}(?:remember(?: that\b(?! \w+ (?:we|you|i|from)\b)|(?: this)?(?: for \w+ ?\w*)?:)"
    rf"|as a (?:general )?rule\b"
    r"|make it a (?:\w+ )?rule (?:that|to)\b"
    r"|(?:new |house |standing )?rule(?: here| for this \w+)?:)"
    rf"|\b(?:add|put|save|write|note|record|mention|update|(?:it|this) to)\b[^,.]{{0,20}}?{_MEMORY}"
    r"(?::|,? (?:to say|saying|so|(?:and |but )?make sure)(?: that)?\b| that(?: says)?\b)"
)
_LIST_OF_RULES = re.compile(
    rf"(?:\b(?:rules|conventions) (?:for|in|of) (?:this|our|the) (?:repo|project|code)\w*|\b(?:house"
    rf"|ground) rules"
    rf"|^{OPENERS}(?:rules|remember(?: th\w+)?|from now on|going forward)|\badd\b.{{0,20}}{_MEMORY}):$"
)
# The instruction came before one of these.
_POINTS_BACK = re.compile(
    rf"\b(?:add|put|save|write|note) (?:this|that|it) (?:down )?(?:to |in |into )?{_MEMORY}"
    rf"|{_CLAUSE}(?:remember (?:this|that)\W*$|note (?:this|that)(?: down| also| too)?(?:\)|\W*$))"
    r"|^(?:that|this)(?:'s| is) a (?:\w+ )?rule\b"
)
_NO_VERB = (
    r"(?:the|an?|this|that|it|i|we|you|they|there|mind|seen|been|heard|had|got|knew|thought|did|done|was|were"
    r"|is|are|has|have|ran|went|said|saw|good|nice|happy|on|in|at|to|when|with|after|before|null|true|false"
    r"|zero|empty|same|and|or|\w+[^e]ed|(?!bring)\w{3,}ing|\w+[^su\W]s)\b"
)
_ALWAYS = re.compile(
    rf"{_CLAUSE}(?P<point>(?:you (?:should|must) |(?:make sure|remember) (?:to|you) |(?:can"
    rf"|could) you (?:please )?)?"
    rf"(?:al+w[ay][ay]s|never(?:,? ever| again)?|(?:don'?t|do not) ever) (?!{_NO_VERB})(?P<verb>\w+))"
)
_CONDITION = re.compile(rf"{OPENERS}(?:when(?:ever)?|if|before|after|for|in|on|while)\b")
_TASK = re.compile(
    rf"{_CLAUSE}(?:can you |could you |let's )?(?:fix|add|implement|refactor|write|create|update|build|change"
    r"|rename|make|generate|design|i need) (?:an?|the|this|that|me)\b"
)
_DICTATES = re.compile(r"\b(?:text|label|message|title|read|say)s? to: ")
# Beside a task, these say what its program must do.
_OF_A_PROGRAM = re.compile(
    r"return|include|show|display|render|throw|raise|retry|send|exit|respond|redirect|print|fill|fail|default"
    r"|overwrite|cache|accept|reject|allow|sort|round|block|wait"
)
_SET_OFF = re.compile(r"\W*(?:also|btw|by the way|oh|one more thing)\b")
_ONCE = re.compile(
    r"\b(?:yet|(?:for|right|just) now|(?:for|at) the moment|this (?:time|once|one|session)|today|tonight"
    r"|until"
    r"|temporarily|(?:for|in|on|during) (?:this|that) (?:task|pr|commit|change|fix|run|step|branch|case"
    r"|file))\b"
)
_REPORTED = re.compile(
    r"\b(?:(?<!that )says|(?<!i )(?<!we )said|claims|wrote|told (?:me|us)|according to|used to)\b"
)
_LEANS_ON_CONTEXT = re.compile(r"(?i)(?:\S+ ){1,3}(?:it|them|that|those|this|these)\W*(?:again|way|too)?\W*$")
_OBLIGES = re.compile(r"(?i)\b(?:should|must|always|never|i want)\b")
_FORETELLS = re.compile(r"(?i)(?:i|it|this|that|there|the \w+)(?:'ll|'m|'s| will| am| is| was)\b")
_LIKELY = re.compile(
    rf"(?P<before>{_MEMORY} that\b|{_CLAUSE}(?:(?:keep|bear) in mind(?: that\b)?|remember(?:,| to\b"
    rf"| also\b)))"
    rf"|{_CLAUSE}(?:remember (?:we|you)|next time|in general)\b"
    rf"|{_CLAUSE}we (?:should |must )?(?:only|always|never) (?!{_NO_VERB}|need)"
    r"|\b(?:wherever|whenever) (?:we|you|possible)\b|(?<! used )\beverywhere\b|\b(?:every|each"
    r"|any) ?time you\b"
    r"|(?:^|: )(?:\S+ )?(?:siempre|nunca|sempre|toujours|jamais|immer|niemals|altijd|nooit|всегда|никогда)\b"
    r"|一律|永远|始终|必ず|常に|항상|절대"
)
_POSSIBLE = re.compile(
    rf"{_CLAUSE}(?:(?:don'?t|do not) (?:use|add|write|put|mock|leave|hard-?code)|stop \w+ing|no more|avoid) "
    r"(?!(?:it|that|this|these|those|them|the other|any(?:thing)?)\b)"
    rf"|{_CLAUSE}i (?:generally |really |strongly )?(?:prefer|hate) (?!\d|\w\b|option|your|th(?:e|is|at)\b)"
    r"|\bwe (?:don'?t |do not )?use \S+(?: \S+)?(?: here|,? not\b| for\b)"
    rf"|{_CLAUSE}(?:use|prefer|write|keep|follow)\b.*\b(?:in|for|across) this (?:repo|project|codebase)"
    r"|^[\w /`-]{2,40} (?:must|should) (?:always|never)\b|\b(?:before|after) (?:every|each|any) (?!other)"
)
# It counts only where it overturns a rule that stands.
_REVERSAL = re.compile(
    rf"{_CLAUSE}(?:(?:you|we) (?:can|may) .*\b(?:now|again)\b|(?:it'?s (?:now )?(?:fine|ok|okay)) to "
    r"|use .*\b(?:instead|now)\b|(?:we(?:'ve| have)? )?(?:switch|switched|moved|migrated) (?:back "
    r"|from \S+ )?to )"
)
_NEXT_REQUEST = re.compile(
    r"[,;] (?:and )?(?:now|then|anyway|thanks|thank you)\b| (?:ok(?:ay)?,? )?now let'?s\b"
    r"|(?:,|,? and) (?:also |please |can you )*(?:fix|implement|continue|go ahead|carry on|finish)\b"
)


class Stated(NamedTuple):
    text: str  # the instruction, without the chatter around it
    said: tuple[str, ...]  # the sentences that it comes from
    sureness: int


def stated(typed: str) -> list[Stated]:
    sentences = own_sentences(typed)
    has_task = any(_TASK.search(sentence.plain) for sentence in sentences)
    found: dict[str, Stated] = {}
    led = OWN  # a list of rules is trusted as the line above it is
    for at, sentence in enumerate(sentences):
        led = led if sentence.lead else sentence.trust
        trust = OWN if _LIST_OF_RULES.search(sentence.lead) and led == OWN else sentence.trust
        if trust == FOREIGN or len(sentence.text) > _LONGEST or _REPORTED.search(sentence.plain):
            continue
        if pointer := _POINTS_BACK.search(sentence.plain):
            rule = _pointed_at(sentences[:at], sentence, pointer)
        else:
            rule = None if sentence.is_question else _rule_in(sentence, has_task, len(sentences))
        if rule and len(stems(rule.text)) >= 2:
            is_unsure = trust != OWN or _LEANS_ON_CONTEXT.match(rule.text)
            found[rule.said[0]] = rule._replace(sureness=min(rule.sureness, POSSIBLE)) if is_unsure else rule
    return list(found.values())[:_MOST]


def reversals(typed: str) -> list[Stated]:
    """Sentences such as "you can use npm again"."""
    return [
        Stated(_instruction(sentence), (sentence.text,), SURE)
        for sentence in own_sentences(typed if len(typed) <= _LONGEST else "")
        if _REVERSAL.search(sentence.plain)
        and sentence.trust == OWN
        and not (sentence.is_question or _ONCE.search(sentence.plain))
    ]


def _rule_in(sentence: Sentence, has_task: bool, sentences: int) -> Stated | None:
    plain = sentence.plain

    def rule(text: str, sureness: int) -> Stated:
        return Stated(text, (sentence.text,), sureness)

    if plain.endswith(":") or _DICTATES.search(plain):
        return None
    if _LIST_OF_RULES.search(sentence.lead):
        return rule(sentence.text, SURE)
    if marker := _HENCEFORTH.search(plain):
        text = _around(sentence, *marker.span())
        return rule(text, POSSIBLE if _FORETELLS.match(text) else SURE)
    if _ONCE.search(plain):
        return None
    if marker := _LATER.search(plain):
        start, end = marker.span(marker.lastgroup or 0)
        text = _around(sentence, start, end)
        if is_order(plain[end:] if marker["marker"] else plain[:start]) or _OBLIGES.search(text):
            return rule(text, SURE)
    if marker := _ANNOUNCES.search(plain):
        is_aside = "remember" in marker[0] and (has_task or sentences > _SHORT_PROMPT)
        text = _instruction(sentence, marker.end())
        return rule(text, LIKELY if is_aside and not _OBLIGES.search(text) and "we " not in text else SURE)
    if sentences > _SHORT_PROMPT:
        return None
    if order := _ALWAYS.search(plain):
        is_part = (has_task or sentence.lead) and not _SET_OFF.match(plain)
        if is_part and (_OF_A_PROGRAM.fullmatch(order["verb"]) or (has_task and sentence.trust != OWN)):
            return None
        text = _instruction(sentence, 0 if _CONDITION.match(plain) else order.start("point"))
        is_sure = len(text.split()) <= _SHORT_IMPERATIVE and not (has_task and sentence.lead)
        return rule(text, SURE if is_sure else POSSIBLE)
    if plain.rstrip(".!").endswith(", always") and is_order(plain):
        return rule(_instruction(sentence), SURE)
    if cue := _LIKELY.search(plain):
        return rule(_with_the_cue(sentence, cue), LIKELY)
    is_alone = not has_task and sentences <= 2 and len(plain.split()) <= _SHORT_IMPERATIVE
    cue = _POSSIBLE.search(plain) if is_alone else None
    return rule(_with_the_cue(sentence, cue), POSSIBLE) if cue else None


def _with_the_cue(sentence: Sentence, cue: re.Match[str]) -> str:
    """Of a long sentence, the part from the cue's clause on."""
    if cue.groupdict().get("before"):
        return _instruction(sentence, cue.end())
    joints = [joint.end() for joint in re.finditer(r", | - ", sentence.plain[: cue.start() + 2])]
    return _instruction(sentence, joints[-1] if joints and len(sentence.plain.split()) > _WHOLE else 0)


def _pointed_at(earlier: list[Sentence], sentence: Sentence, pointer: re.Match[str]) -> Stated | None:
    """ "Add this to AGENTS.md" quotes nothing, unless the prompt itself has the words."""
    _, colon, rest = sentence.plain[pointer.end() :].partition(":")
    if colon and rest.strip():
        return Stated(_instruction(sentence, len(sentence.plain) - len(rest)), (sentence.text,), SURE)
    is_plain = not sentence.is_question and len(earlier) <= 1
    if len(stems(own := _instruction(sentence, 0, pointer.start()))) >= 2 and not sentence.is_question:
        return Stated(own, (sentence.text,), SURE if is_plain and "note" not in pointer[0] else LIKELY)
    said = [before for before in earlier[-2:] if not before.is_question]
    text = " ".join(map(_instruction, said))[:_LONGEST]
    is_sure = is_plain and not any(_TASK.search(before.plain) for before in said)
    return Stated(text, (*(s.text for s in said), sentence.text), SURE if is_sure else LIKELY)


def _around(sentence: Sentence, start: int, end: int) -> str:
    """A marker may open the instruction, close it or stand inside it."""
    before, after = _instruction(sentence, 0, start), _instruction(sentence, end)
    opens = re.search(rf"{_CLAUSE}$", sentence.plain[:start])
    if after and (not before or (opens and not _CONDITION.match(sentence.plain))):
        return after
    return _instruction(sentence) if stems(after) else before


def _instruction(sentence: Sentence, start: int = 0, end: int | None = None) -> str:
    end = len(sentence.plain) if end is None else end
    if following := _NEXT_REQUEST.search(sentence.plain, start, end):
        end = following.start()
    text = the_point(sentence, start, end)
    return f"{text}." if text and sentence.text.endswith(f"{text}.") else text
