"""The single rules in a file such as CLAUDE.md."""

import re

from imprint import prose

_FRONT_MATTER = re.compile(r"\A---\n(.*?)\n---\n", re.S)
_GLOBS = re.compile(r"^globs: *\[?(.+?)\]?$", re.M)
_NOT_PROSE = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|<!--.*?-->", re.S | re.M)
_ITEM = re.compile(r"\s*(?:[-*+•]|\d{1,2}[.)])\s+(?:\[.\] )?")
_DIRECTS = re.compile(
    r"(?i)\b(?:always|never|must|should|do not|don'?t|avoid|prefer|only|required?|before|instead of|we use)\b"
    r"|(?:^|[:,] )(?:use|run|keep|write|follow|add|make|ensure|put|name|no)\b"
)
_FEW = 12  # a file with no more statements than this is all rules
_MOST = 60
_LONGEST = 400


def rules_in_file(text: str) -> list[str]:
    front = _FRONT_MATTER.match(text)
    globs = _GLOBS.search(front[1]) if front and "alwaysApply: true" not in front[1] else None
    statements = _statements(_NOT_PROSE.sub("", text[front.end() if front else 0 :][:200_000]))
    if len(statements) > _FEW:
        statements = [said for said in statements if _DIRECTS.search(said) or not said.isascii()]
    scope = f"For {globs[1]}: " if globs else ""
    return [scope + prose.shorten(said, _LONGEST) for said in dict.fromkeys(statements)][:_MOST]


def _statements(text: str) -> list[str]:
    """Each list item, and each sentence of a paragraph. An item keeps a lead-in such as "Never:"."""
    blocks: list[tuple[bool, str]] = []
    is_open, lead_in = False, ""
    for raw in text.replace("**", "").splitlines():
        line, item = raw.strip(), _ITEM.match(raw)
        if not line or line.startswith(("#", "|", "---", "===", "![")) or re.fullmatch(r"@\S+", line):
            negates = re.fullmatch(r"(?i)#+ *(don'?ts?|do not|never|avoid|forbidden)\W*", line)
            is_open, lead_in = False, f"{negates[1]}: " if negates else "" if line else lead_in
        elif item:
            blocks.append((True, lead_in + raw[item.end() :].strip()))
            is_open = True
        elif line.endswith(":"):
            is_open, lead_in = False, f"{line} " if len(line) <= 60 else ""
        elif is_open and (line[0].islower() or raw[0].isspace()):  # a wrapped line
            blocks[-1] = (blocks[-1][0], f"{blocks[-1][1]} {line}")
        else:
            blocks.append((False, line))
            is_open, lead_in = True, ""
    found = (part for is_item, block in blocks for part in ([block] if is_item else prose.sentences(block)))
    return [said for said in found if len(said) >= 8 and not said.endswith(":")]
