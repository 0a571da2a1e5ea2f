"""The commands that read entries back."""

from contextlib import suppress

from imprint import api
from imprint.api.as_text import local_time
from imprint.cli.options import AllProjects, Id, Json, Project, Repeated
from imprint.cli.output import call, counted, emit, entry_count, entry_line, listed_words, note, run, tally
from imprint.cli.relations import link_line
from imprint.cli.terminal import is_watched
from imprint.core.agents import AgentName
from imprint.core.errors import NotFoundError


def context(*, agent: AgentName | None = None, project: Project = "", json: Json = False) -> None:
    """Print what a new session would be told.

    Parameters
    ----------
    agent
        Leave out the rule files that this agent loads itself.
    """
    told = call("context", api.Context, **locals())
    if not told.context and not json:
        note("A new session would be told nothing: this project has no memory yet.")
    emit(told, json, told.context)


def show(id: Id, /, *, json: Json = False) -> None:
    """Print an entry whole, in its conversation, with its versions and its links."""
    if not is_watched(json):
        run("show", api.Shown, _shown_words, **locals())
        return
    from imprint.cli.conversation import print_entry
    from imprint.cli.sessions import activity

    try:
        entry = call("show", api.Shown, id=id)
    except NotFoundError as no_entry:
        with suppress(NotFoundError):  # `digest` and `why` print sessions' ids, which look the same
            if id.strip():
                activity(id)
                return
        raise no_entry from None
    print_entry(entry)
    more = f"`imprint timeline {entry.id[:8]} --before 20 --after 20` shows more."
    is_captured = entry.layer == "base" and entry.session
    emit(entry, json, [*_field_lines(entry), *_history_lines(entry), *(["", more] if is_captured else [])])


def list_(
    *,
    limit: int = 20,
    offset: int = 0,
    kind: Repeated = None,
    topic: str = "",
    namespace: str = "",
    session: str = "",
    pinned: bool = False,
    captured: bool = False,
    archived: bool = False,
    project: Project = "",
    all_projects: AllProjects = False,
    json: Json = False,
) -> None:
    """List saved entries, newest first.

    Parameters
    ----------
    limit
        How many.
    offset
        Pass over this many.
    kind
        Only this kind.
    topic
        Only this topic.
    namespace
        Only this subagent's.
    session
        Only this session's.
    pinned
        Only pinned entries.
    captured
        Captured entries too.
    archived
        What was forgotten, superseded or compacted, instead.
    """
    filters = {"kinds": kind, "topic": topic, "namespace": namespace, "session": session, "pinned": pinned}
    layer = "" if captured or archived or pinned else "refined"
    page = {"limit": limit, "offset": offset, "project": project, "all_projects": all_projects}
    found = call("list", api.Results, layer=layer, archived=archived, **filters, **page)
    emit(found, json, listed_words(found, "Nothing to list.", all_projects))


def stats(*, project: Project = "", all_projects: bool = False, json: Json = False) -> None:
    """Count what is stored.

    Parameters
    ----------
    all_projects
        Count every project.
    """
    run("stats", api.Stats, _stats_words, **locals())


def _shown_words(entry: api.Shown) -> list[str]:
    lines = [entry_line(entry), *_field_lines(entry), "", entry.text, *_history_lines(entry)]
    for heading, neighbours in (("Before:", entry.before), ("After:", entry.after)):
        lines += ["", heading, *(f"  {entry_line(other)}" for other in neighbours)] if neighbours else []
    return lines


def _field_lines(entry: api.Shown) -> list[str]:
    fields = {
        "project": entry.project,
        "strength": f"{entry.strength}{', pinned' if entry.pinned else ''}",
        "session" if entry.session else "agent": f"{entry.session} {entry.agent}".strip(),
        "branch": entry.branch,
        "commit": entry.commit[:10],
        "key": entry.key,
        "topic": entry.topic,
        "files": ", ".join(entry.files),
        "concepts": ", ".join(entry.concepts),
        "seen": f"{entry.seen} times, last {local_time(entry.last_seen)}"
        if entry.last_seen and entry.seen > 1
        else "",
        "written by": "a model" if entry.source == "model" else "",
        "type": entry.category,
        "made from": "" if is_watched() else " ".join(entry.sources),
        entry.archived: entry.archived
        and f"{local_time(entry.valid_to or entry.time)} {entry.reason}".strip(),
    }
    return [f"  {name}: {value}" for name, value in fields.items() if value]


def _history_lines(entry: api.Shown) -> list[str]:
    lines = []
    if earlier := entry.versions[:-1]:
        lines += ["", "Earlier versions:"]
        lines += (f"  {old.revision}. {local_time(old.time)}  {old.snippet}" for old in earlier)
    lines += ["", "Links:", *(f"  {link_line(link)}" for link in entry.links)] if entry.links else []
    return lines


def _stats_words(found: api.Stats) -> str:
    sessions = f"{counted(found.sessions, 'session')} ({found.active_sessions} active)"
    lines = [f"{found.project or 'All projects'}: {entry_count(found.entries)}, {sessions}"]
    groups = {"Kinds": found.kinds, "Agents": found.agents, "Activity": found.activity}
    for label, counts in (groups if found.project else groups | {"Projects": found.projects}).items():
        lines += tally(label, counts)
    injected = f"{counted(found.injected_tokens, 'token')} in {counted(found.injections, 'injection')}"
    lines.append(f"Injected: {injected}")
    sizes = ", ".join(f"{name} {size / 1e6:.1f} MB" for name, size in found.disk_bytes.items())
    return "\n".join([*lines, f"Text: {found.text_bytes / 1e6:.1f} MB. The whole store on disk: {sizes}"])
