"""The sentences of a prompt that its author says in their own voice, without what was pasted or quoted."""

import re
from typing import NamedTuple

_READ = 3000  # characters at each end of a long prompt
_FENCED = re.compile(r"(```|~~~|\"\"\").*?(?:\1|\Z)|<(\w[\w-]{2,30})>.*?</\2>|/\*.*?\*/", re.S)
_QUOTED = re.compile(
    r'"[^"\n]{1,400}"|“[^”]{1,400}”|„[^“”]{1,400}[“”]|«[^»]{1,400}»|「[^」]{1,400}」|`[^`\n]{1,400}`'
    r"|(?<!\w)'(?:[^'\n]|(?<=\w)'(?=\w)){1,400}'(?!\w)"
)
_QUOTE_MARK = re.compile("[\"“„«「`']")
_MACHINE_LINE = re.compile(
    r"\s{4}|\t|\s*(?:[>$❯%|#+]|//|--\s|\[[\w: .+-]{1,40}\]|\d{4}-\d\d-\d\d|\d\d:\d\d|\S+:\d+[: ]|at \S+ \("
    r"|(?i:warn(?:ing)?|error|err|hint|info|debug|fatal|help|remote|\w+(?:error|warning|exception))\b ?[:!\[]"
    r"|npm (?:warn|WARN|ERR|notice)|[A-Z]{4,}\s+\S+[:/]|(?i:from|subject|to|system|assistant):)"
)
# After one of these and a colon comes somebody else's text.
_PASTE_WORDS = (
    r"says?|said|wrote|writes|reads|told me|sent|asked|comment(?:ed"
    r"|s)?|past(?:ed|ing)|copied|translate|convert"
    "|summari[sz]e|proofread|rewrite|reword|rephrase|review|explain"
    "|here(?:'s| is| are)|below|following|turn this"
    "|from the|got this|output|logs?|readme|docs?|guide|e-?mail|ticket|message|prompt|text|sentence|paragraph"
    r"|typos?|error|warning|dice|dijo|diz|disse|dit|sagt|steht"
    r"|schreibt|scrive|пишет|написано|говорит|tradu\w+"
    r"|übersetze|переведи|resum\w+|résume|riassumi"
)
_LEADS_TO_PASTE = re.compile(
    rf"(?i)(?:\b(?:{_PASTE_WORDS})\b|翻译|写着|说|内容|翻訳|要約|書いて|번역|요약)"
    r"[^:：\n]{0,70}[:：](?=\s|$|[^\x00-\x7f])"
)
_POINTS_BELOW = re.compile(
    r"(?i)\b(?:(?:answered|replied|responded|came back) with|said"
    r"|says|wrote|got|found|sent|posted|pasted|copied"
    "|translate|summari[sz]e|proofread|shorten|reword|think of|thoughts on|agree with|make of) (?:me |us )?"
    r"(?:this|these|the following)\b|\b(?:text|\w+ed) below\b"
)
_LEADS_TO_RULES = re.compile(
    r"(?i)\b(?:rules?|conventions?|preferences|from now on"
    r"|going forward|remember|for (?:the )?future|reminder"
    r"|how we \w+ things)\b[^:\n]{0,50}:"
)
_NAMES_A_SOURCE = re.compile(
    r"(?i)\b(?:says?|said|wrote|their|his|her|from the|pasted|translate|summari[sz]e)\b"
)
_PERSONA = re.compile(
    r"(?im)^\W{0,4}you(?: are|'re) (?:an?|the) [^.\n]{0,60}(?:assistant|agent|expert|bot)\b"
)
_PASTED = "\0"
_ITEM = re.compile(r"\s{0,3}(?:[-*•]|\d{1,2}[.)])\s+")
_SENTENCE_END = re.compile(r"[.!?。！？](?:(?<=[。！？])|(?<!e\.g\.)(?<!i\.e\.)(?<!etc\.)\s+)")
_LONG_QUOTE = 4  # words; a shorter quotation is a name


class Sentence(NamedTuple):
    text: str  # as typed
    plain: str  # in lower case, with long quotations blanked
    listed: bool  # under a line such as "Rules for this repo:"


def own_sentences(prompt: str) -> list[Sentence]:
    if prompt.startswith(("/", "! ")) or (
        "you" in prompt[:_READ].lower() and _PERSONA.search(prompt[:_READ])
    ):
        return []
    if len(prompt) > 2 * _READ:
        prompt = prompt[:_READ].partition("\n\n")[0]  # its middle is pasted, and where that ends is unknown
    found: list[Sentence] = []
    fenced = any(mark in prompt for mark in ("```", "~~~", '"""', "</", "/*"))
    for line, listed in _own_lines(_FENCED.sub(f"\n{_PASTED}\n", prompt) if fenced else prompt):
        masked, start = _QUOTED.sub(_masked, line) if _QUOTE_MARK.search(line) else line, 0
        for end in [*(gap.end() for gap in _SENTENCE_END.finditer(masked)), len(line)]:
            if text := line[start:end].strip():
                plain = " ".join(masked[start:end].lower().replace("’", "'").replace("*", "").split())
                found.append(Sentence(text, plain, listed))
            start = end
    return found


def _own_lines(prompt: str) -> list[tuple[str, bool]]:
    lines = [line.rstrip() for line in prompt.splitlines()]
    kept: list[tuple[str, bool]] = []
    listed = False
    for number, line in enumerate(lines):
        has_colon = ":" in line or "：" in line
        ours = has_colon and _LEADS_TO_RULES.search(line) and not _NAMES_A_SOURCE.search(line)
        lead_in = None if ours or not has_colon else _LEADS_TO_PASTE.search(_QUOTED.sub(_masked, line[:500]))
        following = next(filter(None, lines[number + 1 : number + 4]), "")
        if line == _PASTED or (
            lead_in and not line[lead_in.end() :] and following.startswith((_PASTED, ">"))
        ):
            continue  # a fence or a quotation mark says where the pasted text ends
        if lead_in or line.startswith("#"):  # a heading opens a document
            return [
                *kept,
                (line[: lead_in.end()] if lead_in else "", False),
                *_afterword(lines[number + 1 :]),
            ]
        if not ours and lines[number + 1 : number + 2] == [""] and _POINTS_BELOW.search(line):
            return [*kept, (line, False), *_afterword(lines[number + 1 :])]
        item = _ITEM.match(line)
        if line and not _MACHINE_LINE.match(line):
            kept.append((line[item.end() if item else 0 :], listed and bool(item)))
        listed = (bool(ours) and line.endswith(":")) or (listed and (bool(item) or not line))
    return kept


def _afterword(pasted: list[str]) -> list[tuple[str, bool]]:
    """A last paragraph is the author's again only if it says so, by turning from the text to the agent."""
    *before, last = ["", *"\n".join(pasted).strip().split("\n\n")]
    turns = re.match(r"(?i)(?:also|and|btw|anyway|oh|so|ok|fix|please fix|from now on)\b", last)
    return [(last, False)] if len(before) > 1 and turns and "\n" not in last else []


def _masked(quotation: re.Match[str]) -> str:
    """As long as the original, so that positions still fit."""
    text = quotation[0]
    is_long = len(text.split()) >= _LONG_QUOTE or (not text[1:-1].isascii() and len(text) > 10)
    return "x" * len(text) if is_long else re.sub(r"[.!?:]", "_", text)
