"""Judging whether a value that a pattern found is a secret, or code, a placeholder or prose.

These run on one short name or value at a time, so Python's `re` is safe here.
"""

import re
from itertools import pairwise

REDACTED = "[REDACTED]"
_PASSWORD = r"pass(?:word|wd|phrase)|[_-](?:pwd|pass|pw)\b|\bpwd|secret"
SECRET_NAME = (
    rf"{_PASSWORD}|token|credentials?|(?:api|access|account|private|auth|signing|encryption|master)[_ -]?key"
)
_JUDGED = 300

_PLACEHOLDER = re.compile(
    r"\[?REDACTED\]?.*|\[?FLAGGED:.*|\$[{(].*|\$[A-Z_][A-Z0-9_]*|\$[a-z_]+|\$\d|\{.*\}|\{\{.*|<.*>"
    r"|%\(?\w*\)?s|%\w+%|[*.…xX-]+",
    re.S,
)
# A version, a time, a port mapping or a file.
_PLAIN_DATA = re.compile(
    r"[\^~v<>=]*\d+\.\d+(?:\.[\w.+-]+)?|\d{4}-\d\d-\d\d.*|\d+:\d+|(?:~|\.\.?)/.*|/[\w.-]+/[\w./-]*\.\w+"
    r"|/(?:home|Users|etc|run|var|tmp|usr|opt|root)\b.*"
)
_EXPRESSION = re.compile(
    r"[&*!@]?[A-Za-z_][\w.:?!]*[(\[<{].*|[&*@]?[A-Za-z_]\w*(?:(?:\??\.|::|->)[A-Za-z_]\w*)+!?"
)
_IDENTIFIER = re.compile(r"[&*@]?(?:[A-Za-z]*(?:_[A-Za-z]+)+|[a-z]+(?:[A-Z][a-z]+)+|(?:[A-Z][a-z]+){2,})")
_CODE_WORDS = re.compile(
    r"(?i)none|null|nil|true|false|undefined|str(?:ing)?|bytes|[iu](?:nt)?\d*|bool(?:ean)?|number|any|object"
    r"|required|optional|await|async|function|lambda|return|unknown|missing|invalid|include|inherit|complete"
    r"|same-origin|omit|read|write|secret|password|token|[a-z]{3,}(?:ed|ation)"
)
_IS_PASSWORD = re.compile(f"(?i){_PASSWORD}|^pass$")
_ENDS_AS_SECRET = re.compile(rf"(?i)(?:{SECRET_NAME}|^pass)(?:[_-]?key)?(?:_base)?[_-]?\d*$")
_NAMES_NO_SECRET = re.compile(
    r"(?i)(?:ids?|sha\d*|hash|digest|url|uri|path|file|name|arn|type|endpoint|uuid|izer|tokens|author\w*"
    r"|(?:cache|primary|foreign|sort|partition|idempotency|public|object|row)[_-]?key)$"
)
_SECRET_NEARBY = re.compile(r"(?i)key|token|secret|pass|pwd|auth|credential|identified by")
_CHECKSUM = re.compile(r"(?:sha\d+|h1)[:=-]")


def looks_random(value: str) -> bool:
    mixed = any(map(str.isdigit, value[:_JUDGED])) and any(map(str.isalpha, value[:_JUDGED]))
    return len(value) >= 12 and mixed and " " not in value


def bare(value: str) -> tuple[int, int]:
    """The span of a value without its quotes, or without the punctuation that follows it."""
    if value.startswith('\\"'):
        return 2, len(value) - 2
    if len(value) > 2 and value[0] == value[-1] and value[0] in "\"'`":
        return 1, len(value) - 1
    return int(value[0] in "\"'"), len(value.rstrip(",;.:)]}"))


def is_literal(value: str) -> bool:
    return not _PLACEHOLDER.fullmatch(value[:_JUDGED]) and not _PLAIN_DATA.fullmatch(value[:_JUDGED])


def is_literal_when_bare(written: str) -> bool:
    return is_literal(written[1:-1])


