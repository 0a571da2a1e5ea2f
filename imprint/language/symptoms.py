"""What an error's words say about the failure behind it."""

import re

from imprint.language.names import quoted_names

PLAIN_COMPLAINT = r"error|fail|cannot|can't|could not|not found|no such|denied|invalid|unable|timed out"
_COMPLAINT = re.compile(PLAIN_COMPLAINT, re.I)
_NAME = re.compile(r"[a-z][A-Z]|\w[_.]\w")
_DIAGNOSTIC = re.compile(
    r"\.\w{1,5}(?::\d+:\d+|:\d+: (?:error|warning)|\(\d+,\d+\))|^\d+:\d+ |^[A-Z]{1,5}\d{3,4}\b|error\[E\d+\]"
    r"|\b(?:Name|Syntax|Indentation|Reference|UnboundLocal)Error\b|(?i:merge conflict|fix conflicts)"
)
_LINTS = re.compile(r"lint|\b(?:ruff|flake8|clippy|fmt|prettier)\b")
_NO_LONGER = re.compile(
    r"(?i)missing script|no rule to make|script not found|no task .* found|unknown (?:command|task|recipe)"
    r"|command not found|does not contain recipe"
)
_NOT_THERE = re.compile(r"(?i)ENOENT|no such file|could not find|not found")
_EXCEPTION = re.compile(r"\b[A-Z][A-Za-z]{2,24}(?:Error|Exception)\b")


def complains(line: str) -> bool:
    return bool(_COMPLAINT.search(line))


def says_what_to_do(symptom: str, title: str) -> bool:
    """A compiler or a linter says where and what, which is all that an agent needs."""
    is_diagnostic = _DIAGNOSTIC.search(symptom) and "panicked" not in symptom
    return bool(is_diagnostic or _LINTS.search(f"{title[:40]} {symptom}"))


def names_something(symptom: str) -> bool:
    """Without a name in it, an error such as "deadline exceeded" has another cause each time."""
    return bool(quoted_names(symptom) or _NAME.search(symptom))


def lacks_the_command(output: str) -> bool:
    return bool(_NO_LONGER.search(output))


def lacks_a_file(symptom: str) -> bool:
    return bool(_NOT_THERE.search(symptom))


def exceptions_in(symptom: str) -> list[str]:
    return _EXCEPTION.findall(symptom)
