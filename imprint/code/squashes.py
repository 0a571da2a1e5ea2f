"""Whether a branch's work is in HEAD although its commits are not, as after a squash or a rebase."""

from imprint.code.git import git_output

_MOST_FILES = 100
_MOST_COMMITS = 200  # the first that touched those files, since a branch is merged soon or never
_PLAIN = ("--no-renames", "--no-ext-diff", "--no-textconv", "--no-color", "--unified=0", "--no-prefix")


def has_landed(root: str, branch: str) -> bool:
    """Every line that it adds or removes was added or removed here too, whatever has happened to it since."""

    def git(*arguments: str) -> str:
        return git_output(root, "--literal-pathspecs", *arguments)

    tip = f"refs/heads/{branch}"
    names = git("diff", "-z", "--name-only", "--no-renames", f"HEAD...{tip}", "--").split("\0")
    if not (files := names[:-1][:_MOST_FILES]):
        return False
    commits = git(
        "rev-list", "--reverse", "--no-merges", "--full-history", f"{tip}..HEAD", "--", *files
    ).split()
    if not commits:
        return False
    own = _changed_lines(git("diff", *_PLAIN, f"HEAD...{tip}", "--", *files))
    here = _changed_lines(git("show", *_PLAIN, "--format=", *commits[:_MOST_COMMITS], "--", *files))
    return bool(own) and own <= here


def _changed_lines(patches: str) -> set[tuple[str, str]]:
    """With their files. Two diffs may disagree on which of several blank lines or brackets is new."""
    found, file = set(), ""
    for line in patches.split("\n"):
        if line.startswith("diff --git "):
            file = line
        elif line[:1] in ("+", "-") and line[:4] not in ("+++ ", "--- ") and any(map(str.isalnum, line)):
            found.add((file, line))
    return found
