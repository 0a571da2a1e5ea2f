"""mnemon: a session in its canonical store."""

import os
from collections import deque
from collections.abc import Iterator
from datetime import timedelta

from imprint.core.errors import ImprintError
from imprint.sources.files.claude_folders import is_project_folder, stand_in, working_folder
from imprint.sources.files.file_text import Problems
from imprint.sources.json_input.lenient import Json, moment
from imprint.sources.other_tools.items import (
    Export,
    Foreign,
    Tool,
    converted,
    foreign_id,
    label,
    time_in,
    words,
)

_AGENT = "mnemon"


def _read_export(path: str, problems: Problems) -> Iterator[Foreign]:
    export = Export(path, ("exchanges",), problems)
    deque(export, maxlen=0)  # what it says of the session may stand last
    about = export.fields
    if not (session := label(about.get("session_id"))):
        raise ImprintError("it is a mnemon session with no `session_id`")
    folder = os.path.dirname(label(about.get("source_path")))
    project = (working_folder(folder) or stand_in(folder)) if is_project_folder(folder) else "unfiled"
    span = moment(about.get("first_event_at")), moment(about.get("last_event_at"))
    last = span[0]

    def convert(_: str, fields: Json) -> Iterator[Foreign]:
        nonlocal last
        said = {"prompt": words(fields.get("user")), "reply": words(fields.get("assistant"))}
        time = time_in(fields, "timestamp")
        for kind in [kind for kind in said if said[kind]] or ["prompt"]:
            # A question and its answer carry one time, and their order must survive.
            last = time or (last and last + timedelta(microseconds=1))
            time = None
            yield Foreign(
                id=foreign_id(_AGENT, kind, fields.get("exchange_index"), session),
                agent=_AGENT,
                kind=kind,
                layer="base",
                text=said[kind],
                project=project,
                session=session,
                session_times=span,
                created=last,
            )

    return converted(export, convert, problems)


TOOL = Tool(lambda head: "exchanges" in head.members, _read_export)
