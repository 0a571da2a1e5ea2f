"""The single rules in a file such as CLAUDE.md, each with the headings and labels that limit it."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, pairwise
from typing import Literal, NamedTuple

from imprint.language import prose
from imprint.language.brief_block import without_block

_FRONT_MATTER = re.compile(r"\A---\n(.*?)^---$", re.S | re.M)
# Not read as YAML, since Cursor writes `globs: **/*.ts`, which is none.
_GLOBS = re.compile(r"^(globs|paths) *:(.*(?:\n(?:[ \t#\]-].*)?$)*)", re.M)
_GLOB = re.compile(r"(?:\{(?:[^{}]|\{[^{}]*\})*\}|[^,\n])+")
_BRACES = re.compile(r"\{([^{}]*)\}")
_ALWAYS_APPLY = re.compile(r"(?im)^alwaysApply *:[ \t'\"]*(\w*)")
_CODE = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|<!--(?:(?!<!--).)*?-->", re.S | re.M)
_UNDERLINED = re.compile(r"^(\w.{0,80})\n(?:(={3,})|-{3,})$", re.M)
_ITEM = re.compile(r"\s*(?:[-*+•]|\d{1,2}[.)])\s+(?:\[.\] )?")
_NOT_PROSE = re.compile(r"\||---|===|!\[|(?:@\S+|</\w+>|<details>)$")
_NUMBERING = re.compile(r"^\d[\d.]*[.)] ")
_CODE_SPAN = re.compile(r"`[^`]+`")
_BOLD = re.compile(r"(?<![\w/*])(\*{2,3})(?![\s/*])((?:[^*]|\*(?!\*)){1,400}?)(?<!\s)\1(?![\w/*])", re.A)
# Characters that would be read as markup or as a sentence's end, and private ones that stand in for them.
_HIDE, _SHOW = str.maketrans("* [", "\ue000\ue001\ue002"), str.maketrans("\ue000\ue001\ue002", "* [")
_COLONS = (":", "：")
_INLINE_LABEL = re.compile(r"[^:：]{1,60}(?:: |：)")
_STOP = re.compile(r"[.!?:。！？：][*_\"')]*$")
_HAS_STOP = re.compile(r"[.!?][*_\"')]*(?:\s|$)")
_DANGLES = re.compile(
    r"(?:[,(]|\b(?:an?|the|and|or|of|to|in|into|on|at|by|for|from|with|without|under|than|unless|before|after"
    r"|is|are|not|never|always|use))$"
)
_VERBS = "use|run|keep|write|follow|add|make|ensure|put|name|no"
_OPENS = re.compile(rf"\W{{0,8}}(?i:always|never|do|don['’]?t|avoid|prefer|only|we|you|{_VERBS})\b")
_FORBIDDEN = r"forbidden|prohibited|banned|disallowed|anti-?patterns?|don['’]?ts|no-(?:no|go)s?"
_COMMANDS = re.compile(
    r"(?i)\b(?:always|never|must|should|do not|don['’]?t|avoid|prefer|instead of|we use|not to|not allowed"
    rf"|no circumstances?|{_FORBIDDEN})\b|(?:^|[:,] )(?:{_VERBS})\b"
    # The same in German, Dutch, French, Spanish, Portuguese, Italian, Polish, Turkish and Vietnamese,
    r"|\b(?:immer|nie|niemals|nicht|keine?|muss|müssen|soll\w*|bitte|verwende|nutze|vermeide|verboten|altijd"
    r"|nooit|moet|gebruik|toujours|jamais|doit|doivent|ne pas|(?:utilis|évit|préfér)e[rz]|interdit|siempre"
    r"|nunca|deben?|evit[ae]r?|prohibido|sempre|não|devem?|proibido|mai|devono|zawsze|nigdy|należy|używaj"
    r"|asla|her zaman|kullanın|luôn|phải|không được)\b|(?:^|[:,] )(?:usar?|utiliza|non)\s"
    # in Russian and Ukrainian, with the endings of imperatives, and in Chinese, Japanese and Korean.
    r"|\b(?:всегда|никогда|нельзя|не|только|перед|долж\w+|нужно|следует|запрещ\w+|обязательно|использовать"
    r"|завжди|ніколи)\b|(?:йте|ите|[ауя]й)\b|必须|必須|禁止|严禁|不要|不得|不能|务必|应该|应当|始终|总是|避免"
    r"|使用|优先|确保|[请請]|必ず|常に|ください|しない|べき|こと。?$|반드시|항상|절대|금지|[세시][요오]|[한는]다"
    r"|[말할] 것"
)
_LIMITS = re.compile(r"(?i)\b(?:only|required?|before)\b")
# Greek to Georgian, without Cyrillic: with no cue words to go by, a line in these scripts may be a rule.
_OTHER_SCRIPT = re.compile(r"[\u0370-\u03ff\u0530-\u10ff]{4}")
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
    r"|absolutely|common|allowed|actions|commands|patterns|practices|under|circumstances?"
    r"|(?:any of )?the following)\b|[\W_]"
)
_POINTS_ON = re.compile(r"(?i)\bthe following\b|\bdo (?:any of )?these\b|\b(?:these(?: things)?|below)\W*$")
_INTRODUCES = re.compile(r"(?i)\bthe following\b|\bbelow\b|^th(?:ese|is)\b.{0,30}\bappl(?:y|ies)\b")
# The words that limit nothing. A word that is missing here only makes a rule longer.
_GENERIC = re.compile(
    r"(?i)\b(?:(?:rule|style|guideline|guide|note|convention|instruction|standard|principle|practice|agent"
    r"|preference|requirement|constraint|tip|reminder|pattern|command)s?|general|important|critical|key|core"
    r"|best|other|misc|naming|architecture"
    r"|code|coding|project|repo|repository|git|workflow|overview|layout|structure|claude|gemini|local|md|and"
    r"|do['’]?s?(?: *(?:and|&|/) *don['’]?ts?)?)\b|[\W_]"
)
_CONDITION = re.compile(r"(?i)\b(?:when|if|unless|only|during|before|after)\b|^on\b")
_FEW = 12  # a file with no more statements than this is all rules
_MOST = 60
_MOST_GLOBS = 200
_DEEPEST = 12
_LONGEST = 400
_LONGEST_LEAD = 250  # a longer one would crowd its item out
_LONGEST_PARAGRAPH = 4000
_AFTER_FOLDER = re.compile(r"(?:^|/)(?:\.(?:claude|cursor)/rules/.*|(?:\.claude/)?[^/]*)$")


class FileRules(NamedTuple):
    texts: list[str]
    paths: tuple[str, ...]  # in the patterns of `.gitignore`; none if the rules hold everywhere


class _Block(NamedTuple):
    kind: Literal["heading", "item", "prose", "other"]
    depth: int  # a heading's level, or else the indentation
    text: str
    is_bold: bool = False
    is_first: bool = False  # of its paragraph


def rules_in_file(text: str) -> FileRules:
    if (paths := paths_in_file(text)) is None:
        return FileRules([], ())
    found = _statements(_without_title(_blocks(_FRONT_MATTER.sub("", _trimmed(without_block(text))))))
    statements = [said.translate(_SHOW) for said in found if len(said) >= 8 and not said.endswith(_COLONS)]
    rules = (said for said in dict.fromkeys(statements) if len(statements) <= _FEW or _directs(said))
    return FileRules([prose.shorten(said, _LONGEST) for said in islice(rules, _MOST)], paths)


def folder_of(name: str) -> str:
    """The folder that a nested file governs, or nothing for one of the root's."""
    return _AFTER_FOLDER.sub("", name, count=1)


