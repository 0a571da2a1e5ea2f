"""Resolve: which project an event belongs to.

Subfolders, worktrees and clones of a repository share a project. A folder outside any repository, or one that
is gone, is known by its path.
"""

import os
import threading
from collections.abc import Collection, Mapping

from cachetools import LRUCache
from msgspec.structs import replace

from imprint.code.checkout import find_checkout, lacks_commit
from imprint.code.head import HeadWatch, head_of
from imprint.code.sites import Site, Sites, folders_above
from imprint.core.errors import ImprintError
from imprint.core.events import Event, Place, Seen
from imprint.core.filters import PERSONAL, PERSONAL_NAME
from imprint.core.paths import lies_in
from imprint.core.records import Project, Session, Sighting, digest
from imprint.stages.scrub import scrub_id

_MOST_SESSIONS = 4096


class Resolver:
    """Shared by the lanes' threads. A project is only remembered here until the journal has it."""

    def __init__(self, projects: Mapping[str, Project], sessions: Mapping[str, Session]) -> None:
        self.sites = Sites()
        self._projects = dict(projects)
        self._by_path = {path: project.id for project in projects.values() for path in project.paths}
        self._sessions = sessions
        self._session_projects = LRUCache[str, str](_MOST_SESSIONS)
        self._lock = threading.RLock()

    def is_quick(self, event: Event) -> bool:
        """Whether resolving this event needs no `git` process."""
        if event.project or not self.sites.is_at_hand(event.cwd):
            return False
        head = _head_for(event, self.sites.at(event.cwd))
        return not head or _takes_the_last_told(event, head) or head.is_current()

    def resolve(self, event: Event) -> Seen:
        if event.project:
            place, branch = self.named(event.project, event.cwd, remember=not event.trial), ""
        else:
            site = self.sites.at(event.cwd)
            head = _head_for(event, site)
            is_hurried = head and _takes_the_last_told(event, head)
            branch = head.last_told().branch if head else ""  # git answers while the project is looked up
            place = self._session_place(event, site) or self._place(site, event.remote, not event.trial)
            if head and not is_hurried:
                branch = head.current().branch
            if event.session and not event.trial:
                with self._lock:
                    self._session_projects.setdefault(event.session, place.project.id)
        return Seen(event=event, project=place.project, root=place.root, branch=event.branch or branch)

    def named(self, name: str, cwd: str, *, remember: bool = False) -> Place:
        """The project that a user means by a name or a path, or by neither: the one at `cwd`."""
        name = name if os.path.isdir(name) else name.strip()
        if not name and not cwd:
            raise ImprintError("no project is named; give `project` a name or a path", "project")
        if "\0" in name + cwd:
            raise ImprintError("a project name or path cannot hold a NUL character", "project")
        if name.casefold() == PERSONAL_NAME:
            return Place(Project(id=PERSONAL, name=PERSONAL_NAME), "")
        if known := self.known(name, cwd):
            return known
        path = os.path.join(cwd or "/", os.path.expanduser(name))
        is_path = name in ("", ".", "..") or name.startswith(("/", "./", "../", "~"))
        is_path = is_path or os.path.exists(path if "/" in name else f"{path}/.git")
        if is_path:
            return self._place(self.sites.at(path), "", remember)
        with self._lock:
            name = scrub_id(name)
            project = self._by_name(name) or Project(id=self._free_id(digest("name", name)), name=name)
            if remember:
                self._projects.setdefault(project.id, project)
        return _usual_place(project, cwd)

    def known(self, name: str, cwd: str) -> Place | None:
        """The project with this name or id. It never touches the disk."""
        with self._lock:
            project = self._by_name(name) or self._heir(self._projects.get(name))
        return _usual_place(project, cwd) if project else None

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
        """The project that this folder would be on its own."""
        site = self.sites.at(folder)
        marks = _grown(Project(id="", name=""), site, site.remote)
        with self._lock:
            new = self._new(site, site.remote, marks.root_commits)
        return replace(marks, id=new.id, name=new.name)

    def _session_place(self, event: Event, site: Site) -> Place | None:
        """An agent that changes into a plain folder is still working on its session's project."""
        if site.checkout:
            return None
        session = self._sessions.get(event.session)
        with self._lock:
            started = session.project if session else self._session_projects.get(event.session, "")
        project = self._heir(self._projects.get(started))
        if project is None or self._by_path.get(site.folder, project.id) != project.id:
            return None
        return Place(project, _usual_place(project, site.folder).root or site.folder)

    def _place(self, site: Site, remote: str, remember: bool) -> Place:
        remote, known = site.remote if site.checkout else remote, len(self._projects)
        holder = self._at_path(site, remote)
        leaving = self._diverged(holder, site) if holder and site.checkout else []
        project = holder
        if not holder or site.main_root in leaving:
            others = (other for other in list(self._projects.values()) if other is not holder)
            project = next((one for one in others if self.sites.is_repository_of(one, site, remote)), None)
        former: tuple[str, ...] = ()
        for other in list(self._projects.values()) if not (project or holder) else ():
            if seen := site.moved_from(other):  # it has left the others with a remote of its own
                holder, leaving, former = other, [seen.path], (seen.path,)
        roots = site.root_commits  # not under the lock, as it may run git
        with self._lock:
            if not project and len(self._projects) != known:  # another lane may have met it meanwhile
                return self._place(site, remote, remember)
            if not (project or site.checkout or remote) and (enclosing := self._enclosing(site.folder)):
                return enclosing
            parting = tuple(f"{holder.id}{path}" for path in leaving) if holder else ()
            if holder and parting and remember:
                left = without(self._projects[holder.id], leaving)
                self.adopt(replace(left, parting=_union(left.parting, parting)))
            project = self._projects.get(project.id, project) if project else self._new(site, remote, roots)
            grown = _grown(project, site, remote)
            if parting:
                grown = replace(
                    grown, paths=_union(grown.paths, former), parting=_union(grown.parting, parting)
                )
            if remember:
                self._projects[grown.id] = grown
                self._by_path.update(dict.fromkeys(site.paths + former, grown.id))
        return Place(grown, site.root)

    def _at_path(self, site: Site, remote: str) -> Project | None:
        """The project last seen at this path, unless another repository has taken its place."""
        project = self._projects.get(self._by_path.get(site.main_root, ""))
        if not project or remote in project.remotes:
            return project
        if site.has_taken_the_place_of(project):
            return None
        if site.shares_history(project) or (site.checkout and site.is_folder_of(site.sighting(project))):
            return project  # whatever was done to its history or its remote
        if not (site.checkout and site.root_commits and project.root_commits):
            names = {os.path.basename(known) for known in project.remotes}  # a new owner alone is no news
            return None if remote and names and os.path.basename(remote) not in names else project
        # An amended first commit and an orphan branch leave the old root in the repository.
        return (
            None if all(lacks_commit(site.checkout, commit) for commit in project.root_commits) else project
        )

    def _diverged(self, project: Project, site: Site) -> list[str]:
        """Clones that get remotes of their own were made from a template. The oldest keeps the project."""
        was = _origin_before(project, site)
        if not was or was == site.origin or site.origin in (*project.remotes, *project.paths):
            return []
        there = self.sites.checkouts_of(project)
        kin = [one for one in there if was in (_origin_before(project, one), one.main_root)]
        return [one.main_root for one in kin[1:] if not one.addresses & kin[0].addresses]

    def _enclosing(self, folder: str) -> Place | None:
        """The nearest project above a folder that has no repository of its own."""
        for above in folders_above(folder):
            if project := self._projects.get(self._by_path.get(above, "")):
                return Place(project, above)
        return None

    def _new(self, site: Site, remote: str, roots: tuple[str, ...]) -> Project:
        name = os.path.basename(site.main_root) or ("root" if site.main_root else "unfiled")
        namesake = self._by_name(name)
        if namesake and not namesake.paths:
            return namesake  # so far it was only a name that someone saved under
        project_id = self._free_id(digest(remote or "".join(roots) or site.main_root))
        return Project(id=project_id, name=f"{name}-{project_id[:6]}" if namesake else name)

    def _by_name(self, name: str) -> Project | None:
        """In any letter case. A store may hold two that differ in nothing else."""
        named = [project for project in self._projects.values() if project.name.casefold() == name.casefold()]
        return self._heir(min(named, key=lambda one: (one.name != name, one.merged_into), default=None))

    def _heir(self, project: Project | None) -> Project | None:
        while project and project.merged_into:
            project = self._projects.get(project.merged_into)
        return project

    def _free_id(self, project_id: str) -> str:
        while project_id in self._projects:
            project_id = digest(project_id)
        return project_id


