"""An error's fingerprint: what stays the same when it comes back at another line, path or time."""

import re
from collections.abc import Sequence

from imprint import prose, runs
from imprint.records import Entry, digest
from imprint.stages.error_lines import telling_errors

_COMPLAINT = re.compile(
    r"(?i)error|fail|fatal|cannot|can't|could not|not found|no such"
    r"|denied|invalid|unable|timed out|missing|refused"
    r"|unbound|undefined|unexpected|unknown|not (?:set|defined|running)|locked|in use"
)
_CHATTER = re.compile(
    r"(?i)exit (?:status|code)|task failed|command failed|^(?:finished"
    r"|done) in |^FAIL\b|^make.*\*\*\*|^[\W\d]*$"
)
# What is missing is the whole point of these, so its name stays.
_MISSING = re.compile(
    r"(?i)no such file|cannot find|can't (?:open|resolve)|not found|ENOENT|no required module"
)
_PLACE = re.compile(r"\S{1,300}\.\w{1,5}[:(]\d+[\d:,)]*|^\[[\w:-]+\] |^E +")
_PATH = re.compile(
    r"[\w.~@+:-]{0,200}[/\\][\w./\\~@+?=&%:-]*|\b[\w-]{1,100}\.(?:py|[jt]sx?|go|rs|rb|java|c|cpp|h)\b"
)
_VOLATILE = re.compile(
    r"\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul"
    r"|Aug|Sep|Oct|Nov|Dec)\b(?=,? +(?:\d|[A-Z][a-z]{2} ))"
    r"|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b(?=[a-f]*\d)[0-9a-f]{6,}\b|\b\d\w*|(?<=_)\d+|\d{5,}"
)
_SAYS_NOTHING = re.compile(
    r"\w*(?:error|exception)|assert|fail(?:ed|ure)?|fatal|panic"
    r"|true|false|none|npm|err|code|test|tests|passed"
)
_MOST_LINES = 4


def symptom(output: str, errors: Sequence[str]) -> str:
    """The line that best says why a command failed, if it did."""
    if errors and not _CHATTER.search(errors[0]):
        return errors[0]
    lines = [line.strip() for line in output[-3000:].splitlines() if not _CHATTER.search(line.strip())]
    complaint = next((line for line in reversed(lines) if _COMPLAINT.search(line)), "")
    return (complaint or (lines[-1] if lines else ""))[:300]


def error_keys(entry: Entry) -> list[str]:
    """The key of the command's own error first, then those of its other error lines."""
    run = runs.main_run(runs.command_of(entry))
    return _keys([entry.symptom, *entry.errors], run.family) if run and entry.symptom else []


def error_keys_in(text: str) -> list[str]:
    """For output that was pasted into a prompt."""
    return _keys(telling_errors(text[:20_000], _MOST_LINES, certain_only=False), "")


def fingerprint(line: str) -> str:
    line = line.partition(" - ")[0] if line.startswith("FAILED ") else line  # pytest cuts the rest to fit
    line = _PLACE.sub(" ", line.replace("::", " "))
    keeps_names = _MISSING.search(line)
    line = _PATH.sub(lambda path: f" {path[0].rstrip(':').rpartition('/')[2]} " if keeps_names else " ", line)
    return " ".join(re.findall(r"\w+", _VOLATILE.sub(" ", line).lower()))


def _keys(lines: list[str], family: str) -> list[str]:
    prints = list(dict.fromkeys(map(fingerprint, lines)))[:_MOST_LINES]
    # A bare `AssertionError` is every error, so it takes the next line that names something, or the command.
    telling = [found for found in prints if _names_something(found)] or [
        f"{family} {''.join(prints[:1])}"
    ] * bool(family)
    return [f"error/{digest(found)}" for found in telling]


def _names_something(words: str) -> bool:
    return any(not _SAYS_NOTHING.fullmatch(word) for word in prose.subject_words(words) or words.split()[1:])
