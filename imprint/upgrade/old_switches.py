"""Format 1 kept the switches in the journal, as pauses and as flags of a project."""

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from imprint.core.datadir import DataDir
from imprint.core.errors import ImprintError
from imprint.core.records import Pause, Project
from imprint.core.settings import load_settings
from imprint.core.switches import Flip, Switch, Switches
from imprint.sinks.journal import decoded, segments
from imprint.sinks.journal.packing import opened

_FLAGS: dict[str, tuple[Switch, bool]] = {"inject": ("inject", True), "opted_in": ("capture", False)}


def take_over_switches(data: DataDir) -> None:
    """Doing it twice adds nothing."""
    projects: dict[str, Project] = {}
    pauses: dict[str, Pause] = {}
    flags: dict[tuple[str, str], bool] = {}
    changes: list[tuple[Switch, bool, datetime, str]] = []
    first: datetime | None = None
    for raw in _lines(data):
        if (first and b'"type":"p' not in raw) or not (line := decoded(raw)):
            continue
        first = first or line.time
        pauses |= {record.id: record for record in line.put if isinstance(record, Pause)}
        for record, fields in zip(line.put, json.loads(raw)["put"], strict=True):
            if isinstance(record, Project):
                projects[record.id] = record
                is_off = any(pause.project == record.id and not pause.until for pause in pauses.values())
                for name, (switch, default) in _FLAGS.items():
                    was, flags[record.id, name] = (
                        flags.get((record.id, name), default),
                        fields.get(name, default),
                    )
                    if was != flags[record.id, name] and not (is_off and switch == "capture"):
                        changes.append((switch, not was, line.time, record.id))
    flips = [
        Flip(*change[:3], projects[change[3]]) for change in changes if not projects[change[3]].merged_into
    ]
    flips += (flip for pause in pauses.values() for flip in _of_pause(pause, projects))
    switches = Switches(data)
    with suppress(ImprintError):  # a start names a bad setting
        # Nothing says when it was set, so all since the store began counts as not opted in.
        if first and load_settings(data).opt_in and not switches.until("opt_in", None):
            flips.append(Flip("opt_in", True, first))
    switches.take_over(sorted(flips, key=lambda flip: flip.time))


def _of_pause(pause: Pause, projects: dict[str, Project]) -> list[Flip]:
    marks = projects.get(pause.project, Project(id=pause.project, name=""))
    if not pause.project:
        start, end = Flip("pause", True, pause.since), Flip("pause", False, pause.until or pause.since)
    else:
        marks = Project(id="", name="", paths=pause.paths) if pause.paths else marks
        on = None if pause.paths else True  # a merge ended it, and chose nothing
        start, end = (
            Flip("capture", False, pause.since, marks),
            Flip("capture", on, pause.until or pause.since, marks),
        )
    return [start, end] if pause.until else [start]


def _lines(data: DataDir) -> Iterator[bytes]:
    for segment in segments(data.journal):
        with opened(segment) as file:
            yield from file
