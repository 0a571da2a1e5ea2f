"""Consent: withholds what the user does not want captured. A withheld event can still be given context."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from imprint import times
from imprint.events import Observation
from imprint.ports import Store
from imprint.records import Pause, Project
from imprint.settings import Settings
from imprint.stages.own_calls import OwnCalls
from imprint.stages.private_paths import is_private

_JUST_NOW = timedelta(minutes=5)


def consent(
    seen: Observation, store: Store, settings: Settings, own_calls: OwnCalls | None = None
) -> Observation:
    event = seen.event
    if event.source == "save":
        return seen
    # A note's or a commit's time is when it was written, which was no capture.
    live = event.source in ("hook", "transcript")
    project = store.projects.get(seen.project.id, seen.project)
    if (
        not captures(project, store, settings)
        or (live and _is_paused(store, project.id, seen.root, event.time))
        or (own_calls and own_calls.made(event))
        or is_private(event, seen.root, settings.never_capture)
    ):
        return replace(seen, withheld=True)
    return seen


def captures(project: Project, store: Store, settings: Settings) -> bool:
    return (project.opted_in or not settings.opt_in) and not open_pause(store, project.id)


def injects(project: Project, store: Store, settings: Settings) -> bool:
    project = store.projects.get(project.id, project)
    return project.inject and (project.opted_in or not settings.opt_in) and not open_pause(store, "")


def open_pause(store: Store, project: str) -> Pause | None:
    return next((pause for pause in _pauses(store, project) if pause.until is None), None)


def _is_paused(store: Store, project: str, root: str, time: datetime) -> bool:
    return any(
        _covers(pause, time)
        for pause in _pauses(store, "", project)
        if not pause.paths or root in pause.paths
    )


def _covers(pause: Pause, time: datetime) -> bool:
    """Once the clock has been put back, the switch decides about the present, and not the pause's times."""
    if times.is_ahead(pause.until or pause.since) and abs(times.now() - time) < _JUST_NOW:
        return pause.until is None
    return pause.since <= time and (pause.until is None or time < pause.until)


def _pauses(store: Store, *projects: str) -> list[Pause]:
    return [pause for pause in list(store.pauses.values()) if pause.project in projects]
