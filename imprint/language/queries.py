"""What a query asks, once a pasted system prompt or log is taken out, and how it asks."""

import re

from imprint.language import prose
from imprint.language.words import subject_words

_SHORT = 300
_LONGEST = 20_000
_LEAST_PASTED_LINES = 4
_SAYS_ENOUGH = 8  # words
_INSTRUCTIONS = re.compile(
    r"(?im)^\W{0,4}(?:system\W+)?you(?: are|'re) (?:an?|the|claude|codex|chatgpt)\b|</?system[\w-]{0,12}>"
    r"|^\W{0,4}system(?: prompt)?\W{0,2}(?::|$)"
)
_DIRECTIVE = re.compile(
    r"(?i)\W{0,4}(?:you\b|your\b|always\b|never\b|do not\b|don't\b|be\b"
    r"|follow\b|important\b|use\b|avoid\b|keep\b|prefer\b|respond\b|answer\b|only\b)"
)
_MODAL = re.compile(r"(?i)\b(?:you (?:must|should|will|can|have)|the user)\b")
_SPEAKER = re.compile(r"(?i)^\W{0,4}(?:user|human|question|query|task|request)\W{0,2}:\s*")
_LOG_LINE = re.compile(
    r"\s{0,12}(?:\[?\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:|\[?\d\d:\d\d:\d\d|[A-Z][a-z]{2} +\d{1,2} \d\d:\d\d"
    r"|\[?(?:TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR|FATAL|PASS(?:ED)?|FAIL(?:ED)?)\b"
    r"|at \S+ ?\(|at \S+:\d+|File \"|Traceback \("
    r"|\S{1,200}\.\w{1,4}:\d+:|\{\"|npm (?:ERR!|warn)|(?:===|---) [A-Z]+"
    r"|\[[\w:-]{2,30}\] |\d{1,3}(?:\.\d{1,3}){3} )"
)
_IN_A_TRACE = re.compile(r"\s|[\w.]+(?:Error|Exception)\b")
_POINTS_AT_IT = re.compile(r"(?i)\b(?:this|these|it|here|that)\b|:$")
_ERROR = re.compile(r"(?i)error|exception|fatal|panic|fail")
_LOG_PREFIX = re.compile(r"^[\d\[\]\s:.,TZ/+-]+")
_ASKS = re.compile(
    r"(?i)(?:what|when|where|which|who|whose|why|how|did|does|is|are|was|were|has|have|would)\b"
)
_OWN_WORDS = re.compile(  # "was I asked" is about someone else's words
    r"(?i)(?<!was )(?<!am )\bI (?:\w+ )?(?:ask|say|said|tell|told|want|pick|choo?se|decide|agree|prefer"
    r"|settle|(?:go|went) (?:with|for)|suggest|propose|object|request)(?:e?d)?\b"
    r"|\bmy (?:idea|complaint|decision|choice|request|preference)s?\b"
)
_CODE = re.compile(r"\S*[\d_]\S*")
_PHRASE = re.compile(r"(?=.{3,200}$)\W*\w+\W+\w.*(?<!\?)")  # several words, and no question


def asks(query: str) -> bool:
    return query.endswith(("?", "？")) or bool(_ASKS.match(query))


def is_about_own_words(query: str) -> bool:
    """Such as "which one did I pick?"."""
    return bool(_OWN_WORDS.search(query))


def is_a_code(query: str) -> bool:
    """A hash, a version or a made-up name."""
    return bool(_CODE.fullmatch(query[:200]))


def is_a_phrase(query: str) -> bool:
    return bool(_PHRASE.fullmatch(query))


def real_question(text: str) -> str:
    """The text without a pasted system prompt or log. Any other text stays whole, however long."""
    if len(text) <= _SHORT:
        return text.strip()
    if len(text) > _LONGEST:
        text = f"{text[: _LONGEST // 2]}\n{text[-_LONGEST // 2 :]}"
    lines = [line for line in text.splitlines() if line.strip()]
    if _INSTRUCTIONS.search(text) and _is_mostly_orders(text):
        return _after_instructions(lines)
    logged = [bool(_LOG_LINE.match(line)) for line in lines]
    if sum(logged) < max(_LEAST_PASTED_LINES, len(lines) / 3):
        return text.strip()
    first, last = logged.index(True), len(logged) - logged[::-1].index(True)
    while last < len(lines) and _IN_A_TRACE.match(lines[last]):
        last += 1
    own = " ".join(line.strip() for line in lines[:first] + lines[last:] if not line.startswith("```"))
    if len(own.split()) > _SAYS_ENOUGH or (subject_words(own) and not _POINTS_AT_IT.search(own)):
        return own
    # "Why does this fail?" says nothing without the error that it points at.
    errors = [line for line in lines[first:last] if _ERROR.search(line)] or lines[last - 1 : last]
    return f"{own} {prose.shorten(_LOG_PREFIX.sub('', errors[-1]), 200)}".strip()


def _is_mostly_orders(text: str) -> bool:
    """A bug report can have a line `System: Ubuntu` too, but does not tell the model how to behave."""
    if "</system" in text.lower():
        return True
    found = prose.sentences(text)
    orders = [sentence for sentence in found if _DIRECTIVE.match(sentence) or _MODAL.search(sentence)]
    return len(orders) >= max(3, len(found) / 5)


def _after_instructions(lines: list[str]) -> str:
    if spoken := [at for at, line in enumerate(lines) if _SPEAKER.match(line)]:
        return _SPEAKER.sub("", " ".join(lines[spoken[-1] :])).strip()
    found = prose.sentences(re.sub(r"</?system[\w-]{0,12}>", "\n", "\n".join(lines)))
    # It is asked at one end or the other. A question in the middle is one of the prompt's examples.
    ends = [*reversed(found[-3:]), *found[:1]]
    asked = next((sentence for sentence in ends if sentence.endswith(("?", "？"))), "")
    plain = (sentence for sentence in ends if not _DIRECTIVE.match(sentence) and len(sentence) >= 10)
    return asked or next(plain, " ".join(found[-1:]))
