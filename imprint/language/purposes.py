"""What a command is for, by the names that tools and tasks usually have."""

import re
from os.path import basename

from imprint.language.command_lines import Invocation

# In the order in which they are told, which then stays the same from one session to the next.
_PURPOSES = tuple(
    re.compile(rf"(?:run[-_])?(?:{names})(?:[:_.-].*)?")
    for names in (
        r"(?:go|rust)?fmt|format|black|prettier",
        r"(?:es|py|golangci-)?lint|vet|ruff|clippy|flake8|rubocop|biome|shellcheck",
        r"type-?check|tsc|mypy|pyright",
        r"(?:--)?build|compile|assemble|package",
        r"(?:--|py|vi|unit|c|nex)?tests?|jest|rspec|tox|nox|mocha|phpunit|e2e",
        r"check|verify|ci",
    )
)
_INSTALLS = re.compile(
    r"(?:npm|pnpm|yarn|bun|bundle|poetry|uv|make|just|mise)(?: run)? (?:install|ci|sync|setup)"
    r"|\S*mvnw? (?:clean )?install"
)
# After one of these, "test" or "build" is only a name.
_OF_SOMETHING = re.compile(
    r"git|gh|rm|mv|cp|mkdir|touch|chmod|curl|kubectl|psql|createdb|dropdb|p?kill|add|i|install|uninstall"
    r"|remove|get|view|doc|new|create|why|info|help|deploy|publish"
)
_READ = 8  # words


def purpose_of(run: Invocation) -> tuple[int, str] | None:
    """Its place among the purposes, and a name that all forms of the same command share."""
    words = run.step.words[len(run.launcher.split()) :][:_READ] or run.step.words
    if any(word.startswith(("/", "~")) for word in words[:2]):
        return None
    plain = " ".join(word for word in words if word[0] != "-")
    if _INSTALLS.fullmatch(plain):
        return 0, plain
    for at, word in enumerate(words):
        name = basename(word) if at == 0 or (at == 1 and word.endswith((".sh", ".py"))) else word
        if _OF_SOMETHING.fullmatch(name) or (at and words[0] == "go" and name == "run"):
            return None
        for place, purpose in enumerate(_PURPOSES, 1):
            if "/" not in name and purpose.fullmatch(name):
                return place, run.head if name in run.head else f"{words[0]} {name}"
    return (4, "make") if plain == "make" else None
