"""The marks in ChatGPT's replies that its own page shows as citations, names and links."""

import re

_MARK = re.compile(
    "(?P<gap> ?)(?:\ue200(?P<body>[^\ue200\ue201]*)\ue201|\ue200[\\w\ue202]*"  # a reply may stop in a mark
    r"|【[^【】†\n]{1,40}†[^【】\n]{0,300}】|:contentReference\[oaicite:\d+\]\{index=\d+\}"
    r"|&#8203;(?=:contentReference|``【)|(?:``)?【oaicite:\d+】(?:``&#8203;)?)|[\ue201-\ue206]"
)
_NAME = re.compile(r'\[\s*"[^"]*"\s*,\s*"((?:[^"\\]|\\.)*)"')


def without_citations(text: str) -> str:
    return _MARK.sub(_shown, text).strip()


def _shown(mark: re.Match[str]) -> str:
    kind, *fields = (mark["body"] or "").split("\ue202")
    if not fields:
        return ""
    if kind.endswith("entity") or kind == "product":
        words = name[1].replace('\\"', '"') if (name := _NAME.match(fields[0])) else fields[0]
    elif kind in ("url", "link_title", "video"):
        words = " ".join([fields[0], *(f"({field})" for field in fields[1:] if field.startswith("http"))])
    else:
        return ""
    return mark["gap"] + words
