"""An error's fingerprint: what stays the same when it comes back at another line, path or time."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain

from imprint.core.records import Entry, digest
from imprint.language import command_lines
from imprint.language.error_lines import telling_errors
from imprint.language.symptoms import PLAIN_COMPLAINT
from imprint.language.words import subject_words

_COMPLAINT = re.compile(
    rf"(?i){PLAIN_COMPLAINT}|fatal|missing|refused|unbound|undefined|unexpected|unknown"
    r"|not (?:set|defined|running)|locked|in use"
)
_CHATTER = re.compile(
    r"(?i)exit (?:status|code)|exited (?:with code [12]\b|\([12]\))|task failed|command failed|^(?:finished"
    r"|done) in |^FAIL\b|^ok\s|^Sibling tool call|^make.*\*\*\*|^[\W\d]*$"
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
# A summary is the same for every failure. It is made of these words and numbers, or it has a stock phrase.
_TALLY = re.compile(
    r"(?:test|suite|spec|file|problem|error|warning|failure|issue|example|offense|snapshot|check|run|assertion"
    r"|second|task)s?|fail(?:ed|ing)?|pass(?:ed|ing)?|skipped|pending|todo|ignored|measured|filtered|out|total"
    r"|deselected|xfailed|xpassed|found|checked|source|inspected|detected|generated|result|ran|all|some|there"
    r"|were|was|with|and|of|in|m?s|time|duration|build|lint|compilation|npm|err|code|errno|elifecycle|path"
    r"|short|summary|info|during|collection|interrupted|stopping|after"
)
_STOCK = re.compile(
    r"(?i)see above|complete log of this run|fixable with|lifecycle script|to rerun pass|aborting due to"
    r"|could not compile .* due to|^found \d+ errors?\b|^ran all test suites|test suite failed to run"
    r"|^npm (?:ERR!|error) (?:command|workspace|location|Failed at|This is probably)|too many warnings"
    r"|^\d+ files? would be reformatted|^failed: +\S+#\S+"
)
# A failed comparison reads the same in every test, once its numbers are gone.
_ASSERTION = re.compile(r"(?:E +)?(?:assert\b|[\w.]*Assertion\w*|(?:Error: )?expect\(|Failed: DID NOT)")
_OWN_MESSAGE = re.compile(r"(?:E +)?AssertionError: (?!(?i:.*(?:assert|expected|[!=]=| is not | differ)))")
_DETAIL = re.compile(r"E +(?![\w.]*(?:Error|Exception)\b)")  # how pytest explains the line above
_CONTEXT = re.compile(r">? *\d* *\||at ")  # quoted source, or a stack frame
_TEST_NAMES = (
    (re.compile(r"^FAILED (\S+::.*)", re.M), "FAILED "),  # pytest
    (re.compile(r"^_{3,} ([\w.]+(?:\[.*\])?) _{3,}\r?$", re.M), "FAILED "),  # pytest, without its summary
    (re.compile(r"^FAIL: (\w+ \(.*)", re.M), "FAILED "),  # unittest
    (re.compile(r"^ *● (?!Console\b|Test suite failed)(.+)", re.M), "● "),  # jest
    (re.compile(r"^ *FAIL +\S+ > (.+)", re.M), "● "),  # vitest
    (re.compile(r"^ +\d+\) (.+(?:\n {5,}\S.*){0,5}):\r?$", re.M), "● "),  # mocha
)
# These also occur in logs and in quoted source, so they count only where no error line says more.
_SPECIFIC = re.compile(
    r"^ +(?:[A-Z]\w*)?(?:Error|Exception)(?: \[\w+\])?: .+|^ +expect\(\w+\)\..+"  # jest, mocha
    r"|^ +\d+:\d+ +(?:error|✖) .+"  # ESLint, stylelint
    r"|^(?:\S{1,300}:\d+:\d+: )?[A-Z]{1,5}\d{3,4}:? .+",  # ruff, flake8, pylint
    re.M,
)
_MOST_LINES = 4
_MOST_SCANNED = 20_000


def symptom(output: str, errors: Sequence[str]) -> str:
    """The line that best says why a command failed, if it did."""
    if cause := _cause(output, errors):
        return cause
    lines = [line.strip() for line in output[-3000:].splitlines() if not _CHATTER.search(line.strip())]
    complaints = [line for line in reversed(lines) if _COMPLAINT.search(line)]
    own = (line for line in complaints if not _is_summary(line) and not _CONTEXT.match(line))
    summaries = (line for line in (*errors, *complaints) if _is_summary(line) and not _CHATTER.search(line))
    return next(chain(own, summaries, reversed(lines)), "")[:300]


def error_keys(entry: Entry) -> list[str]:
    """The key of the command's own error first, then those of its other error lines."""
    run = command_lines.main_invocation(entry)
    if not run or not entry.symptom:
        return []
    # Where the output names no test, only what was run tells one failed assertion from another.
    targets = sorted(run.targets) if run.is_check and _ASSERTION.match(entry.symptom) else []
    return _keys(entry.symptom, entry.errors, " ".join([run.family, *targets]))


