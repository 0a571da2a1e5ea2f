"""Resolve: which project an event belongs to.

Subfolders, worktrees and clones of a repository share a project. A folder outside any repository, or one that
is gone, is known by its path.
"""

import os
import re
import threading
import time
from collections.abc import Mapping
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from imprint.errors import ImprintError
from imprint.events import Event, Observation, Place
from imprint.filters import PERSONAL, PERSONAL_NAME
from imprint.records import Project, Session, digest, storable
from imprint.stages.checkout import Checkout, find_checkout, lacks_commit, root_commits
from imprint.stages.scrub import scrub_id

_FRESH_SECONDS = 1.0
_MOST_CACHED = 4096
_WIDE_FOLDER = re.compile(r"/|/(?:private/)?tmp|/(?:home|Users)/[^/]+")
T = TypeVar("T")


class _Site(NamedTuple):
    """A folder, with all that could identify its project."""

    folder: str
    checkout: Checkout | None
    root_commits: tuple[str, ...]
    looked_at: float

    @property
    def root(self) -> str:
        return storable(self.checkout.root) if self.checkout else self.folder

    @property
    def paths(self) -> tuple[str, ...]:
        main_root = storable(self.checkout.main_root) if self.checkout else self.folder
        return tuple(dict.fromkeys([main_root, self.root]))


