"""Finding a secret by the words around it, whatever the syntax: in prose, a table or a call's arguments."""

import re
from collections.abc import Iterator

from imprint.stages.scrub import secret_values as judge
from imprint.stages.scrub.randomness import randomness

_BEFORE, _AFTER, _JUDGED = 100, 40, 300  # characters
_COMMIT = 40

_PASSWORD = (
    r"pass(?:w|phrase|code)|(?:_|root|store|key|require|\b)(?:(?-i:[Pp]ass)|pwd?|psk)\b|_pass\b"
    r"|cred(?:s\b|ential)"
    r"|(?:log|sign)[ -]?in\b|identified by|secure-?string|sudo -S|add_user|net user|smbclient|getConnection"
    r"|crypt[.(]|\badmin\b|contraseña|mot de passe|密码"
)
_TELLING = rf"(?i:{_PASSWORD}|secret|token|key|auth(?:[^o]|oriz)|bearer)"
_MARK, _LETTER = "[!#$%&*?@^~]", r"[\w!#$%&*+.=?@^~/-]"
# Words seldom have one of these.
ODD = r"(?:[A-Za-z]\d|\d[A-Za-z]|\w[.=-]*[!#$%&*+?@^~][!#$%&*+?@^~.=-]*\w|[a-z][A-Z]+[a-z]{1,2}[A-Z])"
_STRANGE = rf"[A-Za-z][\w.=+-]*(?:\d[\w.=+-]*{_MARK}|{_MARK}[\w!#$%&*+.=?@^~-]*\d)"
# For RE2: the lines that are worth reading word by word.
LINES = rf".*(?:{_TELLING}.*(?:\n.*){{0,2}}{ODD}|{ODD}.*{_TELLING}|{_STRANGE}).*"

# It passes over the commonest words that are no secret: short hashes, and small letters with joints.
_WORD = rf"(?a)(?<!{_LETTER})(?!(?:[a-z_./-]++|[0-9a-f]{{,15}}+)(?!{_LETTER})){_LETTER}{{6,}}"
_NAME_IN_WORD = r"[^=]{2,100}="
_HOST = r"@[a-z0-9.-]{1,100}\.[a-z]{2,}$"
# An address, a file, a package, a checksum, a public key, a format, a revision or a class of characters.
_NO_SECRET = (
    r"^//|^[\w./+-]+(?:@[a-z0-9.-]+)?\.(?:[a-z]{2,4}|c|h)$|(?:/[a-z-]{3,}){2}|@v?\d+\.\d|^sha\d+-|^AAAA"
    r"|^%\w-?%|HEAD|\.\.\.|a-z|\b0-9\b|Z0-9"
)
# What leads from a name straight to its value: "is", "for the database:" or mere punctuation.
_LINK = (
    r"(?:(?: (?:for|of|on|in) [^\n,.]{1,50}?)?(?:'s|:| ist?| was| to| will be)(?: now)?[^\w\n]{1,4}"
    r"""|["']?[ \t]*[,(|][ \t]*["']|[ \t|]+["'`]?| (?:={1,3}|!==?|\|\||\?\?) ["']| = \w+\(["'])$"""
)
_STATED_LATER = r"""(?i)\b(?:password|secret|token|key) [\w ]{0,50}?\bis:? ["'`]?$"""
_NAMED_AFTER = r"""(?i)["'`]? (?:as|is|for) (?:the|my|your|our|a) (?:\w+ )?(?:password|secret|token|key)\b"""
_AFTER_A_USER = (
    r"(?i)(?:log ?in|sign in|cred\w*(?: are)?|auth)\W+(?:as |with )?"
    r"""[\w.@-]+(?: ?[/:] ?|["'], ?["']| and )$"""
)


def told_secrets(text: str) -> Iterator[tuple[int, int]]:
    for found in re.finditer(_WORD, text):
        start, word = found.start(), found[0].rstrip(".")
        if not re.search(ODD, word):
            continue
        if (name := re.match(_NAME_IN_WORD, word)) and randomness(name[0][:-1]) < -3:
            start, word = start + name.end(), word[name.end() :]
        if text[start - 1 : start] == ":":
            word = re.sub(_HOST, "", word)
        end = start + len(word)
        if _is_secret(text[max(start - _BEFORE, 0) : start], word[:_JUDGED], text[end : end + _AFTER]):
            yield start, end


def _is_secret(before: str, word: str, after: str) -> bool:
    """The more a word looks like a secret, the less has to tell of it."""
    generated, made_up = judge.is_password_like(word), judge.is_made_up(word)
    if not (generated or made_up or judge.is_key_like(word) or judge.is_mixed(word)):
        return False
    if not judge.is_literal(word) or re.search(_NO_SECRET, word) or judge.is_id(before, word):
        return False
    if _is_named(before, word, after) or ((generated or made_up) and re.search(_AFTER_A_USER, before)):
        return True
    if not generated or len(word) < 10 or judge.is_a_cache_key("", word):
        return False
    rest_of_line = after.partition("\n")[0]
    return bool(
        re.search(_PASSWORD, f"{before} {rest_of_line}", re.I)
        or (re.search(_TELLING, before) and randomness(word) >= 8)
        or _is_a_password_anywhere(before, word, after)
    )


def _is_named(before: str, word: str, after: str) -> bool:
    if re.match(_NAMED_AFTER, after):
        return True
    if re.search(_STATED_LATER, before) and judge.is_key_like(word) and len(word) != _COMMIT:
        return True
    link = re.search(_LINK, before)
    name = re.search(r"(?i)[\w-]*(?: key)?$", before[: link.start()]) if link else None
    return name is not None and judge.is_stated_secret(name[0], word)


def _is_a_password_anywhere(before: str, word: str, after: str) -> bool:
    """It has every kind of character, and is no part of an address, a pattern or a sum."""
    return (
        re.fullmatch(rf"(?=.*\d)(?=.*[a-z])(?=.*[A-Z])(?=.*{_MARK})[A-Za-z0-9][^/]{{9,63}}", word) is not None
        and not re.search(r"%[0-9A-F]{2}.*%[0-9A-F]{2}|==|&&", word)
        and before[-1:] in " \t\n\"'`:,=>"
        and after[:1] in " \t\r\n\"'`,;.@<"
        and randomness(word) >= 2
    )