def error_keys_in(text: str) -> list[str]:
    """For output that was pasted into a prompt."""
    errors = telling_errors(text := text[:_MOST_SCANNED], _MOST_LINES, certain_only=False)
    return _keys(_cause(text, errors), errors, "")


def is_a_failed_test(line: str) -> bool:
    """Whether a symptom says only which test or comparison failed, and not why."""
    return line.startswith(("FAILED ", "● ", "--- FAIL", "not ok", "✗", "×")) or bool(_ASSERTION.match(line))


@lru_cache(maxsize=1024)
def fingerprint(line: str) -> str:
    line = line.partition(" - ")[0] if line.startswith("FAILED ") else line  # pytest cuts the rest to fit
    line = line.replace("/", " ") if line.startswith("● ") else line  # `GET /users` in a name is no path
    line = _PLACE.sub(" ", line.replace("::", " "))
    keeps_names = _MISSING.search(line)
    line = _PATH.sub(lambda path: f" {path[0].rstrip(':').rpartition('/')[2]} " if keeps_names else " ", line)
    return " ".join(re.findall(r"\w+", _VOLATILE.sub(" ", line).lower()))


def _cause(output: str, errors: Sequence[str]) -> str:
    """The first error that is no summary. For an assertion, the name of its test."""
    if len(output) > 2 * _MOST_SCANNED:
        output = f"{output[:_MOST_SCANNED]}\n{output[-_MOST_SCANNED:]}"
    specific = (found[0].strip() for found in _SPECIFIC.finditer(output))
    lines = chain(errors[:1], specific, errors[1:])
    cause = next((line for line in lines if not _CHATTER.search(line) and not _is_summary(line)), "")
    if "panicked at" in cause and cause.endswith(":"):  # Rust gives the message on the next line
        cause = f"{cause} {''.join(output.partition(cause)[2].strip().splitlines()[:1])}"
    if not cause or _ASSERTION.match(cause):
        names = (mark + found[1] for pattern, mark in _TEST_NAMES if (found := pattern.search(output)))
        cause = " ".join(next(names, cause).split())
    return cause[:300]


def _is_summary(line: str) -> bool:
    return bool(_STOCK.search(line)) or all(map(_TALLY.fullmatch, fingerprint(line).split()))


def _keys(own: str, others: Sequence[str], family: str) -> list[str]:
    lines = [own, *(line for line in others if not _DETAIL.match(line) and not _CHATTER.search(line))]
    specific = (
        line
        for line in lines
        if not _is_summary(line) and (not _ASSERTION.match(line) or _OWN_MESSAGE.match(line))
    )
    prints = list(dict.fromkeys(map(fingerprint, specific)))[:_MOST_LINES]
    # A bare `KeyError` is every error, so it takes the next line that names something, or the command.
    telling = [found for found in prints if _names_something(found)]
    if not telling and family and not _is_summary(own):
        telling = [f"{family} {fingerprint(own)}"]
    return [f"error/{digest(found)}" for found in telling]


def _names_something(words: str) -> bool:
    return any(not _SAYS_NOTHING.fullmatch(word) for word in subject_words(words) or words.split()[1:])