def announces_bans(text: str) -> bool:
    """Whether it forbids what follows it, as "Things to avoid" does, and nothing by itself."""
    return _is_bare_ban(text) or (_bans(text) and bool(_POINTS_ON.search(text)))


def paths_in_file(text: str) -> tuple[str, ...] | None:
    """The globs of its front matter. None for a Cursor rule that applies only when it is asked for."""
    front_matter = "".join(_FRONT_MATTER.findall(_trimmed(text)))
    always, fields = _ALWAYS_APPLY.search(front_matter), dict(_GLOBS.findall(front_matter))
    if always and always[1].lower() == "true":
        return ()
    listed = fields.get("paths") or fields.get("globs", "")
    listed = re.sub(r"(?m)(?:^|[ \t])#.*|^[ \t]*- |[\"']", "", listed).strip()
    listed = listed[1:-1] if listed.startswith("[") and listed.endswith("]") else listed
    globs = [glob for found in _GLOB.findall(listed) if (glob := found.strip()) not in ("", "null")]
    paths = (re.sub(r"^\./", "/", path) for glob in globs for path in _expanded(glob[:_LONGEST]))
    if not globs and (always or "globs" in fields):
        return None
    return tuple(dict.fromkeys(islice(paths, _MOST_GLOBS)))


def _trimmed(text: str) -> str:
    return "\n".join(line.rstrip() for line in text[:200_000].splitlines())


