"""Filling a store with the story, through the same doors as real work."""

from pathlib import Path
from typing import Any

import msgspec

from imprint import api
from imprint.cli.demo.hooks import play
from imprint.cli.demo.ledger import ledger
from imprint.cli.demo.records import made_ids, records
from imprint.cli.demo.story import Session, Story, ago, load_story
from imprint.client.service import Client
from imprint.code.git import run_git
from imprint.core import times
from imprint.core.errors import ImprintError
from imprint.sinks.export.file import write_ndjson

# The user's own git settings must not sign these commits, or run hooks on them.
_GIT = (
    "user.name=Demo",
    "user.email=demo@example.invalid",
    "commit.gpgsign=false",
    "core.hooksPath=/dev/null",
)


def fill(client: Client, folder: Path) -> None:
    """The projects' checkouts are made in `folder`. The service must not finish idle sessions by itself."""
    story, ids = load_story(), dict[str, str]()
    client.data.identity.write_text(story.identity, "utf-8")
    projects = {session.project: folder / session.project for session in story.sessions}
    for name, root in projects.items():
        _check_out(root, story.files(name))
        # An injection is logged at the real time, so the past sessions' would all count as today's.
        ids[name] = client.call("switch_project", api.Switch(cwd=str(root), inject=False), api.Project).id
    _play(client, [session for session in story.sessions if session.state != "active"], projects)
    client.call("reap_sessions", api.Reap(idle_minutes=0), api.Sessions)
    ids |= _save(client, story, projects)
    ids |= made_ids(story, ids)
    _import(client, story, ids, folder / "story.ndjson")
    for path in story.deleted:
        (folder / path).unlink()
    for root in projects.values():
        _git(root, "commit", "--all", "--message", "Remove what is no longer used")
        client.call("switch_project", api.Switch(cwd=str(root), inject=True), api.Project)
    _play(client, [session for session in story.sessions if session.state == "active"], projects)
    for fact in story.facts:
        given = dict(zip(("subject", "predicate", "object"), fact, strict=False))
        given |= zip(("valid_from", "valid_to"), (times.iso(ago(span)) for span in fact[3:]), strict=False)
        client.call("add_fact", {"project": "shop", **given}, dict)
    for operation in story.operations:
        arguments = {name: _with_ids(value, ids) for name, value in operation.items()}
        client.call(arguments.pop("run"), arguments, dict)


def _check_out(root: Path, paths: set[str]) -> None:
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(f"# {path}\n")
    _git(root, "init", "--template=", "--initial-branch=main")
    _git(root, "add", "--force", ".")
    _git(root, "commit", "--message", f"Start {root.name}")


def _git(root: Path, *arguments: str) -> None:
    """Without git the story only lacks its branches. `--git-dir` keeps it off any outer repository."""
    settings = (word for setting in _GIT for word in ("-c", setting))
    run_git(str(root), "--git-dir=.git", "--work-tree=.", *settings, *arguments, seconds=10)


def _play(client: Client, sessions: list[Session], projects: dict[str, Path]) -> None:
    for session in sessions:
        root = projects[session.project]
        # A working tree for each branch, as the service looks at a folder's branch only once a second.
        tree = root.with_name(f"{root.name}-{session.branch.rpartition('/')[2]}")
        if session.branch != "main":
            _git(root, "worktree", "add", "-b", session.branch, str(tree))
        play(client, session, str(tree if tree.is_dir() else root))


def _save(client: Client, story: Story, projects: dict[str, Path]) -> dict[str, str]:
    items = []
    for memory in story.saved.values():
        given = {name: value for name, value in msgspec.to_builtins(memory).items() if name != "links"}
        when, root = ago(given.pop("ago")), projects[given.pop("project")]
        items.append(api.NewEntry(**given, cwd=str(root), time=times.iso(when)))
    saved = client.call("save", api.Save(items), api.Saved).entries
    return {name: entry.id for name, entry in zip(story.saved, saved, strict=True)}


def _import(client: Client, story: Story, ids: dict[str, str], path: Path) -> None:
    with path.open("wb") as file:
        write_ndjson(file, [*records(story, ids), *ledger(story, ids)])
    for skipped in client.call("import", api.ImportStore(path=str(path)), api.Imported).skipped:
        raise ImprintError(f"the demo's story could not be imported: {skipped.reason}")


def _with_ids(value: Any, ids: dict[str, str]) -> Any:
    if isinstance(value, list):
        return [_with_ids(item, ids) for item in value]
    return ids[value[1:]] if isinstance(value, str) and value.startswith("@") else value
