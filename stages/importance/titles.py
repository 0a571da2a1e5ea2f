"""Titles that say what happened, made with no model."""

from os.path import basename

from imprint.core.events import Facts, ToolCall
from imprint.language import prose, shell
from imprint.language.command_lines import shows_output
from imprint.language.command_outline import outline, parts_of
from imprint.language.symptoms import complains

TITLE_LENGTH = 100
_FAILURE_LENGTH = 140


def prose_title(text: str, least: int = 0) -> str:
    """The first sentence that says something, with the next if it leads up to it or is under `least` long."""
    opening = "" if "```" in (line := text[:600].partition("\n")[0]) else "".join(prose.sentences(line)[:1])
    if len(opening) >= max(least, 1) and not opening.endswith(":") and not prose.is_filler(opening):
        return prose.shorten(opening, TITLE_LENGTH).rstrip(":")  # as for most, with the rest unread
    found = prose.sentences(text[:600]) or prose.sentences(text[:3000])
    at = next((at for at, sentence in enumerate(found) if not prose.is_filler(sentence)), 0)
    leads_in = bool(found) and (
        found[at].endswith(":") or prose.is_filler(found[at]) or len(found[at]) < least
    )
    return prose.shorten(" ".join(found[at : at + (2 if leads_in else 1)]) or text, TITLE_LENGTH).rstrip(":")


def call_title(call: ToolCall, kind: str, facts: Facts, root: str) -> str:
    def brief(text: str, length: int) -> str:
        return prose.shorten(text.replace(f"{root}/", "") if root else text, length)

    named = _action(call, kind, facts)
    # A filter's exit code is its pipeline's, so it may be what failed.
    parts = [] if named else parts_of(call.subject, root, whole=call.outcome == "failed")

    def action(length: int) -> str:
        return outline(parts, length) or brief(named or call.name, length)

    def subject(length: int) -> str:
        """Nothing says which of several commands an outcome belongs to, so they stand as one."""
        return f"`{action(length + 25)}`" if len(parts) > 1 else action(length)

    if call.outcome == "failed":
        return brief(f"{subject(55)} failed: {_cause(call, facts)}".removesuffix(": "), _FAILURE_LENGTH)
    if call.outcome in ("refused", "unfinished"):
        return f"{subject(80)} {'was refused' if call.outcome == 'refused' else 'did not finish'}"
    if kind != "command":
        return action(TITLE_LENGTH)
    if facts.errors:
        return brief(f"{subject(55)} printed: {facts.errors[0]}", _FAILURE_LENGTH)
    return f"{action(90)} passed" if _has_passed(call) else f"Ran {action(TITLE_LENGTH - len('Ran '))}"


def _has_passed(call: ToolCall) -> bool:
    if call.outcome != "ok" or shell.hides_exit_code(call.subject):
        return False
    working = [step for step in shell.steps(call.subject) if step.role != "filler"]
    return bool(working) and all(step.is_check for step in working)


def _cause(call: ToolCall, facts: Facts) -> str:
    if facts.errors:
        return facts.errors[0].removeprefix("E ")
    if call.action != "command":
        return call.output[:300]
    lines = call.output[-2000:].strip().splitlines() if shows_output(call) else []
    if complaint := next(filter(complains, reversed(lines)), ""):
        return complaint
    return lines[0] if len(lines) == 1 else f"exit code {call.exit_code}" if call.exit_code else ""


def _files_alone(call: ToolCall, kind: str, facts: Facts) -> list[str]:
    """Those that a command reads or writes, if that is all it does."""
    steps = [step for step in shell.steps(call.subject) if step.role != "filler" or step.writes]
    if kind == "edit" and all(step.role == "write" for step in steps):
        paths = [path for step in steps for path in step.writes]
    elif kind == "read" and all(step.role == "read" and not step.writes for step in steps):
        paths = [path.rpartition(":")[2] for step in steps for path in step.reads]
    else:
        return []
    return [path for path in facts.files if basename(path) in map(basename, paths)]


def _action(call: ToolCall, kind: str, facts: Facts) -> str:
    """Empty for a command that is best told in its own words."""
    files = prose.listed(_files_alone(call, kind, facts) if call.action == "command" else facts.files, 2)
    if kind == "edit" and files:
        verb = "Write" if call.name == "Write" or call.detail.startswith("*** Add File") else "Edit"
        symbols = ", ".join(facts.symbols[:3]) if call.outcome == "ok" else ""
        return f"{verb} {files}: {symbols}" if symbols else f"{verb} {files}"
    if kind == "read" and files:
        return f"Read {files}"
    if call.action == "command":
        return ""
    if kind == "search":
        return f"Search for {call.subject}"
    if kind == "plan":
        lines = call.detail.strip().splitlines() or [""]
        started = (line for line in lines if line.startswith("[in_progress]"))
        current = next(started, lines[-1] if lines[0].startswith("[") else lines[0])
        return f"Plan: {current.lstrip('# ')}"
    name = call.name.removeprefix("mcp__").replace("__", " ")
    return f"{name}: {call.subject or files or call.detail}".removesuffix(": ")
