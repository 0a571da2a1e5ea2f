"""The switches for capture and injection."""

from datetime import timedelta

import trio

from imprint import api
from imprint.core import times
from imprint.core.errors import ImprintError
from imprint.core.events import Place
from imprint.core.filters import PERSONAL, PERSONAL_NAME
from imprint.core.switches import Flip
from imprint.operations.access import if_new
from imprint.operations.parts import Reader, Writer
from imprint.operations.projects import shown, switched_at
from imprint.stages.consent.switch_reach import OfProject

_MAY_GO_ON = timedelta(days=7)  # a session that is resumed later starts in its project again


async def switch(writer: Writer, request: api.Switch) -> api.Project:
    """Turn capture or injection on or off for a project, and for all that lies in its folders."""
    place = await switched_at(writer, request)
    if place.project.id == PERSONAL:
        fix = "`imprint forget` takes an entry out of it"
        raise ImprintError(f"{PERSONAL_NAME} is a scope and has no switches; {fix}", "project")
    await writer.edit(lambda records: records.extend(if_new(writer.store, place.project)))
    wanted: dict[OfProject, bool | None] = {"capture": request.capture, "inject": request.inject}
    marks = await trio.to_thread.run_sync(writer.consent.reach.marks_of, place)
    flips = [Flip(name, on, times.now(), marks) for name, on in wanted.items() if on is not None]
    await trio.to_thread.run_sync(writer.consent.switches.add, flips)
    if request.capture is False:
        await trio.to_thread.run_sync(_note_open_sessions, writer, place)
    return await shown(writer, place)


async def pause(reader: Reader, request: api.Paused) -> api.Paused:
    """Pause or resume capture and injection everywhere."""
    await trio.to_thread.run_sync(reader.consent.switches.set, "pause", request.paused, times.now())
    return request


def _note_open_sessions(reader: Reader, place: Place) -> None:
    """One that has changed into a plain folder is known by nothing else while the service is down."""
    for session in list(reader.store.sessions.values()):
        is_open = session.live_since and not session.ended and times.now() - session.last_seen < _MAY_GO_ON
        if is_open and session.project == place.project.id:
            reader.consent.sessions.note(session.id, project=session.project)
