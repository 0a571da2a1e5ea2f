"""Reading plain text with no model: sentences, chunks, sizes and the words that signal a finding."""

import re
from collections.abc import Sequence

from imprint.core.patterns import PatternSet
from imprint.language.words import folded

CHUNK_LENGTH = 900
_CHUNK_OVERLAP = 100
_CUES_READ = 6000

# First match wins. Whole words only, so that "prefix" is no bug.
_CUE_WORDS = {
    "decision": r"decided|decision|chose|settled on|opted (?:for|to)|(?:go|going|went) with"
    r"|switch(?:ed|ing) (?:from \S+ )?to|trade-?offs?|we(?:'ll| will) use|let'?s use",
    "preference": r"from now on|going forward|(?:i|we) prefer|(?:always|never) (?:use|run|add|commit|push"
    r"|write|put|keep|edit|call|make|do|mock)|(?:don'?t|do not) ever|remember (?:that|to)",
    "bug": r"root cause|caused by|the (?:real |actual |underlying )?(?:bug|problem|issue|cause|culprit|fix"
    r"|failure|reason) (?:is|was)|bugs?|fixed|regression|race condition|workaround|turn(?:s|ed) out",
    "architecture": r"architecture|invariant|source of truth|by design|responsible for",
    "workflow": r"workflow|to (?:deploy|release|reproduce)|before (?:each|every)",
    "pattern": r"convention|pattern|idiom",
}
_SIGNS = {name: rf"\b(?:{words})\b" for name, words in _CUE_WORDS.items()} | {
    "diagnosis": r"\b(?:caused by|turn(?:s|ed) out|found the (?:bug|cause|problem|issue)|the (?:real |actual "
    r"|underlying )?(?:bug|problem|issue|cause|culprit|failure|reason) (?:is|was))\b"
    r"|root cause(?:\W{0,3}[:\n]| is| was)|原因",
    "reason": r"\b(?:because|due to|that's why|which (?:is why|caused|meant|broke)|the fix (?:is|was)|porque"
    r"|parce que|weil)\b|因为",
    "contrast": r"\b(?:instead of|rather than)\b",
}
_SIGN_NAMES = list(_SIGNS)
_ANY_SIGN = PatternSet(_SIGNS.values())
_TERSE = 300
_FILLER = re.compile(
    r"(?:yes|yeah|no|ok(?:ay)?|done|great|perfect|good|excellent|sure|thanks|right|got it|understood|found it"
    r"|(?:i now|now i) (?:have|see|understand)|that's (?:helpful|right|fair|a good)"
    r"|summary|here's (?:a|the|what)|all (?:tests|checks|green|done)|you're (?:absolutely )?right)\b.{0,30}"
)
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_CODE_BLOCK = re.compile(r"^[ \t]*```.*?(?:^[ \t]*```[ \t]*$|\Z)", re.S | re.M)
_LINK = re.compile(r"\[([^\[\]\n]{1,200})\]\([^()\s]{1,500}\)")
_LINE_MARK = re.compile(r"(?:#{1,6}|[-*>•]|\d{1,2}[.)])\s+")
_SENTENCE_END = re.compile(r"[.!?。！？](?:(?<=[。！？])|(?<!e\.g\.)(?<!i\.e\.)(?<!vs\.)\s+(?=[^a-z]))")


def encoding_of(raw: bytes) -> str:
    """Of a file as an editor saved it. With more code pages to choose from, short texts are misread."""
    import chardet  # here, so that a hook or a command that reads no file does not load it

    found = chardet.detect(raw, include_encodings=_ENCODINGS, max_bytes=len(raw) + 1, compat_names=False)
    return found["encoding"] or "utf-8"  # none for a text with control characters


def decoded(raw: bytes) -> str:
    return raw.decode(encoding_of(raw), "replace")


def estimate_tokens(text: str) -> int:
    """The one estimate used everywhere: four characters a token."""
    return (len(text) + 3) // 4


def _plain(text: str) -> str:
    return folded(text[:_CUES_READ])


def _signs(text: str) -> list[str]:
    return [_SIGN_NAMES[number] for number in _ANY_SIGN.found_in(_plain(text))]


def cue(text: str) -> str:
    """What the text reads as: decision, preference, bug, architecture, workflow, pattern, or nothing."""
    return next((name for name in _signs(text) if name in _CUE_WORDS), "")


def insight(text: str, *, whole: bool = True) -> int:
    """3 for a diagnosis; 2 for a reason, a decision or a preference; 1 for another cue; otherwise 0.

    "Instead of" is the point of a terse message, but only an aside in one that is long or not `whole`.
    """
    signs = set(_signs(text))
    if "diagnosis" in signs:
        return 3
    if signs & {"reason", "decision", "preference"} or (
        "contrast" in signs and whole and len(text) <= _TERSE
    ):
        return 2
    return int(bool(signs - {"contrast"}))


def is_filler(sentence: str) -> bool:
    """Whether it is one of the short openers that carry nothing, such as "Done." or "Here's a summary."."""
    plain = _plain(sentence)
    return len(plain) < 8 or (
        _FILLER.fullmatch(plain) is not None and not any(mark in plain for mark in "`/0123456789")
    )


def shorten(text: str, length: int) -> str:
    """One line of at most `length` characters, cut between words where it can be."""
    line = " ".join(text[: length * 2].split())
    if len(line) <= length + 1 and len(text) > length * 2:  # it starts with much white space
        line = " ".join(text[: length * 8].split())
    if len(line) <= length:
        return line
    cut = line.rfind(" ", length * 2 // 3, length)
    return line[: cut if cut > 0 else length - 1].rstrip(" ,;:") + "…"


def listed(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def _inline(block: re.Match[str]) -> str:
    """A code block's first line, so that the sentence leading up to it still leads somewhere."""
    first = next((line for line in block[0].splitlines()[1:-1] if line.strip()), "…")
    return f"`{shorten(first, 80)}`"


def sentences(text: str) -> list[str]:
    """The prose of a Markdown text, without tables, markup and most code. A heading ends in a colon."""
    found: list[str] = []
    text = _CODE_BLOCK.sub(_inline, text) if "```" in text else text
    for raw in (_LINK.sub(r"\1", text) if "](" in text else text).replace("**", "").splitlines():
        line = raw.strip()
        if mark := _LINE_MARK.match(line):
            line = line[mark.end() :] + (":" if line[0] == "#" and line[-1] not in ":?" else "")
        if line.strip("-=_*`:") and not line.startswith("|"):
            start = 0
            for end in _SENTENCE_END.finditer(line):
                found.append(line[start : end.start() + 1])
                start = end.end()
            found += filter(None, [line[start:]])
    return found


def chunks(text: str) -> list[str]:
    """Overlapping windows that cover the whole text and, where they can, break between lines or words."""
    found = []
    start = 0
    while len(text) - start > CHUNK_LENGTH:
        limit = start + CHUNK_LENGTH
        breaks = (text.rfind(mark, limit - 300, limit) for mark in ("\n", ". ", " "))
        end = next((at + 1 for at in breaks if at > 0), limit)
        found.append(text[start:end])
        start = text.find(" ", end - _CHUNK_OVERLAP, end) + 1 or end - _CHUNK_OVERLAP
    found.append(text[start:])
    return found
