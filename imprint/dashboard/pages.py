"""Paths to views, and views to HTML. Importing this takes a moment, so it waits for the first page."""

from collections.abc import Awaitable, Callable
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import jinja2
import trio

from imprint.core.errors import ImprintError, NotFoundError
from imprint.dashboard.download import download
from imprint.dashboard.page import Filled, Page
from imprint.dashboard.views import economy, flow, graph, history, memories, recall, refined, settings, work
from imprint.dashboard.wording import FILTERS
from imprint.operations.projects import refuse_near_misses
from imprint.operations.table import Operations
from imprint.serve.arguments import failure
from imprint.serve.browser import page_headers
from imprint.serve.sign_in import cookies, root_of
from imprint.sources.hooks.listener import Request, Response


class View(NamedTuple):
    heading: str  # in the navigation
    title: str
    fill: Callable[[Page], Awaitable[Filled]]


VIEWS = {
    "/": View("Monitor", "Dashboard", flow.dashboard),
    "/activity": View("Monitor", "Activity", history.activity),
    "/economy": View("Monitor", "Economy", economy.economy),
    "/recall": View("Memory", "Recall", recall.recall),
    "/memories": View("Memory", "Memories", memories.memories),
    "/intuitions": View("Memory", "Intuitions", refined.intuitions),
    "/lessons": View("Memory", "Lessons", refined.lessons),
    "/graph": View("Memory", "Graph", graph.graph),
    "/sessions": View("Work", "Sessions", work.sessions),
    "/timeline": View("Work", "Timeline", history.timeline),
    "/actions": View("Work", "Actions", work.actions),
    "/profile": View("Manage", "Profile", refined.profile),
    "/audit": View("Manage", "Audit", history.audit),
    "/settings": View("Manage", "Settings", settings.settings),
}
_PAGES = VIEWS | {"/search": View("", "Search", recall.search)}
_MEDIA = {"css": "text/css; charset=utf-8", "js": "text/javascript; charset=utf-8", "svg": "image/svg+xml"}
_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("imprint.dashboard"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(FILTERS)


async def answer_page(run: Operations, request: Request) -> Response:
    if request.method != "GET":
        return failure(405, "pages take GET; the operations are under /imprint/op", None, ("allow", "GET"))
    if asset := _assets().get(request.path):
        return asset
    page = Page(run, root_of(request), request.path, request.query)
    view, status = _PAGES.get(request.path), 200
    try:
        await refuse_near_misses(run.reader, page)
        if request.path == "/export":
            return await download(page)
        if view is None:
            raise NotFoundError("there is no such page; choose one from the navigation")
        template, values = await view.fill(page)
    except ImprintError as error:
        template, values, status = "problem", {"problem": str(error)}, error.status
    if page.last_pages:  # an empty page would say that there is nothing at all
        return Response(303, b"", (("location", page.link(page.path, **page.query | page.last_pages)),))
    theme = cookies(request).get("imprint-theme")
    values |= {
        "page": page,
        "views": VIEWS,
        "title": view.title if view else "Not found",
        "theme": theme if theme in ("light", "dark") else "",
        "projects": await _switcher(page),
    }
    body = await trio.to_thread.run_sync(_rendered, template, values)
    return Response(status, body, page_headers("text/html; charset=utf-8"))


def _rendered(template: str, values: dict[str, Any]) -> bytes:
    return _templates.get_template(f"{template}.html").render(values).encode(errors="replace")


async def _switcher(page: Page) -> dict[str, str]:
    """Labels by their value in the URL, which is the name unless two projects have it."""
    found = (await page.call("projects")).projects
    names, choices = [project.name for project in found], {"": "All projects"}
    for project in found:
        if names.count(project.name) > 1:
            choices[project.id] = f"{project.name} ({next(iter(project.paths), project.id)})"
        else:
            choices[project.id if project.id == page.project else project.name] = project.name
    return choices | {page.project: choices.get(page.project, page.project)}


@cache
def _assets() -> dict[str, Response]:
    return {
        f"/static/{file.name}": Response(200, file.read_bytes(), page_headers(media))
        for file in files("imprint.dashboard").joinpath("static").iterdir()
        if (media := _MEDIA.get(file.name.rpartition(".")[2]))
    }
