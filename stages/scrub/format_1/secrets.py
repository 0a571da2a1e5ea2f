"""Finding secrets in text. Every pattern runs on RE2, in linear time."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import re2

from imprint.core.patterns import PatternSet
from imprint.stages.scrub.format_1 import secret_values as judge
from imprint.stages.scrub.format_1.secret_values import REDACTED, SECRET_NAME

_RESCANNED_BYTES = 1000
_LONGEST_PREFIX = 40

_VENDOR_TOKENS = (
    r"gh[pousr]_[A-Za-z0-9]{20,}",
    r"github_pat_\w{20,}",
    r"gl(?:pat|ptt|rt|dt|cbt)-[\w.-]{19,}\w",
    r"xox[abeprs]-[A-Za-z0-9-]{10,}",
    r"xapp-\d-[A-Za-z0-9-]{10,}",
    r"hooks\.slack\.com/services/[A-Za-z0-9/]{20,}",
    r"discord(?:app)?\.com/api/webhooks/[\w/-]{30,}",
    r"(?:AKIA|\bASIA)[A-Z0-9]{16,}",
    r"AIza[\w-]{30,}",
    r"GOCSPX-[\w-]{20,}",
    r"ya29\.[\w.-]{20,}",
    r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
    r"npm_[A-Za-z0-9]{30,}",
    r"pypi-AgE[\w-]{30,}",
    r"do[por]_v1_[A-Za-z0-9]{30,}",
    r"\b[sr]k_(?:live|test)_[A-Za-z0-9]{16,}",
    r"whsec_[A-Za-z0-9+/]{24,}",
    r"\b(?:hf|gsk|r8)_[A-Za-z0-9]{30,}",
    r"\bxai-[A-Za-z0-9]{40,}",
    r"SG\.[\w-]{20,}\.[\w-]{20,}",
    r"shp(?:at|ca|pa|ss)_[a-fA-F0-9]{32}",
    r"dckr_pat_[\w-]{20,}",
    r"\bhvs\.[\w-]{24,}",
    r"AGE-SECRET-KEY-1[A-Z0-9]{40,}",
    r"\b\d{8,10}:AA[\w-]{33}",
)
# Those whose prefix could also end a word, without the demand that a word begins there.
_GLUED_TOKENS = "|".join(token.replace(r"\b", "") for token in _VENDOR_TOKENS if r"\b" in token)
_MODEL_KEY = r"sk-[\w-]{20,}"
_CUT_ESCAPE = re2.compile(rf"\x1b\[[0-?]{{0,40}}[ -/]?({'|'.join(_VENDOR_TOKENS)}|{_MODEL_KEY})")
_KEY_ARMOUR = r"-----{} [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"
_BEGIN, _END = _KEY_ARMOUR.format("BEGIN"), _KEY_ARMOUR.format("END")
_BASE64_LINE = r"[A-Za-z0-9+/=]{16,}"
_QUOTED = r"""\\"[^"\n]+\\"|"(?:[^"\\\n]|\\.)+"|'[^'\n]+'|`[^`\s]+`"""
_VALUE = rf"""({_QUOTED}|["']?[^\s"'`\\]+(?:(?:["']\w|\\[^\snrt"\\])[^\s"'`\\]*)*)"""
_QUOTED_WORD = r"""("[^"\s]+"|'[^'\s]+')"""
_NAME = rf"(\w*(?:{SECRET_NAME}|[_-]key|\bpass|auth)[\w-]*)"
_SAME_COMMAND = r"(?:[^\n|;&]|\\\r?\n)*"
# A word that mixes digits and both cases, as generated values do and names seldom do.
_MIXED_WORD = (
    r"([\w+/-]*(?:[a-z]\d+[A-Z]|[A-Z]\d+[a-z]|\d[a-z]+[A-Z]|[a-z][A-Z]+\d|\d[A-Z]+[a-z]+\d)[\w+/-]*=*)"
)


class _Rule(NamedTuple):
    """The pattern's last group is the secret."""

    pattern: str
    confirms: Callable[..., bool] | None = None  # given the groups
    loose: bool = False  # the group may include quotes or closing punctuation
    looks_back: int = 0  # this many bytes before the match are given to `confirms` first
    overlaps: bool = False  # a match can swallow the prefix of the next


_RULES = (
    _Rule(rf"(?s)({_BEGIN}.*?{_END})"),
    _Rule(rf"({_BEGIN}(?:\s*[\w-]+: .*)*(?:(?:\\n|[^A-Za-z0-9]){{0,12}}{_BASE64_LINE})+)"),
    _Rule(rf"((?:{_BASE64_LINE}\s+)+(?:[A-Za-z0-9+/=]+\s+)?{_END})"),
    _Rule(f"({'|'.join(_VENDOR_TOKENS)})", overlaps=True),
    _Rule(rf"(\\[nrt]|%[0-9A-Fa-f]{{2}}|\w)({_GLUED_TOKENS})", judge.is_glued_token),
    _Rule(f"([A-Za-z0-9]?)({_MODEL_KEY})", judge.is_model_key),
    _Rule(r"""://[^\s:/"']*:([^\s"',]+)@""", judge.is_url_password),
    _Rule(r"https?://([\w-]{15,})@", judge.looks_random),
    _Rule(
        r"""(?i)authorization\\?["']?\]?\s*[:=,]\s*\\?["']?(?:bearer|basic|token|bot) +([\w.~+/=-]{6,})""",
        judge.is_no_code,
    ),
    _Rule(r"(?i)(?:\bbearer +|authorization: *)([\w.~+/=-]{16,})", judge.looks_random),
    _Rule(r"""(?i)\bcookie: *([\w.-]+=[^\n"']{8,})""", lambda value: REDACTED not in value),
    _Rule(rf"""\bcurl\b{_SAME_COMMAND}\s(?:-u|--user)[ =]?["']?[^\s:"']*:([^\s"']+)""", judge.is_literal),
    _Rule(
        rf"""(?:(?:^|[^/\w])mysql\w*(?: {_SAME_COMMAND})?\s-p|(?:sshpass|docker login{_SAME_COMMAND})\s-p ?"""
        rf"""|redis-cli{_SAME_COMMAND}\s-a )["']?([^\s"']+)""",
        judge.is_literal,
    ),
    _Rule(r"(?i)[?&](?:\w*token|\w*secret|api_?key|password|sig|(?:x-amz-)?signature)=([\w%.~+/=-]{8,})"),
    # NAME = value, with a type or Markdown's emphasis between them.
    _Rule(
        rf"""(?i){_NAME}(?:\\?["'`]\]?|\*\*)?(?:: ?[\w&'\[\]]+(?: \| \w+| str)? | string )?"""
        rf"""([ \t]*(?::=|=>|[:=])(?:\*\*)?[ \t]*)(?:""|\[|Secret\w*\()?{_VALUE}""",
        judge.is_assigned_secret,
        loose=True,
    ),
    # A quoted value on the next line, as a default, as a second argument, or after a space.
    _Rule(
        rf"""(?i){_NAME}["']?( ?[:=] ?\(?\r?\n[ \t+-]*| (?:\|\||\?\?) ){_QUOTED_WORD}(?:[^:]|$)""",
        judge.is_assigned_secret,
        loose=True,
    ),
    _Rule(
        rf"""\(["']([A-Z_]*(?:PASSWORD|SECRET|TOKEN|KEY))["'](, ?){_QUOTED_WORD}""",
        judge.is_assigned_secret,
        True,
    ),
    _Rule(rf"(?:PASSWORD|(?i:identified by)) {_QUOTED_WORD}", judge.is_literal_when_bare, loose=True),
    _Rule(
        rf"""(?i)name["']?: ?["']?{_NAME}["']?,?\s*["']?value["']?(: ?){_VALUE}""",
        judge.is_assigned_secret,
        True,
    ),
    _Rule(rf"(?i)<(\w*(?:{SECRET_NAME}))(>)([^<\s]+)</", judge.is_assigned_secret),
    _Rule(rf"(?i)\s--([\w-]*(?:{SECRET_NAME})) +{_VALUE}", judge.is_flag_secret, loose=True),
    _Rule(rf"(?i)({SECRET_NAME}) (?:is|was|to):? +{_VALUE}", judge.is_stated_secret, loose=True),
    _Rule(_MIXED_WORD, judge.is_generated_secret, looks_back=60),
)
_PATTERNS = [re2.compile(rule.pattern) for rule in _RULES]
_ANY = PatternSet(rule.pattern for rule in _RULES)


def without_cut_escapes(text: str) -> str:
    """A terminal escape that lacks its last letter would take a token's first one with it."""
    mended: str = _CUT_ESCAPE.sub(lambda match: match[1], text)
    return mended


def redact(text: str) -> str:
    """One round. All rules read the same text, since one's mark could hide the name that another needs."""
    if not (numbers := _ANY.found_in(text)):  # one pass tells which patterns are worth running
        return text
    data = text.encode()  # restarting a search inside a str would encode all of it again
    kept: list[bytes] = []
    done = 0
    for start, end in sorted(
        span for number in numbers for span in _spans(_RULES[number], _PATTERNS[number], data)
    ):
        if start >= done:
            kept += [data[done:start], REDACTED.encode()]
        done = max(done, end)
    return b"".join([*kept, data[done:]]).decode() if kept else text


def _spans(rule: _Rule, pattern: Any, data: bytes) -> Iterator[tuple[int, int]]:
    at = 0
    while match := pattern.search(data, at):
        start, end = match.span(pattern.groups)
        groups = [group.decode() for group in match.groups(b"")]
        if rule.looks_back:
            groups.insert(0, data[max(start - rule.looks_back, 0) : start].decode(errors="ignore"))
        is_secret = not rule.confirms or rule.confirms(*groups)
        if is_secret:
            first, last = judge.bare(groups[-1]) if rule.loose else (0, len(groups[-1]))
            yield start + first, end - (len(groups[-1]) - last)
        # A value can hold another assignment, as in `token=get(password="...")`, or the start of one.
        at = max(start, end - _RESCANNED_BYTES) if rule.loose else end
        at = max(start + 1, end - _LONGEST_PREFIX) if rule.overlaps else at
