"""The sentences and clauses that a user says in their own voice."""

import re
from typing import NamedTuple

from imprint.language.voices import turns_back
from imprint.language.words import folded

_READ, _READ_AT_THE_END = 3000, 500  # characters; the middle of a longer prompt is a document
_SET_APART = re.compile(r"(```|~~~|\"\"\").*?(?:\1|\Z)|<(\w[\w-]{2,30})>.*?</\2>|/\*.*?\*/", re.S)
_QUOTED = re.compile(
    r'"[^"\n]{1,400}"|“[^”]{1,400}”|„[^“”]{1,400}[“”]|«[^»]{1,400}»|「[^」]{1,400}」|`[^`\n]{1,400}`'
    r"|(?<!\w)'(?:[^'\n]|(?<=\w)'(?=\w)){1,400}'(?!\w)"
)
_LONG_QUOTE = 4  # words; a shorter quotation is a name
_COMMAND_OR_TEMPLATE = re.compile(r"/[\w:-]+(?:\s|$)|\[?\$imprint:|! |\W{0,4}You(?: are|'re) (?:an?|the) ")
_GAP = "\n\n>\n\n"  # what is left out reads as a quotation
_NOT_PROSE = re.compile(r"\s{4}|\t|\s*(?:[>|#+]|//|--\s)")
_ITEM = re.compile(r"\s{0,3}(?:[-*•]|\d{1,2}[.):])\s+")
_SENTENCE_END = re.compile(r"[.!?。！？](?:(?<=[。！？])|(?<!e\.g\.)(?<!i\.e\.)(?<!etc\.)\s+)")
_STATES_A_RULE = re.compile(r"(?i)\W*(?:always|never|from now on|remember)\b")
_POINTS_ON = re.compile(r"(?i)(?:[?？:：]|\b(?:this|these|below|following)\b.{0,12})$")
# What people say before they come to the point.
OPENERS = (
    r"(?:(?:please|pls|plz|and|also|but|so|oh|ok(?:ay)?|no+(?=\W\W)|nope|nah|yes|yeah|yep|btw|fyi|hey|hm+"
    r"|u[mh]|actually|again|just|ugh|look(?=,)|seriously|important|note(?=:)|thanks|great|good(?=\W\W)|cool"
    r"|perfect|then|now|anyway|by the way|one more thing|afterwards|maybe|first(?=,))\b\W*)*"
)
_ASKS = (
    r"(?:(?:can|could|would|will) (?:you|we)|let'?s|(?:you|we) (?:should|must|need to|can)|feel free to"
    r"|i(?: want| need|'d like| would like) (?:you )?to|make sure(?: to| you\b(?!')| that)?|be sure to"
    r"|remember to|don'?t forget(?: to)?)\b\W*"
)
_BEFORE_THE_POINT = re.compile(rf"[\s,:;()–—、，-]*{OPENERS}(?P<asks>{_ASKS}{OPENERS})*")
_AFTER_THE_POINT = re.compile(
    r"(?:[\s,.!?\\]*\b(?:please|pls|thanks|thank you|thx|o?k|okay|for me))*[\s,.!?:\\]*$"
)
_JOINT = re.compile(
    r"[,;]\s+|[，、；]|\s[-–—+&]+\s|\.{2,}\s*|\s\(|\)(?=\s|$)|\s(?:and|then|but)\s"
    r"|\s(?=(?:can you|let's|feel free to|make sure|without)\b)|: "
)
_VERBS = (
    "add address always answer apply ask avoid be branch build bump call check clean comment commit confirm "
    "create delete deploy describe do document don't dont draft edit ensure explain file fix follow format "
    "generate give include install keep leave lint list log make mark mention merge move name never only "
    "open plan prefer prefix push put read rebase reference remove rename reply report rerun respond "
    "restart reuse review run save search show skip spawn speak split squash start stay stick stop suggest "
    "summarize take talk tell test think try update use validate verify wait without work write"
)
_ORDER = re.compile(
    rf"(?:{_VERBS.replace(' ', '|')}) (?!(?:\S+ )?(?:is|are|was|were|has|\w+n't|will|fails|failed|works)\b)"
)
_QUESTION = re.compile(
    rf"{OPENERS}(?:q:|why|how|what'?s?|which|who|where|is|isn'?t|are|was|were|does|doesn'?t|did|didn'?t"
    r"|should|shall|(?:will|would|can) (?:i|it|the|this|that)|(?:do|have) (?:i|we|you)|i wonder|not sure|¿)\b"
)
_REQUEST = re.compile(r"\b(?:can|could|would|will) (?:you|we)\b|, (?:o?k(?:ay)?|please|got it)\?")
_ONCE = re.compile(
    r"\b(?:yet|(?:for|right|just) now|(?:for|at) the moment|this (?:time|once|one|session)"
    r"|temporarily|tonight|(?<!starting )today"
    r"|(?:for|in|on|during) (?:this|that) (?:task|pr|commit|change|fix|run|step|branch|file))\b"
)


OWN, UNSURE, FOREIGN = 2, 1, 0