def _head_for(event: Event, site: Site) -> HeadWatch | None:
    """A transcript may be old, and names its own branch."""
    return head_of(site.checkout) if site.checkout and event.source != "transcript" else None


def _takes_the_last_told(event: Event, head: HeadWatch) -> bool:
    """A tool call never waits for git, so one that switches branches is filed under the one it began on."""
    return event.call is not None and head.was_told


def without(project: Project, paths: Collection[str]) -> Project:
    """It also gives up the remotes that only those checkouts had."""
    kept = tuple(seen for seen in project.sightings if seen.path not in paths)
    left = replace(project, paths=tuple(path for path in project.paths if path not in paths))
    return _with_sightings(left, kept)


def _grown(project: Project, site: Site, remote: str) -> Project:
    grown = replace(
        project,
        paths=_union(project.paths, site.paths) or site.paths,
        remotes=_union(project.remotes, (remote,)),
        root_commits=_union(project.root_commits, site.root_commits),
    )
    return _with_sightings(grown, site.sighted(project)) if site.checkout else grown


def _with_sightings(project: Project, sightings: tuple[Sighting, ...]) -> Project:
    """A remote that was given up may be a template's, whose next clone is another project."""
    given_up = {seen.origin for seen in project.sightings} - {seen.origin for seen in sightings}
    remotes = tuple(remote for remote in project.remotes if remote not in given_up)
    return replace(project, remotes=remotes, sightings=sightings)


def _origin_before(project: Project, site: Site) -> str:
    if seen := site.sighting(project):
        return seen.origin
    return (
        project.remotes[0] if project.remotes and site.remote not in ("", *project.remotes) else site.origin
    )


def _usual_place(project: Project, folder: str) -> Place:
    holding = max((path for path in project.paths if lies_in(folder, path)), key=len, default="")
    return Place(project, holding or next(iter(project.paths), ""))


def _union(known: tuple[str, ...], seen: tuple[str, ...]) -> tuple[str, ...]:
    return known + tuple(item for item in seen if item and item not in known)
