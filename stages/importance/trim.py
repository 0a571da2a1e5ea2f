"""How much of a tool call is worth keeping. It runs after scrubbing, so no cut can split a secret."""

from imprint.core.events import ToolCall
from imprint.language import shell
from imprint.language.command_lines import shows_output
from imprint.language.error_lines import error_lines

_COMMAND = 1200
_CHANGE = 1200
_OUTPUT = 1600
_LISTING = 500
_PLAN = 12_000
_MOST_ERROR_LINES = 12


def command_text(call: ToolCall) -> str:
    return _ends(call.subject, _COMMAND)


def call_text(call: ToolCall, kind: str) -> str:
    subject = command_text(call)
    parts = [
        f"$ {subject}" if call.action == "command" else subject,
        f"# {call.purpose}" if call.purpose and call.purpose != call.subject else "",
        _ends(call.detail, _PLAN if kind == "plan" else _CHANGE),
        _output(call, kind),
        f"[exit code {call.exit_code}]" if call.exit_code else "",
    ]
    return "\n".join(filter(None, parts))


def _output(call: ToolCall, kind: str) -> str:
    output = call.output.strip()
    if shows_output(call) or (call.outcome == "failed" and call.action != "command"):
        only_looks = call.action == "command" and shell.roles(call.subject) <= {"look"}
        return _ends(output, _LISTING if only_looks else _OUTPUT, with_errors=not only_looks)
    if kind == "search" and call.outcome != "failed":
        return _matched_files(output)
    ran_more = call.action == "command" and "run" in shell.roles(call.subject)
    return "\n".join(_errors(output)) if call.outcome == "failed" or ran_more else ""


def _matched_files(output: str) -> str:
    names = (line.partition(":")[0] for line in output[:20_000].splitlines())
    paths = filter(_is_path, dict.fromkeys(names))
    return "\n".join(list(paths)[:10])


def _is_path(name: str) -> bool:
    extension = name.rpartition(".")[2]
    plain = name.translate(str.maketrans("", "", "/._-@")).isalnum()
    return plain and "." in name and extension.isalpha() and len(extension) <= 5 and len(name) < 200


def _errors(output: str) -> list[str]:
    lines = error_lines(output)
    best = sorted(lines, key=lambda ranked: ranked[0])[:_MOST_ERROR_LINES]
    return [ranked[1] for ranked in lines if ranked in best]


def _ends(text: str, length: int, with_errors: bool = False) -> str:
    """The head and the tail, cut between lines where they can be, and the error lines in between."""
    if len(text) <= length:
        return text
    half = length // 2
    head_end = at if (at := text.rfind("\n", half // 2, half)) > 0 else half
    tail_start = text.find("\n", len(text) - half, len(text) - half // 2) + 1 or len(text) - half
    middle = text[head_end:tail_start]
    errors = _errors(middle) if with_errors else []
    return "\n".join([text[:head_end], f"[… {len(middle)} characters omitted]", *errors, text[tail_start:]])
