"""Judging whether a value that a pattern found is a secret, or code, an id, a placeholder or prose.

These run on one short name or value at a time, so Python's `re` is safe here. It compiles each pattern when
it is first needed, which spares a hook most of them.
"""

import re

from imprint.stages.scrub.randomness import randomness
from imprint.stages.scrub.secret_shapes import UUID

REDACTED = "[REDACTED]"
_JUDGED = 300
_LONGER_THAN_AN_ID = 36

# Names are matched as words in lower case, with spaces between them.
_PASSWORD = r"pass(?:word|wd|phrase|code|wort)|pwd|(?:\b|root|bind|store|key|require|db)(?:pass|pw)|\bpsk"
_KINDS_OF_KEY = "api|access|account|private|auth|signing|encryption|master|secret|license|admin|app"
_SECRET = rf"{_PASSWORD}|secret|token|pepper|cred(?:ential)?s?|(?:{_KINDS_OF_KEY}) ?key"
_NAMES_PASSWORD = rf"(?:{_PASSWORD})(?: \d+)?$"
_NAMES_SECRET = rf"(?:{_SECRET})(?: key| base| value)*(?: \d+)?$"
_HINTS_AT_SECRET = (
    rf"(?:{_SECRET})s?\b|keys?(?: data| \d+)?$"
    r"|(?:auth|authorization|salt|seed|pass|login|cookie|\bsig|signature)$"
)
_NAMES_NO_SECRET = (
    r"(?:\b(?:(?<!secret )k?ids?|uuid|sha|sha \d+|h 1|hash|digest|checksum|fingerprint|integrity|etag|nonce"
    r"|commit|version|url|uri|path|file|dir|name|ref|arn|type|endpoint|prefix|pattern|regex|re|chars|alphabet"
    r"|ssh (?:rsa|ed \d+)|(?:page|next|continuation|cursor) token)"
    r"|(?:rsa|dsa|gpg|pgp|cache|foreign|sort|partition|idempotency|public|pub|object|row|site|publishable)"
    r" ?key)(?: is)?$"
)

_PLACEHOLDER = (
    r"(?s)\[?REDACTED\]?.*|\[?FLAGGED:.*|\$[{(].*|\$[A-Z_][A-Z0-9_]*|\$[a-z_][A-Za-z_:]*|\$\d|#?\{.*\}|\{\{.*"
    r"|<.*>|\[.*\]|%\(?\w*\)?[svq](?:\\n)?|%\w+%|[\W_xX]+|.{0,12}(?:\.\.\.|…|\*\*\*|xxx+)|![a-z]+"
    r"|(?i:your[a-z_ -]*|pass(?:word|wd)?|pwd|token|secret)"
    # A version, a time, a port mapping, a colour, a mount, an address or a file.
    r"|[\^~v<>=]*\d+\.\d+(?:\.[\w.+-]+)?|\d{4}-\d\d-\d\d.*|\d+:\d+|#[0-9a-fA-F]{6}|id=\w+(?:,.*)?|\w+://.*"
    r"|(?:~|\.\.?)/.*|/[\w.-]+/[\w./-]*\.\w+|/(?:home|Users|etc|run|var|tmp|usr|opt|root)\b.*"
    r"|[a-z][a-z0-9_/-]*\.(?:json|pem|key|txt|ya?ml|p12|env)"
)
_STAND_IN = r"(?i)(?:my|some|test|fake|dummy|example|sample|mock|placeholder|foo)(?:[ _-][a-z _-]+)?|\w+[_-]"
_KEYWORD = (
    r"(?i)none|null|nil|true|false|yes|off|undefined|str(?:ing)?|bytes|[iu](?:nt)?\d*|bool(?:ean)?|number|any"
    r"|object|text|varchar|optional|await|async|function|lambda|return|unknown|missing|invalid|incorrect"
    r"|empty|include|inherit|complete|default|bearer|read|write|credentials|password|secret|token"
    r"|[a-z]{3,}(?:ed|ation)"
)
_EXPRESSION = r"[&*!@$:+]?[A-Za-z_][\w.:?!]*[(\[<{].*|[&*@$]?[A-Za-z_]\w*(?:(?:[?!]?\.|::|->)\w+)+!?"
_IDENTIFIER = r"[&*@:]?(?:\w*_\w*|[A-Za-z][a-z]+\d*[A-Z][A-Za-z]*\d?|[a-z]+(?:-[a-z]+)+)|[&*+]\w+"
_MESSAGE = r"(?i)pass|secret|token|[^\x00-\x7f]|^(?-i:[A-Z])|^\W|\b(?:is|must|not|be|to|the|a|of|or)\b"
_MADE_UP = r"[A-Za-z](?=.*\d)(?:[A-Za-z@$!]|\d(?=[a-z])){3,}[!@#$%&*?_-]?\d*[!@#$%^&*?]*"
_TERM = (
    r"(?i)(?:base|sha|utf|u?int|float|argon|pbkdf|o?auth|ed|[hre]s|aes|ipv|md|pkcs|x|token|key)-?\d+[a-z]*"
    r"|(?-i:Secret)\d\d?"
)
_VERSIONED_NAME = r"[a-z]+(?:-[a-z]+)*-v?\d{1,4}"  # as a Kubernetes secret has
_NAMED_HASH = r"(?:[A-Za-z][a-z]+\d*-){2,}[0-9a-f]{16,}"  # as a cache's key is
_EVERY_KIND = r"^(?=.*\d)(?=.*[A-Za-z])(?=.+[!#$%&*+?@^~])[\w!#$%&*+.=?@^~-]{10,}$"
_HEX = rf"[0-9a-f]{{20}}|[0-9A-F]{{20}}|{UUID}|^[0-9a-f]{{16,}}$"
# Services name their objects so, and programs their files.
_ID_PREFIX = (
    r"(?i)^(?:[a-z]{,8}id|sha\d*|md5|h1|hash|commit|rev|tree|blob|pack|(?:srv)?toolu|call|fc|ctc|rs|ws|msg|req"
    r"|resp|chatcmpl|run|job|task|trace|span|build|cache|te?mp|file|img|image|user|org|prj|dpl|evt|event"
    r"|order|txn|agent|sess?|session|conv|thread|node|pod|container|layer|snapshot|backup|branch|v\d+)[_.-]"
)
_PREFIXED = r"(?:[A-Za-z][a-z0-9]*|[A-Z0-9]+)(?:[_.-][a-z0-9]{1,9}(?=[_.-])){0,2}[_.-](.{28,})"
# With no more than one hyphen, since programs join several words and a hash so.
_PREFIXED_HEX = r"(?:(?:[A-Za-z0-9]+_){1,3}|[A-Za-z]{2,6}-|[a-z]{0,3}[g-z][a-z]{0,3})[0-9a-f]{32,}(?:-\d)?"


