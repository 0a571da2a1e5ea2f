"""Consent: withholds what the user does not want captured. A withheld event can still be given context."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime

from msgspec.structs import replace

from imprint.code.sites import Sites
from imprint.core import times
from imprint.core.datadir import DataDir
from imprint.core.errors import UnavailableError
from imprint.core.events import Event, Place, Seen
from imprint.core.records import Project
from imprint.core.settings import Settings, from_environment
from imprint.core.switches import Flip, Switches
from imprint.stages.consent.own_calls import OwnCalls
from imprint.stages.consent.private_paths import is_private
from imprint.stages.consent.switch_reach import Location, OfProject, Reach
from imprint.stages.consent.withheld_sessions import WithheldSessions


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
        self.reach = Reach(self.switches, self._sites, {} if projects is None else projects)

    def judge(self, seen: Seen) -> Seen:
        withheld = self.withholds(seen.event, Place(seen.project, seen.root))
        return replace(seen, withheld=True) if withheld else seen

    def withholds(self, event: Event, place: Place | None = None) -> bool:
        """`place` is where it would be stored, if that is known."""
        if event.source == "save" or event.personal:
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
        if self.sessions.may_be_disabled(event):
            return True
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
        return self._allows(self.reach.deciding("capture", self._at(place), None), None)

    def injects(self, place: Place, cwd: str = "", session: str = "") -> bool:
        """As the project's own switches stand now. To opt in to capture is to opt in to this too."""
        if not self.switches.flips:
            return not self._settings().opt_in
        where = self._at(place, cwd, session)
        if flip := self.reach.deciding("inject", where, None):
            return bool(flip.on)
        chosen = (flip.time for flip in self.switches.until("capture", None) if flip.on)
        return not self._settings().opt_in or any(
            flip.on for time in chosen if (flip := self.reach.deciding("capture", where, time))
        )

    def state(self, switch: OfProject, place: Place) -> bool | None:
        """None where nobody has set it."""
        flip = self.reach.deciding(switch, self._at(place), None)
        return flip.on if flip else None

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
            flip = self.reach.deciding("capture", where, time)
            if flip and flip.project and not flip.on and not event.trial:
                self.sessions.note(event.session, project=flip.project.id)
            if self.switches.is_on("pause", time) or not self._allows(flip, time):
                return True
        return False

    def _allows(self, flip: Flip | None, time: datetime | None) -> bool:
        if flip:
            return bool(flip.on)
        return not (self.switches.is_on("opt_in", time) if time else self._settings().opt_in)

    def _at(self, place: Place | None, cwd: str = "", session: str = "") -> Location:
        site = self._sites.at(cwd or (place.root if place else ""))
        # An agent that changes into a plain folder is still working on its session's project.
        left = self.sessions.of(session).project if session and not site.checkout else ""
        return Location(site, frozenset({place.project.id if place else "", left} - {""}))


def _is_an_agents_work(event: Event) -> bool:
    """Also its memory files, and what another tool captured. A note's or a commit's time is no capture's."""
    if event.source == "file":
        return event.note is not None
    return event.source in ("hook", "transcript") or (event.source == "import" and bool(event.session))


def config_time(data: DataDir) -> datetime | None:
    with suppress(OSError):
        return times.from_micros(data.config.stat().st_mtime_ns // 1000)
    return None
