"""Consent: withholds what the user does not want captured. A withheld event can still be given context."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Literal, NamedTuple

from msgspec.structs import replace

from imprint import times
from imprint.datadir import DataDir
from imprint.errors import UnavailableError
from imprint.events import Event, Observation, Place
from imprint.records import Project, heir
from imprint.settings import Settings, from_environment
from imprint.stages.own_calls import OwnCalls
from imprint.stages.private_paths import is_private
from imprint.stages.sites import Site, Sites, folders_above, lies_in
from imprint.stages.withheld_sessions import WithheldSessions
from imprint.switches import Flip, Switches

OfProject = Literal["capture", "inject"]


class _Where(NamedTuple):
    site: Site
    ids: frozenset[str]  # of the projects that it is known to count as
    remote: str = ""  # of a folder that is gone


class Consent:
    """It needs no store, so a hook that finds the service down decides the same way."""

    def __init__(
        self,
        data: DataDir,
        settings: Callable[[], Settings],
        sites: Sites | None = None,
        projects: Mapping[str, Project] | None = None,
    ) -> None:
        self.switches = Switches(data)
        self.sessions = WithheldSessions(data)
        self.own_calls = OwnCalls()
        self._data = data
        self._settings = settings
        self._sites = sites or Sites()
        self._projects = {} if projects is None else projects

    def judge(self, seen: Observation) -> Observation:
        withheld = self.withholds(seen.event, Place(seen.project, seen.root))
        return replace(seen, withheld=True) if withheld else seen

    def withholds(self, event: Event, place: Place | None = None) -> bool:
        """`place` is where it would be stored, if that is known."""
        if event.source == "save":
            return False
        if self.own_calls.made(event):
            return True
        if event.source == "hook":
            self.sessions.note_hook(event)
        root = place.root if place else self._sites.at(event.cwd).root
        withheld = is_private(event, root, self._settings().never_capture)
        is_closed = place is not None and event.source != "hook" and not self.captures(place)
        if not _is_an_agents_work(event):
            return withheld or is_closed
        is_off = self._was_off(event, place)
        withheld = withheld or is_off or self.sessions.retells_a_gap(event)
        if withheld and not event.trial:
            self.sessions.note_withheld(event)
        if is_off and not event.trial:
            self.sessions.note_off(event)
        return withheld or is_closed

    def captures(self, place: Place) -> bool:
        """As the project's own switches stand now, whether or not all is paused."""
        if not self.switches.flips:
            return not self._settings().opt_in
        return self._allows(self._deciding("capture", self._at(place), None), None)

    def injects(self, place: Place, cwd: str = "", session: str = "") -> bool:
        """As the project's own switches stand now. To opt in to capture is to opt in to this too."""
        if not self.switches.flips:
            return not self._settings().opt_in
        where = self._at(place, cwd, session)
        if flip := self._deciding("inject", where, None):
            return bool(flip.on)
        chosen = (flip.time for flip in self.switches.until("capture", None) if flip.on)
        return not self._settings().opt_in or any(
            flip.on for time in chosen if (flip := self._deciding("capture", where, time))
        )

    def state(self, switch: OfProject, place: Place) -> bool | None:
        """None where nobody has set it."""
        flip = self._deciding(switch, self._at(place), None)
        return flip.on if flip else None

    def narrowed(self, place: Place, cwd: str) -> Place:
        """A folder that was switched as a project of its own may since have become a part of another."""
        switched = {path for flip in self.switches.flips if flip.project for path in flip.project.paths}
        folder = self._sites.at(cwd).folder
        inner = (one for one in (folder, *folders_above(folder)) if place.root and lies_in(one, place.root))
        return Place(place.project, next((one for one in inner if one in switched), place.root))

    def marks_of(self, place: Place) -> Project:
        """By which a flip knows the place again, also once a plain folder is renamed."""
        is_part = place.root and place.root not in place.project.paths
        marks = Project(id="", name="", paths=(place.root,)) if is_part else place.project
        return replace(marks, sightings=self._sites.at(place.root).sighted(marks))

    def last_withheld(self) -> datetime | None:
        """The last time at which something may have stayed out on purpose."""
        flips = [flip for flip in self.switches.flips if flip.switch != "inject"]
        last = {(flip.switch, flip.project and flip.project.id): flip for flip in flips}
        if any(flip.on is (flip.switch != "capture") for flip in last.values()):
            return times.now()
        return max(
            filter(None, [self.sessions.last_disabled(), *(flip.time for flip in flips)]), default=None
        )

    def note_opt_in(self, noticed: datetime) -> None:
        """The setting says how things are, and the switches keep how they were."""
        if (on := self._settings().opt_in) != self.switches.is_on("opt_in"):
            since = None if "opt_in" in from_environment() else config_time(self._data)
            since = max([since or noticed, *(flip.time for flip in self.switches.until("opt_in", None))])
            with suppress(UnavailableError):  # the next look at the settings tries again
                self.switches.set("opt_in", on, min(since, noticed))

    def _was_off(self, event: Event, place: Place | None) -> bool:
        if not self.switches.flips:
            return self._settings().opt_in
        # A transcript is judged by where it happened, whichever project it is imported into.
        is_moved = event.project and event.source == "transcript"
        where = self._at(None if is_moved else place, event.cwd, event.session)._replace(remote=event.remote)
        for time in filter(None, (event.time, event.answered)):
            flip = self._deciding("capture", where, time)
            if flip and flip.project and not flip.on and not event.trial:
                self.sessions.note(event.session, project=flip.project.id)
            if self.switches.is_on("pause", time) or not self._allows(flip, time):
                return True
        return False

    def _allows(self, flip: Flip | None, time: datetime | None) -> bool:
        if flip:
            return bool(flip.on)
        return not (self.switches.is_on("opt_in", time) if time else self._settings().opt_in)

    def _at(self, place: Place | None, cwd: str = "", session: str = "") -> _Where:
        site = self._sites.at(cwd or (place.root if place else ""))
        # An agent that changes into a plain folder is still working on its session's project.
        left = self.sessions.of(session).project if session and not site.checkout else ""
        return _Where(site, frozenset({place.project.id if place else "", left} - {""}))

    def _deciding(self, switch: OfProject, where: _Where, time: datetime | None) -> Flip | None:
        """Any flip that turned off this project or a folder around it, unless a later one turned on a folder
        inside that. Otherwise the one that turned it on, if any."""
        if not (flips := self.switches.until(switch, time)):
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
        ever = (flip.project for flip in self.switches.until(switch, None))
        has_own = any(project and site.main_root in project.paths for project in ever)
        own = [at for folder, at in turned_on if folder in inside or not site.checkout]
        own += [at for folder, at in set_elsewhere if folder == site.root and flips[at].on and not has_own]
        return flips[max(own)] if own else None

    def _with_those_around(self, where: _Where) -> Iterator[_Where]:
        """A submodule lies in another repository."""
        yield where
        site = where.site
        while site.checkout and (above := next(folders_above(site.root), "")):
            site = self._sites.at(above)
            yield _Where(site, frozenset())

    def _renamed(self, project: Project, folders: Collection[str]) -> list[str]:
        """Those of the folders that were the project's under another name."""
        gone = [seen for seen in project.sightings if not os.path.exists(seen.path)]
        return [folder for seen in gone for folder in folders if self._sites.at(folder).is_folder_of(seen)]

    def _holds_for(self, flip: Flip, where: _Where) -> bool:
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


def _is_an_agents_work(event: Event) -> bool:
    """Also its memory files, and what another tool captured. A note's or a commit's time is no capture's."""
    if event.source == "file":
        return event.note is not None
    return event.source in ("hook", "transcript") or (event.source == "import" and bool(event.session))


def config_time(data: DataDir) -> datetime | None:
    with suppress(OSError):
        return times.from_micros(data.config.stat().st_mtime_ns // 1000)
    return None
