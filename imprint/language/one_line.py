"""Markdown that was cut and has lost its line ends, as a title or a snippet has, made fit to render."""

import re

_FENCE = re.compile(r"```\w*")
_STARTS_IN_CODE = re.compile(r"""…[^`]*[^\s`(\[*"'…]`""")
_CODE = re.compile(r"(`[^`]+`)")
_HEADING = re.compile(r"(?<![^\s…])#{2,6} ")
_TABLE_RULE = re.compile(r"\|(?: ?:?-{3,}:? ?\|)+")
_BARS = re.compile(r"(?:(?:^| )\|)+(?: |$)")
_LINK = re.compile(r"\[([^\[\]]{1,200})\]\(([^()\s]{1,500})\)")


def one_line(text: str) -> str:
    """Only code and emphasis stay marked. A link shows its address, as an agent would be told it."""
    line = _FENCE.sub("", " ".join(text.split()))
    if _STARTS_IN_CODE.match(line):
        line = f"…`{line[1:]}"
    if line.endswith("…") and line.count("`") % 2:
        line = f"{line[:-1]}`…".replace("``…", "…")
    has_table = _TABLE_RULE.search(line) is not None

    def prose(part: str) -> str:
        part = _LINK.sub(r"\1 (\2)", _HEADING.sub("", part))
        return _BARS.sub(" · ", _TABLE_RULE.sub("|", part)) if has_table else part

    return "".join(part if at % 2 else prose(part) for at, part in enumerate(_CODE.split(line))).strip()
