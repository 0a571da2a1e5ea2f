"""The items of a reply's "Key Learnings" section."""

import re

_HEADING = re.compile(
    r"(?i) {0,3}(?:#{1,6} +)?\W{0,6}(?:key learnings?|aprendizajes clave)[*_:\s]{0,8}"
    r"| {0,3}#{1,6} +(?:learnings|aprendizajes)[:\s]{0,4}"
)
_ITEM = re.compile(r"( *)(?:(\d{1,3})[.)]|[-*+•]) +(.*)")
_MARKUP = re.compile(
    r"`([^`]{1,300})`|\*\*|(?<![\w*])\*(?=\w)(?=[^*]{1,200}\w\*(?!\w))|(?<=\w)\*(?=[\s.,:;]|$)"
)
_SHORTEST = 20
_MOST = 20


def key_learnings(text: str) -> list[str]:
    """From the last section that has any. Numbered items win over bullets."""
    lowered = text.lower()
    if "learning" not in lowered and "aprendizaje" not in lowered:
        return []
    return next(filter(None, map(_items, reversed(_sections(text)))), [])[:_MOST]


def _sections(text: str) -> list[list[str]]:
    sections: list[list[str]] = []
    fenced = False
    for line in text.splitlines():
        if line.lstrip().startswith(("```", "~~~")):
            fenced = not fenced
        elif not fenced and _HEADING.fullmatch(line):
            sections.append([])
        elif not fenced and sections:
            sections[-1].append(line.expandtabs(4))
    return sections


def _items(lines: list[str]) -> list[str]:
    items: list[list[str]] = []
    numbered: list[list[str]] = []
    indent, after_gap = None, False
    for line in lines:
        found = _ITEM.match(line)
        if found and (indent is None or len(found[1]) <= indent):
            indent = len(found[1])
            items.append([found[3]])
            numbered += items[-1:] if found[2] else []
        elif line.startswith("#") or (items and after_gap and line[:1].strip()):
            break  # a heading, or the paragraph after the list
        elif items and line.strip():
            items[-1].append(found[3] if found else line)
        after_gap = not line.strip()
    texts = (" ".join(_MARKUP.sub(r"\1", " ".join(item)).split()) for item in numbered or items)
    return [text for text in dict.fromkeys(texts) if len(text) >= _SHORTEST]
