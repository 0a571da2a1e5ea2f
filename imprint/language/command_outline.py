"""A command line in few words. It leaves out only what changes nothing, and marks every cut."""

import re
from typing import NamedTuple

from imprint.language import prose, shell

_LONGEST = 8000
_LEAST_ROOM = 22  # for a part
_ONLY_PRINTS = re.compile(
    r"(?:echo|printf|sleep|set)(?: (?!.*(?:\$\(|[`>])).*)?|true|:|#.*|cd [\"']?\.[\"']?", re.S
)
_NEEDLESS = re.compile(r" (?:2>&1|[12]?> ?/dev/null|(?<=git )-C \.)(?= |$)")
_FILTER = re.compile(r"(?:head|tail|[ef]?grep|rg|sed|cut|sort|uniq|tr|wc|jq|cat|less|nl)(?: [^>]*)?")
_HELD = re.compile(r"\$\(cat \0(\d+)\s*\)|\0(\d+)")


class Part(NamedTuple):
    text: str
    then: str  # the operator that follows it


def parts_of(command: str, root: str, *, whole: bool) -> list[Part]:
    """Without `whole`, also without the filters and labels that only shape the output."""
    if root:
        command = re.sub(rf"{re.escape(root)}(?:/(?=[^\s\"'])|(/?)(?![^\s\"';&|]))", _from_root, command)
    found = _split(command)
    kept: list[Part] = []
    for part in reversed(found):
        if (
            kept
            and part.then == "|"
            and not whole
            and kept[-1].then != "|"
            and _FILTER.fullmatch(kept[-1].text)
        ):
            part = Part(part.text, kept.pop().then)
        kept.append(part)
    parts: list[Part] = []
    for part in reversed(kept):
        before = parts[-1].then if parts else ""
        if "|" in (before, part.then) or not _ONLY_PRINTS.fullmatch(part.text):
            parts.append(part)
        elif before not in ("", "&", part.then):
            parts[-1] = Part(parts[-1].text, ";")
    return parts or found


def outline(parts: list[Part], length: int) -> str:
    """The parts share the room, so that a long one does not hide those after it."""
    shown = parts[: max(length // _LEAST_ROOM, 1)] if len(_joined(parts, length)) > length else parts
    rest = f" and {len(parts) - len(shown)} more" if shown != parts else ""
    cuts = (_joined(shown, room) + rest for room in range(length, _LEAST_ROOM // 2, -2))
    return next((line for line in cuts if len(line) <= length), prose.shorten(_joined(parts, length), length))


def _joined(parts: list[Part], room: int) -> str:
    line = ""
    for at, (text, then) in enumerate(parts, 1):
        line += prose.shorten(text, room)
        if at < len(parts) or then == "&":
            line += "; " if then == ";" else f" {then} "
    return line.rstrip()


def _from_root(found: re.Match[str]) -> str:
    return "" if found[1] is None else "."


def _split(command: str) -> list[Part]:
    """At the operators outside any brackets. A here-document stands as its first line."""
    openings: list[str] = []

    def hold(document: re.Match[str]) -> str:
        first, _, rest = document[0].partition("\n")[2].removesuffix(document[1]).strip().partition("\n")
        openings.append(f"{first}…" if rest else first)
        return f"\0{len(openings) - 1}{document[2]}"

    def opening(held: re.Match[str]) -> str:
        return openings[int(held[1])] if held[1] else f"<< {openings[int(held[2])]}"

    line = shell.HEREDOC.sub(hold, command[:_LONGEST].replace("\0", "")).replace("\\\n", " ")
    line = line.replace("&>", ">") + ("…" if len(command) > _LONGEST else "")
    parts, start, depth = list[Part](), 0, 0

    def close(end: int, then: str) -> None:
        if text := _NEEDLESS.sub("", " ".join(line[start:end].split())):
            parts.append(Part(_HELD.sub(opening, text), ";" if then == "\n" else then))

    for token in shell.TOKEN.finditer(line):
        if token[0] in "()":
            depth = max(depth + (1 if token[0] == "(" else -1), 0)
        elif token[0] in shell.SEPARATORS and not depth:
            close(token.start(), token[0])
            start = token.end()
    close(len(line), ";")
    return parts
