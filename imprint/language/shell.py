"""A rough reading of a shell command line: which programs it runs and what they do to files."""

import posixpath
import re
from functools import lru_cache
from typing import NamedTuple

_LONGEST = 8000
HEREDOC = re.compile(r"<<-?\s*['\"]?(\w+)['\"]?([^\n]*)\n.*?(?:^\s*\1$|\Z)", re.S | re.M)
# No possessive groups: before 3.11.5, Python matches them wrongly.
TOKEN = re.compile(
    r"""\|\||&&|[|;\n&()]|(?:[^\s|;&()'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*"|(?<=[<>])&)+""", re.S
)
_ASSIGNMENT = re.compile(r"\w+=")
_FOR_DISPLAY = re.compile(
    r"(?:\w*COLORS?|TERM|COLUMNS|\w*PAGER|\w*DEBUG|\w*_LOG|RUST_BACKTRACE|PYTHONUNBUFFERED)="
)
_REDIRECT = re.compile(r"(\d?)(>>?|<)(.*)", re.S)
_SED_SCRIPT = re.compile(r"s([|/#,@]).*\1.*\1[gIip]*$")
_HIDES_EXIT_CODE = re.compile(r"[|;\n]|&\s*$")
SEPARATORS = frozenset({"||", "&&", "|", ";", "\n", "&", "(", ")"})
_WRAPPERS = frozenset({"sudo", "time", "env", "command", "exec", "nohup", "xargs", "timeout", "{", "!"})
_KEYWORDS = frozenset({"do", "then", "else", "if", "elif", "while", "$"})
_CHECK = re.compile(r"test|lint|check|build|\b(?:vet|tsc|mypy|ruff|clippy|jest|rspec|tox|make)\b")
_NEVER_CHECKS = frozenset({"git", "gh", "mkdir", "rm", "mv", "cp", "touch", "chmod", "gofmt", "curl"})
_RUNNERS = {("uv", "run"), ("poetry", "run"), ("pipx", "run"), ("python", "-m"), ("python3", "-m")}

_ROLES = {
    "read": "cat head tail sed nl less more bat awk tac xxd od hexdump strings jq yq cut sort zcat "
    "base64 Get-Content",
    "search": "rg grep egrep fgrep ag ack",
    "look": "ls lsd find fd tree pwd wc stat file which du df diff date whoami ps",
    "filler": "cd pushd popd echo printf true set export source . uniq tr sleep for done fi } test [ [[ :",
}
_ROLE_OF = {program: role for role, programs in _ROLES.items() for program in programs.split()}
_GIT_ROLES = {"grep": "search", "blame": "read", "cat-file": "read"} | dict.fromkeys(
    ["status", "log", "diff", "show", "branch", "remote", "rev-parse", "ls-files", "merge-base"], "look"
)


class Step(NamedTuple):
    words: tuple[str, ...]  # as typed, without variables, wrappers and redirections
    role: str  # read, search, look, write, filler or run
    writes: tuple[str, ...]
    reads: tuple[str, ...]
    setting: tuple[str, ...] = ()  # what it runs with: `source x &&`, and then its variables
    folder: str = ""  # where the `cd`s before it lead
    decides: bool = True  # no `;` or `||` follows, which would hide its exit code

    @property
    def program(self) -> str:
        words = self.words[2:] if self.words[:2] in _RUNNERS and len(self.words) > 2 else self.words
        return unquote(words[0]).rpartition("/")[2]

    @property
    def line(self) -> str:
        return " ".join([*self.setting, *self.words])

    @property
    def is_check(self) -> bool:
        """Whether it runs tests, a linter or a build."""
        if self.role != "run" or self.program in _NEVER_CHECKS:
            return False
        words = self.words[self.words.index("--") + 1 :] if self.words[1:3] == ("exec", "--") else self.words
        return _CHECK.search(" ".join(word[-60:] for word in words[:3])) is not None


def unquote(word: str) -> str:
    return word[1:-1] if len(word) > 1 and word[0] == word[-1] and word[0] in "'\"" else word


def steps(command: str) -> tuple[Step, ...]:
    return _steps(command[:_LONGEST])


def roles(command: str) -> set[str]:
    return {step.role for step in steps(command)} - {"filler"}


def is_check(command: str) -> bool:
    return any(step.is_check for step in steps(command))


def hides_exit_code(command: str) -> bool:
    """Whether the code may be another step's than the one that matters."""
    return bool(_HIDES_EXIT_CODE.search(command))


