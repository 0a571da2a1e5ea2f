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
_NAME_A_SETTING = ("--config", "--env", "--profile", "--project", "--mode")  # as `--config ci` does
_READ = 8  # words
_SETS_UP = re.compile(
    r"(?:^|[\s/:_-])(?:install|uninstall|add|get|tidy|up|start|restart|migrate|upgrade|update|generate|gen"
    r"|seed|setup|init|sync|clean|prune|build|rebuild|ci|reset|login|trust|rm|mkdir|chmod|chown|cp|ln|touch"
    r"|kill|pkill|createdb|venv|download|config)(?:$|[\s.:_-])"
    r"|^(?:(?:npm|pnpm|bun) i\b|yarn$|docker run\b|(?:make|just) (?!\S*(?:test|lint|check|fmt|format))\w)"
)
_ON_A_FILE = re.compile(r"(?:rm|mkdir|chmod|chown|cp|ln|touch) (?!.*(?:cache|node_modules|\.env))")
_MOVES_CODE = re.compile(r"(?:git (?!config|submodule|lfs)|gh |go build|cargo build)")
_ONLY_SELECTS = re.compile(
    r"-[vqxskt]+|--?(?:run|count|verbose|quiet|tb|filter|test-?name\S*|\d+|)(?:=.*)?", re.I
)
_NARROWS = re.compile(r"[./:]\w|[A-Z_]")  # a target that is a path or a test's name, and no verb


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
            if "/" not in name and purpose.fullmatch(name) and not (at and words[at - 1] in _NAME_A_SETTING):
                return place, run.head if name in run.head else f"{words[0]} {name}"
    return (4, "make") if plain == "make" else None


def sets_up(run: Invocation) -> bool:
    """Whether it installs, starts, generates or clears something."""
    line, verbs = " ".join(run.step.words), (word for word in run.step.words[1:4] if "/" not in word)
    if run.only_shows or _MOVES_CODE.match(line) or "\n" in line:
        return False
    return bool(_SETS_UP.search(" ".join([run.step.program, *verbs])))


def only_handles_files(command: str) -> bool:
    return all(_ON_A_FILE.match(part) for part in command.split(" && "))


def is_narrow(run: Invocation) -> bool:
    """Whether it names files or tests."""
    return any(map(_NARROWS.search, run.targets))


def working_flags(run: Invocation) -> list[str]:
    """Those that do more than select tests or change what is printed."""
    return [word for word in run.step.words if word[0] == "-" and not _ONLY_SELECTS.fullmatch(word)]
