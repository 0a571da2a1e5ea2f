"""The two kinds of injected context, for hooks and for direct requests alike."""

from imprint import api, times
from imprint.events import Place
from imprint.operations.runtime import Runtime
from imprint.ports import Filter
from imprint.recall.framing import Injection
from imprint.recall.lazy import LAZY_TOKENS, lazy
from imprint.recall.startup import START_UP_TOKENS, start_up
from imprint.recall.window import Window
from imprint.stages.extract import files_named
from imprint.stages.paths import in_project
from imprint.stages.scrub import scrub_text


async def context(runtime: Runtime, request: api.StartUp) -> api.Context:
    place = await runtime.place(request)
    await runtime.take_spool()
    return start_up_context(runtime, place.project.id, Window(request.session), request.budget)


async def inject_lazy(runtime: Runtime, request: api.Lazy) -> api.Context:
    session = runtime.store.sessions.get(request.session)
    if session and not request.project and not request.cwd:
        project = runtime.store.projects[session.project]
        place = Place(project, next(iter(project.paths), ""))
    else:
        place = await runtime.place(request)
    about = Filter(
        project=place.project.id,
        file_endings=tuple(in_project(path, place.root, place) for path in files_named(request.text)),
        files=tuple(in_project(path, request.cwd, place) for path in request.files[:100]),
        concepts=tuple(concept.lower() for concept in request.concepts[:100]),
    )
    return lazy_context(runtime, about, window_of(runtime, request.session, ""))


def window_of(runtime: Runtime, session_id: str, namespace: str, *, fresh: bool = False) -> Window:
    session = runtime.store.sessions.get(session_id)
    compacted = session.compacted if session and not namespace else None
    return runtime.windows.of(session_id, namespace, compacted, fresh=fresh)


def start_up_context(runtime: Runtime, project: str, window: Window, budget: int = 0) -> api.Context:
    tokens = _capped(runtime, min(budget or START_UP_TOKENS, START_UP_TOKENS))
    return _told(window, start_up(runtime.store, project, _identity(runtime), window, times.now(), tokens))


def lazy_context(runtime: Runtime, about: Filter, window: Window) -> api.Context:
    most, tokens = runtime.settings.lazy_inject_max, _capped(runtime, LAZY_TOKENS)
    return _told(window, lazy(runtime.store, about, window, times.now(), most, tokens))


def _told(window: Window, injection: Injection) -> api.Context:
    window.injected.update(injection.entry_ids)
    return injection.context


def _capped(runtime: Runtime, tokens: int) -> int:
    return min(tokens, runtime.settings.max_injection_tokens or tokens)


def _identity(runtime: Runtime) -> str:
    try:
        with runtime.data.identity.open("rb") as file:
            raw = file.read(1 << 16)
    except OSError:
        return ""
    wide = raw.startswith((b"\xff\xfe", b"\xfe\xff"))
    return scrub_text(raw.decode("utf-16" if wide else "utf-8-sig", errors="replace"))
