"""Paths to views, and views to HTML. Importing this takes a moment, so it waits for the first page."""

from collections.abc import Awaitable, Callable
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import jinja2
import trio
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from imprint.core.agents import AGENTS
from imprint.core.errors import ImprintError, NotFoundError
from imprint.dashboard.download import download
from imprint.dashboard.page import Filled, Page
from imprint.dashboard.views import (
    economy,
    flow,
    history,
    memories,
    memory_map,
    overview,
    recall,
    refined,
    settings,
    work,
)
from imprint.dashboard.wording import FILTERS
from imprint.operations.projects import refuse_near_misses
from imprint.operations.table import Operations
from imprint.serve.tcp.responses import failure, page_headers


class View(NamedTuple):
    heading: str  # in the navigation
    title: str
    fill: Callable[[Page], Awaitable[Filled]]


VIEWS = {
    "/": View("Monitor", "Overview", overview.overview),
    "/flow": View("Monitor", "Flow", flow.flow),
    "/activity": View("Monitor", "Activity", history.activity),
    "/economy": View("Monitor", "Economy", economy.economy),
    "/recall": View("Memory", "Recall", recall.recall),
    "/memories": View("Memory", "Memories", memories.memories),
    "/intuitions": View("Memory", "Intuitions", refined.intuitions),
    "/lessons": View("Memory", "Lessons", refined.lessons),
    "/graph": View("Memory", "Graph", memory_map.memory_map),
    "/sessions": View("Work", "Sessions", work.sessions),
    "/timeline": View("Work", "Timeline", history.timeline),
    "/actions": View("Work", "Actions", work.actions),
    "/profile": View("Manage", "Profile", refined.profile),
    "/audit": View("Manage", "Audit", history.audit),
    "/settings": View("Manage", "Settings", settings.settings),
}
_PAGES = VIEWS | {"/search": View("", "Search", recall.search)}
_MEDIA = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("imprint.dashboard"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(FILTERS)
_templates.globals["AGENTS"] = list(AGENTS)


async def answer_page(run: Operations, request: Request) -> Response:
    if request.method != "GET":
        return failure(405, "pages take GET; the operations are under /imprint/op", headers={"allow": "GET"})
    path = request["path"]
    if asset := _assets().get(path):
        return Response(asset, 200, page_headers(), _MEDIA[path.rpartition(".")[2]])
    query = {name: value for name, value in request.query_params.multi_items() if value}
    page = Page(run, request.state.root, path, query)
    view, status = _PAGES.get(path), 200
    try:
        await refuse_near_misses(run.reader, page)
        if path == "/export":
            return await download(page)
        if view is None:
            raise NotFoundError("there is no such page; choose one from the navigation")
        template, values = await view.fill(page)
    except ImprintError as error:
        template, values, status = "problem", {"problem": str(error)}, error.status
    if page.last_pages:  # an empty page would say that there is nothing at all
        return RedirectResponse(page.link(path, **query | page.last_pages), 303)
    theme = request.cookies.get("imprint-theme")
    values |= {
        "page": page,
        "views": VIEWS,
        "title": view.title if view else "Not found",
        "theme": theme if theme in ("light", "dark") else "",
        "projects": await _switcher(page),
        "is_paused": run.reader.consent.switches.is_on("pause"),
    }
    body = await trio.to_thread.run_sync(_rendered, template, values)
    return HTMLResponse(body, status, page_headers())


def _rendered(template: str, values: dict[str, Any]) -> bytes:
    return _templates.get_template(f"{template}.html").render(values).encode(errors="replace")


async def _switcher(page: Page) -> dict[str, str]:
    """Labels by their value in the URL, which is the name unless two projects have it."""
    found = (await page.call("projects")).projects
    names, choices = [project.name for project in found], {"": "All projects"}
    for project in found:
        if page.project in project.paths:  # it was opened by its folder, before anything was stored
            choices[page.project] = project.name
        elif names.count(project.name) > 1:
            choices[project.id] = f"{project.name} ({next(iter(project.paths), project.id)})"
        else:
            choices[project.id if project.id == page.project else project.name] = project.name
    return choices | {page.project: choices.get(page.project, page.project)}


@cache
def _assets() -> dict[str, bytes]:
    found = files("imprint.dashboard").joinpath("static").iterdir()
    return {f"/static/{one.name}": one.read_bytes() for one in found if one.name.rpartition(".")[2] in _MEDIA}