def is_no_code(value: str) -> bool:
    return not _IDENTIFIER.fullmatch(value[:_JUDGED]) and not _CODE_WORDS.fullmatch(value[:_JUDGED])


def is_url_password(value: str) -> bool:
    is_port = re.match(r"\d{2,5}[/?#]", value) is not None
    return not is_port and not _PLACEHOLDER.fullmatch(value[:_JUDGED])


def is_model_key(glued_to: str, key: str) -> bool:
    """`sk-` also ends words such as `task-`, and starts CSS classes."""
    if glued_to:
        return bool(looks_random(key) and key != key.lower() and re.search(r"[A-Za-z0-9]{20}", key))
    return bool(looks_random(key) or re.search(r"[A-Za-z]{20}|^sk-(?:ant|proj)-", key))


def is_glued_token(before: str, token: str) -> bool:
    """After an escape, as in JSON or a URL, a word begins. After a letter, the token must look like one."""
    return len(before) > 1 or (looks_random(token) and token not in (token.lower(), token.upper()))


def is_assigned_secret(name: str, sign: str, written: str) -> bool:
    name, (start, end) = name[-100:], bare(written)
    value, quoted = written[start:end][:_JUDGED], start > 0
    from_shell = sign == "=" and name.isupper()
    if len(value) < 3 or not is_literal(value) or not is_literal(written):
        return False
    if (name.lower() == "pwd" and value[0] == "/") or (not quoted and _is_code(value, written, from_shell)):
        return False
    if not _ENDS_AS_SECRET.search(name):  # such as token_count, or API_KEY_STAGING
        wordy = re.search(r"[/:]|[a-z]{3}[_-][a-z]{3}", value) and not _is_generated(value)
        return looks_random(value) and not wordy and not _NAMES_NO_SECRET.search(name)
    password = _IS_PASSWORD.search(name) is not None
    if quoted:
        a_word = name == "token" and value.isalpha() and len(value) < 12  # as a parser reports one
        return password or (
            len(value) >= 6 and " " not in value and not a_word and not _CODE_WORDS.fullmatch(value)
        )
    if from_shell:
        return value.lower() not in ("true", "false", "none", "null")
    if not is_no_code(value) or value.lower() == name.lower():
        return False
    if value.isalpha():
        return len(value) >= (6 if password and written[-1] not in ",)" else 16)
    return len(value) >= (4 if password else 8)


def is_flag_secret(name: str, written: str) -> bool:
    return written[0] != "-" and not written.isalpha() and is_assigned_secret(name, " ", written)


def is_stated_secret(name: str, written: str) -> bool:
    return any(map(str.isdigit, written)) and len(written) >= 6 and is_assigned_secret(name, " ", written)


def is_generated_secret(before: str, word: str) -> bool:
    """A random-looking word soon after a telling one, whatever the syntax between them."""
    checksum = _CHECKSUM.match(word) or _CHECKSUM.search(before[-7:])
    return bool(_SECRET_NEARBY.search(before)) and not checksum and _is_generated(word)


def _is_generated(word: str) -> bool:
    """Generated values change between digits and cases far more often than camelCase names do."""
    shape = ["9" if c.isdigit() else "A" if c.isupper() else "a" for c in word[:_JUDGED] if c.isalnum()]
    changes = sum(one != other and one + other != "Aa" for one, other in pairwise(shape))
    return (
        len(shape) >= 12
        and len(set(shape)) == 3
        and changes >= len(shape) * (0.25 if len(shape) >= 24 else 0.33)
    )


def _is_code(value: str, written: str, from_shell: bool) -> bool:
    """Whether an unquoted value is an expression that yields the secret, and not the secret itself."""
    if value[0] in "([{=>:":
        return True
    if not _EXPRESSION.fullmatch(value):
        return False
    if any(bracket in value for bracket in "([<{"):
        closed = written[-1] in "([{," or any(bracket in written for bracket in ")]>}=\"'")
        return closed or not from_shell
    return "env" in value or not (from_shell or any(map(_is_generated, value.split("."))))
