"""What a folder shows about its project, and the evidence that two folders are one repository."""

import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from cachetools import LRUCache

from imprint.code.checkout import find_checkout, remote_url, root_commits
from imprint.code.remotes import local_remote, normal_remote
from imprint.core.paths import lies_in
from imprint.core.records import Project, Sighting, storable

_FRESH_SECONDS = 1.0
_MOST_CACHED = 4096
_WIDE_FOLDER = re.compile(r"/|/(?:private/)?tmp|/(?:home|Users)/[^/]+")


class Site:
    def __init__(self, cwd: str) -> None:
        folder = os.path.realpath(cwd) if os.path.isabs(cwd) else cwd.replace("\\", "/")
        self.looked_at = time.monotonic()
        self.folder = storable(folder)
        checkout = find_checkout(folder) if os.path.isabs(folder) else None
        self.root = storable(checkout.root) if checkout else self.folder
        self.main_root = storable(checkout.main_root) if checkout else self.folder
        self.paths = tuple(dict.fromkeys([self.main_root, self.root]))
        url = remote_url(checkout) if checkout else None
        # Without git it is known by its path, like a plain folder, lest its remote seem to be given up.
        self.checkout = checkout = None if url is None else checkout
        self.remote = normal_remote(url or "")
        self.origin = self.remote or storable(local_remote(url or ""))
        # By any of these, a clone or a working tree points to it.
        self.addresses = {self.origin, self.main_root, checkout.git_dir} - {""} if checkout else set()

    @cached_property
    def root_commits(self) -> tuple[str, ...]:
        return root_commits(self.checkout) if self.checkout else ()

    def shares_history(self, project: Project) -> bool:
        return bool(project.root_commits) and not set(self.root_commits).isdisjoint(project.root_commits)

    def may_share_history(self, project: Project) -> bool:
        return self.shares_history(project) or not (self.root_commits and project.root_commits)

    def sighting(self, project: Project) -> Sighting | None:
        return next((seen for seen in project.sightings if seen.path == self.main_root), None)

    def is_folder_of(self, seen: Sighting | None) -> bool:
        """Whether this is the very folder of then. An inode is reused, so it must hold something as old."""
        with suppress(OSError):
            if seen and os.stat(self.main_root).st_ino == seen.inode:
                return any(changed <= seen.changed for changed in self._change_times())
        return False

    def moved_from(self, project: Project) -> Sighting | None:
        moved = (seen for seen in project.sightings if seen.path != self.main_root)
        return next(filter(self.is_folder_of, moved), None) if self.shares_history(project) else None

    def has_taken_the_place_of(self, project: Project) -> bool:
        """Another remote, and a new folder or another history too."""
        seen = self.sighting(project)
        differs = seen and seen.origin and self.remote not in ("", *project.remotes)
        return bool(differs) and not (self.is_folder_of(seen) and self.may_share_history(project))

    def sighted(self, project: Project) -> tuple[Sighting, ...]:
        """The project's sightings, with this folder as it is now."""
        seen = self.sighting(project)
        with suppress(OSError, ValueError):  # it is gone, or empty
            if not (seen and seen.origin == self.origin and self.is_folder_of(seen)):
                inode, changed = os.stat(self.main_root).st_ino, max(self._change_times())
                now = Sighting(self.main_root, self.origin, inode, changed)
                return (*(other for other in project.sightings if other is not seen), now)
        return project.sightings

    def _change_times(self) -> Iterator[int]:
        with suppress(OSError):  # git writes it once, so it mostly settles the question
            yield os.stat(f"{self.main_root}/.git/description").st_ctime_ns
        with os.scandir(self.main_root) as held:
            yield from (one.stat(follow_symlinks=False).st_ctime_ns for one in held)


class Sites:
    def __init__(self) -> None:
        self._by_cwd = LRUCache[str, Site](_MOST_CACHED)
        self._lock = threading.Lock()

    def at(self, cwd: str) -> Site:
        site = self._cached(cwd)
        if site is None or time.monotonic() - site.looked_at > _FRESH_SECONDS:
            site = Site(cwd)
            with self._lock:
                self._by_cwd[cwd] = site
        return site

    def _cached(self, cwd: str) -> Site | None:
        with self._lock:
            return self._by_cwd.get(cwd)

    def is_at_hand(self, cwd: str) -> bool:
        """Whether it needs no `git` process for a while."""
        site = self._cached(cwd)
        is_fresh = site is not None and time.monotonic() - site.looked_at < _FRESH_SECONDS / 2
        return is_fresh and "root_commits" in vars(site)

    def checkouts_of(self, project: Project) -> list[Site]:
        """Those that are still there, without linked working trees, the oldest first."""
        sites = ((path, self.at(path)) for path in filter(os.path.isdir, project.paths))
        return [
            site
            for path, site in sites
            if site.checkout and site.main_root == path and not site.has_taken_the_place_of(project)
            if site.may_share_history(project) or site.is_folder_of(site.sighting(project))
        ]

    def is_repository_of(self, project: Project, site: Site, remote: str = "") -> bool:
        """A clone or a moved checkout. `remote` is what a transcript says of a folder that is gone.

        A first commit alone is no evidence, since all that were made from one template have it.
        """
        mine = site.addresses or {remote} - {""}
        recorded = {*project.remotes, *(seen.origin for seen in project.sightings)}
        if not (mine & recorded or site.origin in project.paths or site.shares_history(project)):
            return False
        there = self.checkouts_of(project)
        current = {address for one in there for address in one.addresses}
        given_up = {seen.origin for one in there if (seen := one.sighting(project))} - current
        if mine & ((recorded | current) - given_up):
            return True
        if not site.shares_history(project):
            return False
        if seen := site.moved_from(project):
            return seen.origin == site.origin or not there
        # From another disk, a checkout brings only its name along.
        is_named_so = os.path.basename(site.main_root) in map(os.path.basename, project.paths)
        return not (there or site.remote or project.remotes) and (is_named_so or not project.sightings)


def folders_above(folder: str) -> Iterator[str]:
    """The nearest first. A home or a top-level folder is too wide to claim all that lies below."""
    home = os.path.realpath(os.path.expanduser("~"))
    while (parent := os.path.dirname(folder)) != folder:
        folder = parent
        if folder and not lies_in(home, folder) and not _WIDE_FOLDER.fullmatch(folder):
            yield folder
