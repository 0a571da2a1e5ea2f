"""The commands that keep saved memory small: keys, duplicates and compaction."""

from typing import Literal

from cyclopts import App

from imprint import api
from imprint.cli.options import AllProjects, Id, Json, Project, Text
from imprint.cli.output import call, emit, entry_count, entry_line, hint, listed_words, run, text_or_stdin

key = App(name="key", help="Look up and suggest topic keys.")


@key.command
def get(
    name: str,
    /,
    *,
    scope: Literal["project", "personal"] = "project",
    namespace: str = "",
    project: Project = "",
    json: Json = False,
) -> None:
    """Print the entry that has a key.

    Parameters
    ----------
    name
        The key.
    scope
        Where it was saved.
    namespace
        The subagent that saved it.
    """
    entry = call("lookup_key", api.Entry, key=name, scope=scope, namespace=namespace, project=project)
    emit(entry, json, f"{entry_line(entry)}\n\n{entry.text}")


@key.command
def suggest(title: Text, /, *, kind: str = "", json: Json = False) -> None:
    """Suggest a key in the form family/slug.

    Parameters
    ----------
    title
        What the entry is about.
    kind
        Such as decision or bug.
    """
    run("suggest_key", api.SuggestedKey, lambda found: found.key, **locals())


def duplicate(text: Text, /, *, project: Project = "", json: Json = False) -> None:
    """Check whether a text is saved already, in these words or nearly.

    Nearly means that 60% of the words are shared, or a cosine of 0.8.

    Parameters
    ----------
    text
        The words; - reads them from standard input.
    """
    found = call("check_duplicate", api.Duplicates, text=text_or_stdin(text), project=project)
    lines = [f"Same:    {entry_line(entry)}" for entry in found.exact]
    lines += [f"Similar: {entry_line(entry)}" for entry in found.similar]
    emit(found, json, lines or "Nothing like it is saved.")


def stale(
    *,
    days: float = 30,
    limit: int = 50,
    namespace: str = "",
    project: Project = "",
    all_projects: AllProjects = False,
    json: Json = False,
) -> None:
    """List the oldest saved entries that are not pinned, as candidates for `compact`.

    Parameters
    ----------
    days
        Older than this. Default: 30.
    limit
        How many, up to 200.
    namespace
        Only this subagent's.
    """
    found = call("stale", api.Results, **locals())
    emit(found, json, listed_words(found, f"Nothing is older than {days:g} days.", all_projects))


def compact(id: Id, /, *more: str, title: str = "", text: Text = "", json: Json = False) -> None:
    """Archive entries of one project and add their summary, all or nothing.

    It takes up to 200 entries. The summary inherits their files.

    Parameters
    ----------
    more
        Further ids, up to 200 in all.
    title
        The summary's title.
    text
        The summary; - reads it from standard input.
    """
    done = call("compact", api.Compacted, ids=[id, *more], title=title, text=text_or_stdin(text))
    into = f" into {done.summary_id}" if done.summary_id else ""
    totals = f"The project went from {done.total_before:,} entries to {done.total_after:,}."
    emit(done, json, f"Compacted {entry_count(done.archived)}{into}. {totals}")
    hint(f"`imprint forget --undo {' '.join((id, *more))}` brings them back.", json)