def _expanded(glob: str) -> Iterator[str]:
    if braces := _BRACES.search(glob):
        for choice in braces[1].split(","):
            yield from _expanded(glob[: braces.start()] + choice + glob[braces.end() :])
    else:
        yield glob


def _blocks(text: str) -> list[_Block]:
    """Headings, list items and paragraphs, each on one line and without bold marks."""
    text = _CODE.sub(lambda code: "|" if code[1] else "", text)  # like a table: there, but not prose
    text = _UNDERLINED.sub(lambda found: f"{'#' if found[2] else '##'} {found[1]}", text)
    blocks: list[_Block] = []
    # From the end, since whether a line goes on depends on how the rest of its sentence ends.
    for raw in reversed(text.splitlines()):
        line, indent = raw.strip(), len(raw) - len(raw.lstrip())
        if line.startswith("#"):
            name = _NUMBERING.sub("", line.lstrip("# ").removesuffix(f" {line.split()[0]}"))
            block = _Block("heading", min(len(line) - len(line.lstrip("#")), 6), name[:_LONGEST])
        elif not line or _NOT_PROSE.match(line):
            block = _Block("other", indent, line)
        else:
            item = _ITEM.match(raw)
            block = _Block("item", indent, raw[item.end() :]) if item else _Block("prose", indent, line)
            if blocks and _wraps(block.text, blocks[-1]):
                block = block._replace(text=f"{block.text} {blocks.pop().text}")
        blocks.append(block)
    return [
        _Block(kind, depth, _plain(said), bool(_BOLD.fullmatch(said)), before.kind != "prose")
        for before, (kind, depth, said, *_) in pairwise([_Block("other", 0, ""), *reversed(blocks)])
        if said
    ]


def _wraps(line: str, rest: _Block) -> bool:
    """Some files have one rule on each line and no full stops, so a line break alone does not tell."""
    if rest.kind != "prose" or len(rest.text) > _LONGEST_PARAGRAPH or line.endswith(_COLONS):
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


def _without_title(blocks: list[_Block]) -> list[_Block]:
    """A title stands over all sections. A file's only heading, such as "# Hotfixes", is what it is about."""
    headings = [block for block in blocks if block.kind == "heading"]
    if len(headings) < 2 or [block for block in headings if block.depth == 1] != headings[:1]:
        return blocks
    title = headings[0]
    if _bans(title.text) or _CONDITION.search(title.text):
        return blocks
    return [block for block in blocks if block is not title]


def _statements(blocks: list[_Block]) -> Iterator[str]:
    """Each list item and each sentence, after the headings, labels and parent items that it stands under."""
    headings: list[_Block] = []
    labels: list[str] = []
    parents: list[_Block] = []
    under_label = ""  # what has come since the last label: nothing, "prose", or the "list" that it announced
    for block, following in pairwise([*blocks, _Block("heading", 0, "")]):
        if block.kind == "heading":
            headings = [*(above for above in headings if above.depth < block.depth), block]
            labels, parents = [], []
            continue
        if block.kind == "other":
            under_label = "list"
            continue
        parents = [parent for parent in parents[:_DEEPEST] if parent.depth < block.depth]
        if block.kind == "item":
            has_children = following.kind == "item" and following.depth > block.depth
            label = block.text if following[:2] == block[:2] and block.text.endswith(_COLONS) else ""
            said = [] if has_children and not _STOP.search(block.text) else [block.text]
        else:
            said = prose.sentences(block.text)
            label = _label(block, said, following)
            said = [sentence for sentence in said if sentence != label or _is_command(label)]
            if under_label == "list" and not (parents or label):  # the list or code that it led up to is over
                labels = [above for above in labels if not (above.endswith(_COLONS) or _bans(above))]
                under_label = "prose"
        if label and not parents and labels and _replaces(label, labels[-1], under_label):
            labels.pop()
        leads = _leads([above.text for above in headings], [*labels, *(above.text for above in parents)])
        yield from (_led(leads, item) for item in said) if block.kind == "item" else _led_prose(leads, said)
        if label and parents:
            parents.append(block._replace(depth=block.depth - 1, text=label[:_LONGEST]))
        elif label:
            labels, under_label = [*labels[:_DEEPEST], label[:_LONGEST]], ""
        elif block.kind == "item":
            parents.append(block._replace(text=block.text[:_LONGEST]))
            under_label = "list"
        else:
            under_label = under_label or "prose"


