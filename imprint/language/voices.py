"""Whose words a message holds: typed by the user, pasted, or put there by a program."""

import re
from typing import NamedTuple

from imprint.language import prose

APPROVED_PLAN = "Implement the following plan:\n\n#"  # how Claude Code opens the session that carries one out
# Whole messages that a client sends in the user's place.
_AUTOMATED = re.compile(
    rf"Operation stopped by hook:|{APPROVED_PLAN}"
    r"|<(?!system.instruction|pasted_content)(heartbeat|[a-z]+[_-][\w-]++)[^<\n]*>\n(?s:.*)</\1>\Z"
)
_MARKED = re.compile(r"<(system[_-]instructions?|pasted_content)(?: [^<>\n]{0,200})?>")
_FENCES = ("```", "~~~", '"""')
_TERMINAL_LINE = re.compile(
    r"\s*(?:[$❯➜%] |[\w.-]{1,32}@[\w.-]{1,64}[: ][^$%]{0,60}[$%] |\W{0,3}\d{4}-\d\d-\d\d[T ]\d|\d\d:\d\d:\d\d"
    r"|\[(?:[a-z\d][\w: .+/-]{1,40}|INFO|WARN\w*|ERROR|DEBUG)\][ :]|\S+:\d+(?::\d+)?: |at \S+ \("
    r"|(?:===|---) \w|Traceback \(|diff --git|npm (?:warn|WARN|ERR|error)"
    r"|(?:warn|warning|error|hint|fatal|panic|remote|ERROR|\w*(?:Error|Exception)|\w+Warning)[:\[])"
)
# The head of a letter, a chat message or a comment.
_BYLINE = re.compile(
    r"(?:From|To|Subject|Sent|Title): \S|On .{5,80} wrote:$"
    r"|(?:Hi|Hello|Hey|Dear) (?:all|team|folks|everyone)\b"
    r"|.{1,60}(?:\s\[?\d{1,2}:\d\d(?: ?[AP]M\]?|\])|\s\s\d{1,2}:\d\d)$"
    r"|\S+(?: \S+)? (?:commented|reviewed|opened|replied|left a comment)\b.{0,30}(?:ago|day|week|\d)$"
)
_GREETING = re.compile(r"(?:Hi|Hello|Dear)(?: [\w.-]+){0,2},$")  # in the first line, it is to the agent
_REPORTS = r"says?|said|wrote|told (?:me|us)|sent|past(?:ed|ing)|copied|translate|summari[sz]e|proofread"
_TEXTS = r"feedback|comments?|review|output|logs?|error|warning|readme|e-?mail|ticket|message|text"
# Somebody else's text follows: "I got this feedback:", "What do you think of this?"
_ANNOUNCES = re.compile(
    rf"(?i)\b(?:{_REPORTS}|(?:got|getting|this|the|their|here(?:'s| is)) (?:\w+ )?(?:{_TEXTS}))\b"
    r"[^:.?!\n]{0,50}:(?=\s|$)"
    rf"|\b(?:{_REPORTS}|got|think of|thoughts on|make of) (?:me |us )?(?:this|these|the following)\W*$"
)
_DOCUMENT = 1500  # characters, from a heading on
_HEADING = re.compile(r"#{1,3} \w")
# How a person turns back to the agent. A program writes none of the second kind, but a colleague may.
_AFTER_ANY_TEXT = re.compile(
    r"(?i)(?:also|and|anyway|btw|but|so|ok|okay|oh|hmm|fix|can you|let's)\b|.*[?？]$"
)
_AFTER_OUTPUT = re.compile(r"[a-z]|(?:I|We|Please|From now on|Going forward|Remember)\b")
_LONGEST_AFTERWORD = 400
_SEARCHED = 20_000  # characters in which a paste may start
_READ = 300  # of a line
_LEAST_QUOTE = 40  # characters


class Voices(NamedTuple):
    typed: str
    pasted: str = ""
    automated: str = ""


def voices(prompt: str) -> Voices:
    """A prompt with nothing foreign in it comes back as it is. Code blocks and quotations count as typed."""
    if _AUTOMATED.match(prompt):
        return Voices("", "", prompt)
    own, pasted, wrappers = _without_marked(prompt) if "<" in prompt else (prompt, [], [])
    typed, unmarked = _without_unmarked(own)
    return Voices(typed, "\n\n".join(filter(None, [*pasted, unmarked])), "\n\n".join(wrappers))


def turns_back(paragraph: str, *, after_output: bool) -> bool:
    """Whether a paragraph that follows foreign text reads as the user's own again."""
    if len(paragraph) > _LONGEST_AFTERWORD or "\n" in paragraph or _TERMINAL_LINE.match(paragraph):
        return False
    return bool(_AFTER_ANY_TEXT.match(paragraph) or (after_output and _AFTER_OUTPUT.match(paragraph)))


def without_quotations(reply: str, printed: str) -> str:
    """An agent's reply without what it repeats of the tools' output."""
    for sentence in prose.sentences(reply[:8000]):
        for part in (sentence, *re.split(r'["“”]|: ', sentence)):
            if len(part) >= _LEAST_QUOTE and part.strip().rstrip(".") in printed:
                reply = reply.replace(part, "[quoted from a tool]")
    return reply


def _without_marked(prompt: str) -> tuple[str, list[str], list[str]]:
    own, pasted, wrappers, done = list[str](), list[str](), list[str](), 0
    while opening := _MARKED.search(prompt, done):
        end = prompt.find(f"</{opening[1]}", opening.end())
        if end < 0:  # the tag is only mentioned
            break
        own.append(prompt[done : opening.start()])
        (pasted if opening[1] == "pasted_content" else wrappers).append(prompt[opening.end() : end].strip())
        done = prompt.find(">", end) + 1 or len(prompt)
    return "\n".join(filter(None, map(str.strip, [*own, prompt[done:]]))), pasted, wrappers


def _without_unmarked(text: str) -> tuple[str, str]:
    start = _paste_start(text)
    if start is None:
        return text, ""
    paragraphs, afterwords = text[start:].strip().split("\n\n"), list[str]()
    is_output = any(_TERMINAL_LINE.match(line[:_READ]) for line in paragraphs[0].splitlines()[:20])
    while len(paragraphs) > 1 and turns_back(paragraphs[-1].strip(), after_output=is_output):
        afterwords.append(paragraphs.pop().strip())
    typed = filter(None, [text[:start].strip(), *reversed(afterwords)])
    return "\n\n".join(typed), "\n\n".join(paragraphs).strip()


def _paste_start(text: str) -> int | None:
    at, is_fenced, announced = 0, False, None
    for raw in text[:_SEARCHED].splitlines(keepends=True):
        line = raw[:_READ].rstrip()
        if line.lstrip().startswith(_FENCES) or is_fenced:  # a fence shows by itself where the text ends
            is_fenced ^= sum(map(raw.count, _FENCES)) % 2 == 1
            announced = None
        elif line.startswith(">"):
            announced = None
        elif line and announced is not None:
            return announced
        elif (_TERMINAL_LINE.match(line) or _BYLINE.match(line)) and "\n" in text:
            return text.rfind("\n\n", 0, at) + 1 or at  # a title may stand above it
        elif at and (_GREETING.match(line) or (_HEADING.match(line) and len(text) - at > _DOCUMENT)):
            return at
        elif lead_in := _ANNOUNCES.search(line):
            announced = at + lead_in.end()
            if len(line) - lead_in.end() > 40 and line[lead_in.end() :].lstrip()[0].isupper():
                return announced
            announced = announced if lead_in.end() == len(line) else None
        at += len(raw)
    return None
