"""The paths that are never captured, in the patterns of `.gitignore`."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise

from pathspec import GitIgnoreSpec

from imprint.core.events import Event
from imprint.language import shell

_MOST_WORDS = 200
_PATH = re.compile(r"(?<![\w./~@+)\]}-])[\w~@+-]{0,100}[./][\w./~@+-]{1,300}")


def is_private(event: Event, root: str, patterns: tuple[str, ...]) -> bool:
    """Whether it touches a path that is never captured, or happens in such a folder."""
    absolute = _specs(patterns)[1]
    if absolute.patterns and absolute.match_file(f"{event.cwd}/"):
        return True
    return any(_is_named(path, event.cwd, root, patterns) for path in _touched(event))


@lru_cache(maxsize=1024)
def _is_named(path: str, folder: str, root: str, patterns: tuple[str, ...]) -> bool:
    anywhere, absolute = _specs(patterns)
    full = os.path.normpath(os.path.join(folder, os.path.expanduser(path)))
    # The folders above the project are no part of what a relative pattern means.
    return anywhere.match_file(full.removeprefix(f"{root}/")) or absolute.match_file(full)


def _touched(event: Event) -> Iterator[str]:
    call = event.call
    paths: list[str] = list(event.files) if call or event.source == "file" else []
    if call and call.action == "command":
        for step in shell.steps(call.subject):
            paths += [*step.reads, *step.writes, *_operands(step)]
    elif call and call.within:
        paths.append(f"{call.within}/-")  # as what it may hold, which a folder's pattern matches too
    elif event.kind == "permission":
        paths += event.text.split()
    return (path for path in paths[:_MOST_WORDS] if path and "\0" not in path)


def _operands(step: shell.Step) -> Iterable[str]:
    """Loading variables from a file shows none of it, so `source .env && make` is captured."""
    if step.program == "cd":
        return (f"{shell.unquote(word)}/-" for word in step.words[1:2])
    if step.program in ("source", "."):
        return ()
    found = []
    for before, word in pairwise(step.words):
        if "--env-file" in (before, word.partition("=")[0]) or (step.role == "filler" and "$(" not in word):
            continue
        # A path can sit inside a script or after an `=`. In a commit's message it is only mentioned.
        found += [shell.unquote(word), *(_PATH.findall(word) if step.program not in ("git", "gh") else ())]
    return [word for word in dict.fromkeys(found) if not word.startswith("-")]


@lru_cache(maxsize=4)
def _specs(patterns: tuple[str, ...]) -> tuple[GitIgnoreSpec, GitIgnoreSpec]:
    anywhere, absolute = list[str](), list[str]()
    for pattern in patterns:
        sign = "!" if pattern.startswith("!") else ""
        glob = os.path.expanduser(pattern.removeprefix("!"))
        if glob.startswith("/"):
            absolute.append(sign + glob)
        else:
            anywhere.append(f"{sign}**/{glob}")
    first, second = (GitIgnoreSpec.from_lines(lines, backend="simple") for lines in (anywhere, absolute))
    return first, second
