"""The lines of a tool's output that report an error."""

import re2

# From the most telling to the least.
_KINDS = (
    r"^(?:E +|Uncaught |Caused by: )?(?:\w+\.)*[A-Z]\w*(?:Error|Exception)(?: \[\w+\])?(?::.*)?\r?$",
    r"^(?:\[[\w:-]+\] +)?(?:panic|fatal(?: error)?|FATAL|error(?:\[\w+\]| \w+)?|Error|ERROR):.*"
    r"|^.* panicked at .*|^\S+[:(]\d+(?:[:,]\d+)?\)?:? (?:- )?(?:fatal )?error.*",
    r"^\s*(?:--- FAIL:|FAILED |not ok |npm (?:ERR!|error) |✗ |× ).*|^E   .*"
    r"|^test result: FAILED.*|^(?:=+ |Tests: +)?[1-9]\d* (?:failed|failing)\b.*"
    r"|^(?:\[[\w:-]+\] +)?\S+\.go:\d+:\d+: .*",
    r"^.*(?:command not found|No such file or directory|[Pp]ermission denied|Segmentation fault"
    r"|Connection refused|[Oo]peration not permitted).*|^FAIL\b.*|^make.*\*\*\*.*",
)
_ANY = re2.compile("(?m)" + "|".join(f"({kind})" for kind in _KINDS))
_MOST_MATCHES = 200


def error_lines(output: str) -> list[tuple[int, str]]:
    """Each distinct error line in order, with its rank: 1 is the most telling."""
    found: dict[str, int] = {}
    for count, match in enumerate(_ANY.finditer(output.encode())):
        found.setdefault(match[0][:300].decode(errors="ignore").strip(), match.lastindex)
        if count == _MOST_MATCHES:
            break
    return [(rank, line) for line, rank in found.items()]


def telling_errors(output: str, most: int, certain_only: bool) -> list[str]:
    """The last kind of line also shows up as noise in commands that succeed; `certain_only` leaves it out."""
    lines = [line for line in error_lines(output) if line[0] < len(_KINDS) or not certain_only]
    if "Traceback (most recent call last)" in output:
        lines.reverse()  # the last exception of a chain is the one that ended the program
    return [line for _, line in sorted(lines, key=lambda ranked: ranked[0])[:most]]
