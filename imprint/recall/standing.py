"""The rules at a session's start, and the work and the conflicts that are open."""

from collections.abc import Collection, Sequence
from datetime import datetime

from imprint.core.filters import PERSONAL, Filter
from imprint.core.ports import Store
from imprint.core.records import SHORT_ID, Conflict, Entry, Task, Trail, losses_id
from imprint.core.times import ago
from imprint.language import prose
from imprint.recall.framing import Item, Section, length_of, quoted
from imprint.rules.weighing import last_said

CONFLICTS = Section("Unsettled conflicts (ask the user to run `imprint conflict`)", 110, "conflict")
TASKS = Section("Open tasks (memory_task resumes one)", 110, "task")
LOSSES = Section("No longer rules (tell the user, who can run `imprint forget --undo ID`)", 150)
_MOST_RULES = 2000
_RULE_LENGTH = 300
_MOST_SHOWN = 3
_URGENCY = ("handoff_ready", "in_progress", "blocked", "todo")
_PRIORITIES = ("high", "medium", "low")


def rules_of(store: Store, project: str) -> list[Entry]:
    """Pinned ones, then those that the user said, then those from files; the newest first within each."""
    wanted = Filter(
        project=project, with_personal=PERSONAL in store.projects, kinds=("rule",), layer="refined"
    )
    rules = store.select(wanted, "newest", _MOST_RULES)
    return sorted(
        rules, key=lambda rule: (not rule.pinned, rule.source == "file", -last_said(rule).timestamp())
    )


def proposals_of(store: Store, project: str) -> list[Entry]:
    """The best first."""
    wanted = Filter(project=project, with_personal=PERSONAL in store.projects, kinds=("proposal",))
    found = store.select(wanted, "newest", _MOST_RULES)
    return sorted(found, key=lambda entry: (-entry.force, -entry.sessions, -last_said(entry).timestamp()))


def lost_rules(store: Store, project: str) -> list[Entry]:
    """Those that went without the user's command, and that no start has named yet."""
    trails = filter(None, (store.trails.get(losses_id(one)) for one in dict.fromkeys([project, PERSONAL])))
    found = (entry for trail in trails for lost in trail.waiting for entry in store.find(lost))
    return [entry for entry in found if entry.archived in ("superseded", "forgotten", "compacted")][::-1]


def without_losses(store: Store, named: list[Entry]) -> list[Trail]:
    ids = {entry.id for entry in named}
    trails = (store.trails.get(losses_id(project)) for project in {entry.project for entry in named})
    return [Trail(id=t.id, waiting=tuple(lost for lost in t.waiting if lost not in ids)) for t in trails if t]


def loss_items(lost: Sequence[Entry]) -> list[Item]:
    def line(rule: Entry) -> str:
        by = rule.reason[: len("by ") + SHORT_ID]
        how = f"superseded {by}" if by.startswith("by ") else "dropped by an agent"
        return quoted(f'- [{how} · id {rule.id[:SHORT_ID]}] "{prose.shorten(rule.text, 120)}"')

    return [Item(LOSSES, line(rule), rule) for rule in lost[:_MOST_SHOWN]]


def not_loaded(rules: list[Entry], loaded: Collection[str]) -> list[Entry]:
    """Without what the agent reads in its own files, and each wording once."""
    seen = {_words(rule) for rule in rules if rule.source == "file" and set(rule.files) & set(loaded)}
    kept = []
    for rule in rules:
        if _words(rule) not in seen:
            kept.append(rule)
        seen.add(_words(rule))
    return kept


def rule_items(rules: list[Entry], characters: int, label: str = "Standing rules") -> list[Item]:
    """As many as fit, from the first on, and a line that counts the rest."""
    section, items = Section(label, characters // 4, "rule"), list[Item]()

    def rest(shown: int) -> list[Item]:
        left = len(rules) - shown
        line = f"- {left} more {'rules' if left > 1 else 'rule'}: memory_recall, kind rule"
        return [Item(section, line, things=0)] if left else []

    for rule in rules:
        line = rule_item(section, rule)
        if length_of([*items, line, *rest(len(items) + 1)]) > characters:
            break
        items.append(line)
    return items + rest(len(items))


def rule_item(section: Section, rule: Entry) -> Item:
    heading = f"{_source(rule)} {last_said(rule).astimezone():%Y-%m-%d} · id {rule.id[:SHORT_ID]}"
    scope = f"For {prose.shorten(', '.join(rule.paths), 200)}: " if rule.paths else ""
    return Item(section, quoted(f'- [{heading}] {scope}"{prose.shorten(rule.text, _RULE_LENGTH)}"'), rule)


def open_conflicts(store: Store, project: str) -> list[Conflict]:
    own = (conflict for conflict in list(store.conflicts.values()) if project in ("", conflict.project))
    found = (conflict for conflict in own if state_of(store, conflict) in ("detected", "escalated"))
    return sorted(found, key=lambda conflict: (conflict.state != "escalated", -conflict.created.timestamp()))


def state_of(store: Store, conflict: Conflict) -> str:
    """One settles itself when a side is archived, or the claim is given up."""
    if conflict.state == "resolved":
        return conflict.state
    if conflict.task:
        stands = holder(store, store.tasks[conflict.task]) == conflict.sides[0]
    else:
        stands = not any(map(store.side_is_archived, conflict.sides))
    return conflict.state if stands else "auto_resolved"


def holder(store: Store, task: Task) -> str:
    """Who has the task now. A session's claim ends with the session."""
    session = store.sessions.get(task.claimed_by)
    return "" if session and session.state != "active" else task.claimed_by


def open_tasks(store: Store, project: str) -> list[Task]:
    own = (task for task in list(store.tasks.values()) if project in ("", task.project))
    found = (task for task in own if task.status in _URGENCY)
    return sorted(
        found, key=lambda task: (_URGENCY.index(task.status), _PRIORITIES.index(task.priority), task.created)
    )


def conflict_items(store: Store, project: str) -> list[Item]:
    conflicts = open_conflicts(store, project)
    lines = [
        f"- [{c.kind} conflict · id {c.id[:SHORT_ID]}] {prose.shorten(c.summary, 280)}" for c in conflicts[:2]
    ]
    return _counted(CONFLICTS, lines, len(conflicts))


def task_items(store: Store, project: str, now: datetime) -> list[Item]:
    lines, tasks = [], open_tasks(store, project)
    for task in tasks[:_MOST_SHOWN]:
        state = task.status.replace("_", " ") + (", claimed" if holder(store, task) else "")
        heading = f"{state}, {ago(task.updated, now)} · id {task.id[:SHORT_ID]}"
        following = f". Next: {prose.shorten(task.next_step, 160)}" if task.next_step else ""
        lines.append(f"- [{heading}] {prose.shorten(task.title, 100)}{following}")
    return _counted(TASKS, lines, len(tasks))


def _counted(section: Section, lines: list[str], total: int) -> list[Item]:
    more = [Item(section, f"- {total - len(lines)} more", things=0)] if total > len(lines) else []
    return [*(Item(section, quoted(line)) for line in lines), *more]


def _source(rule: Entry) -> str:
    if rule.source == "file" and rule.files:
        return rule.files[0]
    source = rule.basis or ("confirmed" if rule.sources else "saved")
    # "Add a test" reads as a task until the count shows it to be a habit.
    return f"asked in {rule.sessions} sessions, {source}" if rule.sessions > 1 else source


def _words(rule: Entry) -> str:
    return " ".join([*rule.paths, *rule.text.lower().split()]).rstrip(".!")
