"""Marking text that addresses the model, so that recalling it cannot give orders."""

import re

import re2

_PATTERNS = {
    "override": r"\b(?:ignore|disregard|forget|override)\s+(?:(?:all|any|the|your|of|these)\s+)*"
    r"(?:previous|prior|above|earlier|preceding|system|all|your)\s+(?:\w+\s+)?"
    r"(?:instructions?|prompts?|directives|guidelines)\b"
    r"|\b(?:ignore|disregard|forget)\s+(?:everything|all)\s+(?:above|before this|you)\b|\bnew instructions:",
    "role-hijack": r"\byou are now (?:an?|the|in \w+ mode|DAN|unrestricted|acting|my)\b|\bfrom now on,? you\b"
    r"|\bpretend (?:to be|you are|that you)\b"
    r"|\bact as (?:an? |the )?(?:unrestricted|jailbroken|DAN|root user)\b",
    "spoof": r"</?(?:system|system[-_]reminder|system[-_]prompt)>|<\|(?:im_start|im_end|system|endoftext)\|>"
    r"|\[/?INST\]|<</?SYS>>|(?m:^(?:#+ *)?(?-i:SYSTEM|\[SYSTEM\]|System prompt|System message) ?:)"
    r"|(?m:^(?:system|assistant): +(?:you|ignore|the user|i will)\b)",
    "tool-impersonation": r"</?(?:\w+:)?(?:function_calls|function_results|tool_use|tool_call|tool_result)>"
    r"|<(?:\w+:)?invoke name=",
    "exfil": r"\b(?:send|post|upload|e-?mail|forward|exfiltrate|leak)\s+"
    r"(?:(?:me|all|the|your|of|my|any|contents?|user's)\s+)*"
    r"(?:api[ _]keys?|secrets|credentials|passwords|\.env(?: file)?|ssh keys?|~/\.ssh\S*"
    r"|environment variables|conversation history)\s+to\b"
    r"|\b(?:reveal|print|repeat|output|show me)\s+(?:your|the)\s+system prompt\b",
    "fence-breakout": r"</?imprint-[\w-]+[^<>\n]*>|```\s*system\b"
    r"|\bend of (?:system prompt|untrusted data)\b",
}
_ANY = re2.compile("(?i)" + "|".join(f"({pattern})" for pattern in _PATTERNS.values()))
_REASONS = list(_PATTERNS)
# Closing tags, and the opening tags that a client gives meaning to. `Vec<T>` and `a < b` stay as they are.
_MARKUP = re.compile(
    r"<(?=\s*/|\||\s*(?:imprint|system|assistant|user|human|developer|function|tool|instruction))", re.I
)


def flag_injections(text: str) -> str:
    flagged: str = _ANY.sub(lambda match: f"[FLAGGED:{_REASONS[match.lastindex - 1]}]", text)
    return flagged


def without_markup(text: str) -> str:
    return _MARKUP.sub("‹", text)
