"""What a session would have done next, and what it left failing."""

import re

from msgspec.structs import replace

from imprint import prose, runs
from imprint.filters import Filter
from imprint.ports import Store
from imprint.records import Entry

_NEXT = re.compile(
    r"(?i)^(?:next\b|remaining|still (?:to|open|need)|to ?do\b|left to"
    r"|what(?:'s| is) left|optional next step|pending tasks)"
    r"|\b(?:next steps?|next,? (?:i|we)|(?:i|we)(?:'ll| will) (?:now"
    r"|next|then)|still (?:needs?|ha(?:s|ve) to|to do)"
    r"|remains? to|not yet|haven'?t .{1,60} yet)\b"
)
_OPEN_ITEM = re.compile(r"^\[(in_progress|pending)\] (.+)", re.M)
_COMMANDS_READ = 20


def next_step(store: Store, session: Filter, last_said: Entry | None) -> tuple[Entry | None, str]:
    """From its own task list, or else from its last words or its compaction's summary."""
    todos = [a for a in list(store.actions.values()) if a.session == session.session and a.kind == "todo"]
    open_items = [
        (action.status, action.title) for action in sorted(todos, key=lambda action: action.created)
    ]
    listed = store.select(replace(session, kinds=("plan", "task", "summary")), "newest", 3)
    plan = next((entry for entry in listed if entry.kind != "summary"), None)
    open_items = open_items or (_OPEN_ITEM.findall(plan.text) if plan else [])
    titles = [title for status in ("in_progress", "pending") for held, title in open_items if held == status]
    if titles:
        return plan, "; then ".join(titles[:2])
    summaries = (entry for entry in listed if entry.kind == "summary")
    for entry in filter(
        None, [last_said, next((e for e in summaries if not _has_closed(last_said, e)), None)]
    ):
        sentences = prose.sentences(entry.text[-4000:])
        for at in reversed(
            [at for at, sentence in enumerate(sentences) if _NEXT.search(sentence.replace("’", "'"))]
        ):
            return entry, " ".join(sentences[at : at + 1 + sentences[at].endswith(":")])
    return None, ""


def left_failing(store: Store, session: Filter) -> Entry | None:
    """Its latest failure that no later run made good; a test, lint or build before any other."""
    commands = store.select(replace(session, kinds=("command",)), "newest", _COMMANDS_READ)
    failing = []
    for at, entry in enumerate(commands):
        run = runs.main_run(runs.command_of(entry))
        failed = runs.has_failed(entry) or (
            run and run.is_check and (entry.outcome == "failed" or entry.errors)
        )
        if run and failed and not any(runs.answers(later, entry) for later in commands[:at]):
            failing += [(run.is_check, entry)] if run.is_check or at < 3 else []
    return max(failing, key=lambda found: found[0], default=(False, None))[1]


def _has_closed(last_said: Entry | None, summary: Entry) -> bool:
    return last_said is not None and last_said.final and last_said.valid_from > summary.valid_from