def is_key_like(value: str) -> bool:
    """It holds for a hash too, so only a name can tell the two apart."""
    return (len(value) >= 10 and _is_generated(value)) or _has(_HEX, value)


def is_password_like(value: str) -> bool:
    """Hashes, ids and the names of temporary things have one case and no marks."""
    if _has(_EVERY_KIND, value):
        return randomness(value) >= -4
    return value not in (value.lower(), value.upper()) and not value.startswith("0x") and _is_generated(value)


def is_mixed(value: str) -> bool:
    """A weaker sign, which is enough right after the word "password"."""
    return _is(r"(?=.*\d)(?=.*[a-z])(?=.*[A-Z])[^\s(\[<{]{10,}", value) and randomness(value) >= -3


def is_opaque(value: str) -> bool:
    """Too long for a word, and no name. It is for values in one case, which show less of their randomness."""
    return len(value) >= 20 and _has(r"\d", value) and randomness(value) > -len(value) / 3


def is_made_up(value: str) -> bool:
    """As people make passwords: Summer2024! or p4ssw0rd."""
    return 6 <= len(value) <= 40 and _is(_MADE_UP, value) and not _is(_TERM, value)


def is_literal(value: str) -> bool:
    return not _is(_PLACEHOLDER, value)


def is_no_code(value: str) -> bool:
    return is_key_like(value) or not any(_is(code, value) for code in (_IDENTIFIER, _KEYWORD, _TERM))


def is_id(before: str, word: str) -> bool:
    """By the name before it, or by its prefix."""
    if _has(_NAMES_NO_SECRET, _words(before[-40:].rpartition("\n")[2])) or before.endswith("base64,"):
        return True
    return _has(_ID_PREFIX, word) and not _has(_EVERY_KIND, word)


def is_url_password(value: str) -> bool:
    return is_literal(value) and not _has(r"^\d{2,5}[/?#]|\[\^", value)  # a port, or a pattern


def is_vendor_token(before: str, token: str) -> bool:
    """A prefix such as `sk-` also ends words such as `task-`. After an escape, a word begins."""
    tail = token[-40:]
    if _has(r"(?<!\\)[A-Za-z0-9]$", before) and not _has(r"%\w\w$", before):
        is_amid_noise = _has(r"[A-Za-z0-9+/]{40}$", before)
        return not is_amid_noise and token[2] in "-_" and tail != tail.lower() and randomness(tail) > 12
    if _has(r"[\w+][/+]$|\w-$", before) and token[:4].isalnum():
        return False  # the middle of base64
    return is_key_like(tail) or is_key_like(token[-16:]) or _has(r"^sk-[A-Za-z0-9]{20}", token)


def is_prefixed_secret(before: str, word: str) -> bool:
    """A long random value behind a short prefix, unless it is an id, a checksum or a part of a path."""
    word = word[:_JUDGED]
    if before.endswith(("/", "+", "\\", "-")) or _has(r"\.(?:[a-z]{2,4}|c|h)$", word):
        return False
    if _is(_PREFIXED_HEX, word):
        return not is_id(before, word)
    if not (found := re.fullmatch(_PREFIXED, word)) or _has(_HEX, value := found[1]):
        return False
    in_one_case = value.isalnum() and (value.islower() or value.isupper())
    # An id with both cases is seldom so long, whatever its prefix says.
    is_long = value.isalnum() and not in_one_case and len(value) >= _LONGER_THAN_AN_ID
    is_judged_by = value if is_long and not _has(r"(?i)^(?:sha|md5|h1|hash)", word) else word
    return (is_opaque(value) if in_one_case else randomness(value) >= 8) and not is_id(before, is_judged_by)


