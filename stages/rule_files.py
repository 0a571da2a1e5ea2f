"""The single rules in a file such as CLAUDE.md."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from imprint import prose

_FRONT_MATTER = re.compile(r"\A---\n(.*?)^---$", re.S | re.M)
_GLOBS = re.compile(r"^globs *:(.*(?:\n(?:[ \t#\]-].*)?$)*)", re.M)
_ALWAYS_APPLY = re.compile(r"(?im)^alwaysApply *:[ \t'\"]*(\w*)")
_CODE = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|<!--.*?-->", re.S | re.M)
_UNDERLINED = re.compile(r"^(\w.{0,80})\n(?:(={3,})|-{3,})$", re.M)
_ITEM = re.compile(r"\s*(?:[-*+•]|\d{1,2}[.)])\s+(?:\[.\] )?")
_CODE_SPAN = re.compile(r"`[^`]+`")
_BOLD = re.compile(r"(?<![\w/*])(\*{2,3})(?![\s/*])((?:[^*]|\*(?!\*)){1,400}?)(?<!\s)\1(?![\w/*])", re.A)
# Characters that would be read as markup or as a sentence's end, and private ones that stand in for them.
_HIDE, _SHOW = str.maketrans("* [", "\ue000\ue001\ue002"), str.maketrans("\ue000\ue001\ue002", "* [")
_STOP = re.compile(r"[.!?:。！？：][*_\"')]*$")
_HAS_STOP = re.compile(r"[.!?][*_\"')]*(?:\s|$)")
_DANGLES = re.compile(
    r"(?:[,(]|\b(?:an?|the|and|or|of|to|in|into|on|at|by|for|from|with|without|under|than|unless|before|after"
    r"|is|are|not|never|always|use))$"
)
_VERBS = "use|run|keep|write|follow|add|make|ensure|put|name|no"
_OPENS = re.compile(rf"\W*(?i:always|never|do|don['’]?t|avoid|prefer|only|we|you|{_VERBS})\b")
_FORBIDDEN = r"forbidden|prohibited|banned|disallowed|anti-?patterns?|don['’]?ts|no-(?:no|go)s?"
_DIRECTS = re.compile(
    r"(?i)\b(?:always|never|must|should|do not|don'?t|avoid|prefer|only|required?|before|instead of|we use"
    rf"|not to|not allowed|no circumstances?|{_FORBIDDEN})\b|(?:^|[:,] )(?:{_VERBS})\b"
)
_NEGATION = (
    rf"\b(?:never|not|cannot|(?:do|must|should|can|wo)n?['’]?t|avoid\w*|no(?!-)|{_FORBIDDEN}|off.limits"
    r"|bad|wrong|mistakes|pitfalls|discouraged|nunca|jamais|niemals|nicht|verboten|никогда|нельзя)\b"
    r"|[❌🚫⛔✗✘]|禁止|不要"
)
_BANS = re.compile(f"(?i){_NEGATION}")
_BOTH_WAYS = re.compile(r"(?i)\b(?:do['’]?s?|always|good) *(?:and|&|/|or|vs\.?) *(?:do|never|bad)")
_AFFIRMS = re.compile(
    r"(?i)\W*(?:always|do|do['’]?s|good|correct|prefer\w*|allowed)\W*$|.*(?:instead\W*$|✅)"
)
_SPEAKS_FOR_ITSELF = re.compile(r"(?i)[\s*_]*(?:always|never|do not|don['’]?t|avoid|no)\b")
_FILLER = re.compile(
    r"(?i)\b(?:things?|what|to|do|you|we|i|must|should|may|ever|please|are|is|it|this|these|that|strictly"
    r"|absolutely|common|allowed|actions|commands|patterns|practices|under|circumstances?)\b|[\W_]"
)
_POINTS_ON = re.compile(r"(?i)\bthe following\b|\bdo (?:any of )?these\b|\b(?:these(?: things)?|below)\W*$")
_FEW = 12  # a file with no more statements than this is all rules
_MOST = 60
_LONGEST = 400
_LONGEST_LEAD = 250  # a longer one would crowd its item out
_LONGEST_PARAGRAPH = 4000


class _Block(NamedTuple):
    kind: Literal["heading", "item", "prose", "other"]
    depth: int  # a heading's level, or else the indentation
    text: str


def rules_in_file(text: str) -> list[str]:
    text = "\n".join(line.rstrip() for line in text[:200_000].splitlines())
    front = _FRONT_MATTER.match(text)
    if (scope := _scope(front[1]) if front else "") is None:
        return []
    found = _statements(_blocks(text[front.end() if front else 0 :]))
    statements = [said.translate(_SHOW) for said in found if len(said) >= 8 and not said.endswith(":")]
    if len(statements) > _FEW:
        statements = [said for said in statements if _DIRECTS.search(said) or not said.isascii()]
    return [scope + prose.shorten(said, _LONGEST) for said in dict.fromkeys(statements)][:_MOST]


def announces_bans(text: str) -> bool:
    """Whether it forbids what follows it, as "Things to avoid" does, and nothing by itself."""
    if not _bans(text) or text.lower() == "no":
        return False
    return bool(_POINTS_ON.search(text)) or not _FILLER.sub("", _BANS.sub("", text))


def _scope(front_matter: str) -> str | None:
    """None for a Cursor rule that applies only when it is asked for."""
    always, globs = _ALWAYS_APPLY.search(front_matter), _GLOBS.search(front_matter)
    if not (always or globs) or (always and always[1].lower() == "true"):
        return ""
    listed = re.sub(r"(?m)(?:^|[ \t])#.*|^[ \t]*- |[\"']", "", globs[1] if globs else "").strip()
    listed = listed[1:-1] if listed.startswith("[") and listed.endswith("]") else listed
    patterns = [found for line in listed.splitlines() if (found := line.strip(" \t,")) not in ("", "null")]
    return f"For {', '.join(patterns)}: " if patterns else None


def _blocks(text: str) -> list[_Block]:
    """Headings, list items and paragraphs, each on one line and without bold marks."""
    text = _CODE.sub(lambda code: "|" if code[1] else "", text)  # like a table: there, but not prose
    text = _UNDERLINED.sub(lambda found: f"{'#' if found[2] else '##'} {found[1]}", text)
    blocks: list[_Block] = []
    # From the end, since whether a line goes on depends on how the rest of its sentence ends.
    for raw in reversed(text.splitlines()):
        line, indent = raw.strip(), len(raw) - len(raw.lstrip())
        if line.startswith("#"):
            block = _Block("heading", len(line) - len(line.lstrip("#")), line.strip("# ")[:_LONGEST])
        elif not line or line.startswith(("|", "---", "===", "![")) or re.fullmatch(r"@\S+", line):
            block = _Block("other", indent, line)
        else:
            item = _ITEM.match(raw)
            block = _Block("item", indent, raw[item.end() :]) if item else _Block("prose", indent, line)
            if blocks and _wraps(block.text, blocks[-1]):
                block = block._replace(text=f"{block.text} {blocks.pop().text}")
        blocks.append(block)
    return [block._replace(text=_plain(block.text)) for block in reversed(blocks) if block.text]


def _wraps(line: str, rest: _Block) -> bool:
    """Some files have one rule on each line and no full stops, so a line break alone does not tell."""
    if rest.kind != "prose" or len(rest.text) > _LONGEST_PARAGRAPH or line.endswith(":"):
        return False
    if rest.depth or rest.text[0].islower():
        return True
    if _STOP.search(line) or _BOLD.fullmatch(line) or _BOLD.fullmatch(rest.text):
        return False
    if _DANGLES.search(line) or rest.text[0] in "`(":
        return True
    return not _OPENS.match(rest.text) and bool(_HAS_STOP.search(rest.text))


def _plain(text: str) -> str:
    hidden = _CODE_SPAN.sub(lambda span: span[0].translate(_HIDE), text)
    return _BOLD.sub(r"\2", hidden).replace("*", "*".translate(_HIDE))


def _statements(blocks: list[_Block]) -> Iterator[str]:
    """Each sentence of a paragraph, and each list item after what leads up to it, such as "Never:"."""
    headings: list[_Block] = []
    parents: list[_Block] = []
    lead_in, is_spent = "", False  # spent once what it announced has come
    for block, following in pairwise([*blocks, _Block("other", 0, "")]):
        if block.kind == "heading":
            headings = [*(above for above in headings if above.depth < block.depth), block]
            lead_in, parents = "", []
        elif block.kind == "other":
            is_spent = True
        elif block.kind == "item":
            parents = [parent for parent in parents if parent.depth < block.depth]
            leads = [*_ban_over(headings, lead_in), lead_in, *(parent.text for parent in parents)]
            is_spent, is_label = True, announces_bans(block.text)
            if is_label and following[:2] == block[:2] and block.text.endswith(":"):
                lead_in = block.text[:_LONGEST]  # its items are not indented
            elif block.text.endswith(":") or _bans(block.text):
                parents.append(block._replace(text=block.text[:_LONGEST]))
            if not (is_label and following.kind == "item" and following.depth > block.depth):
                yield _led(leads, block.text)
        else:
            sentences = prose.sentences(block.text)
            if not (block.depth and is_spent):  # an indented paragraph belongs to the item above it
                lead_in, parents = "" if is_spent or not _bans(lead_in) else lead_in, []
            new_lead = _lead_in(sentences, before_list=following.kind == "item")
            # Under a ban, a sentence may be what is banned, its reason or its remedy: doubt means no.
            in_doubt = _bans(lead_in) or _ban_over(headings, lead_in)
            for said in sentences:
                if not (new_lead and announces_bans(said)) and (
                    not in_doubt or _SPEAKS_FOR_ITSELF.match(said)
                ):
                    yield said
            if new_lead and not (block.depth and is_spent and lead_in):
                keeps_ban = _bans(lead_in) and not (_bans(new_lead) or _AFFIRMS.match(new_lead))
                lead_in, is_spent = lead_in if keeps_ban else new_lead[:_LONGEST], False


def _lead_in(sentences: list[str], *, before_list: bool) -> str:
    """What a paragraph says about the list after it."""
    last = sentences[-1] if sentences else ""
    if ban := next(filter(announces_bans, reversed(sentences)), ""):
        return ban if before_list or ban.endswith(":") or not _POINTS_ON.search(ban) else ""
    is_label = before_list and not _STOP.search(last) and (_bans(last) or _AFFIRMS.match(last))
    return last if is_label or last.endswith((":", "：")) else ""


def _ban_over(headings: list[_Block], lead_in: str) -> list[str]:
    """The nearest heading that forbids, unless a nearer "Do" or "Instead:" lifts it."""
    for text in (lead_in, *(heading.text for heading in reversed(headings))):
        if _bans(text):
            return [] if text is lead_in else [text]
        if _AFFIRMS.match(text):
            break
    return []


def _led(leads: list[str], item: str) -> str:
    # One negation is enough: "Never: Don't push" would be a double negative.
    bans = [at for at, lead in enumerate(leads) if announces_bans(lead)]
    needless = bans if _SPEAKS_FOR_ITSELF.match(item) else bans[:-1]
    leads = [lead for at, lead in enumerate(leads) if at not in needless]
    prefix = "".join(f"{lead.rstrip('.!:：')}: " for lead in leads if lead)
    return prefix + item if len(prefix) <= _LONGEST_LEAD else ""


def _bans(text: str) -> bool:
    return bool(_BANS.search(text)) and not _BOTH_WAYS.search(text)
