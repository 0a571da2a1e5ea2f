"""Telling what people and models wrote from what the clients, and Imprint itself, put around it."""

import re

from imprint.core.events import CUT

# Apps that people type into use the SDK too, so `sdk-ts` is not among these.
HEADLESS_ENTRYPOINTS = ("sdk-cli", "claude-code-github-action")
_WRAPPED = (
    "imprint-memory",
    "system-reminder",
    "task-notification",
    "agent-notification",
    "bash-notification",
    "subagent_notification",
    "local-command-caveat",
    "local-command-stdout",
    "local-command-stderr",
    "bash-stdout",
    "bash-stderr",
    "ide_opened_file",
    "ide_selection",
    "ide_diagnostics",
    "user-prompt-submit-hook",
    "environment_context",
    "user_instructions",
    "turn_aborted",
    "oai-mem-citation",
    "teammate-message",
    "hook_prompt",
    "hook_context",
    "session_context",
    "imprint-command",
)
_OPENING = re.compile(rf"<({'|'.join(_WRAPPED)})(?: [^<>\n]{{0,200}})?>")
# What is left of Imprint's own output when its frame was cut, or a line of it is quoted.
_OWN_LINE = re.compile(
    r"^(?:<imprint-memory>\nQuoted from earlier sessions(?s:.*)"
    r"|- \[[^\]\n]{1,100} · (?:id )?[0-9a-f]{8}[^\]\n]{0,40}\] .*"
    r"|Imprint's \w+ is failing \(.{0,400}`imprint doctor`\.$"
    r"|Imprint: .{0,600}`Remembered: <.{0,400}$)\n?",
    re.M,
)
_BASE64 = "[A-Za-z0-9+/=]{200,}"
_INLINE_FILE = re.compile(rf"data:(\w{{1,20}})/[\w.+-]{{1,60}};base64,{_BASE64}(?:{CUT}{CUT}{_BASE64})?")
_NOTICES = (
    "[Request interrupted",
    "Caveat: The messages below were generated",
    "This session is being continued from a previous conversation",
    "# AGENTS.md instructions for",
    '{"task_id":',
    "<local-command-",
    "<skill>\n<name>",
)
_NOTIFICATION = re.compile(r"\s*<\w+-notification>")  # the line after it is the client's too
_IDE_PREAMBLES = ("# Context from my IDE setup", "# Files mentioned by the user")
_IDE_REQUEST = re.compile(r"^## My request(?: for Codex)?:", re.M)
# Commands that steer the client and ask nothing of the model.
_CLIENT_COMMANDS = re.compile(
    r"/(?:compact|compress|rename)(?:\s.*)?|/(?:clear|exit|quit|model|cost|usage|status|context|config|help|login|logout"
    r"|resume|mcp|hooks|permissions|plugins?|doctor|effort|fast|theme|ide|memory|agents|export|new"
    r"|stats|rewind|settings|tools)(?: \S+)?",
    re.S,
)


def between(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def without_wrapped(text: str) -> str:
    """Remove what a client or Imprint inserted, and inlined images. A tag that is only mentioned stays."""
    text = _without_blocks(text)
    if " · " in text or "mprint" in text:
        text = _OWN_LINE.sub("", text)
    return _INLINE_FILE.sub(r"[\1 left out]", text) if ";base64," in text else text


def _without_blocks(text: str) -> str:
    kept: list[str] = []
    unclosed: set[str] = set()
    done = 0
    for opening in _OPENING.finditer(text):
        tag = opening[1]
        if opening.start() < done or tag in unclosed:
            continue
        end = text.find(f"</{tag}>", opening.end())
        if end < 0:
            unclosed.add(tag)
            continue
        kept.append(text[done : opening.start()])
        done = end + len(tag) + 3
    return "".join(kept) + text[done:] if kept else text


def prompt_text(raw: str) -> str:
    """What was asked, the same from a hook as from a transcript; empty for a client's notice."""
    text = without_wrapped(raw).strip()
    if text.startswith(_NOTICES) or _NOTIFICATION.match(raw):
        return ""
    if text.startswith(("<command-name>", "<command-message>")):
        name = between(text, "command-name") or between(text, "command-message")
        return f"/{name.lstrip('/')} {between(text, 'command-args')}".strip()
    if text.startswith("<bash-input>"):
        return "! " + between(text, "bash-input")
    if text.startswith(_IDE_PREAMBLES) and (request := _IDE_REQUEST.search(text)):
        return text[request.end() :].strip()
    return text


def steers_client(prompt: str) -> bool:
    return _CLIENT_COMMANDS.fullmatch(prompt) is not None