def is_stated_secret(name: str, value: str) -> bool:
    """For a value that follows a name with no sign between them, where most words are prose."""
    words = _words(name)
    if _has(_NAMES_NO_SECRET, words) or not _has(rf"{_NAMES_SECRET}| key$|secret id$", words):
        return False
    if is_a_cache_key(words, value):
        return False
    return _looks_secret(value) or (
        _has(rf"{_NAMES_PASSWORD}|secret$", words) and (is_made_up(value) or is_mixed(value))
    )


def is_assigned_secret(before: str, name: str, sign: str, value: str, closer: str | None) -> bool:
    """`closer` is the punctuation after the value, or None if it has quotes."""
    words, value, line = _words(name), value[:_JUDGED], before[-20:].rpartition("\n")[2]
    if len(value) < 3 or not _has(_HINTS_AT_SECRET, words) or _has(_NAMES_NO_SECRET, _words(line + name)):
        return False
    if (name == "PASS" and _has("(?i)^(?:test|example|fuzz)", value)) or (line[-1:] == sign == ":"):
        return False  # a test that passed, or the name of a cloud's resource
    if (
        is_a_cache_key(words, value)
        or not is_literal(value)
        or (closer is not None and _is_code(value, closer))
    ):
        return False
    if words == "key" and not _is(r"[\w-]+", value):  # of a map
        return is_password_like(value) and _is_generated(value)
    if not _has(_NAMES_SECRET, words):  # such as token_count, or API_KEY_STAGING
        return not _has(r"[ ,(\\]", value) and (
            _looks_secret(value) or (value.isalnum() and is_opaque(value))
        )
    if any(map(_looks_secret, value.split())) or (_has(_NAMES_PASSWORD, words) and is_mixed(value)):
        return True
    if ":" in sign and _has(r"[A-Za-z][ -]$", line) and (words == "pass" or not _has(_NAMES_PASSWORD, words)):
        return is_made_up(value)  # a sentence, as in "the second pass: merging"
    return _is_plain_secret(words, value, closer, from_shell=sign == "=" and name.isupper())


def _is_plain_secret(words: str, value: str, closer: str | None, *, from_shell: bool) -> bool:
    """For a value that could be any word, so that only its name and the syntax speak for it."""
    password = _has(_NAMES_PASSWORD, words)
    if _is(_KEYWORD, value) or _is(_STAND_IN, value) or _words(value) == words or value[0] == "/":
        return False
    if " " in value:
        return (password or from_shell) and not _has(_MESSAGE, value)
    if from_shell:
        return len(value) > 3 or not value.isdigit()
    if not password and words != "secret" and _is(_VERSIONED_NAME, value):
        return False
    if closer is None:
        return len(value) > 3 and (password or words.endswith(("secret", "key")) or _has(r"\d", value))
    if closer.strip(".;") or (_is(_IDENTIFIER, value) and _words(value).startswith(words)):
        return False
    if _is(_IDENTIFIER, value) or _is(_EXPRESSION, value):
        return is_made_up(value) or (is_opaque(value) and "_" not in value)
    if value.isalpha():
        return (password or words.endswith("secret")) and len(value) >= 6
    return (len(value) >= (4 if password else 8) or is_made_up(value)) and not _is(_TERM, value)


def is_a_cache_key(words: str, value: str) -> bool:
    return not _has(_SECRET, words) and _is(_NAMED_HASH, value)


def _is_code(value: str, closer: str) -> bool:
    """Whether a value with no quotes is an expression that yields the secret, and not the secret itself."""
    head = re.split(r"[,;)}]", value, maxsplit=1)[0]
    if value[0] in "([{=>:" or (head != value and (len(head) < 3 or _is(_KEYWORD, head))):
        return True
    if not _is(_EXPRESSION, value) or _has(_EVERY_KIND, value):
        return False
    is_closed = _has(r"""[)\]>}"']|[(\[{]$""", value + closer) or closer.startswith(",")
    return randomness(re.sub(r"[(\[<{]", ".", value)) < (5 if is_closed else -2)


def _looks_secret(value: str) -> bool:
    return is_key_like(value) or is_password_like(value)


def _is_generated(value: str) -> bool:
    return len(value) >= 8 and randomness(value) >= 4


def _words(name: str) -> str:
    return " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name[-80:])).lower()


def _is(pattern: str, value: str) -> bool:
    return re.fullmatch(pattern, value[:_JUDGED]) is not None


def _has(pattern: str, value: str) -> bool:
    return re.search(pattern, value[:_JUDGED]) is not None