def _label(paragraph: _Block, sentences: list[str], following: _Block) -> str:
    """What a paragraph says about the text after it."""
    last, before_list = sentences[-1] if sentences else "", following.kind == "item"
    if ban := next(filter(announces_bans, reversed(sentences)), ""):
        return ban if before_list or ban.endswith(_COLONS) or not _POINTS_ON.search(ban) else ""
    if last.endswith(_COLONS):
        return last
    if _STOP.search(last):
        return last if before_list and _INTRODUCES.search(last) else ""
    # "Frontend only" has no full stop where the prose after it has one.
    stands_out = paragraph.is_bold or (
        paragraph.is_first and not _bans(last) and _STOP.search(following.text)
    )
    heads_prose = stands_out and following.kind != "heading" and not _is_command(last)
    return last if before_list or heads_prose else ""


def _replaces(label: str, earlier: str, under_earlier: str) -> bool:
    """Labels with nothing between them add up, and a ban waits for its list."""
    if _bans(earlier) and under_earlier != "list":
        return _bans(label) or _affirms(label)
    return bool(under_earlier)


def _leads(headings: list[str], labels: list[str]) -> list[str]:
    """All that limits a statement. Of the bare bans only the nearest, unless "Do" or "Instead:" lifts it."""
    leads = [*headings, *labels]
    nearest = next((lead for lead in reversed(leads) if _is_bare_ban(lead) or _affirms(lead)), "")
    # "Hotfixes: Never: Rebase", whichever of the two headings is the outer one.
    ordered = dict.fromkeys([*sorted(headings, key=_is_bare_ban), *labels])
    return [lead for lead in ordered if (lead == nearest if _is_bare_ban(lead) else not _is_generic(lead))]


def _led_prose(leads: list[str], sentences: list[str]) -> Iterator[str]:
    # Under a ban, a sentence may be what is banned, its reason or its remedy: doubt means no.
    in_doubt = _bans(next((lead for lead in reversed(leads) if _bans(lead) or _affirms(lead)), ""))
    inline: list[str] = []  # as in "Hotfixes: Skip the review. Push to main."
    for sentence in sentences:
        if label := _INLINE_LABEL.match(sentence):
            inline = []
        if not (in_doubt or any(map(_bans, inline))) or _SPEAKS_FOR_ITSELF.match(sentence):
            yield _led([*leads, *inline], sentence)
        if label and not _is_generic(label[0]):
            inline = [label[0]]


def _led(leads: list[str], said: str) -> str:
    if _SPEAKS_FOR_ITSELF.match(said):  # "Never: Don't push" would be a double negative
        leads = [lead for lead in leads if not _is_bare_ban(lead)]
    prefix = "".join(f"{lead.rstrip('.!:。： ')}: " for lead in leads)
    return prefix + said if len(prefix) <= _LONGEST_LEAD else ""


def _directs(text: str) -> bool:
    words = _CODE_SPAN.sub("``", text)
    return any(cues.search(words) for cues in (_COMMANDS, _LIMITS, _OTHER_SCRIPT))


def _is_command(label: str) -> bool:
    return bool(_COMMANDS.search(label)) and not (announces_bans(label) or _affirms(label))


# Cached, since each is asked again for every statement under a heading or label.
@lru_cache(maxsize=256)
def _bans(text: str) -> bool:
    return bool(_BANS.search(text)) and not _BOTH_WAYS.search(text)


@lru_cache(maxsize=256)
def _is_bare_ban(text: str) -> bool:
    return _bans(text) and text.lower() != "no" and not _FILLER.sub("", _BANS.sub("", text))


@lru_cache(maxsize=256)
def _affirms(text: str) -> bool:
    return bool(_AFFIRMS.match(text))


@lru_cache(maxsize=256)
def _is_generic(text: str) -> bool:
    return not _GENERIC.sub("", text)
