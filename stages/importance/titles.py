"""Titles that say what happened, made with no model."""

from imprint.core.events import Facts, ToolCall
from imprint.language import prose, shell
from imprint.language.command_lines import shows_output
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

    action = _action(call, kind, facts)
    if call.outcome == "failed":
        return brief(f"{brief(action, 55)} failed: {_cause(call, facts)}".removesuffix(": "), _FAILURE_LENGTH)
    if call.outcome in ("refused", "unfinished"):
        return f"{brief(action, 80)} {'was refused' if call.outcome == 'refused' else 'did not finish'}"
    if kind != "command":
        return brief(action, TITLE_LENGTH)
    if facts.errors:
        return brief(f"{brief(action, 55)} printed: {facts.errors[0]}", _FAILURE_LENGTH)
    passed = call.outcome == "ok" and shell.is_check(call.subject) and not shell.hides_exit_code(call.subject)
    return f"{brief(action, 90)} passed" if passed else brief(f"Ran {action}", TITLE_LENGTH)


def _cause(call: ToolCall, facts: Facts) -> str:
    if facts.errors:
        return facts.errors[0].removeprefix("E ")
    if call.action != "command":
        return call.output[:300]
    lines = call.output[-2000:].strip().splitlines() if shows_output(call) else []
    if complaint := next(filter(complains, reversed(lines)), ""):
        return complaint
    return lines[0] if len(lines) == 1 else f"exit code {call.exit_code}" if call.exit_code else ""


def _action(call: ToolCall, kind: str, facts: Facts) -> str:
    files = prose.listed(facts.files, 2)
    if kind == "edit" and files:
        verb = "Write" if call.name == "Write" or call.detail.startswith("*** Add File") else "Edit"
        symbols = ", ".join(facts.symbols[:3]) if call.outcome == "ok" else ""
        return f"{verb} {files}: {symbols}" if symbols else f"{verb} {files}"
    if kind == "read" and files:
        return f"Read {files}"
    if call.action == "command":
        steps = shell.steps(call.subject)
        working = [step for step in steps if step.role != "filler"] or steps
        main = [step for step in working if step.role == "run"] or working
        main = [step for step in main if step.is_check] or main
        return "; ".join(" ".join(step.words) for step in main) or call.subject
    if kind == "search":
        return f"Search for {call.subject}"
    if kind == "plan":
        lines = call.detail.strip().splitlines() or [""]
        started = (line for line in lines if line.startswith("[in_progress]"))
        current = next(started, lines[-1] if lines[0].startswith("[") else lines[0])
        return f"Plan: {current.lstrip('# ')}"
    name = call.name.removeprefix("mcp__").replace("__", " ")
    return f"{name}: {call.subject or files or call.detail}".removesuffix(": ")
