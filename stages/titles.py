"""Titles that say what happened, made with no model."""

import re

from imprint import prose, shell
from imprint.events import Facts, ToolCall

TITLE_LENGTH = 100
_OPENER = re.compile(
    r"(?i)(?:yes|no|ok(?:ay)?|done|great|perfect|good|excellent|sure|thanks|right|got it|summary)\b.{0,12}|you'?re (?:absolutely )?right\W*"
)


def prose_title(text: str) -> str:
    """The first sentence that says something."""
    found = prose.sentences(text[:1500])
    telling = (sentence for sentence in found if len(sentence) >= 15 and not _OPENER.fullmatch(sentence))
    return prose.shorten(next(telling, " ".join(found) or text), TITLE_LENGTH).rstrip(":")


def call_title(call: ToolCall, kind: str, facts: Facts) -> str:
    action = _action(call, kind, facts)
    if call.outcome == "failed":
        last_line = call.output.strip()[-300:].rpartition("\n")[2] if kind != "search" else ""
        cause = facts.errors[0] if facts.errors else call.output if kind == "edit" else last_line
        cause = cause.removeprefix("E ") or (f"exit code {call.exit_code}" if call.exit_code else "")
        title = f"{prose.shorten(action, 55)} failed: {cause}".removesuffix(": ")
    elif call.outcome in ("refused", "unfinished"):
        title = (
            f"{prose.shorten(action, 75)} {'was refused' if call.outcome == 'refused' else 'did not finish'}"
        )
    elif kind == "command" and facts.errors:
        title = f"{prose.shorten(action, 55)} printed: {facts.errors[0]}"
    elif kind == "command":
        passed = call.outcome == "ok" and shell.is_check(call.subject)
        title = f"{prose.shorten(action, 90)} passed" if passed else f"Ran {action}"
    else:
        title = action
    return prose.shorten(title, TITLE_LENGTH + 20)


def _action(call: ToolCall, kind: str, facts: Facts) -> str:
    files = _listed(facts.files)
    if kind == "edit" and files:
        verb = "Write" if call.name == "Write" or call.detail.startswith("*** Add File") else "Edit"
        return f"{verb} {files}" + (f": {', '.join(facts.symbols[:3])}" if facts.symbols else "")
    if kind == "read" and files:
        return f"Read {files}"
    if call.action == "command":
        steps = shell.steps(call.subject)
        main = (
            [step for step in steps if step.role == "run"]
            or [s for s in steps if s.role != "filler"]
            or steps
        )
        return "; ".join(" ".join(step.words) for step in main) or call.subject
    if kind == "search":
        return f"Search for {call.subject}"
    if kind == "plan":
        lines = call.detail.strip().splitlines() or [""]
        current = next(
            (line for line in lines if line.startswith("[in_progress]")),
            lines[-1] if lines[0][:1] == "[" else lines[0],
        )
        return f"Plan: {current.lstrip('# ')}"
    name = call.name.removeprefix("mcp__").replace("__", " ")
    return f"{name}: {call.subject or files or call.detail}".removesuffix(": ")


def _listed(files: tuple[str, ...]) -> str:
    return ", ".join(files[:2]) + (f" and {len(files) - 2} more" if len(files) > 2 else "")
