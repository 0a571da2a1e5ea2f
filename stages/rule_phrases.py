"""The standing instructions in a prompt. A false rule is repeated for good, so doubt means no."""

import re

from imprint import prose
from imprint.patterns import Screen
from imprint.stages import rule_cues as cues
from imprint.stages.own_words import Sentence, own_sentences
from imprint.stages.rule_languages import FOREIGN_CUES, is_foreign_rule

_LONGEST = 400
_MOST = 12
_TYPOS = re.compile(r"\b(?:(al+wa?ys|alwasy|alway)|(nevr|nver))\b")
_INSISTS = re.compile(r"stop doing|quit doing|keep to that|remember th")
# Most prompts give no rule, and these two find that out cheaply.
_ANY_CUE = Screen([cues.LASTING, cues.GENERAL, cues.BY_ITSELF, cues.WITHOUT_A_TASK, _INSISTS, *FOREIGN_CUES])
_MAY_REVERSE = re.compile(r"now|again|instead|actually|fine|\bok|free|switch|moved|migrated")


def standing_rules(prompt: str) -> list[str]:
    """Each in the user's own words."""
    sentences = [sentence._replace(plain=_as_meant(sentence.plain)) for sentence in own_sentences(prompt)]
    if not any(sentence.listed or _ANY_CUE.may_match(sentence.plain) for sentence in sentences):
        return []
    has_task = any(cues.TASK.search(sentence.plain) for sentence in sentences)
    found: list[str] = []
    for before, sentence in zip([None, *sentences], sentences, strict=False):
        if before and _makes_it_last(sentence) and _may_stand(before) and not cues.TASK.search(before.plain):
            found = [text for text in found if text != before.text]
            both = re.search(rf"{re.escape(before.text)}\s+{re.escape(sentence.text)}", prompt)
            found.append(both[0] if both else before.text)
        elif _is_rule(sentence, has_task):
            found.append(sentence.text)
    return list(dict.fromkeys(found))[:_MOST]


def reversals(prompt: str) -> list[str]:
    """Sentences such as "you can use npm again", which are rules only where they overturn one."""
    if len(prompt) > _LONGEST or not _MAY_REVERSE.search(prompt.lower()):
        return []
    said = filter(_may_stand, own_sentences(prompt))
    return [text for text, plain, _ in said if cues.REVERSAL.search(plain) and not cues.ONCE.search(plain)]


def _as_meant(plain: str) -> str:
    plain = plain[: _LONGEST + 1]
    if "lw" in plain or "nv" in plain or "vr" in plain:
        plain = _TYPOS.sub(lambda typo: "always" if typo[1] else "never", plain)
    plain = re.sub(r"\bu\b(?= )", "you", plain) if "u " in plain else plain
    if request := cues.REQUEST.match(plain):
        order = plain[request.end() :].rstrip("?")
        return order if order.startswith(("always", "never", "stop")) else f"always {order}"
    return plain


def _may_stand(sentence: Sentence) -> bool:
    plain = sentence.plain
    if (
        len(plain) > _LONGEST
        or plain.endswith(":")
        or not (prose.subject_words(plain) or not plain.isascii())
    ):
        return False
    return not cues.QUESTION.search(plain) and not cues.REPORTED.search(plain)


def _makes_it_last(sentence: Sentence) -> bool:
    plain = sentence.plain
    lasts = cues.POINTS_BACK.search(plain) and (cues.LASTING.search(plain) or _INSISTS.search(plain))
    return bool(lasts) and not cues.QUESTION.search(plain)


def _is_rule(sentence: Sentence, has_task: bool) -> bool:
    plain = sentence.plain
    if not _may_stand(sentence):
        return False
    if cues.LASTING.search(plain) and (cues.ORDER.search(plain) or cues.WISH.search(plain)):
        return True
    if cues.ONCE.search(plain):
        return False
    # "Run the tests in this repo" is a task, and "run the tests before every push" a rule.
    general = cues.GENERAL.search(plain)
    if general and (cues.ORDER if cues.OCCASION.search(general[0]) else cues.HABIT).search(plain):
        return True
    return bool(
        sentence.listed
        or cues.BY_ITSELF.search(plain)
        or (not has_task and cues.WITHOUT_A_TASK.search(plain))
        or is_foreign_rule(plain)
    )
