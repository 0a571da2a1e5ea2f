"""Tool results as short text, which costs a model far fewer tokens than JSON."""

import re
from typing import Any

import msgspec

from imprint import api
from imprint.core.records import SHORT_ID
from imprint.language import prose

_MOST_LISTED = 100
_MOST_PROPOSED = 10
_TOOLS_FOR_COMMANDS = {
    "search|list": "memory_recall",
    "rule list": "memory_recall with kind rule",
    "show ID": "memory_get",
    "brief": "memory_context",
    r"forget --undo \w+": "memory_forget with undo",
    "task(?: list| add TITLE)?": "memory_task",
}


def for_an_agent(refusal: str) -> str:
    """An operation's advice names commands, which cannot reach the service from an agent's sandbox."""
    for command, tool in _TOOLS_FOR_COMMANDS.items():
        refusal = re.sub(f"`imprint (?:{command})`", tool, refusal)
    return f"{refusal} (the user runs that, in a terminal)" if "`imprint " in refusal else refusal


def results(found: api.Results, *, with_project: bool = False) -> str:
    if not found.total:
        return "Nothing found."
    lines = [line for entry in found.results for line in _entry(entry, with_project)]
    footer = f"Showing {len(found.results)} of {found.total}, about {found.tokens} tokens."
    return "\n".join([*lines, f"{footer} memory_get reads one whole."])


def shown(entry: api.Shown, offset: int, longest: int) -> str:
    fields = {
        "key": entry.key,
        "topic": entry.topic,
        "files": ", ".join(entry.files),
        "concepts": ", ".join(entry.concepts),
        "pinned": "yes" if entry.pinned else "",
        entry.archived: entry.archived and f"{(entry.valid_to or '')[:10]} {entry.reason}",
    }
    lines = [_heading(entry, True), *(f"{name}: {value}" for name, value in fields.items() if value)]
    lines += [f"link: {link.source} {link.type} {link.target}" for link in entry.links[:_MOST_LISTED]]
    lines += [f"version {old.revision}, {old.time[:10]}: {old.snippet}" for old in entry.versions[-6:-1]]
    more = f"\n[cut; offset={offset + longest} continues]" if len(entry.text) > offset + longest else ""
    return "\n".join([*lines, "", entry.text[offset : offset + longest] + more])


def timeline(around: api.Around) -> str:
    sides = {"Before:": around.before, "After:": around.after}
    parts = (
        [title, *(line for entry in side for line in _entry(entry))] for title, side in sides.items() if side
    )
    return "\n".join(line for part in parts for line in ["", *part])


def saved(entry: api.Entry) -> str:
    if entry.seen > 1:
        return f"Already saved as {entry.id} in {entry.project} (seen {entry.seen} times)."
    revision = f", revision {entry.revision}" if entry.revision > 1 else ""
    return f"Saved {entry.id} in {entry.project}{revision}: {entry.title}"


def proposals(found: api.Rules) -> str:
    lines = []
    for rule in found.results[:_MOST_PROPOSED]:
        asked = f" (asked in {rule.sessions} sessions)" if rule.sessions > 1 else ""
        by = f" (by {rule.author})" if rule.author else ""
        lines.append(f'{rule.id[:SHORT_ID]} "{" ".join(rule.text.split())}"{asked}{by}')
    more = [f"Showing the best {len(lines)} of {found.total}."] if found.total > len(lines) else []
    return "\n".join([*lines, *more]) or "No proposal waits."


def traversal(found: api.Traversal) -> str:
    lines = []
    for node in found.nodes:
        ends = (node.via, node.id) if node.direction == "outgoing" else (node.id, node.via)
        note = f" ({prose.shorten(node.note, 200)})" if node.note else ""
        lines.append(
            f"{node.depth}. {node.id} [{node.kind}] {node.title}: {f' {node.relation} '.join(ends)}{note}"
        )
    return f"{_heading(found.entry)}\n{_listed(lines, 'It has no links.')}"


def facts(found: api.Facts) -> str:
    lines = []
    for fact in found.facts:
        period = f"{fact.valid_from[:10]} to {(fact.valid_to or 'now')[:10]}"
        lines.append(f"{fact.subject} {fact.predicate} {fact.object} ({period})")
    return _listed(lines, "No fact is known.")


def tasks(found: api.Tasks) -> str:
    lines = []
    for task in found.tasks:
        notes = "".join(
            f"\n  {prose.shorten(note, 300)}" for note in [task.description, *task.notes[-3:]] if note
        )
        following = f"\n  Next: {task.next_step}" if task.next_step else ""
        lines.append(f"{task.id} [{task.status}, {task.priority}] {task.title}{following}{notes}")
    return _listed(lines, "No tasks.")


def any_result(result: object) -> str:
    match result:
        case api.Results():
            return results(result, with_project=True)
        case api.Resumed():
            return result.text
        case api.Facts():
            return facts(result)
        case api.Around():
            return _heading(result.entry) + timeline(result)
    return msgspec.json.encode(_compact(result)).decode()


def _compact(value: Any) -> Any:
    if isinstance(value, api.Entry):
        return "\n".join(_entry(msgspec.structs.replace(value, text=value.snippet), True))
    if isinstance(value, msgspec.Struct):
        return {name: _compact(held) for name, held in msgspec.structs.asdict(value).items()}
    return list(map(_compact, value)) if isinstance(value, list) else value


def _listed(lines: list[str], empty: str) -> str:
    more = [f"Showing {_MOST_LISTED} of {len(lines)}."] if len(lines) > _MOST_LISTED else []
    return "\n".join([*lines[:_MOST_LISTED], *more]) or empty


def _heading(entry: api.Entry, with_project: bool = False) -> str:
    where = f" {entry.project}" if with_project else ""
    if entry.author:
        where += f" by {entry.author}"
    return f"{entry.id} {entry.time[:10]}{where} [{entry.label}] {entry.title}{entry.caveat}"


def _entry(entry: api.Entry, with_project: bool = False) -> list[str]:
    """The text is indented, so that it cannot pose as another result."""
    body = [] if entry.text == entry.title else entry.text.splitlines()
    if entry.conclusion:
        body.append(f"It ended: {entry.conclusion}")
    return [_heading(entry, with_project), *(f"  {line}" for line in body)]
