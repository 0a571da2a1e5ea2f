"""What a reply concludes, in whole sentences of its own. Status, offers, plans and guesses are none."""

import re
from functools import lru_cache

from imprint.language import prose
from imprint.language.requests import subject_of
from imprint.language.retractions import is_hedged
from imprint.language.words import folded

_READ = 6000
_SHORTEST = 20  # bytes
_LONGEST = 300
_DIRECTIVE = re.compile(r"(?<!\S)::[a-z][\w-]{1,40}\{[^{}\n]{0,1000}\}")  # such as ::git-stage{cwd="."}
# These are entries of their own, which may since have been forgotten.
_KEPT_APART = re.compile(r"^\W{0,8}(?:\d+\W{1,6})?(?:Learned|Remembered)\W{0,3}[:：].*", re.M)
_LABEL = re.compile(
    r"(?i:(?:done|fixed|yes|yeah|no|ok(?:ay)?|good catch|found it)(?:[.!,:]| ?[-–—]) ?)+(?=\S)"
)
_ENDS = (".", "!", "。", "！")
# True when it was said, and of no use a month later.
_STATUS = re.compile(
    r"\b(?:tests?|checks?|lint\w*|builds?|ci|suites?|everything|all)\b[^.]{0,60}\b(?:pass\w*|green|clean)\b"
    r"|\b\d+ (?:\w+ )?(?:tests?|pass\w*|fail\w*|issues?|errors?|commits?|files?|comments?|findings?)\b"
    r"|\b(?:committed|pushed|(?:un)?staged|uncommitted|rebased|merged|amended|stashed|replied)\b"
    r"|\b(?:i (?:stopped|skipped|left)|(?:is|are) down)\b"
    r"|\b(?:working tree|worktree is|sandbox\w*|up to date|pre-?existing|unrelated|conflicts?|ready)\b"
    r"|\b(?=[0-9a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,40}\b|https?://|#\d|\b(?:options?|points?|phase|step) \d"
    r"|\b(?:pr|pull request|landed|implemented (?:in|on)|complete|changeset|likely)\b"
    r"|\b(?:current\w*|remaining|outstanding|right now|for now|so far|still|yet|already|today)\b"
    r"|\b(?:above|below|here|waiting|addressed)\b|^\W*(?:critical|high|medium|low|minor|nit|p\d)\b.{0,12}:"
    r"|^(?:bug|issue|problem):(?!.*\b(?:was|were|did|had)(?:n't)?\b)"
    r"|\b(?:this|the|my) (?:branch|commit|diff|patch|review\w*|session|run|plan|last change)\b"
    r"|^api error|^no response"
)
# It speaks to the user, or of what might be.
_UNSETTLED = re.compile(
    r"\b(?:you\w*|let me|let's (?!use)|i'(?:ll|d|m)|i (?:will|can|need|have|see|recommend|suggest)"
    r"|want me|i (?:did|could|have|was)(?: not|n't)|would|should|might|may|could|if|next)\b"
)
_REFERS_BACK = re.compile(
    r"(?:th(?:is|at|ese|ose|ey|en)|it|its|so|but|and|also|both|same|now|instead|however|otherwise)\b"
)
_NEXT = re.compile(
    r"(?:the |one |optional )?next(?:,| steps?\b| up\b|:| (?:i|we)\b)"
    r"|(?:remaining|to ?do|pending tasks|left to do)\b.{0,12}:"
    r"|what(?:'s| is) left\b|still to do\b"
)
_OFFERS = re.compile(r"\b(?:if you|want me|would you|let me know|none|nothing)\b")
_CAUSE = re.compile(
    r"\b(?:because|caused by|due to|turn(?:s|ed) out|root cause\b.{15}|which (?:is why|caused|meant|broke)"
    # What "is" wrong is about to be mended, and will be untrue.
    r"|(?:bug|problem|issue|cause|culprit|failure|reason)(?: was|: .*\b(?:was|were|did|had)(?:n't)?)\b"
    r"|porque|parce que|weil)|因为|原因"
)
_DECISION = re.compile(
    r"\b(?:decided|chose|settled on|opted|went with|switched from|(?:we'll|we will|let's) use)\b"
)


@lru_cache(maxsize=512)
def finding(text: str, *, of_a_user: bool = False) -> str:
    """The first cause or decision, with the sentence that it leans on. A user's "because" only complains."""
    found = _sentences(text)
    for at, sentence in enumerate(found):
        plain = _plain(sentence)
        if (_DECISION.search(plain) or (_CAUSE.search(plain) and not of_a_user)) and _is_lasting(sentence):
            first = max(at - 1, 0) if _REFERS_BACK.match(plain) else at
            said = " ".join(found[first : at + 1])
            if _opens(found, first) and _is_lasting(said) and len(said) <= _LONGEST:
                return said
    return ""


@lru_cache(maxsize=512)
def outcome(text: str) -> str:
    """How a turn ended: its finding, or else one of its first sentences if that says something lasting."""
    found = _sentences(text)[:3]
    opening = (said for at, said in enumerate(found) if _opens(found, at) and len(said) <= _LONGEST)
    telling = (said for said in opening if _is_lasting(said) and len(subject_of(said)) >= 2)
    return finding(text) or next(telling, "")


def stated_next_step(text: str, length: int) -> str:
    """The last sentence that says what comes next. An offer or a question is none."""
    found = _sentences(text[-_READ:])
    for at in reversed(range(len(found))):
        said = " ".join(found[at : at + 2]) if found[at].endswith(":") else found[at]
        is_whole = not said.endswith((":", "?")) and len(said) <= length
        if _NEXT.match(_plain(said)) and is_whole and not _OFFERS.search(_plain(said)):
            return said
    return ""


def without_directives(text: str) -> str:
    return _DIRECTIVE.sub("", text).strip() if "::" in text else text


def _sentences(text: str) -> list[str]:
    found = prose.sentences(_KEPT_APART.sub("", without_directives(text[:_READ])))
    return [_capital(said[label.end() :]) if (label := _LABEL.match(said)) else said for said in found]


def _capital(text: str) -> str:
    return text[0].upper() + text[1:] if text.split()[0].isalpha() and text.split()[0].islower() else text


def _plain(sentence: str) -> str:
    """What is in backticks is a name, whatever its words."""
    return folded(re.sub(r"`[^`]*`", "x", sentence))


def _is_lasting(sentence: str) -> bool:
    plain = _plain(sentence)
    is_whole = sentence.endswith(_ENDS) and sentence.count("`") % 2 == 0 and "…" not in sentence
    is_long = len(sentence.encode()) >= _SHORTEST
    return (
        is_whole and is_long and not (_STATUS.search(plain) or _UNSETTLED.search(plain) or is_hedged(plain))
    )


def _opens(sentences: list[str], at: int) -> bool:
    """Whether it needs nothing before it. A list's item in lower case completes the line above."""
    sentence = sentences[at]
    is_a_part = at > 0 and sentence.split()[0].isalpha() and sentence[0].islower()
    return not (is_a_part or _REFERS_BACK.match(_plain(sentence)))