class Resolver:
    """Shared by the lanes' threads. A project is only remembered here until the journal has it."""

    def __init__(self, projects: Mapping[str, Project], sessions: Mapping[str, Session]) -> None:
        self._projects = dict(projects)
        self._by_path = {path: project.id for project in projects.values() for path in project.paths}
        self._sessions = sessions
        self._session_places: dict[str, Place] = {}
        self._sites: dict[str, _Site] = {}
        self._root_commits: dict[tuple[str, int], tuple[str, ...]] = {}
        self._lock = threading.RLock()

    def is_quick(self, event: Event) -> bool:
        """Whether resolving this event needs no `git` process."""
        site = self._sites.get(event.cwd)
        return (
            not event.project and site is not None and time.monotonic() - site.looked_at < _FRESH_SECONDS / 2
        )

    def resolve(self, event: Event) -> Observation:
        if event.project:
            place, branch = self.named(event.project, event.cwd, remember=not event.trial), ""
        else:
            site = self._site(event.cwd)
            place = self._session_place(event, site) or self._place(site, event.remote, not event.trial)
            branch = site.checkout.branch if site.checkout and event.source != "transcript" else ""
            if event.session and not event.trial and event.session not in self._session_places:
                _remember(self._session_places, event.session, place)
        return Observation(event=event, project=place.project, root=place.root, branch=event.branch or branch)

    def named(self, name: str, cwd: str, *, remember: bool = False) -> Place:
        """The project that a user means by a name or a path, or by neither: the one at `cwd`."""
        name = name if os.path.isdir(name) else name.strip()
        if not name and not cwd:
            raise ImprintError("no project is named; give `project` a name or a path", "project")
        if "\0" in name + cwd:
            raise ImprintError("a project name or path cannot hold a NUL character", "project")
        if name == PERSONAL_NAME:
            return Place(Project(id=PERSONAL, name=name), "")
        if known := self.known(name, cwd):
            return known
        path = os.path.join(cwd or "/", os.path.expanduser(name))
        is_path = name in ("", ".", "..") or name.startswith(("/", "./", "../", "~"))
        is_path = is_path or os.path.exists(path if "/" in name else f"{path}/.git")
        if is_path:
            return self._place(self._site(path), "", remember)
        with self._lock:
            name = scrub_id(name)
            project = self._by_name(name) or Project(id=self._free_id(digest("name", name)), name=name)
            if remember:
                self._projects.setdefault(project.id, project)
        return Place(project, _holding(project, cwd) or next(iter(project.paths), ""))

    def known(self, name: str, cwd: str) -> Place | None:
        """The project with this name or id. It never touches the disk."""
        with self._lock:
            project = self._by_name(name) or self._heir(self._projects.get(name))
        return Place(project, _holding(project, cwd) or next(iter(project.paths), "")) if project else None

    def latest(self, project: Project) -> Project:
        return self._heir(self._projects.get(project.id)) or project

    def adopt(self, project: Project) -> None:
        """Take over a project as the user has edited it."""
        with self._lock:
            self._projects[project.id] = project
            others = {path: owner for path, owner in self._by_path.items() if owner != project.id}
            self._by_path = others | dict.fromkeys(project.paths, project.id)

    def holds(self, folder: str) -> bool:
        """Whether the folder lies in a repository or in a known project."""
        with self._lock:
            known = folder in self._by_path or self._enclosing(folder) is not None
        return known or find_checkout(folder) is not None

    def identify(self, folder: str) -> Project:
        """What marks this folder's project, whichever that is."""
        site = self._site(folder)
        remotes = (site.checkout.remote,) if site.checkout and site.checkout.remote else ()
        return Project(id="", name="", paths=site.paths, remotes=remotes, root_commits=site.root_commits)

    def _site(self, cwd: str) -> _Site:
        site, moment = self._sites.get(cwd), time.monotonic()
        if site is None or moment - site.looked_at > _FRESH_SECONDS:
            folder = os.path.realpath(cwd) if os.path.isabs(cwd) else cwd.replace("\\", "/")
            checkout = find_checkout(folder) if os.path.isabs(folder) else None
            site = _Site(storable(folder), checkout, self._roots_of(checkout) if checkout else (), moment)
            _remember(self._sites, cwd, site)
        return site

    def _roots_of(self, checkout: Checkout) -> tuple[str, ...]:
        try:
            # A repository made anew at the same path has a new config file.
            key = (checkout.root, os.stat(f"{checkout.git_dir}/config").st_ctime_ns)
        except OSError:
            return ()
        if key not in self._root_commits and (found := root_commits(checkout)) is not None:
            self._root_commits[key] = found
        return self._root_commits.get(key, ())

    def _session_place(self, event: Event, site: _Site) -> Place | None:
        """An agent that changes into a plain folder is still working on its session's project."""
        if site.checkout:
            return None
        session, place = self._sessions.get(event.session), self._session_places.get(event.session)
        project = self._heir(
            self._projects.get(place.project.id if place else session.project if session else "")
        )
        if project is None or self._by_path.get(site.folder, project.id) != project.id:
            return None
        return Place(project, _holding(project, site.folder) or next(iter(project.paths), site.folder))

    def _place(self, site: _Site, remote: str, remember: bool) -> Place:
        checkout = site.checkout
        remote = checkout.remote if checkout else remote
        paths = site.paths
        at_path = self._at_path(site, paths[0], remote)
        with self._lock:
            project = at_path or self._same_repository(site, remote)
            if (
                project is None
                and not checkout
                and not remote
                and (enclosing := self._enclosing(site.folder))
            ):
                return enclosing
            if project is None and checkout and checkout.cloned_from:
                project = self._projects.get(self._by_path.get(checkout.cloned_from, ""))
            project = (
                self._projects.get(project.id, project) if project else self._new(paths[0], site, remote)
            )
            grown = replace(
                project,
                paths=_union(project.paths, paths) or paths,
                remotes=_union(project.remotes, (remote,)),
                root_commits=_union(project.root_commits, site.root_commits),
            )
            if remember:
                self._projects[grown.id] = grown
                self._by_path.update(dict.fromkeys(paths, grown.id))
        return Place(grown, site.root)

    def _at_path(self, site: _Site, path: str, remote: str) -> Project | None:
        """The project last seen at this path, unless another repository has taken its place."""
        project = self._projects.get(self._by_path.get(path, ""))
        if not project or remote in project.remotes or set(site.root_commits) & set(project.root_commits):
            return project
        if not (site.checkout and site.root_commits and project.root_commits):
            return None if _named_otherwise(project, remote) else project
        # An amended first commit and an orphan branch leave the old root in the repository.
        return (
            None if all(lacks_commit(site.checkout, commit) for commit in project.root_commits) else project
        )

    def _same_repository(self, site: _Site, remote: str) -> Project | None:
        projects = self._projects.values()
        if found := next((project for project in projects if remote in project.remotes), None):
            return found
        for project in projects:
            # Repositories made from one template share a root commit. A fork also keeps its name.
            if set(site.root_commits) & set(project.root_commits) and not _named_otherwise(project, remote):
                return project
        return None

    def _enclosing(self, folder: str) -> Place | None:
        """The nearest project above a folder that has no repository of its own."""
        home = os.path.realpath(os.path.expanduser("~"))
        while (parent := os.path.dirname(folder)) != folder:
            folder = parent
            project = self._projects.get(self._by_path.get(folder, ""))
            # A session that once ran in a home or a top-level folder must not claim all that lies below.
            too_wide = f"{home}/".startswith(f"{folder}/") or _WIDE_FOLDER.fullmatch(folder)
            if project and not too_wide:
                return Place(project, folder)
        return None

    def _new(self, path: str, site: _Site, remote: str) -> Project:
        name = os.path.basename(path) or ("root" if path else "unfiled")
        namesake = self._by_name(name)
        if namesake and not namesake.paths:
            return namesake  # so far it was only a name that someone saved under
        project_id = self._free_id(digest(remote or "".join(site.root_commits) or path))
        return Project(id=project_id, name=f"{name}-{project_id[:6]}" if namesake else name)

    def _by_name(self, name: str) -> Project | None:
        named = [project for project in self._projects.values() if project.name == name]
        return self._heir(min(named, key=lambda project: project.merged_into, default=None))

    def _heir(self, project: Project | None) -> Project | None:
        while project and project.merged_into:
            project = self._projects.get(project.merged_into)
        return project

    def _free_id(self, project_id: str) -> str:
        while project_id in self._projects:
            project_id = digest(project_id)
        return project_id


def _named_otherwise(project: Project, remote: str) -> bool:
    """Whether the remote's repository has another name than the project's. A new owner alone is no news."""
    names = {os.path.basename(known) for known in project.remotes}
    return bool(remote and names) and os.path.basename(remote) not in names


def _holding(project: Project, folder: str) -> str:
    return max((path for path in project.paths if f"{folder}/".startswith(f"{path}/")), key=len, default="")


def _union(known: tuple[str, ...], seen: tuple[str, ...]) -> tuple[str, ...]:
    return known + tuple(item for item in seen if item and item not in known)


def _remember(cache: dict[str, T], key: str, value: T) -> None:
    if len(cache) >= _MOST_CACHED:
        cache.clear()
    cache[key] = value
