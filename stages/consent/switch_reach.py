"""How far a project's switch reaches: which flip, of all that were made, decides about a folder."""

import os
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime
from typing import Literal, NamedTuple

from msgspec.structs import replace

from imprint.code.sites import Site, Sites, folders_above
from imprint.core.events import Place
from imprint.core.paths import lies_in
from imprint.core.records import Project, heir
from imprint.core.switches import Flip, Switches

OfProject = Literal["capture", "inject"]


class Location(NamedTuple):
    site: Site
    ids: frozenset[str]  # of the projects that it is known to count as
    remote: str = ""  # of a folder that is gone


class Reach:
    def __init__(self, switches: Switches, sites: Sites, projects: Mapping[str, Project]) -> None:
        self._switches = switches
        self._sites = sites
        self._projects = projects

    def narrowed(self, place: Place, cwd: str) -> Place:
        """A folder that was switched as a project of its own may since have become a part of another."""
        switched = {path for flip in self._switches.flips if flip.project for path in flip.project.paths}
        folder = self._sites.at(cwd).folder
        inner = (one for one in (folder, *folders_above(folder)) if place.root and lies_in(one, place.root))
        return Place(place.project, next((one for one in inner if one in switched), place.root))

    def marks_of(self, place: Place) -> Project:
        """By which a flip knows the place again, also once a plain folder is renamed."""
        is_part = place.root and place.root not in place.project.paths
        marks = Project(id="", name="", paths=(place.root,)) if is_part else place.project
        return replace(marks, sightings=self._sites.at(place.root).sighted(marks))

    def deciding(self, switch: OfProject, where: Location, time: datetime | None) -> Flip | None:
        """Any flip that turned off this project or a folder around it, unless a later one turned on a folder
        inside that. Otherwise the one that turned it on, if any."""
        if not (flips := self._switches.until(switch, time)):
            return None
        site = where.site
        marks = [flip.project or Project(id="", name="") for flip in flips]
        inside = dict.fromkeys([site.folder, *site.paths])
        folders = dict.fromkeys([*inside, *(above for path in inside for above in folders_above(path))])
        by_folder = {
            path: at
            for at, project in enumerate(marks)
            for path in (*project.paths, *self._renamed(project, folders))
            if path
        }
        set_here = [(folder, by_folder[folder]) for folder in folders if folder in by_folder]
        set_elsewhere = [
            (one.site.root, at)
            for one in self._with_those_around(where)
            for at in [at for at, flip in enumerate(flips) if self._holds_for(flip, one)][-1:]
        ]
        turned_on = [(folder, at) for folder, at in set_here if flips[at].on]
        for folder, at in set_here + set_elsewhere:
            is_lifted = any(
                later > at and (lies_in(inner, folder) or inner in site.paths) for inner, later in turned_on
            )
            if flips[at].on is False and not is_lifted:
                return flips[at]
        # A folder with switches of its own keeps their history, whichever project it has joined since.
        ever = (flip.project for flip in self._switches.until(switch, None))
        has_own = any(project and site.main_root in project.paths for project in ever)
        own = [at for folder, at in turned_on if folder in inside or not site.checkout]
        own += [at for folder, at in set_elsewhere if folder == site.root and flips[at].on and not has_own]
        return flips[max(own)] if own else None

    def _with_those_around(self, where: Location) -> Iterator[Location]:
        """A submodule lies in another repository."""
        yield where
        site = where.site
        while site.checkout and (above := next(folders_above(site.root), "")):
            site = self._sites.at(above)
            yield Location(site, frozenset())

    def _renamed(self, project: Project, folders: Collection[str]) -> list[str]:
        """Those of the folders that were the project's under another name."""
        gone = [seen for seen in project.sightings if not os.path.exists(seen.path)]
        return [folder for seen in gone for folder in folders if self._sites.at(folder).is_folder_of(seen)]

    def _holds_for(self, flip: Flip, where: Location) -> bool:
        """By the project and not its folder. Off needs less evidence than on, or than sharing memory does."""
        project, site = flip.project or Project(id="", name=""), where.site
        if project.id in where.ids:
            return True
        if not project.paths:  # one that was only a name is taken up by its folder
            return project.name.casefold() == os.path.basename(site.main_root).casefold() != ""
        are_stored = project.id in self._projects and any(one in self._projects for one in where.ids)
        if are_stored and heir(self._projects, project.id) not in where.ids:
            return False
        may_be_a_clone = (site.remote or where.remote) in project.remotes or (
            not project.remotes and site.shares_history(project) and not self._sites.checkouts_of(project)
        )
        is_off = flip.on is False
        return (is_off and may_be_a_clone) or self._sites.is_repository_of(project, site, where.remote)
