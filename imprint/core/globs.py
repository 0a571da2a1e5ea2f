"""The paths to which a rule is limited, as `.gitignore` patterns."""

from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

from pathspec import GitIgnoreSpec


def matches(patterns: tuple[str, ...], paths: Iterable[str]) -> bool:
    spec = compiled(patterns)
    return spec is not None and any(spec.match_file(path) for path in paths if not path.startswith("/"))


@lru_cache(maxsize=256)
def compiled(patterns: tuple[str, ...]) -> GitIgnoreSpec | None:
    """None if one of them is no pattern."""
    with suppress(ValueError):
        return GitIgnoreSpec.from_lines(
            (pattern.removeprefix("./") for pattern in patterns), backend="simple"
        )
    return None
