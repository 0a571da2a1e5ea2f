"""Finding secrets in text. Every pattern runs on RE2, in linear time."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import re2

from imprint.patterns import PatternSet

REDACTED = "[REDACTED]"
_RESCANNED_BYTES = 1000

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
_KEY_ARMOUR = r"-----{} [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"
_BEGIN, _END = _KEY_ARMOUR.format("BEGIN"), _KEY_ARMOUR.format("END")
_BASE64_LINE = r"[A-Za-z0-9+/=]{16,}"
_PASSWORD = r"pass(?:word|wd|phrase)|[_-](?:pwd|pass|pw)\b|\bpwd|secret"
_SECRET_NAME = (
    rf"{_PASSWORD}|token|credentials?|(?:api|access|account|private|auth|signing|encryption|master)[_ -]?key"
)
_QUOTED = r"""\\"[^"\n]+\\"|"(?:[^"\\\n]|\\.)+"|'[^'\n]+'|`[^`\s]+`"""
_VALUE = rf"""({_QUOTED}|["']?[^\s"'`\\]+(?:["']\w[^\s"'`\\]*)*)"""

# These run only on one short name or value that RE2 has already found.
_PLACEHOLDER = re.compile(
    r"\[REDACTED\].*|\[FLAGGED:.*|\$[{(].*|\$[A-Z_][A-Z0-9_]*|\$[a-z_]+|\$\d|\{.*\}|\{\{.*|<.*>|%\(?\w*\)?s|%\w+%"
    r"|[*.…xX-]+|REDACTED",
    re.S,
)
_EXPRESSION = re.compile(
    r"[&*!@]?[A-Za-z_][\w.:?!]*[(\[<{].*|[&*@]?[A-Za-z_]\w*(?:(?:\??\.|::|->)[A-Za-z_]\w*)+!?"
)
_IDENTIFIER = re.compile(r"[&*@]?(?:[A-Za-z]*(?:_[A-Za-z]+)+|[a-z]+(?:[A-Z][a-z]+)+|(?:[A-Z][a-z]+){2,})")
_CODE_WORDS = re.compile(
    r"(?i)none|null|nil|true|false|undefined|str(?:ing)?|bytes|[iu](?:nt)?\d*|bool(?:ean)?|number|any|object"
    r"|required|optional|await|async|function|lambda|return|unknown|missing|invalid|expired|include|inherit"
    r"|same-origin|omit|read|write|secret|password|token"
)
_IS_PASSWORD = re.compile(f"(?i){_PASSWORD}")
_ENDS_AS_SECRET = re.compile(rf"(?i)(?:{_SECRET_NAME})(?:[_-]?key)?(?:_base)?[_-]?\d*$")
_NAMES_NO_SECRET = re.compile(
    r"(?i)(?:id|ids|sha\d*|hash|digest|url|uri|path|file|name|arn|type|endpoint|uuid|izer|tokens)$"
)


def _looks_random(value: str) -> bool:
    return (
        len(value) >= 12
        and any(map(str.isdigit, value))
        and any(map(str.isalpha, value))
        and " " not in value
    )


def _bare(value: str) -> tuple[int, int]:
    """The span of a value without its quotes, or without the punctuation that follows it."""
    if value.startswith('\\"'):
        return 2, len(value) - 2
    if len(value) > 2 and value[0] == value[-1] and value[0] in "\"'`":
        return 1, len(value) - 1
    if value.startswith(REDACTED):
        return 0, len(REDACTED)
    return int(value[0] in "\"'"), len(value.rstrip(",;.:)]}"))


def _is_code(value: str, from_shell: bool) -> bool:
    """Whether an unquoted value is an expression that yields the secret, and not the secret itself."""
    if value[0] in "([{=>":
        return True
    if not _EXPRESSION.fullmatch(value):
        return False
    if any(bracket in value for bracket in "([<{") or "env" in value:
        return True
    return not from_shell and not any(len(part) >= 20 and _looks_random(part) for part in value.split("."))


def _assigned(name: str, sign: str, written: str) -> bool:
    name, (start, end) = name[-100:], _bare(written)
    value, quoted = written[start:end][:300], start > 0
    from_shell = sign == "=" and name.isupper()
    if len(value) < 3 or not _not_placeholder(value) or not _not_placeholder(written):
        return False
    if (name.lower() == "pwd" and value[0] == "/") or (not quoted and _is_code(value, from_shell)):
        return False
    if not _ENDS_AS_SECRET.search(name):  # such as token_count, or API_KEY_STAGING
        return _looks_random(value) and not _NAMES_NO_SECRET.search(name)
    password = _IS_PASSWORD.search(name) is not None
    if quoted:
        return password or (len(value) >= 6 and " " not in value and not _CODE_WORDS.fullmatch(value))
    if from_shell:
        return not _CODE_WORDS.fullmatch(value) or value.lower() in ("secret", "password")
    if not _not_code(value) or value.lower() == name.lower():
        return False
    if value.isalpha():
        return len(value) >= (6 if password and written[-1] not in ",)" else 16)
    return len(value) >= (4 if password else 8)


def _given_as_flag(name: str, written: str) -> bool:
    return written[0] != "-" and not written.isalpha() and _assigned(name, " ", written)


def _stated(name: str, written: str) -> bool:
    return any(map(str.isdigit, written)) and len(written) >= 6 and _assigned(name, " ", written)


def _is_model_key(glued_to: str, key: str) -> bool:
    """`sk-` also ends words such as `task-`, and starts CSS classes."""
    if glued_to:
        return bool(_looks_random(key) and key != key.lower() and re.search(r"[A-Za-z0-9]{20}", key))
    return bool(_looks_random(key) or re.search(r"[A-Za-z]{20}|^sk-(?:ant|proj)-", key))


def _not_placeholder(value: str) -> bool:
    return not _PLACEHOLDER.fullmatch(value[:300])


def _not_code(value: str) -> bool:
    return not _IDENTIFIER.fullmatch(value[:300]) and not _CODE_WORDS.fullmatch(value[:300])


class _Rule(NamedTuple):
    """The pattern's last group is the secret."""

    pattern: str
    confirms: Callable[..., bool] | None = None  # given the groups
    loose: bool = False  # the group may include quotes or closing punctuation


_RULES = (
    _Rule(rf"(?s)({_BEGIN}.*?{_END})"),
    _Rule(rf"({_BEGIN}(?:\s*[\w-]+: .*)*(?:(?:\\n|[^A-Za-z0-9]){{0,12}}{_BASE64_LINE})+)"),
    _Rule(rf"((?:{_BASE64_LINE}\s+)+(?:[A-Za-z0-9+/=]+\s+)?{_END})"),
    _Rule(f"({'|'.join(_VENDOR_TOKENS)})"),
    _Rule(r"([A-Za-z0-9]?)(sk-[\w-]{20,})", _is_model_key),
    _Rule(r"""://[^\s:/@"']*:([^\s/"']+)@""", _not_placeholder),
    _Rule(
        r"""(?i)authorization\\?["']?\]?\s*[:=,]\s*\\?["']?(?:bearer|basic|token|bot) +([\w.~+/=-]{6,})""",
        _not_code,
    ),
    _Rule(r"(?i)(?:\bbearer +|authorization: *)([\w.~+/=-]{16,})", _looks_random),
    _Rule(r"""(?i)\bcookie: *([\w.-]+=[^\n"']{8,})""", lambda value: REDACTED not in value),
    _Rule(r"""\bcurl\b[^\n]* (?:-u|--user)[ =]?["']?[^\s:"']*:([^\s"']+)""", _not_placeholder),
    _Rule(
        r"""\b(?:mysql\w*\b[^\n|;&]* -p|(?:sshpass|docker login[^\n|;&]*) -p ?)["']?([^\s"']+)""",
        _not_placeholder,
    ),
    _Rule(r"(?i)[?&](?:\w*token|\w*secret|api_?key|password|sig|(?:x-amz-)?signature)=([\w%.~+/=-]{8,})"),
    _Rule(
        rf"""(?i)(\w*(?:{_SECRET_NAME})[\w-]*)(?:\\?["'`]\]?|\*\*)?(?:: ?(?:str|string|&str|String))?"""
        rf"([ \t]*(?::=|=>|[:=])(?:\*\*)?[ \t]*){_VALUE}",
        _assigned,
        loose=True,
    ),
    _Rule(rf"(?i)\s--([\w-]*(?:{_SECRET_NAME})) +{_VALUE}", _given_as_flag, loose=True),
    _Rule(rf"(?i)({_SECRET_NAME}) (?:is|was|to):? +{_VALUE}", _stated, loose=True),
)
_PATTERNS = [re2.compile(rule.pattern) for rule in _RULES]
_ANY = PatternSet(rule.pattern for rule in _RULES)


def redact(text: str) -> str:
    # One pass over the text tells which patterns are worth running.
    for number in _ANY.found_in(text):
        text = _apply(_RULES[number], _PATTERNS[number], text)
    return text


def _apply(rule: _Rule, pattern: Any, text: str) -> str:
    # On bytes, because restarting a search inside a str would encode all of it again.
    data = text.encode()
    kept: list[bytes] = []
    done = at = 0
    while match := pattern.search(data, at):
        start, end = match.span(pattern.groups)
        groups = [group.decode() for group in match.groups(b"")]
        if rule.confirms and not rule.confirms(*groups):
            # A value that is no secret can hold another assignment, as in `token=get(password="...")`.
            at = max(start, end - _RESCANNED_BYTES) if rule.loose else end
            continue
        first, last = _bare(groups[-1]) if rule.loose else (0, len(groups[-1]))
        kept += [data[done : start + first], REDACTED.encode()]
        done, at = end - (len(groups[-1]) - last), end
    return (b"".join(kept) + data[done:]).decode() if kept else text
