"""What people type without having read the manual, and the command that each stands for."""

_MEANT = {
    "status": ("",),
    "help": ("--help", "-h"),
    "--version": ("version",),
    "setup": ("init", "install"),
    "dashboard": ("open", "ui"),
    "search": ("find",),
    "list": ("ls",),
    "digest": ("log", "history"),
    "save": ("remember", "add"),
    "forget": ("rm", "remove", "delete"),
    "forget --undo": ("unforget", "restore", "rule restore"),
    "pin --undo": ("unpin",),
    "resume": ("unpause",),
    "config": ("settings",),
    "flow up": ("start", "up", "flow start"),
    "flow down": ("stop", "down", "flow stop"),
    "show": ("rule show", "decision show"),
    "rule": ("rules",),
    "rule list": ("rule ls",),
    "rule list --proposed": ("proposals", "rule proposals"),
    "rule confirm": ("rule accept", "rule approve"),
    "rule drop": ("rule rm", "rule remove", "rule delete", "rule reject", "rule forget"),
    "task": ("tasks",),
    "task list": ("task ls",),
    "task add": ("task new", "task create"),
    "task resume": ("task show",),
    "task update": ("task edit",),
    "task done": ("task finish", "task complete", "task close"),
    "task cancel": ("task rm", "task remove", "task delete", "task drop"),
    "session": ("sessions",),
    "project list": ("projects", "project ls", "projects list"),
    "decision": ("decisions",),
    "conflict": ("conflicts",),
}
_GUESSED = {tuple(guess.split()): meant.split() for meant, guesses in _MEANT.items() for guess in guesses}


def understood(words: list[str]) -> list[str]:
    """A pair is tried again after its first word, so that `rules rm` is `rule drop`."""
    for length in (2, 1, 2):
        if meant := _GUESSED.get(tuple(words[:length])):
            words = [*meant, *words[length:]]
    return words