@lru_cache(maxsize=1024)  # about as many as an import has in flight
def _steps(command: str) -> tuple[Step, ...]:
    found: list[Step] = []
    words: list[str] = []
    outer: list[Step] = []  # the state outside each open subshell
    state, left, before = Step((), "", (), ()), "", ";"
    for token in [*TOKEN.findall(HEREDOC.sub(r"\2", command).replace("\\\n", " ")), ";"]:
        if token not in SEPARATORS:
            words.append(token)
            continue
        if step := _step(words, before == "|"):
            if before in (";", "\n", "||", "&"):
                found = [earlier._replace(decides=False) for earlier in found]
            for one in _steps(inner) if (inner := _inner_command(step)) else [step]:
                folder = posixpath.join(state.folder, one.folder).rstrip("/") or one.folder
                found.append(one._replace(setting=(*state.setting, *one.setting), folder=folder))
            if step.program in ("cd", "pushd", "popd"):
                to = unquote(step.words[-1]) if step.words[1:] else "~" if step.program == "cd" else "-"
                folder = left if to in ("-", "") else posixpath.join(state.folder, to)
                state, left = state._replace(folder=folder), state.folder
            elif step.program == "export":
                state = state._replace(setting=(*state.setting, *filter(_matters, step.words[1:])))
            elif step.words[0] in ("source", "."):
                state = state._replace(setting=(f"{' '.join(step.words)} &&", *state.setting))
        if token == "(":
            outer.append(state)
        elif token == ")" and outer:
            state = outer.pop()
        if step or token not in ("\n", "("):
            before = token
        words = []
    return tuple(found)


def _matters(word: str) -> bool:
    """Whether it sets a variable that does more than change how the output looks."""
    return bool(_ASSIGNMENT.match(word)) and not _FOR_DISPLAY.match(word)


def _inner_command(step: Step) -> str:
    """The command that a shell, ssh or a container is asked to run."""
    words = step.words
    if step.program in ("sh", "bash", "zsh") and len(words) == 3 and words[1] in ("-c", "-lc"):
        return unquote(words[2])
    if step.program == "ssh" or words[:2] in (("docker", "exec"), ("kubectl", "exec")):
        for at in range(2, len(words)):
            if _ROLE_OF.get(words[at].strip("'\"").partition(" ")[0]) == "read":
                return " ".join(map(unquote, words[at:]))
    return ""


def _step(typed: list[str], piped: bool) -> Step | None:
    words, writes, reads = _without_redirections(typed)
    if words[:2] == ["command", "-v"]:
        words[:2] = ["which"]
    wrapped, variables = False, list[str]()
    while words and (
        words[0] in _WRAPPERS
        or words[0] in _KEYWORDS
        or _ASSIGNMENT.match(words[0])
        or (wrapped and words[0][0] in "-0123456789")
    ):
        wrapped = wrapped or words[0] in _WRAPPERS
        piped = piped and words[0] != "xargs"
        variables += filter(_matters, [words.pop(0)])
    if not words or words[0].startswith("#"):
        return None
    program = words[0].rpartition("/")[2]
    operands = [unquote(word) for word in words[1:] if not word.startswith("-")]
    role = _role(program, words, operands)
    if program in ("sed", "perl") and any(word.startswith(("-i", "-pi")) for word in words):
        # Under `xargs`, the last operand is the script.
        role, writes = "write", writes + [path for path in operands[-1:] if not _SED_SCRIPT.match(path)]
    elif program == "tee" and not piped:
        role, writes = "write", writes + operands
    elif writes and program in ("cat", "echo", "printf"):
        role = "write"
    elif piped and (role != "run" or program == "tee"):
        role = "filler"  # it only filters the previous step's output
    elif role == "read":
        reads += operands[1:] if program in ("sed", "awk", "jq", "yq") else operands
    return Step(tuple(words), role, tuple(writes), tuple(reads), tuple(variables))


def _role(program: str, words: list[str], operands: list[str]) -> str:
    if program == "git" and operands:
        verb, *rest = operands[1:] if words[1] in ("-C", "-c") and len(operands) > 1 else operands
        return "read" if verb == "show" and any(":" in word for word in rest) else _GIT_ROLES.get(verb, "run")
    if _ROLE_OF.get(program) == "search" and {"-c", "-q", "--count"} & set(words):
        return "look"
    if program == "find" and "-exec" in words[:-1]:
        return _ROLE_OF.get(words[words.index("-exec") + 1], "run")
    return _ROLE_OF.get(program, "run")


def _without_redirections(typed: list[str]) -> tuple[list[str], list[str], list[str]]:
    words: list[str] = []
    writes: list[str] = []
    reads: list[str] = []
    remaining = iter(typed)
    for word in remaining:
        if not (redirect := _REDIRECT.match(word)):
            words.append(word)
            continue
        stream, direction, target = redirect.groups()
        target = unquote(target or next(remaining, ""))
        if target and not target.startswith(("&", "/dev/", "<")) and stream != "2":
            (reads if direction == "<" else writes).append(target)
    return words, writes, reads
