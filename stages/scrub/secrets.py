"""Finding secrets in text. Every pattern that reads a whole text runs on RE2, in linear time."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

import re2

from imprint.core.patterns import PatternSet
from imprint.stages.scrub import secret_values as judge
from imprint.stages.scrub.secret_context import LINES, ODD, told_secrets
from imprint.stages.scrub.secret_shapes import CERTAIN, LIKELY
from imprint.stages.scrub.secret_values import REDACTED

Spans = Iterable[tuple[int, int]]
_LOOKED_BACK = 60
_SHORTEST = len("pw=abc")

_KEY_ARMOUR = r"-----{} [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"
_BEGIN, _END = _KEY_ARMOUR.format("BEGIN"), _KEY_ARMOUR.format("END")
_BASE64_LINE = r"[A-Za-z0-9+/=]{16,}"
_QUOTED = r"""\\"[^"\n]+\\"|"(?:[^"\\\n]|\\.)+"|'[^'\n]+'|`[^`\s]+`"""
_VALUE = rf"""([bNr]?(?:{_QUOTED})|["']?[^\s"'`\\]+(?:(?:["']\w|\\[^\s"\\])[^\s"'`\\]*)*)"""
_ARGUMENT = r"""("[^"\n]+"|'[^'\n]+'|[^\s"']+)"""
_STEMS = "pass|pw|psk|secret|token|pepper|cred|key|auth|salt|login|cookie|sig|seed"
_NAME = rf"([\w-]*(?:{_STEMS})[\w-]*(?: key(?: \d)?)?)"
_SAME_COMMAND = r"(?:(?:[^\n|;&]|\\\r?\n)*\s)?"
_DATA_BLOCK = r"""(?m)^( *+)(?:data|stringData):\r?\n((?:\1 .*\n?)+)|"(?:data|stringData)": ?\{([^{}]*+)"""
_DATA_VALUE = r"""(?:: ++["']?|":")([^\s"'|>][^\r\n"']*+)"""
_PASSWORD_FLAGS = (
    rf"(?:^|[^/\w])(?:mysql|mariadb)[\w-]* {_SAME_COMMAND}-p",
    rf"(?:(?:docker|podman|az|oc|cf|registry) login|\bmongo(?:sh|dump|restore|\w+port)?) {_SAME_COMMAND}-p ",
    rf"sshpass -p ?|redis-cli {_SAME_COMMAND}-a |ldap\w+ {_SAME_COMMAND}-w ",
    rf"\b(?:sqlcmd|bcp|(?:un)?zip|ipmitool|mosquitto_\w+) {_SAME_COMMAND}-P ",
    r"\s-(?:(?:src|dest)?(?:store|key)pass|pass(?:in|out)? pass:) ?",
    r"IDENTIFIED BY |\bmachine \S+\s+login \S+\s+password |(?m:^)(?:requirepass|masterauth) ",
)


class _Rule(NamedTuple):
    """The secret is in the pattern's last group, or in the whole match if it has none."""

    pattern: str
    finds: Callable[..., Spans]  # within that group; given the text before the match, and the groups
    rescans: int = 0  # this many bytes of its end may begin another, as in `token=get(password="...")`


def _whole(confirms: Callable[[str], object] = bool) -> Callable[..., Spans]:
    def finds(*groups: str) -> Spans:
        start, end = _unquoted(value := groups[-1]) or (0, len(value))
        return [(start, end)] if confirms(value[start:end]) else []

    return finds


def _in_context(confirms: Callable[[str, str], bool]) -> Callable[..., Spans]:
    return lambda before, value: [(0, len(value))] if confirms(before, value) else []


def _assigned(before: str, name: str, sign: str, written: str) -> Spans:
    if quoted := _unquoted(written):
        start, end = quoted
    else:
        # In JSON, `\n` ends a line. It is a part of the value only if just letters and digits follow.
        line = re.split(r"\\[nrt](?![A-Za-z0-9]+[;,]?$)", written, maxsplit=1)[0]
        start, end = int(written[0] in "\"'"), len(line.rstrip(",;.:)]}"))
    closer = None if start else written[end:].partition("\\")[0]
    is_secret = judge.is_assigned_secret(before, name, sign, written[start:end], closer)
    return [(start, end)] if is_secret else []


def _unquoted(value: str) -> tuple[int, int] | None:
    if value.startswith('\\"'):
        return 2, len(value) - 2
    found = re.fullmatch(r"""(?s)[bNr]?(["'`])(.+)\1""", value)
    return found.span(2) if found else None


def _webhook(_: str, path: str) -> Spans:
    """All from the first generated part, unless that is a commit."""
    if re.search(r"\b(?:blob|tree|commits?)/", path):
        return []
    parts = (
        part
        for part in re.finditer(r"[\w-]{12,}", path)
        if judge.is_key_like(part[0]) or judge.is_opaque(part[0])
    )
    return [(part.start(), len(path)) for part in parts][:1]


def _kubernetes_secret(_: str, document: str) -> Spans:
    for block in re.finditer(_DATA_BLOCK, document):
        for found in re.compile(_DATA_VALUE).finditer(document, *block.span(block.lastindex or 0)):
            if judge.is_literal(found[1]):
                yield found.span(1)


_BY_SHAPE = (
    _Rule(rf"(?s)({_BEGIN}.*?{_END})", _whole()),
    _Rule(rf"({_BEGIN}(?:\s*[\w-]+: .*)*(?:(?:\\n|[^A-Za-z0-9]){{0,12}}{_BASE64_LINE})+)", _whole()),
    _Rule(rf"((?:{_BASE64_LINE}\s+)+(?:[A-Za-z0-9+/=]+\s+)?{_END})", _whole()),
    _Rule(CERTAIN, _whole(), rescans=40),
    _Rule(LIKELY, _in_context(judge.is_vendor_token), rescans=40),
)
_BY_PREFIX = _Rule(
    r"\b(?:[A-Za-z][A-Za-z0-9]{0,11}(?:[_.-](?:\w+\.)?[\w-]{28}|_[A-Za-z0-9+/]{32})"
    r"|[a-z]{0,3}[g-z][a-z]{0,3}[0-9a-f]{32})(?:[\w.+/-]*[\w+/-])?",
    _in_context(judge.is_prefixed_secret),
)
_BY_PLACE = (
    _Rule(r"""://[^\s:/"']*:([^\s"',]+)@""", _whole(judge.is_url_password)),
    _Rule(r"https?://([\w-]{15,})@", _whole(judge.is_key_like)),
    _Rule(r"""\w:([^\s"':]+)@(?:tcp|unix)?\(""", _whole(judge.is_literal)),
    _Rule(
        r"""(?:oracle:\w+:|\b(?:sqlplus|expdp|impdp) (?:-\w+ )*)\w+/([^\s"']+)@""", _whole(judge.is_literal)
    ),
    _Rule(
        r"""(?:^|[\s"'])[\w.*-]+:(?:\d{4,5}|\*):[\w*-]+:[\w.*-]+:([^\s"':]+)(?:[\s"']|$)""",
        _whole(judge.is_literal),
    ),
    _Rule(r"""https?://hooks?\.[\w.-]+/(?:[a-z]+/)*([\w/@-]{16,})""", _whole(judge.is_no_code)),
    _Rule(
        r"""https?://[^\s"']*?(?:(?i:hook)|/with/key|/deploy|/integration|alchemy\.com|infura\.io)[\w.-]*/([\w/@-]+)""",
        _webhook,
    ),
    _Rule(
        r"""(?i)authorization\\?["']?\]?\s*[:=,]\s*\\?["']?(?:bearer|basic|token|bot) +([\w.~+/=-]{6,})""",
        _whole(judge.is_no_code),
    ),
    _Rule(r"(?:(?i:\bbearer) +|[?&]code=)([\w.~+/=%-]{12,})", _whole(judge.is_key_like)),
    _Rule(r"""(?i)\bcookie: *([\w.-]+=[^\n"']{8,})""", _whole(lambda value: REDACTED not in value)),
    _Rule(
        rf"""\bcurl {_SAME_COMMAND}(?:-u|--user)[ =]?["']?[^\s:"']*:([^\s"']+)""", _whole(judge.is_literal)
    ),
    _Rule(f"(?:{'|'.join(_PASSWORD_FLAGS)}){_ARGUMENT}", _whole(judge.is_literal)),
    _Rule(rf"""\s-[pPaw] ?["']?([^\s"'/]*{ODD}[^\s"'/]*)(?:[\s"']|$)""", _whole(judge.is_password_like)),
    _Rule(
        r"""(?:PASSWORD|(?i:(?:with|encrypted) password|identified(?: with \w+)? by)|PASSWORD FOR \S+ =) """
        r"""N?("[^"\s]+"|'[^'\n]+')""",
        _whole(judge.is_literal),
    ),
    _Rule(r"""(?: *"?\bdata"?:(?:[^-]|--?[^-])*)?kind"?: ?"?Secret\b(?:[^-]|--?[^-])*""", _kubernetes_secret),
)
_BY_NAME = (
    # With a type or Markdown's emphasis before the sign, or a wrapper after it.
    _Rule(
        rf"""(?i){_NAME}(?:\\?["'`]\]?|\*\*)?(?:: ?[\w&'\[\]]+(?: \| \w+| str)? | string )?"""
        rf"""([ \t]*(?::=|=>|[:=])(?:\*\*)?[ \t]*)(?:""|\[|Secret\w*\()?{_VALUE}""",
        _assigned,
        rescans=1000,
    ),
    _Rule(rf"""(?i){_NAME}["']?( ?[:=] ?\(?\r?\n[ \t+-]*)("[^"\s]+"|'[^'\s]+')(?:[^:]|$)""", _assigned),
    _Rule(rf"""(?i){_NAME}["']?(>)([^<\s]+)</""", _assigned),
    _Rule(rf"(?i)\s--{_NAME}( +)({_QUOTED}|[^\s\"'`-][^\s`]*[^\s`a-z][^\s`]*)", _assigned),
    _Rule(
        rf"""(?i){_NAME}(?:["']?,?\s*|[^>\n]*>\s*<|["']:? ?\{{[^{{}}]*?)["']?\b(?:value|default)["']?"""
        rf"""( *[:=>] *)({_QUOTED}|[^\s"'<]+)""",
        _assigned,
    ),
)
_BY_CONTEXT = _Rule(LINES, lambda _, lines: told_secrets(lines))
# One pass for each group tells which patterns are worth running. All in one would outgrow RE2's cache.
_GROUPS = [
    (rules, PatternSet(rule.pattern for rule in rules))
    for rules in ([*_BY_SHAPE], [*_BY_PLACE, *_BY_NAME], [_BY_PREFIX], [_BY_CONTEXT])
]
_compiled: Callable[[str], Any] = cache(re2.compile)  # when needed, since a hook pays for this import


def without_cut_escapes(text: str) -> str:
    """A terminal escape that lacks its last letter would take a token's first one with it."""
    cut = _compiled(rf"\x1b\[[0-?]{{0,40}}[ -/]?({CERTAIN}|{LIKELY})")
    mended: str = cut.sub(lambda match: match[1], text)
    return mended


def redact(text: str) -> str:
    """One round. All rules read the same text, since one's mark could hide the name that another needs."""
    if len(text) < _SHORTEST:
        return text
    data = text.encode(errors="replace")  # restarting a search inside a str would encode all of it again
    kept: list[bytes] = []
    done = 0
    worth_running = (rules[number] for rules, patterns in _GROUPS for number in patterns.found_in(data))
    for start, end in sorted(span for rule in worth_running for span in _spans(rule, data)):
        if start >= done:
            kept += [data[done:start], REDACTED.encode()]
        done = max(done, end)
    return b"".join([*kept, data[done:]]).decode() if kept else text


def _spans(rule: _Rule, data: bytes) -> Iterator[tuple[int, int]]:
    pattern, at = _compiled(rule.pattern), 0
    while match := pattern.search(data, at):
        start, end = match.span(pattern.groups)
        groups = [group.decode() for group in match.groups(b"") or [match[0]]]
        before = data[max(match.start() - _LOOKED_BACK, 0) : match.start()].decode(errors="ignore")
        offset, done = start, 0
        for first, last in rule.finds(before, *groups):
            offset += len(groups[-1][done:first].encode())
            yield offset, offset + len(groups[-1][first:last].encode())
            done = first
        at = max(start + (start == match.start()), end - rule.rescans)
