"""Commit messages: their subjects in a command and its output, and their bodies as prose."""

import re

_COMMITTED = re.compile(r"^\[[^\]\n]{1,200} [0-9a-f]{7,40}\] (.+)", re.M)
_MESSAGE = re.compile(r"""\bgit commit\b[^\n]*? -\w*m ?(?:"\$\(cat <<\S+\n|["'])([^\n"]*[^\n"'])""")
_CHORE_COMMIT = re.compile(r"(?i)merge |wip\b|fixup!|squash!")


def commit_subjects(command: str, output: str) -> list[str]:
    """As git printed them, or else as the command gave them. Merges and fix-ups say nothing."""
    subjects = _COMMITTED.findall(output) or _MESSAGE.findall(command)
    return [subject.strip() for subject in subjects if not _CHORE_COMMIT.match(subject)]


def as_prose(message: str) -> str:
    """A body is wrapped by hand, and its last sentence often has no full stop."""
    paragraphs = (re.sub(r"\n(?![-*] )", " ", part).strip() for part in message.split("\n\n"))
    return "\n".join(f"{part.removesuffix('.')}." for part in paragraphs if part)