class Sentence(NamedTuple):
    text: str  # as typed
    plain: str  # as long as the text: in lower case, and with long quotations blanked
    lead: str = ""  # the plain line that introduces it, as that above a list does
    trust: int = OWN  # that it is the user's speech, and no line of a document or a specification

    @property
    def is_for_once(self) -> bool:
        return bool(_ONCE.search(self.plain))

    @property
    def is_question(self) -> bool:
        """A request in the shape of a question is none."""
        asks = self.plain.rstrip(" )").endswith(("?", "？")) and not _REQUEST.search(self.plain)
        return asks or bool(_QUESTION.match(self.plain))


def own_sentences(typed: str) -> list[Sentence]:
    """Without code blocks and quoted lines. People speak at a message's two ends, and paste in its middle."""
    if _COMMAND_OR_TEMPLATE.match(typed):
        return []
    split = _SET_APART.sub(_GAP, typed[:_READ]).split("\n\n")
    if len(typed) > _READ:
        split = [*split[:-1], _GAP, _last_line(typed)]
    paragraphs = [
        lines for text in split if (lines := [x.rstrip(" \\") for x in text.splitlines() if x.strip(" \t\\")])
    ]
    found: list[Sentence] = []
    lead, pointed_at = "", False
    for number, lines in enumerate(paragraphs):
        for at, line in enumerate(lines):
            if not _NOT_PROSE.match(line):
                is_last = (number, at) == (len(paragraphs) - 1, len(lines) - 1)
                trust = OWN if number == at == 0 else _trust(lines, line, is_last, pointed_at)
                item = _ITEM.match(line)
                is_led = item or (at == 1 and lead.endswith(":"))
                found += _sentences(line[item.end() if item else 0 :], lead if is_led else "", trust)
                lead = lead if item else _plain(line)
        # A quotation is what was pointed at.
        pointed_at = not _NOT_PROSE.match(lines[-1]) and (
            pointed_at or bool(_POINTS_ON.search(lines[-1][-40:]))
        )
    return found


def clauses(sentence: Sentence) -> list[tuple[str, bool]]:
    """Each without the politeness around it, and whether it asks for something."""
    if _QUESTION.match(sentence.plain):
        return []
    # A colon before a capital is part of a name, as in "Project: Shop".
    joints = [
        j for j in _JOINT.finditer(sentence.plain) if j[0] != ": " or sentence.text[j.end() :][:1].islower()
    ]
    starts, ends = [0, *(j.end() for j in joints)], [*(j.start() for j in joints), len(sentence.plain)]
    spans = zip(starts, ends, strict=True)
    return [(the_point(sentence, *span), is_order(sentence.plain[slice(*span)])) for span in spans]


def is_order(plain: str) -> bool:
    """In another script, any clause may be one."""
    before = _BEFORE_THE_POINT.match(plain)
    assert before
    is_foreign = any(letter.isalpha() and not letter.isascii() for letter in plain)
    return bool(before["asks"] or _ORDER.match(plain, before.end()) or is_foreign)


def the_point(sentence: Sentence, start: int, end: int) -> str:
    before = _BEFORE_THE_POINT.match(sentence.plain, start, end)
    start = before.end() if before else start
    after = _AFTER_THE_POINT.search(sentence.plain, start, end)
    return sentence.text[start : after.start() if after else end].strip()


def _last_line(typed: str) -> str:
    """If it stands apart from the text above it."""
    above, _, line = typed[-_READ_AT_THE_END:].rpartition("\n")
    is_apart = above.endswith(("\n", "```")) and typed.count("```") % 2 == 0
    return line if is_apart else ""


def _trust(lines: list[str], line: str, is_last: bool, pointed_at: bool) -> int:
    """For any line but the first. A block is a paragraph of several lines that are no plain sentences."""
    is_block = len(lines) > 2 or (len(lines) == 2 and not lines[0].endswith((".", "!")))
    if turns_back(line, after_output=is_last and len(lines) <= 2):
        return OWN
    if len(lines) > 1 and all(map(_STATES_A_RULE.match, lines)) and not pointed_at:
        return OWN
    if (words := _ITEM.sub("", line, count=1))[:1].islower():  # as nobody writes a document
        return OWN if words.startswith("from now on") and not pointed_at else UNSURE
    if is_block or pointed_at or _COMMAND_OR_TEMPLATE.match(line):
        return FOREIGN
    return OWN if is_last or turns_back(line, after_output=True) else UNSURE


def _sentences(line: str, lead: str, trust: int) -> list[Sentence]:
    line = " ".join(line.replace("**", "").split())
    plain = _plain(line)
    ends = [*(gap.end() for gap in _SENTENCE_END.finditer(plain)), len(line)]
    spans = zip([0, *ends], ends, strict=False)
    return [Sentence(line[a:b].rstrip(), plain[a:b].rstrip(), lead, trust) for a, b in spans if a < b]


def _plain(line: str) -> str:
    return _QUOTED.sub(_masked, folded(line.replace("İ", "I")))


def _masked(quotation: re.Match[str]) -> str:
    text = quotation[0]
    is_long = len(text.split()) >= _LONG_QUOTE or (not text[1:-1].isascii() and len(text) > 10)
    return "x" * len(text) if is_long else re.sub(r"[.!?:,; ]", "_", text)
